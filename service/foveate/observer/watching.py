"""The default gaze on one frame of a video.

The first look is the same as for a still, and shows which cells have changed. Those get the still
gaze's policy and reconstructor, so after a cut or a move, when all have changed, the frame is
treated alone.
The rest of the budget reads still cells whole into memory: unknown ones first, then the oldest.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from foveate.arrays import Mask, Picture, Planes
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.patterns import BLOCKS, CELL, Pattern, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.observer import sentinels
from foveate.observer.canvas import Canvas
from foveate.observer.change import Change
from foveate.observer.details import Worth
from foveate.observer.foveated import FoveatedGaze, first_look
from foveate.observer.gaze import Brief, readout_of
from foveate.observer.memory import Memory, Signatures, signatures_of
from foveate.observer.policies import contrast
from foveate.observer.pyramid import grow
from foveate.observer.regions import Box, best, scaled
from foveate.observer.sentinels import Sentinels

WHOLE = tiling(1)

MEMORY_SHARE = 0.3
"""The share of the budget that is kept for unknown still cells, when little has changed."""
DENSITY = 0.5
"""A changed cell gets at most this many samples a pixel, unless the budget itself gives more."""


class WatchingGaze:
    def __init__(self, brief: Brief, before: WatchingGaze | None = None) -> None:
        self._brief = brief
        self._still = FoveatedGaze(brief)
        self._canvas = self._still.canvas
        self._look = first_look(brief.height, brief.width, brief.allowance)
        self._signatures = self._read_signatures()
        self._change = Change.total(shape := grid(brief.height, brief.width))
        self._memory: Memory = before._remember() if before else Memory(self._signatures)
        self._sentinels: Sentinels = (
            before._sentinels if before else Sentinels(shape, brief.allowance, brief.seed)
        )

    def readouts(self, allowance: int) -> Iterator[Superpixels]:
        if self._canvas.first_bin is None:
            yield self._look
            allowance -= self._look.count
            if (
                posts := self._sentinels.choose(~self._change.changed, self._contrast, allowance)
            ).any():
                yield (readout := self._reading(posts, sentinels.PATTERN))
                allowance -= readout.count
        for readout in self._still.readouts(self._for_change(allowance), self._worth):
            yield readout
            allowance -= readout.count
        if (wanted := self._to_remember(allowance // len(WHOLE))).any():
            yield self._reading(wanted, WHOLE)

    def readout_at(self, fovea: Fovea) -> Superpixels:
        return self._still.readout_at(fovea)

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Superpixels)
        self.__dict__.pop("_padded", None)
        if self._canvas.first_bin is None:
            self._still.absorb(glimpse)
            self._signatures = self._read_signatures()
            self._accept(
                Change.since(self._memory, self._signatures, glimpse.noise, self._contrast)
            )
        elif (readout.block, readout.patterns) == (CELL, (WHOLE,)):
            self._memory.learn(read := readout.choice > 0, glimpse.samples, self._signatures)
            self._sentinels.learn(read, glimpse.samples)
            self._accept(self._change.with_plate(read))
        elif (readout.block, readout.patterns) == (CELL, (sentinels.PATTERN,)):
            still = ~self._change.changed
            if self._sentinels.moved(readout.choice > 0, glimpse.samples, still, glimpse.noise):
                self._accept(Change.total(still.shape))
        else:
            self._still.absorb(glimpse)
        if WHOLE in readout.patterns[1:]:  # a fovea that the caller placed is shown as it was read
            self._accept(self._change.with_changed(self._canvas.pixelwise()))

    def picture(self) -> Picture:
        return self._padded[: self._brief.height, : self._brief.width].copy()

    @cached_property
    def _contrast(self) -> Planes:
        return contrast(self._canvas)

    def _read_signatures(self) -> Signatures:
        side = self._look.patterns[0][0].height
        return signatures_of(self._canvas.at(side), side)

    def _accept(self, change: Change) -> None:
        self._change = change
        if change.changed.all():
            self._memory.plate.forget(change.changed)

    def _reading(self, cells: Mask, pattern: Pattern) -> Superpixels:
        return replace(self._look, patterns=(pattern,), choice=cells.view(np.uint8))

    def _for_change(self, allowance: int) -> int:
        """How many of the samples go to the changed cells."""
        changed, unrest = self._change.changed, self._change.unrest
        unknown = int(np.count_nonzero(~changed & ~self._change.on_plate))
        kept = min(MEMORY_SHARE * (1 - unrest**2) * allowance, unknown * len(WHOLE))
        enough = float(changed.mean()) * max(DENSITY * len(WHOLE) * changed.size, allowance)
        return int(min(allowance - kept, enough))

    def _to_remember(self, count: int) -> Mask:
        """The still cells most worth reading whole: unknown ones by contrast, then the oldest."""
        unknown = np.minimum(self._memory.still_for, 4) * self._contrast
        priority = np.where(self._change.on_plate, -1 - self._memory.read_on, unknown)
        return best(priority, ~self._change.changed, count)

    def _crops(self) -> Iterator[tuple[Box, Canvas, Mask]]:
        """The networks run on these alone."""
        for box in self._change.boxes:
            yield box, self._canvas.crop(box), self._change.changed[box]

    def _worth(self, canvas: Canvas) -> Worth:
        shapes = (grid(canvas.height, canvas.width, block) for block in BLOCKS)
        worth = [np.full((3, *shape), -np.inf, np.float32) for shape in shapes]
        for box, crop, changed in self._crops():
            for level, part, block in zip(worth, self._still.policy(crop), BLOCKS, strict=True):
                scale = CELL // block
                np.copyto(level[:, *scaled(box, scale)], part, where=grow(changed, scale))
        return worth

    @cached_property
    def _padded(self) -> Picture:
        padded = self._memory.picture(self._change.on_plate, self._signatures)
        for box, crop, changed in self._crops():
            inside = slice(crop.height), slice(crop.width)
            where = grow(changed, CELL)[*inside, None]
            np.copyto(
                padded[scaled(box, CELL)][inside], self._brief.models.picture(crop), where=where
            )
        return padded

    def _remember(self) -> Memory:
        """The memory, with this frame in it."""
        if self._canvas.first_bin is not None:
            change = self._change
            self._memory.close_frame(
                self._padded, change.changed, change.on_plate, self._signatures
            )
        return self._memory
