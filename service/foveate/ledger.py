"""The count of all that a camera has read, and what it would cost in time and energy.

There are two clocks. Wall time is how long this machine took. Sensor time is how long a camera
would take over a `Link`, with the times of its profile, and with nothing done at once:

    sensor time = pixels read ÷ rate + glimpses × exposure
                + rows × row time + (frames + (glimpses − frames) × latency) × frame time
"""

import csv
import math
import operator
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, TextIO

from foveate import files
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout
from foveate.errors import OptionError
from foveate.escaping import for_spreadsheet
from foveate.options import DEFAULTS
from foveate.profiles import Profile


@dataclass(frozen=True)
class Totals:
    """Whole numbers, so that they add up exactly. A sample that is read twice counts twice.

    `pixels_read` equals `samples` unless a sensor's cost is modelled. `scene_pixels` and
    `scene_rows` are what a plain read-out of the same `frames` would have read. `operations` are
    the multiply-adds of our networks, which the observer counts.
    """

    frames: int = 0
    glimpses: int = 0
    samples: int = 0
    pixels_read: int = 0
    scene_pixels: int = 0
    conversions: int = 0
    rows: int = 0
    scene_rows: int = 0
    operations: int = 0

    @classmethod
    def of(cls, glimpses: Iterable[Glimpse]) -> Totals:
        """The totals of one camera's glimpses, in the order they were taken."""
        ledger = Ledger()
        for glimpse in glimpses:
            ledger.record(glimpse.readout, glimpse.frame)
        return ledger.totals

    @classmethod
    def of_readout(cls, readout: Readout, first: bool) -> Self:
        """The totals of one exposure. The `first` of a frame also counts the frame."""
        frames, conversions = int(first), readout.count * readout.channels
        return cls(
            frames,
            glimpses=1,
            samples=readout.count if readout.colours == Colours.RGB else conversions,
            pixels_read=readout.cost,
            scene_pixels=frames * readout.height * readout.width,
            conversions=conversions,
            rows=readout.rows_read,
            scene_rows=frames * readout.height,
        )

    @property
    def bytes(self) -> int:
        """The size of the samples: one byte for each conversion."""
        return self.conversions

    @property
    def share(self) -> float:
        return self.pixels_read / (self.scene_pixels or 1)

    def whole_frames(self, profile: Profile) -> Totals:
        """The totals of the same camera reading the same frames whole, in one exposure each."""
        frames, pixels, rows = self.frames, self.scene_pixels, self.scene_rows
        conversions = pixels * (3 if profile.colour_filter == "rgb" else 1)
        return Totals(frames, frames, pixels, pixels, pixels, conversions, rows, rows)

    def __add__(self, other: Self) -> Totals:
        return Totals(*map(operator.add, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class Energy:
    """An estimate in joules, from the profile's costs.

    Where `total` is above `whole_frames`, our networks cost more than the unread pixels save.
    """

    readout: float
    link: float
    networks: float
    total: float
    whole_frames: float

    @classmethod
    def of(cls, totals: Totals, profile: Profile) -> Self:
        def parts(totals: Totals) -> list[float]:
            return [
                1e-12 * totals.conversions * profile.conversion_energy,
                1e-12 * totals.bytes * profile.link_energy,
                1e-12 * totals.operations * profile.operation_energy,
            ]

        readout, link, networks = own = parts(totals)
        return cls(readout, link, networks, sum(own), sum(parts(totals.whole_frames(profile))))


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
        added, self._frame = Totals.of_readout(readout, first=frame != self._frame), frame
        self.totals += added
        return added


@dataclass(frozen=True)
class Link:
    """A sensor's read-out: `rate` pixels a second, after `exposure` seconds for each glimpse.

    The default rate carries 1920×1080 pixels 30 times a second.
    """

    rate: float = 62_208_000
    exposure: float = 0.0
    profile: Profile = DEFAULTS.camera

    def __post_init__(self) -> None:
        if not 1 <= self.rate <= 1e15:
            raise OptionError(f"rate must be 1 to 1e15 pixels a second, got {self.rate}")
        if not 0 <= self.exposure <= 60:
            raise OptionError(f"exposure must be 0 to 60 seconds, got {self.exposure}")

    def seconds(self, totals: Totals) -> float:
        """The sensor time of these reads."""
        profile = self.profile
        frames = totals.frames + (totals.glimpses - totals.frames) * profile.latency
        on_link = totals.pixels_read / self.rate + totals.glimpses * self.exposure
        return on_link + totals.rows * profile.row_time + frames * profile.frame_time

    def frame_rate(self, totals: Totals) -> float:
        """The frames a second of the camera that made these reads."""
        return totals.frames / (self.seconds(totals) or math.inf)

    def uniform_frame_rate(self, totals: Totals) -> float:
        """The frames a second of a camera that reads the same frames whole, one exposure each."""
        return self.frame_rate(totals.whole_frames(self.profile))

    def report(self, totals: Totals) -> dict[str, Any]:
        """The frame rates and the energy of these reads, as JSON values."""
        return {
            "frame_rate": self.frame_rate(totals),
            "uniform_frame_rate": self.uniform_frame_rate(totals),
            "energy": asdict(Energy.of(totals, self.profile)),
        }


class Record:
    """Writes one CSV row for each glimpse, and keeps none."""

    COLUMNS = (
        *("source", "frame", "glimpse", "sensor", "samples", "pixels_read", "bytes"),
        *("readout_bytes", "share", "sensor_seconds", "pixels_per_second"),
        *("sensor_clock", "wall_clock", "conversions", "rows"),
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
            seconds = self.link.seconds(added)
            measures = (
                added.pixels_read / (readout.height * readout.width),
                seconds,
                added.pixels_read / (seconds or math.inf),
                self.link.seconds(self.totals),
                time.perf_counter() - self._start,
            )
            names = source, glimpse.frame, self.totals.glimpses, readout.sensor
            counts = added.samples, added.pixels_read, added.bytes, len(readout.to_bytes())
            figures = (f"{measure:.9g}" for measure in measures)
            self._rows.writerow((*names, *counts, *figures, added.conversions, added.rows))


@contextmanager
def recording(path: str | os.PathLike[str], link: Link | None = None) -> Iterator[Record]:
    """A `Record` in a file that appears once it is whole."""
    with (
        files.replacing(Path(path)) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        yield Record(file, link or Link())
