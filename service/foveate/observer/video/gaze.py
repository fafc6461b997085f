"""The default gaze on one frame of a video.

The first look is the same as for a still, and shows which cells have changed. Those get the still
gaze's policy and reconstructor, so after a cut or a move, when all have changed, the frame is
treated alone.
The rest of the budget reads still cells whole into memory: unknown ones first, then the oldest.
"""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from foveate.arrays import Mask, Picture, Planes
from foveate.camera.glimpse import Glimpse
from foveate.camera.superpixels import BLOCKS, CELL, Fovea, Superpixels, grid, tiling
from foveate.observer.policies import contrast
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.regions import Box, best, scaled
from foveate.observer.superpixel.canvas import Canvas, grow
from foveate.observer.superpixel.details import Worth
from foveate.observer.superpixel.gaze import SuperpixelGaze, first_look
from foveate.observer.video import sentinels
from foveate.observer.video.memory import Change, Memory, Signatures, signatures_of
from foveate.observer.video.sentinels import Sentinels

WHOLE = tiling(1)

MEMORY_SHARE = 0.3
"""The share of the budget that is kept for unknown still cells, when little has changed."""
DENSITY = 0.5
"""A changed cell gets at most this many samples a pixel, unless the budget itself gives more."""


class Purpose(Enum):
    """What a glimpse of a frame is for, in the order in which they are read."""

    FIRST_LOOK = auto()
    SENTINELS = auto()
    DETAILS = auto()
    BACKGROUND = auto()


PATTERNS = {Purpose.SENTINELS: sentinels.PATTERN, Purpose.BACKGROUND: WHOLE}
"""The patterns that are kept for one purpose each, so that a recorded glimpse can be replayed."""


class VideoGaze(Gaze):
    def __init__(
        self, config: ObserverConfig, memory: tuple[Memory, Sentinels] | None = None
    ) -> None:
        super().__init__(config)
        self._still = SuperpixelGaze(config)
        self._canvas = self._still.canvas
        self._look = first_look(config.height, config.width, config.allowance)
        self._signatures = self._read_signatures()
        self._change = Change.total(shape := grid(config.height, config.width))
        self._contrast: Planes = np.ones(shape, np.float32)
        self._memory, self._sentinels = memory or (
            Memory(self._signatures),
            Sentinels(shape, config.allowance, config.options.seed),
        )
        self._asked: tuple[Superpixels, Purpose] | None = None
        self._picture: Picture | None = None
        """The picture, padded to whole cells, until another glimpse comes."""

    def readouts(self, allowance: int) -> Iterator[Superpixels]:
        if self._canvas.first_bin is None:
            yield self._ask(self._look, Purpose.FIRST_LOOK)
            allowance -= self._look.count
            cells = self._sentinels.choose(~self._change.changed, self._contrast, allowance)
            if cells.any():
                yield (readout := self._ask_cells(cells, Purpose.SENTINELS))
                allowance -= readout.count
        for readout in self._still.readouts(self._for_change(allowance), self._worth):
            yield self._ask(readout, Purpose.DETAILS)
            allowance -= readout.count
        if (cells := self._to_remember(allowance // len(WHOLE))).any():
            yield self._ask_cells(cells, Purpose.BACKGROUND)

    def readout_at(self, fovea: Fovea) -> Superpixels:
        return self._still.readout_at(fovea)

    def absorb(self, glimpse: Glimpse) -> None:
        readout, self._picture = readout_of(glimpse, Superpixels), None
        match self._purpose_of(readout):
            case Purpose.FIRST_LOOK:
                self._still.absorb(glimpse)
                self._signatures, self._contrast = self._read_signatures(), contrast(self._canvas)
                self._accept(
                    Change.since(self._memory, self._signatures, glimpse.noise, self._contrast)
                )
            case Purpose.SENTINELS:
                still = ~self._change.changed
                if self._sentinels.moved(readout.choice > 0, glimpse.samples, still, glimpse.noise):
                    self._accept(Change.total(still.shape))
            case Purpose.DETAILS:
                self._still.absorb(glimpse)
            case Purpose.BACKGROUND:
                self._memory.learn(read := readout.choice > 0, glimpse.samples, self._signatures)
                self._sentinels.learn(read, glimpse.samples)
                self._accept(self._change.with_background(read))
        if WHOLE in readout.patterns[1:]:  # a fovea that the caller placed is shown as it was read
            self._accept(self._change.with_changed(self._canvas.pixelwise()))

    def picture(self) -> Picture:
        return self._padded()[: self.config.height, : self.config.width].copy()

    def next_frame(self) -> VideoGaze:
        if self._canvas.first_bin is not None:
            self._memory.close_frame(self._padded(), self._change, self._signatures)
        return VideoGaze(self.config, (self._memory, self._sentinels))

    def _ask(self, readout: Superpixels, purpose: Purpose) -> Superpixels:
        self._asked = readout, purpose
        return readout

    def _ask_cells(self, cells: Mask, purpose: Purpose) -> Superpixels:
        choice = cells.view(np.uint8)
        return self._ask(replace(self._look, patterns=(PATTERNS[purpose],), choice=choice), purpose)

    def _purpose_of(self, readout: Superpixels) -> Purpose:
        asked, self._asked = self._asked, None
        if asked and readout == asked[0]:
            return asked[1]
        if self._canvas.first_bin is None:
            return Purpose.FIRST_LOOK
        replayed = (purpose for purpose in PATTERNS if readout.patterns == (PATTERNS[purpose],))
        return next(replayed, Purpose.DETAILS)

    def _read_signatures(self) -> Signatures:
        side = self._look.patterns[0][0].height
        return signatures_of(self._canvas.at(side), side)

    def _accept(self, change: Change) -> None:
        self._change = change
        if change.changed.all():
            self._memory.background.forget(change.changed)

    def _for_change(self, allowance: int) -> int:
        """How many of the samples go to the changed cells."""
        changed, activity = self._change.changed, self._change.activity
        unknown = int(np.count_nonzero(~changed & ~self._change.on_background))
        kept = min(MEMORY_SHARE * (1 - activity**2) * allowance, unknown * len(WHOLE))
        enough = float(changed.mean()) * max(DENSITY * len(WHOLE) * changed.size, allowance)
        return int(min(allowance - kept, enough))

    def _to_remember(self, count: int) -> Mask:
        """The still cells most worth reading whole: unknown ones by contrast, then the oldest."""
        unknown = np.minimum(self._memory.still_for, 4) * self._contrast
        priority = np.where(self._change.on_background, -1 - self._memory.read_on, unknown)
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

    def _padded(self) -> Picture:
        if self._picture is None:
            padded = self._memory.picture(self._change.on_background, self._signatures)
            for box, crop, changed in self._crops():
                inside = slice(crop.height), slice(crop.width)
                rebuilt, where = self.config.models.picture(crop), grow(changed, CELL)[inside]
                np.copyto(padded[scaled(box, CELL)][inside], rebuilt, where=where[..., None])
            self._picture = padded
        return self._picture
