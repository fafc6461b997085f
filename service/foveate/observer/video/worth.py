"""What each band of each cell is worth reading: the error that it removes, while that lasts."""

import math

import numpy as np

from foveate.light import Floats
from foveate.observer.video.fusion import noises
from foveate.observer.video.memory import Memory, known
from foveate.observer.video.motion import carried
from foveate.observer.video.planning import BAND_DEPTHS, Depth, Worth, bands_read
from foveate.observer.video.readings import Reading
from foveate.profiles import Profile

DISCOUNT = 0.8
"""What an error in the next frame counts, against the same error in this one."""
LASTING = 14
"""The frames for which a detail is expected to serve, in a cell that has long been calm."""
DEEPER, DEEPER_AT_REST = 0.75, 1.15
"""A band's worth is scaled by these for each halving. Coarser reads reveal part of it, but a cell
at rest is best read finely at once, since each finer read pays again for the coarser ones."""

_HALVINGS = BAND_DEPTHS.sum(1).astype(np.float32)
_COEFFICIENTS = np.exp2((BAND_DEPTHS - 1).clip(0).sum(1), dtype=np.float32)
"""The number in each band."""


def worth_of(
    forecast: Floats, memory: Memory, reading: Reading, pending: Depth, profile: Profile
) -> Worth:
    """For the first frame that is not yet planned.

    The `forecast` gives, for each band, the squared error of a coefficient if the band is not read,
    and then the square of the share of an error that lasts a frame. `pending` is the depth of the
    readouts that will take effect first, which remove most of the error that lasts.
    """
    ahead = (1 + math.ceil(profile.latency)) * memory.flow
    error, lasting = (carried(np.ascontiguousarray(each), ahead) for each in np.dsplit(forecast, 2))
    frames = DEEPER**_HALVINGS / (1 - DISCOUNT * lasting)
    unread = 1 - bands_read(pending)
    if profile.latency:
        error *= 1 - lasting * (1 - unread)
    if memory.rest.max() > 0.1:
        unknown = memory.rest[..., None] * (1 - known(memory.cells)) * unread
        frames += LASTING * DEEPER_AT_REST**_HALVINGS * np.square(unknown)
    if reading.noise:
        of_pixel, of_sample = noises(reading, profile)
        error *= error / (error + of_pixel**2 + np.exp2(6 - _HALVINGS) * of_sample**2)
    return np.asarray(error * frames * _COEFFICIENTS)
