"""The service's JSON documents: the usage of a session or a server, and a classifier's answer."""

import math
from typing import Self

from pydantic import BaseModel, Field

from foveate.ledger import Link, Totals
from foveate.tasks.classifying import Label


class WallTime(BaseModel):
    """How long it took here."""

    seconds: float
    pixels_per_second: float


class SensorTime(BaseModel):
    """How long a camera would take on a link of this `rate` and `exposure`."""

    rate: float
    exposure: float
    seconds: float
    pixels_per_second: float
    frame_rate: float = Field(description="Frames a second, reading what was read.")
    uniform_frame_rate: float = Field(description="Frames a second, reading every pixel.")


class Usage(BaseModel):
    frames: int
    glimpses: int = Field(description="Each is one exposure.")
    samples: int
    pixels_read: int = Field(description="The samples, or a modelled sensor's cost.")
    bytes: int = Field(description="Three for each sample.")
    scene_pixels: int = Field(description="What reading every frame whole would have taken.")
    share: float = Field(description="pixels_read ÷ scene_pixels.")
    wall: WallTime
    sensor: SensorTime

    @classmethod
    def of(cls, totals: Totals, link: Link, wall_seconds: float) -> Self:
        seconds = link.seconds(totals.pixels_read, totals.glimpses)
        return cls(
            frames=totals.frames,
            glimpses=totals.glimpses,
            samples=totals.samples,
            pixels_read=totals.pixels_read,
            bytes=totals.bytes,
            scene_pixels=totals.scene_pixels,
            share=totals.share,
            wall=WallTime(
                seconds=wall_seconds,
                pixels_per_second=totals.pixels_read / (wall_seconds or math.inf),
            ),
            sensor=SensorTime(
                rate=link.rate,
                exposure=link.exposure,
                seconds=seconds,
                pixels_per_second=totals.pixels_read / (seconds or math.inf),
                frame_rate=link.frame_rate(totals),
                uniform_frame_rate=link.uniform_frame_rate(totals),
            ),
        )


class Rates(BaseModel):
    """Means over the last `seconds` of wall time."""

    seconds: int
    pixels_per_second: float
    bytes_per_second: float
    glimpses_per_second: float
    frames_per_second: float


class Bandwidth(BaseModel):
    total: Usage = Field(description="Since the server started.")
    recent: list[Rates]
    open_streams: int


class ClassificationDocument(BaseModel):
    classifier: str
    labels: tuple[Label, ...] = Field(description="The likeliest first.")
    glimpses: int
    pixels_read: int
    share: float = Field(description="The pixels read ÷ those of the classifier's input.")
