"""From a still image's file to its pixels. `foveate.images.reader` is the way in."""
