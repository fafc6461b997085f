import os

import hypothesis
import pytest
import skimage.data

from foveate.images.framing import frame
from foveate.images.writer import encode
from tests.programs import running_server

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")
# Tests and examples also call the hub directly, whose client cannot wait for over 24 days.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "3600"


@pytest.fixture(scope="session")
def photo():
    """A 224×224 photograph, read-only."""
    return frame(skimage.data.astronaut(), 224, crop=1)


@pytest.fixture(scope="session")
def png(photo):
    return encode(photo)


@pytest.fixture(scope="session")
def server():
    """The real server with default settings, shared by all tests."""
    with running_server() as running:
        yield running
