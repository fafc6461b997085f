"""The messages that the server can send. A client ignores fields that it does not know."""

from typing import Literal

from pydantic import BaseModel

from foveate.protocol import wire
from foveate.protocol.documents import Usage
from foveate.protocol.requests import Format, View
from foveate.targeting.sightings import Sighting

type Reason = Literal["spent", "stopped"]


class Ready(BaseModel):
    """A frame has begun. `allowance` is the pixels that its budget buys.

    `warning` says why its image was probably misread.
    """

    type: Literal["ready"] = "ready"
    frame: int
    height: int
    width: int
    allowance: int
    warning: str | None = None


class Exposure(BaseModel):
    """What one glimpse costs."""

    payload: wire.Payload
    frame: int
    sensor: str
    samples: int
    pixels_read: int
    share: float
    sensor_seconds: float


class Glimpse(Exposure):
    """What the server's camera read. The payload is a glimpse's bytes."""

    type: Literal["glimpse"] = "glimpse"


class Readout(Exposure):
    """What the client's camera is to read. The payload is a readout's bytes."""

    type: Literal["readout"] = "readout"


class Picture(BaseModel):
    type: Literal["picture"] = "picture"
    payload: wire.Payload
    frame: int
    view: View
    format: Format


class Done(BaseModel):
    """The policy has no more to read in this frame, or was stopped.

    A session that tracks has `sightings` once the frame has been read.
    """

    type: Literal["done"] = "done"
    frame: int
    reason: Reason
    sightings: tuple[Sighting, ...] | None = None


class Summary(Usage):
    """A session's last message."""

    type: Literal["summary"] = "summary"


class Error(BaseModel):
    """`status` is what HTTP would give. After a `fatal` error the server closes the stream."""

    type: Literal["error"] = "error"
    status: int
    detail: str
    fatal: bool
    retry_after: float | None = None


type Reply = Ready | Glimpse | Readout | Picture | Done | Summary | Error
_KINDS: dict[str, type[Reply]] = wire.by_type(Reply)


def decode(frame: wire.Frame) -> Reply:
    return wire.decode(frame, _KINDS)
