"""The method of Liu et al. (2024): a fovea on a grid, a sparse periphery and a ConvLSTM."""
