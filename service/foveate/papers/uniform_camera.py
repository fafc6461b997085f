"""The scene and the uniform camera that both of the paper's simulations are measured against."""

from foveate.camera.smooth import Acuity, Smooth

SIDE = 256
UNIFORM_RATE = 30.0
UNIFORM_BANDWIDTH = SIDE * SIDE * UNIFORM_RATE
"""The uniform camera's pixels a second."""


def central_fovea(acuity: Acuity) -> Smooth:
    """The readout whose cost stands for a fovea's, wherever it lies."""
    return Smooth(SIDE, SIDE, SIDE // 2, SIDE // 2, acuity)
