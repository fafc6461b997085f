"""The service's settings. Each is a flag of `foveate serve` and a FOVEATE_* variable."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foveate.arrays import Colour
from foveate.errors import OptionError
from foveate.images.reader import MAX_PIXELS
from foveate.options import CPU, MAX_SIZE
from foveate.tasks.classifiers import TIMEOUT

MIB = 1 << 20
PREFIX = "FOVEATE_"

# Kubernetes sets these for a Service, and Docker for a link, named foveate or foveate-anything.
_LINK = re.compile(
    r"""FOVEATE(_\w+)?_(
        SERVICE_HOST= | SERVICE_PORT(_\w+)?= | NAME=/
        | PORT=(TCP|UDP|SCTP):// | PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def _allowed_cores() -> int:
    """The processes that a hosting platform asks for, or else the cores within a CPU quota."""
    import loky  # slow to import, and only a server needs it

    asked = os.environ.get("WEB_CONCURRENCY", "").strip()
    return (asked.isdecimal() and int(asked)) or int(loky.cpu_count())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        hide_input_in_errors=True,  # it could be the key
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,  # a secret that was read from a file ends in a newline
    )

    host: str = Field(default="127.0.0.1", min_length=1, description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on.")
    models: Path | None = Field(
        default=None, description="A folder of your own models, from foveate train."
    )
    profile: str | None = Field(
        default=None, description="The camera for requests that name none: a name or a TOML file."
    )
    provider: str = Field(default=CPU, description="ONNX Runtime's execution provider.")
    plugins: str | None = Field(
        default=None, description="Modules that register presets or sensors, with commas between."
    )
    api_key: str | None = Field(
        default=None,
        validate_default=False,
        repr=False,
        description="A bearer token that work and usage require.",
    )
    workers: int = Field(
        default_factory=_allowed_cores, gt=0, description="The most processes that do the work."
    )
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
        default=60, gt=0, description="Seconds for which a client may send or read nothing."
    )
    origins: str | None = Field(
        default=None,
        description="Other sites whose pages may use the service, with commas between.",
    )
    allowed_hosts: str | None = Field(
        default=None,
        description="The server's DNS names, with commas between. *.example.com is a whole domain.",
    )
    upload_timeout: float = Field(
        default=30, gt=0, description="Seconds for a request's body to arrive."
    )
    work_timeout: float = Field(
        default=300, gt=0, description="Seconds for a request or a stream's step, with its wait."
    )
    shutdown_timeout: int = Field(
        default=20, gt=0, description="Seconds for work to finish at shutdown."
    )
    classifier: str | None = Field(
        default=None,
        repr=False,
        description="For /v1/classify: a model's name, an ONNX file or http://HOST/v2/models/NAME.",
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
    classifier_squash: bool | None = Field(
        default=None, description="Whether it takes the whole image, out of proportion."
    )
    classifier_mean: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="The classifier's mean, on a scale of 0 to 1."
    )
    classifier_std: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="The classifier's standard deviation, on that scale."
    )
    classifier_bgr: bool | None = Field(
        default=None, description="Whether it takes blue first. Mean and std stay in RGB order."
    )
    classifier_timeout: float = Field(
        default=TIMEOUT, gt=0, description="Seconds for the classifier to answer."
    )
    detector: str | None = Field(
        default=None, repr=False, description="For /v1/detect: as foveate detect takes it."
    )
    detector_classes: Path | None = Field(default=None, description="Its class names, one a line.")
    detector_size: int | None = Field(default=None, description="The longest side of its input.")
    detector_mean: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="Its mean, on a scale of 0 to 1."
    )
    detector_std: Annotated[Colour | None, NoDecode] = Field(
        default=None, description="Its standard deviation, on that scale."
    )
    detector_timeout: float = Field(default=30, gt=0, description="Seconds for it to answer.")
    ray: str | None = Field(default=None, description="Serve on the Ray cluster at this address.")
    replicas: int = Field(default=2, gt=0, description="On Ray, the replicas, of one core each.")

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        variables = sources["env_settings"]
        variables.env_vars = {
            variable.lower(): value
            for variable, value in os.environ.items()
            if is_setting(variable, value)
        }
        return sources["init_settings"], variables

    @field_validator("api_key", mode="before")
    @classmethod
    def _check_key(cls, given: object) -> str:
        key = given.strip() if isinstance(given, str) else given
        if key in (None, ""):
            raise ValueError(f"it is empty; give a key, or remove {PREFIX}API_KEY to need none")
        if not (isinstance(key, str) and key.isascii() and key.isprintable()):
            raise ValueError("it must be printable ASCII text, or no header could carry it")
        return key

    @field_validator("allowed_hosts")
    @classmethod
    def _check_hosts(cls, hosts: str | None) -> str | None:
        for host in listed(hosts):
            if not re.fullmatch(r"\*|(\*\.)?[\w.-]+(:\d+)?", host):
                raise ValueError(f"expected * or a name, as foveate.example.com, got {host!r}")
        return hosts

    @field_validator("origins")
    @classmethod
    def _check_origins(cls, origins: str | None) -> str | None:
        for origin in listed(origins):
            if not re.fullmatch(r"\*|null|[\w+.-]+://[^/*]+/?", origin):
                raise ValueError(f"expected * or a site, as https://example.com, got {origin!r}")
        return origins

    @field_validator(
        "classifier_mean", "classifier_std", "detector_mean", "detector_std", mode="before"
    )
    @classmethod
    def _three_numbers(cls, colour: object) -> object:
        numbers = listed(colour.strip().strip("[]()")) if isinstance(colour, str) else colour
        if isinstance(numbers, list) and len(numbers) != 3:
            raise ValueError(f"expected three numbers, such as 0.5,0.5,0.5, got {colour!r}")
        return numbers

    @field_validator("classifier_std", "detector_std")
    @classmethod
    def _positive(cls, std: Colour | None) -> Colour | None:
        if std and min(std) <= 0:
            raise ValueError("each must be above 0")
        return std

    @property
    def allowed_origins(self) -> list[str]:
        return [origin.lower().rstrip("/") for origin in listed(self.origins)]


def default_text(name: str) -> str:
    """A setting's default, as the help and the manual give it."""
    return "one a core" if name == "workers" else str(Settings.model_fields[name].default or "")


def is_setting(variable: str, value: str) -> bool:
    """Whether the variable gives a setting a value. A misspelt name raises an `OptionError`.

    A blank value counts as none, except for the key: that must be refused, or the server is open.
    """
    name, key = variable.upper(), f"{PREFIX}API_KEY"
    link, copied, _ = name.partition("_ENV_")  # Docker copies a linked container's variables
    if _LINK.match(f"{name}={value}") or (copied and f"{link}_NAME" in os.environ):
        return False
    known = [PREFIX + setting.upper() for setting in Settings.model_fields]
    if name in known:
        return name == key or bool(value.strip())
    if re.search(r"\bFOVEATE[\W_]", name) or get_close_matches(name, [key], cutoff=0.92):
        shown = re.split(r"[:\s]", variable.strip())[0]  # what follows could be a value
        (nearest,) = get_close_matches(shown.upper(), known, n=1, cutoff=0)
        raise OptionError(f"{shown!r:.60} is not a setting; the nearest is {nearest}")
    return False


def listed(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()
