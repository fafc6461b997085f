"""The sensor of Liu et al. (2024), a fovea on a grid and a sparse periphery, and its networks."""
