import pytest
import skimage.data
import torch
from PIL import Image

from foveate_training.devices import best_device


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On a busy machine, torch's threads spend nearly all their time waiting for each other."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def device():
    return best_device()


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("astronaut", "chelsea", "coffee", "rocket"):
        Image.fromarray(getattr(skimage.data, name)()).save(folder / f"{name}.jpg")
    return folder
