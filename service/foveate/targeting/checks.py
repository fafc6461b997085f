"""Refusing glimpses that were not asked for."""

from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.errors import ReadoutError


def check_asked(asker: str, glimpse: Glimpse, asked: Readout | None) -> None:
    if glimpse.readout != asked:
        raise ReadoutError(f"a {asker} takes only the glimpse that it asked for")
