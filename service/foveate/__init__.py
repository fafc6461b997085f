"""A simulated foveating camera: read a few of a scene's pixels, and rebuild the rest."""

from foveate.camera.camera import Camera
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.episode import Result, reconstruct
from foveate.errors import FoveateError
from foveate.observer.models import Models
from foveate.observer.observer import Observer
from foveate.observer.video import VideoObserver
from foveate.video import reconstruct_video

__version__ = "0.1.0"

__all__ = [
    "Camera",
    "Fovea",
    "FoveateError",
    "Glimpse",
    "Models",
    "Observer",
    "Readout",
    "Result",
    "VideoObserver",
    "reconstruct",
    "reconstruct_video",
]
