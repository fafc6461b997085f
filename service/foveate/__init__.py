"""A simulated foveating camera: read a few of a scene's pixels, and rebuild the rest."""

import os

from foveate.camera.camera import Camera
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.classification import Classification, classify
from foveate.episode import Result, reconstruct
from foveate.errors import FoveateError
from foveate.integrations.policies import AgentPolicy, load_policy
from foveate.integrations.transform import Foveate
from foveate.observer.models import Models
from foveate.observer.observer import Observer
from foveate.observer.saccadic.gaze import Saccadic
from foveate.observer.video import VideoObserver
from foveate.video import reconstruct_video

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"

__all__ = [
    "AgentPolicy",
    "Camera",
    "Classification",
    "Fovea",
    "Foveate",
    "FoveateError",
    "Glimpse",
    "Models",
    "Observer",
    "Readout",
    "Result",
    "Saccadic",
    "VideoObserver",
    "classify",
    "load_policy",
    "reconstruct",
    "reconstruct_video",
]
