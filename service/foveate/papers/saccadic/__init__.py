"""The experiments of Liu et al. (2024), on any labelled folder and any classifier."""
