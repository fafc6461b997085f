"""Reading video files through PyAV. `foveate.images.clips` is the way in."""
