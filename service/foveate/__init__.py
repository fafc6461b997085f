"""A simulated foveating camera: read a few of a scene's pixels, and rebuild the rest."""

import os

from foveate.camera.camera import Camera
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout, register_sensor
from foveate.camera.superpixels import Fovea
from foveate.camera.windows import Window
from foveate.episode import Result, reconstruct, reconstruct_video
from foveate.errors import FoveateError
from foveate.images.feeds import Feed
from foveate.integrations.transform import Foveate
from foveate.observer.networks.models import Models
from foveate.observer.observer import Observer, VideoObserver
from foveate.observer.policies import AgentPolicy, load_policy
from foveate.observer.presets import register_preset
from foveate.observer.protocol import Gaze
from foveate.observer.saccadic.gaze import Saccadic
from foveate.options import Options
from foveate.preset_check import check_preset
from foveate.profiles import Profile
from foveate.sharing import reconstruct_many
from foveate.tasks.boxes import Box
from foveate.tasks.classifying import Classification, classify
from foveate.tasks.detecting import Detection, detect
from foveate.tasks.detectors import load_detector

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"

__all__ = [
    "AgentPolicy",
    "Box",
    "Camera",
    "Classification",
    "Detection",
    "Feed",
    "Fovea",
    "Foveate",
    "FoveateError",
    "Gaze",
    "Glimpse",
    "Models",
    "Observer",
    "Options",
    "Profile",
    "Readout",
    "Result",
    "Saccadic",
    "VideoObserver",
    "Window",
    "check_preset",
    "classify",
    "detect",
    "load_detector",
    "load_policy",
    "reconstruct",
    "reconstruct_many",
    "reconstruct_video",
    "register_preset",
    "register_sensor",
]
