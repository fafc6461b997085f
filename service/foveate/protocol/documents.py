"""The JSON documents and the headers that the service sends and the Python client reads."""

import math
from dataclasses import asdict
from typing import Self

from pydantic import BaseModel, Field

from foveate.camera.windows import Window
from foveate.ledger import Energy, Link, Totals
from foveate.tasks.boxes import Box
from foveate.tasks.classifying import Label

PIXELS_HEADER, GLIMPSES_HEADER = "Foveate-Pixels-Read", "Foveate-Glimpses"
WARNING_HEADER = "Foveate-Warning"


class ResultDocument(BaseModel):
    height: int
    width: int
    pixels_read: int
    operations: int = Field(0, description="Multiply-adds of foveate's networks.")
    image: str = Field(description="The reconstruction: a PNG in base64.")
    glimpses: list[str] = Field(description="Each glimpse's bytes in base64.")


class GlimpseDocument(BaseModel):
    height: int
    width: int
    pixels_read: int
    sensor: str
    coding: str | None = Field(None, description="What a binned sample is the mean of.")
    readout: str = Field(description="The readout's bytes in base64: where each sample lies.")
    samples: list[list[int]] = Field(
        description="N×3 RGB, or N×1 where the readout says so; 0 to 255."
    )


class WallTime(BaseModel):
    """How long the server took."""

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
    """A ledger's totals, and the time that they took."""

    frames: int = Field(description="Images and video frames looked at.")
    glimpses: int = Field(description="Exposures.")
    samples: int = Field(description="Samples that left a camera.")
    pixels_read: int = Field(description="The samples, or a modelled sensor's cost.")
    bytes: int = Field(description="The size of the samples.")
    scene_pixels: int = Field(description="All the pixels of the frames.")
    conversions: int = Field(0, description="Values converted: three for an RGB sample.")
    rows: int = Field(0, description="Rows of samples selected.")
    scene_rows: int = Field(0, description="All the rows of the frames.")
    operations: int = Field(0, description="Multiply-adds of foveate's networks.")
    share: float = Field(description="pixels_read ÷ scene_pixels.")
    wall: WallTime
    sensor: SensorTime
    energy: Energy | None = None

    @classmethod
    def of(cls, totals: Totals, link: Link, wall_seconds: float) -> Self:
        seconds = link.seconds(totals)
        return cls(
            **asdict(totals),
            bytes=totals.bytes,
            share=totals.share,
            energy=Energy.of(totals, link.profile),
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


class DetectionDocument(BaseModel):
    detector: str
    boxes: tuple[Box, ...] = Field(description="In the image's pixels, the best first.")
    windows: tuple[Window, ...] = Field(description="What was read more finely than the overview.")
    height: int
    width: int
    glimpses: int
    pixels_read: int
    share: float = Field(description="The pixels read ÷ the image's pixels.")


class FindingDocument(BaseModel):
    found: bool
    x: float | None = Field(description="The template's centre from the left, if it was found.")
    y: float | None = Field(description="The template's centre from the top, if it was found.")
    box: tuple[int, int, int, int] | None = Field(description="Left, top, width and height.")
    confidence: float = Field(description="0 to 1, for the best place that was seen.")
    path: list[tuple[float, float]] = Field(description="The x and y of each fovea, in order.")
    pixels_read: int
    share: float = Field(description="The pixels read ÷ the image's pixels.")
