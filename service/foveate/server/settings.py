"""The service's settings. Each is a flag of `foveate serve` and a FOVEATE_* variable."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foveate.arrays import Colour
from foveate.images.framing import MAX_SIZE
from foveate.images.reader import MAX_PIXELS
from foveate.inference.failures import TIMEOUT
from foveate.observer.runtime import CPU, default_workers

MIB = 1 << 20
PREFIX = "FOVEATE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,  # a secret that was read from a file ends in a newline
    )

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on.")
    models: Path | None = Field(
        default=None, description="A folder of your own models, from foveate train."
    )
    provider: str = Field(default=CPU, description="ONNX Runtime's execution provider.")
    api_key: str | None = Field(
        default=None,
        min_length=1,
        repr=False,
        description="A bearer token that work and usage require.",
    )
    workers: int = Field(default=default_workers(), gt=0, description="Threads that do the work.")
    max_jobs: int = Field(default=64, gt=0, description="Requests at work or waiting for it.")
    max_body: int = Field(
        default=32 * MIB, gt=0, description="Bytes in one request or stream message."
    )
    max_pixels: int = Field(default=MAX_PIXELS, gt=0, description="Pixels in one image.")
    max_bytes_in_flight: int = Field(
        default=256 * MIB,
        gt=0,
        description="Bytes of all requests, stream messages and unread replies.",
    )
    max_pixels_in_flight: int = Field(
        default=64_000_000, gt=0, description="Pixels of all images held."
    )
    max_streams: int = Field(default=256, gt=0, description="Streams open at once.")
    max_stream_pixels: int = Field(
        default=64_000_000, gt=0, description="Pixels of all streams' scenes."
    )
    idle_timeout: float = Field(
        default=60, gt=0, description="Seconds for which a client may say nothing, or read nothing."
    )
    origins: str | None = Field(
        default=None,
        description="Other sites whose pages may use the service, with commas between.",
    )
    upload_timeout: float = Field(
        default=30, gt=0, description="Seconds for a request's body to arrive."
    )
    shutdown_timeout: int = Field(
        default=20, gt=0, description="Seconds for work to finish at shutdown."
    )
    classifier: str | None = Field(
        default=None,
        repr=False,
        description="For /v1/classify: an ONNX file, a timm name or http://HOST/v2/models/NAME.",
    )
    classes: Path | None = Field(
        default=None, description="The classifier's class names, one a line."
    )
    classifier_size: int | None = Field(
        default=None, gt=0, le=MAX_SIZE, description="The classifier's input side."
    )
    classifier_crop: float | None = Field(
        default=None, ge=0.1, le=1, description="The share of the short side that its crop keeps."
    )
    classifier_mean: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="The classifier's mean, on a scale of 0 to 1."
    )
    classifier_std: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="The classifier's standard deviation, likewise."
    )
    classifier_timeout: float = Field(
        default=TIMEOUT, gt=0, description="Seconds for the classifier to answer."
    )
    ray: str | None = Field(default=None, description="Serve on the Ray cluster at this address.")
    replicas: int = Field(default=2, gt=0, description="On Ray, the replicas, of one core each.")

    @field_validator("api_key")
    @classmethod
    def _sendable(cls, key: str | None) -> str | None:
        if key and not (key.isascii() and key.isprintable()):
            raise ValueError("it must be printable ASCII, or no header could carry it")
        return key

    @field_validator("origins")
    @classmethod
    def _sites(cls, origins: str | None) -> str | None:
        for origin in _listed(origins):
            if not re.fullmatch(r"\*|null|[\w+.-]+://[^/*]+/?", origin):
                raise ValueError(f"expected * or a site, as https://example.com, got {origin!r}")
        return origins

    @field_validator("classifier_mean", "classifier_std", mode="before")
    @classmethod
    def _three_numbers(cls, colour: object) -> object:
        numbers = _listed(colour.strip().strip("[]()")) if isinstance(colour, str) else colour
        if isinstance(numbers, list) and len(numbers) != 3:
            raise ValueError(f"expected three numbers, such as 0.5,0.5,0.5, got {colour!r}")
        return numbers

    @field_validator("classifier_std")
    @classmethod
    def _positive(cls, std: Colour | None) -> Colour | None:
        if std and min(std) <= 0:
            raise ValueError("each must be above 0")
        return std

    @property
    def allowed_origins(self) -> list[str]:
        return [origin.lower().rstrip("/") for origin in _listed(self.origins)]


def _listed(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()
