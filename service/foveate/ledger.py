"""The count of all that a camera has read, and what it would cost in time.

There are two clocks. Wall time is how long this machine took. Sensor time is how long a camera
would take whose `Link` carries so many pixels a second, and which needs so long for each exposure:

    sensor time = pixels read ÷ rate + glimpses × exposure
"""

import csv
import math
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

from foveate import files
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout
from foveate.errors import OptionError
from foveate.escaping import for_spreadsheet


@dataclass(frozen=True)
class Totals:
    """Whole numbers, so that they add up exactly. A sample that is read twice counts twice.

    `pixels_read` equals `samples` unless a sensor's cost is modelled. `scene_pixels` is what a
    plain read-out of the same `frames` would have read.
    """

    frames: int = 0
    glimpses: int = 0
    samples: int = 0
    pixels_read: int = 0
    scene_pixels: int = 0

    @classmethod
    def of(cls, glimpses: Iterable[Glimpse]) -> Totals:
        """The totals of one camera's glimpses, in the order they were taken."""
        ledger = Ledger()
        for glimpse in glimpses:
            ledger.record(glimpse.readout, glimpse.frame)
        return ledger.totals

    @property
    def bytes(self) -> int:
        """The size of the samples: one byte each for red, green and blue."""
        return 3 * self.samples

    @property
    def share(self) -> float:
        return self.pixels_read / (self.scene_pixels or 1)

    def __add__(self, other: Self) -> Totals:
        return Totals(
            self.frames + other.frames,
            self.glimpses + other.glimpses,
            self.samples + other.samples,
            self.pixels_read + other.pixels_read,
            self.scene_pixels + other.scene_pixels,
        )


class Ledger:
    """One camera's running totals."""

    def __init__(self) -> None:
        self.totals = Totals()
        self._frame: int | None = None

    @property
    def pixels_read(self) -> int:
        return self.totals.pixels_read

    @property
    def glimpses(self) -> int:
        return self.totals.glimpses

    def record(self, readout: Readout, frame: int = 0) -> Totals:
        """Count one exposure, and return what it added."""
        frames, self._frame = int(frame != self._frame), frame
        scene_pixels = frames * readout.height * readout.width
        added = Totals(frames, 1, readout.count, readout.cost, scene_pixels)
        self.totals += added
        return added


@dataclass(frozen=True)
class Link:
    """A sensor's read-out: `rate` pixels a second, after `exposure` seconds for each glimpse.

    The default rate carries 1920×1080 pixels 30 times a second.
    """

    rate: float = 62_208_000
    exposure: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.rate <= 1e15:
            raise OptionError(f"rate must be 1 to 1e15 pixels a second, got {self.rate}")
        if not 0 <= self.exposure <= 60:
            raise OptionError(f"exposure must be 0 to 60 seconds, got {self.exposure}")

    def seconds(self, pixels: int, glimpses: int = 1) -> float:
        return pixels / self.rate + glimpses * self.exposure

    def frame_rate(self, totals: Totals) -> float:
        """The frames a second of the camera that made these reads."""
        return totals.frames / (self.seconds(totals.pixels_read, totals.glimpses) or math.inf)

    def uniform_frame_rate(self, totals: Totals) -> float:
        """The frames a second of a camera that reads the same frames whole, one exposure each."""
        return totals.frames / (self.seconds(totals.scene_pixels, totals.frames) or math.inf)


class Record:
    """Writes one CSV row for each glimpse, and keeps none."""

    COLUMNS = (
        *("source", "frame", "glimpse", "sensor", "samples", "pixels_read", "bytes"),
        *("readout_bytes", "share", "sensor_seconds", "pixels_per_second"),
        *("sensor_clock", "wall_clock"),
    )

    def __init__(self, file: TextIO, link: Link) -> None:
        self.link, self.totals = link, Totals()
        self._rows = csv.writer(file)
        self._rows.writerow(self.COLUMNS)
        self._start = time.perf_counter()

    def write(self, glimpses: Iterable[Glimpse], source: str = "") -> None:
        """Add whole frames of one camera: a result's glimpses. `source` is their file's path."""
        if re.fullmatch(r"\d[\d\WeE]*", source):  # a spreadsheet would make it a number or a date
            source = f"./{source}"
        source = for_spreadsheet(source)
        ledger = Ledger()
        for glimpse in glimpses:
            readout = glimpse.readout
            added = ledger.record(readout, glimpse.frame)
            self.totals += added
            seconds = self.link.seconds(added.pixels_read)
            measures = (
                added.pixels_read / (readout.height * readout.width),
                seconds,
                added.pixels_read / (seconds or math.inf),
                self.link.seconds(self.totals.pixels_read, self.totals.glimpses),
                time.perf_counter() - self._start,
            )
            names = source, glimpse.frame, self.totals.glimpses, readout.sensor
            counts = added.samples, added.pixels_read, added.bytes, len(readout.to_bytes())
            self._rows.writerow((*names, *counts, *(f"{measure:.9g}" for measure in measures)))


@contextmanager
def recording(path: str | os.PathLike[str], link: Link | None = None) -> Iterator[Record]:
    """A `Record` in a file that appears once it is whole."""
    with (
        files.replacing(Path(path)) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        yield Record(file, link or Link())
