"""The arrays that the loop passes round, each with its shape, type and range."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[np.uint8]
"""H×W×3 sRGB, 0 to 255: a scene, or a reconstruction of one."""

Samples: TypeAlias = NDArray[np.uint8]
"""N×3 sRGB, 0 to 255: what leaves the camera, in the order that the readout gives."""

Levels: TypeAlias = NDArray[np.float32]
"""N×3 grey levels, 0 to 255: samples before noise and rounding."""

Planes: TypeAlias = NDArray[np.float32]
"""Channels × rows × columns, over the scene's cells at some bin."""

Colour: TypeAlias = tuple[float, float, float]
"""Red, green and blue, 0 to 1."""

Mask: TypeAlias = NDArray[np.bool_]
"""Rows × columns, or a stack of such planes."""
