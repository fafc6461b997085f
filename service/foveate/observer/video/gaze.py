"""The default gaze on one frame of a video.

Its one readout was planned from the frames before. A recurrent network carries the last picture
along the motion that the new samples show, fuses the two, and says what to read next.
"""

from collections.abc import Iterator

import numpy as np

from foveate.arrays import Picture, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours
from foveate.camera.superpixels import Fovea, Superpixels
from foveate.observer.networks.tiles import Stacks
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.video.fusion import Fused, fuse
from foveate.observer.video.planning import Schedule
from foveate.observer.video.readings import read


class VideoGaze(Gaze):
    def __init__(
        self, config: ObserverConfig, schedule: Schedule | None = None, memory: Stacks = ()
    ) -> None:
        super().__init__(config)
        self._schedule, self._memory = schedule or Schedule.first(config), memory
        self._plan, self._bayer = self._schedule.plans[0], config.profile.colour_filter == "bayer"
        self._glimpses: list[Glimpse] = []
        self._fused: Fused | None = None

    def readouts(self, allowance: int) -> Iterator[Superpixels]:
        if not self._glimpses:
            yield self._plan.readout

    def readout_at(self, fovea: Fovea) -> Superpixels:
        size = self.config.height, self.config.width
        return fovea.superpixels(*size, not self._glimpses, finest=2 if self._bayer else 1)

    def colours(self) -> Colours:
        return self._plan.colours

    def absorb(self, glimpse: Glimpse) -> None:
        readout_of(glimpse, Superpixels)
        self._glimpses.append(glimpse)
        self._fused = None

    def picture(self) -> Picture:
        if not self._glimpses:
            return np.full((self.config.height, self.config.width, 3), 128, np.uint8)
        return self._fuse().picture.copy()

    def next_frame(self) -> VideoGaze:
        if not self._glimpses:
            return self
        _, worth, memory = self._fuse()
        return VideoGaze(self.config, self._schedule.advanced(worth), memory)

    def _fuse(self) -> Fused:
        if self._fused is None:
            grey = self._bayer and all(is_grey(each.samples) for each in self._glimpses)
            reading, pending = read(self._glimpses, self.config), self._schedule.pending
            self._fused = fuse(reading, self._memory, grey, pending, self.config)
        return self._fused
