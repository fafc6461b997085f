"""The default gaze on one frame of a video.

The first look is the same as for a still, and shows which cells have changed. Those get the still
gaze's policy and reconstructor, so after a cut, when all have changed, the frame is treated alone.
The rest of the budget reads still cells whole into memory: unknown ones first, then the oldest.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from foveate.arrays import Mask, Picture
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.patterns import BLOCKS, CELL, tiling
from foveate.camera.superpixels import Superpixels, grid
from foveate.observer.canvas import Canvas
from foveate.observer.details import Worth
from foveate.observer.foveated import FoveatedGaze, first_look
from foveate.observer.gaze import Brief, readout_of
from foveate.observer.memory import Memory, cells_of, signatures_of
from foveate.observer.policies import contrast
from foveate.observer.pyramid import grow
from foveate.observer.regions import Box, boxes, dilate, scaled

WHOLE = tiling(1)

CHANGE, STIR, LEAP = 4.0, 2.0, 12.0
"""A cell has changed when a first-look sample moves by CHANGE grey levels beyond its noise, or by
STIR beside such a cell, or when its neighbour's moves by LEAP."""
UPHEAVAL = 0.5
"""Where more than this share of the cells stir, the camera has moved or cut: memory is dropped."""
MEMORY_SHARE = 0.3
"""The share of the budget that is kept for unknown still cells, when little has changed."""
DENSITY = 0.5
"""A changed cell gets at most this many samples a pixel, unless the budget itself gives more."""


class WatchingGaze:
    def __init__(self, brief: Brief, before: "WatchingGaze | None" = None) -> None:
        self._brief = brief
        self._still = FoveatedGaze(replace(brief, policy=self._worth))
        self._look = first_look(brief.height, brief.width, brief.allowance)
        self._side = self._look.patterns[0][0].height
        self._signatures = signatures_of(self._still.canvas.at(self._side), self._side)
        self._memory: Memory = before._remember() if before else Memory(self._signatures)
        self._frame: int = before._frame + 1 if before else 0
        self._changed: Mask = np.ones(grid(brief.height, brief.width), bool)
        self._on_plate: Mask = ~self._changed

    def readouts(self, allowance: int) -> Iterator[Superpixels]:
        if self._still.canvas.first_bin is None:
            yield self._look
            allowance -= self._look.count
        for readout in self._still.readouts(self._for_change(allowance)):
            yield readout
            allowance -= readout.count
        if (wanted := self._to_remember(allowance // len(WHOLE))).any():
            yield replace(self._look, patterns=(WHOLE,), choice=wanted.view(np.uint8))

    def readout_at(self, fovea: Fovea) -> Superpixels:
        return self._still.readout_at(fovea)

    def absorb(self, glimpse: Glimpse) -> None:
        readout = readout_of(glimpse, Superpixels)
        self.__dict__.pop("_padded", None)
        first = self._still.canvas.first_bin is None
        if readout.patterns == (WHOLE,) and not first:
            read = readout.choice > 0
            self._memory.plate.store(
                read, glimpse.samples.reshape(-1, CELL, CELL, 3), self._signatures
            )
            self._memory.read_on[read] = self._frame
            self._on_plate |= read
            self._changed &= ~read
            return
        self._still.absorb(glimpse)
        if first:
            self._compare(glimpse.noise)
        if readout.block == CELL:  # a fovea that the caller placed is shown as it was read
            self._changed |= self._still.canvas.quartered(2)[::4, ::4]

    def picture(self) -> Picture:
        return self._padded[: self._brief.height, : self._brief.width].copy()

    def _compare(self, noise: float) -> None:
        """Sort the cells, by the first look, into changed, on the plate, and recently rebuilt."""
        self._signatures = signatures_of(self._still.canvas.at(self._side), self._side)
        # A smaller superpixel averages less of the scene's own flicker away, so it counts for less.
        plate, recent = (
            (layer.distance(self._signatures) - 2 * noise) * math.sqrt(self._side / CELL)
            for layer in (self._memory.plate, self._memory.recent)
        )
        moved = np.minimum(plate, recent)
        if np.mean(moved > STIR) > UPHEAVAL:
            self._memory.plate.forget(self._changed)
            return
        self._changed = (dilate(moved > CHANGE) & (moved > STIR)) | dilate(moved > LEAP)
        self._on_plate = ~self._changed & (plate <= CHANGE)

    def _for_change(self, allowance: int) -> int:
        """How many of the samples go to the changed cells."""
        changed = float(self._changed.mean())
        unknown = int(np.count_nonzero(~self._changed & ~self._on_plate))
        kept = min(MEMORY_SHARE * max(1 - changed / UPHEAVAL, 0) * allowance, unknown * len(WHOLE))
        enough = changed * max(DENSITY * len(WHOLE) * self._changed.size, allowance)
        return int(min(allowance - kept, enough))

    def _to_remember(self, count: int) -> Mask:
        """The still cells most worth reading whole."""
        wanted = np.zeros_like(self._changed)
        if count <= 0:
            return wanted
        unknown = np.minimum(self._memory.still_for, 4) * contrast(self._still.canvas)
        priority = np.where(self._on_plate, -1 - self._memory.read_on, unknown)
        best = np.argsort(np.where(self._changed, np.inf, -priority), None, kind="stable")[:count]
        wanted.flat[best] = True
        return wanted & ~self._changed

    def _boxes(self) -> Iterator[Box]:
        return boxes(dilate(self._changed))

    def _worth(self, canvas: Canvas) -> Worth:
        """The policy's answer on the changed cells, which alone it is run on."""
        policy = self._brief.policy or self._brief.models.worth
        scales = [CELL // block for block in BLOCKS]
        worth = [
            np.full((3, *grid(canvas.height, canvas.width, b)), -np.inf, np.float32) for b in BLOCKS
        ]
        for box in self._boxes():
            for level, part, scale in zip(worth, policy(canvas.crop(box)), scales, strict=True):
                np.copyto(
                    level[:, *scaled(box, scale)], part, where=grow(self._changed[box], scale)
                )
        return worth

    @cached_property
    def _padded(self) -> Picture:
        padded = self._memory.picture(self._on_plate, self._signatures)
        for box in self._boxes():
            part = self._brief.models.picture(self._still.canvas.crop(box))
            where = grow(self._changed[box], CELL)[: part.shape[0], : part.shape[1], None]
            np.copyto(
                padded[scaled(box, CELL)][: part.shape[0], : part.shape[1]], part, where=where
            )
        return padded

    def _remember(self) -> Memory:
        """The memory, with this frame in it."""
        memory = self._memory
        if self._still.canvas.first_bin is not None:
            memory.recent.store(
                self._changed, cells_of(self._padded)[self._changed], self._signatures
            )
            memory.recent.forget(self._on_plate & ~self._changed)
            memory.still_for = np.where(self._changed, 0, memory.still_for + 1)
        return memory
