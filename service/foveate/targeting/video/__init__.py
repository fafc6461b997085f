"""Finding and following moving things in a real video, from glimpses alone."""

from foveate.errors import needs
from foveate.targeting.sightings import Sighting, Tracked

with needs("targeting", "Tracking in video"):
    from foveate.targeting.video.background import BackgroundSubtraction
    from foveate.targeting.video.detection import Detector, View
    from foveate.targeting.video.followers import Model
    from foveate.targeting.video.tracker import Tracker, annotate, track_video

__all__ = [
    "BackgroundSubtraction",
    "Detector",
    "Model",
    "Sighting",
    "Tracked",
    "Tracker",
    "View",
    "annotate",
    "track_video",
]
