"""Finding and following moving things in a real video, from glimpses alone."""

from foveate.extras import needs

with needs("targeting", "Tracking in video"):
    from foveate.targeting.video.background import BackgroundSubtraction
    from foveate.targeting.video.tracker import Tracked, Tracker, track_video
    from foveate.targeting.video.tracks import Sighting
    from foveate.targeting.video.views import Detector, View

__all__ = [
    "BackgroundSubtraction",
    "Detector",
    "Sighting",
    "Tracked",
    "Tracker",
    "View",
    "track_video",
]
