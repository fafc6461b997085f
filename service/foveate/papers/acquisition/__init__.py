"""Finding a known Gabor target in noise by moving a fovea."""
