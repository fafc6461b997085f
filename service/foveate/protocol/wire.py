"""Messages as WebSocket frames.

A message is a JSON object with a `type`, and travels in a text frame. One that carries bytes
travels in a binary frame: the same JSON on one line, a newline, and then its payload.
"""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from typing import Annotated, Any, TypeAliasType, get_args

from pydantic import BaseModel, Field, StrictBytes, ValidationError
from pydantic_core import from_json

from foveate.errors import FoveateError, describe_invalid

SUBPROTOCOL = "foveate.v1"
MAX_HEADER = 4096

type Frame = str | bytes
Payload = Annotated[StrictBytes, Field(exclude=True, repr=False)]
OptionalPayload = Annotated[StrictBytes | None, Field(exclude=True, repr=False)]


class ProtocolError(FoveateError):
    """A message is malformed or out of order, so the two ends no longer agree."""


def key_subprotocol(key: str) -> str:
    """The API key in the one header that a browser lets a page set on a WebSocket."""
    return f"foveate.key.{urlsafe_b64encode(key.encode()).decode().rstrip('=')}"


def by_type(messages: TypeAliasType) -> dict[str, Any]:
    """The classes of a union of messages, each under its `type`."""
    return {kind.model_fields["type"].default: kind for kind in get_args(messages.__value__)}


def encode(message: BaseModel) -> Frame:
    header = message.model_dump_json()
    payload: bytes | None = vars(message).get("payload")
    return header if payload is None else b"\n".join((header.encode(), payload))


def decode[M: BaseModel](frame: Frame, kinds: Mapping[str, type[M]]) -> M:
    header, carried = _split(frame)
    try:
        fields = from_json(header)
    except ValueError as error:
        raise ProtocolError(f"the message is not JSON: {error}") from error
    name = fields.get("type") if isinstance(fields, dict) else None
    if not isinstance(name, str) or name not in kinds:
        raise ProtocolError(
            f"expected a JSON object whose type is one of {', '.join(kinds)}, got {header!r:.60}"
        )
    try:
        return kinds[name].model_validate(fields | carried)
    except ValidationError as error:
        faults = describe_invalid(error.errors())
        raise ProtocolError(f"the {name} message is malformed: {faults}") from error


def _split(frame: Frame) -> tuple[bytes, dict[str, bytes]]:
    if isinstance(frame, str):
        if len(frame) > MAX_HEADER:
            raise ProtocolError(f"a text message holds at most {MAX_HEADER} characters")
        return frame.encode(errors="replace"), {}
    end = frame.find(b"\n", 0, MAX_HEADER + 1)
    if end < 0:
        raise ProtocolError(
            f"a binary message must start with a line of JSON of at most {MAX_HEADER} bytes, "
            f"but this one starts {frame[:12]!r}"
        )
    return frame[:end], {"payload": frame[end + 1 :]}
