"""The search of Dubuque et al.: finding a known Gabor target in noise by moving a fovea."""
