"""What work costs in time and in memory. The unit of both is a pixel of the default preset."""

import math
from bisect import bisect_left

from foveate.observer.networks.models import as_models
from foveate.observer.presets import SACCADIC
from foveate.observer.saccadic.convlstm import WHOLE
from foveate.options import Options
from foveate.protocol.requests import SceneSize

LANE_COSTS = (1_000_000, 10_000_000)
"""Work past each of these time costs has a lane of its own, so smaller work never waits for it."""
LANES = range(len(LANE_COSTS) + 1)

MIN_COST = 10_000
"""The time cost of an episode, however small its scene."""

CONVLSTM_TIME_COST, CONVLSTM_STATE_COST = 15, 10
"""The time for one pixel of a saccadic preset's ConvLSTM, and the memory for one of its state."""


def time_cost(size: SceneSize, options: Options) -> int:
    """How long a scene keeps a core busy."""
    per_pixel = CONVLSTM_TIME_COST if _uses_convlstm(options) else 1
    per_pixel += math.ceil(options.camera.motion)  # its blur is a pass for each pixel of the path
    return max(size.decoded, per_pixel * size.kept, MIN_COST)


def memory_cost(size: SceneSize, options: Options) -> int:
    """What a stream holds between its messages."""
    return size.kept + (
        CONVLSTM_STATE_COST * min(size.kept, WHOLE) if _uses_convlstm(options) else 0
    )


def _uses_convlstm(options: Options) -> bool:
    style = SACCADIC.get(str(options.preset))
    return style is not None and style.uses_convlstm(as_models(options.models))


def lane_of(cost: int) -> int:
    return bisect_left(LANE_COSTS, cost)
