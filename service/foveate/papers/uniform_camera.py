"""The scene size and the uniform camera, which both simulations of Dubuque et al. share."""

from foveate.camera.smooth import Acuity, Smooth

SIDE = 256
UNIFORM_RATE = 30.0
UNIFORM_BANDWIDTH = SIDE * SIDE * UNIFORM_RATE
"""The uniform camera's pixels a second."""


def central_fovea(acuity: Acuity) -> Smooth:
    """A fovea at the scene's centre. Its cost is used for a fovea at any place."""
    return Smooth(SIDE, SIDE, SIDE // 2, SIDE // 2, acuity)
