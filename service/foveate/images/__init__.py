"""Images in and out. `read_scene` turns any input into the scene, for every interface."""

from foveate.images.reader import ImageSource, read_scene

__all__ = ["ImageSource", "read_scene"]
