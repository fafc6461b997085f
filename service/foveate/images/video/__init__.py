"""Video files, read and written through PyAV. `foveate.images.clips` is the way in."""
