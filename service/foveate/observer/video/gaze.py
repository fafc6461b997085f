"""The default gaze on one frame of a video.

Its one readout was planned from the frames before. The last picture is carried along the motion
that the new samples show. A network then fuses the two, and forecasts what is worth reading next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours
from foveate.camera.superpixels import Fovea, Superpixels
from foveate.light import Floats
from foveate.observer.protocol import Gaze, ObserverConfig, readout_of
from foveate.observer.video.fusion import Inputs, fuse
from foveate.observer.video.memory import Memory, recall, remember
from foveate.observer.video.planning import Schedule
from foveate.observer.video.readings import Reading, read
from foveate.observer.video.worth import worth_of


class _Fused(NamedTuple):
    reading: Reading
    memory: Memory
    forecast: Floats


class VideoGaze(Gaze):
    def __init__(
        self, config: ObserverConfig, schedule: Schedule | None = None, memory: Memory | None = None
    ) -> None:
        super().__init__(config)
        self._schedule, self._memory = schedule or Schedule.first(config), memory
        self._plan, self._bayer = self._schedule.plans[0], config.profile.colour_filter == "bayer"
        self._glimpses: list[Glimpse] = []
        self._fused: _Fused | None = None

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
        reading, memory, _ = self._fuse()
        reading.show_whole_cells(picture := memory.layers.picture(reading.curve))
        return np.ascontiguousarray(picture[: self.config.height, : self.config.width])

    def next_frame(self) -> VideoGaze:
        if not self._glimpses:
            return self
        reading, memory, forecast = self._fuse()
        worth = worth_of(forecast, memory, reading, self._schedule.pending, self.config.profile)
        return VideoGaze(self.config, self._schedule.advanced(worth), memory)

    def _fuse(self) -> _Fused:
        if self._fused is None:
            prior = recall(self._memory, reading := read(self._glimpses, self.config))
            inputs = Inputs.of(prior, self._memory, reading, self.config.profile)
            cells, forecast = fuse(inputs, self.config.models)
            self._fused = _Fused(reading, remember(self._memory, prior, cells), forecast)
        return self._fused
