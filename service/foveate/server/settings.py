"""The service's settings. Each is a flag of `foveate serve` and a FOVEATE_* variable."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from foveate.images.reader import MAX_PIXELS
from foveate.observer.runtime import CPU, default_workers

MIB = 1 << 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOVEATE_", env_ignore_empty=True, frozen=True)

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    models: Path | None = Field(
        None, description="A folder of your own models, from foveate train."
    )
    provider: str = Field(CPU, description="ONNX Runtime's execution provider.")
    api_key: str | None = Field(
        None, min_length=1, repr=False, description="A bearer token that work and usage require."
    )
    workers: int = Field(default_workers(), gt=0, description="Threads that do the work.")
    max_jobs: int = Field(64, gt=0, description="Requests at work or waiting for it.")
    max_body: int = Field(32 * MIB, gt=0, description="Bytes in one request or stream message.")
    max_pixels: int = Field(MAX_PIXELS, gt=0, description="Pixels in one image.")
    max_bytes_in_flight: int = Field(256 * MIB, gt=0, description="Bytes of all requests held.")
    max_pixels_in_flight: int = Field(64_000_000, gt=0, description="Pixels of all images held.")
    upload_timeout: float = Field(30, gt=0, description="Seconds for a request's body to arrive.")
    shutdown_timeout: int = Field(20, gt=0, description="Seconds for work to finish at shutdown.")
