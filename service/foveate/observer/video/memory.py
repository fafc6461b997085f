"""What passes from frame to frame, and how it is brought forward to meet the new samples.

The last picture is moved along the motion. Under a fixed camera, a cell may instead stay exactly
as it is, or return to the background once something has passed before it.
"""

from typing import NamedTuple, Self

import numpy as np

from foveate.arrays import Mask
from foveate.camera.superpixels import CELL
from foveate.light import Floats
from foveate.observer.video.layers import COLOUR_SIDE, Cells, Layers
from foveate.observer.video.motion import (
    Flow,
    Motion,
    blurred,
    carried,
    find_motion,
    inside,
    length,
    moved,
)
from foveate.observer.video.planning import BANDS
from foveate.observer.video.readings import Reading, Surprise

CALM = 1.8 / 255
"""Under a fixed camera, a cell that changes by less is calm. Its unread detail is left exactly as
it is, or else the network's small errors would add up over hundreds of frames."""
CREEP = 0.25
"""Under a fixed camera, a flow of fewer pixels is none."""
FADING, FADING_IN_MOTION = 0.99, 0.8
"""The share of the background's weight that lasts a frame, under a fixed and a moving camera."""


class Memory(NamedTuple):
    """`rest` is how calm each cell has lately been, from 0 to 1."""

    cells: Cells
    layers: Layers
    flow: Flow
    rest: Floats
    background: Cells
    weight: Floats
    """How well each cell of the background was known, less with time."""

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        def zeros(*values: int) -> Floats:
            return np.zeros((*shape, *values), np.float32)

        cells = Cells(zeros(CELL**2), zeros(3 * COLOUR_SIDE**2), zeros(2 * BANDS))
        return cls(cells, Layers.of(cells), zeros(2), zeros(), cells, zeros())


class Prior(NamedTuple):
    """What the memory expects of a frame, and the samples' surprise. Planes are by cell."""

    cells: Cells
    surprise: Surprise
    motion: Motion
    seen: Floats
    """The share of the cell that is remembered at all."""
    stayed: Mask
    restored: Mask
    calm: Mask


def known(cells: Cells) -> Floats:
    """For each band, 1 if it was just read. It fades from there."""
    return cells.state[..., BANDS:]


def recall(memory: Memory | None, reading: Reading) -> Prior:
    """The prior of the frame that gave this reading. The first frame has no `memory`."""
    none = np.zeros(reading.depth.shape[1:], bool)
    if memory is None:
        empty = Memory.empty(none.shape)
        motion = Motion(empty.flow, empty.rest, fixed=False)
        return Prior(empty.cells, reading.surprise(empty.cells), motion, empty.rest, *[none] * 3)
    motion = find_motion(memory.layers.grey, reading, memory.flow)
    cells = moved(memory.layers, motion.flow).cells(carried(memory.cells.state, motion.flow))
    prior = Prior(cells, reading.surprise(cells), motion, inside(motion.flow), *[none] * 3)
    return _under_fixed_camera(prior, memory, reading) if motion.fixed else prior


def remember(memory: Memory | None, prior: Prior, cells: Cells) -> Memory:
    """The memory once the network has made these `cells` of the prior."""
    memory = memory or Memory.empty(prior.calm.shape)
    rest = memory.rest + 0.25 * (prior.calm - memory.rest)
    background, weight = memory.background, FADING_IN_MOTION * memory.weight
    if prior.motion.fixed:
        weight, fresh = FADING * memory.weight, _weight(cells)
        better = prior.calm & (rest > 0.5) & (fresh >= weight)
        background = Cells(*(each.copy() for each in background))
        _replace(background, cells, better)
        weight = np.where(better, fresh, weight)
    return Memory(cells, Layers.of(cells), prior.motion.flow, rest, background, weight)


def _under_fixed_camera(prior: Prior, memory: Memory, reading: Reading) -> Prior:
    """Each cell from whichever fits best: the moved picture, the unmoved one or the background."""
    cells, surprise, motion = prior[:3]
    noise = np.square(np.float32(2 * reading.noise / 255))

    misfit = (other := reading.surprise(memory.cells)).misfit
    stayed = (length(motion.flow) < CREEP) | (misfit < CALM**2)
    stayed |= blurred(misfit, 0.8) <= blurred(surprise.misfit, 0.8)
    _replace((*cells, *surprise), (*memory.cells, *other), stayed)

    misfit, misfit_behind = surprise.misfit, (other := reading.surprise(memory.background)).misfit
    restored = (misfit_behind < misfit) & (blurred(misfit_behind, 0.8) < blurred(misfit, 0.8))
    restored &= misfit > CALM**2 + noise
    restored |= (misfit_behind < 2 * CALM**2 + noise) & (memory.weight > _weight(cells) + 0.05)
    restored &= memory.weight > 0.01
    _replace((*cells, *surprise), (*memory.background, *other), restored)

    still = stayed | restored
    motion.flow[still] = 0
    calm = still & (np.square(surprise.grey[..., 0] / CELL) < CALM**2 + noise)
    return Prior(cells, surprise, motion, np.maximum(prior.seen, still), stayed, restored, calm)


def _weight(cells: Cells) -> Floats:
    return np.asarray(np.einsum("yxb->yx", known(cells)) / BANDS)


def _replace(arrays: tuple[Floats, ...], others: tuple[Floats, ...], where: Mask) -> None:
    for array, other in zip(arrays, others, strict=True):
        cell = f"V{array[0, 0].nbytes}"  # a cell is copied as one value
        np.copyto(array.view(cell), other.view(cell), where=where[..., None])
