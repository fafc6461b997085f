"""The tracking of Dubuque et al.: several simulated targets and one fovea.

As in the paper, no pixels are read: a camera is a model of observation noise and of bandwidth.
"""
