"""The Open Inference Protocol's requests and responses, with no I/O.

A message is a JSON object that lists tensors. A tensor's values are its `data`, flat or nested, or
with the binary extension its `binary_data_size` bytes after the JSON, little-endian in row order.
The header `Inference-Header-Content-Length` then says where the JSON ends.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, StrictInt, ValidationError
from pydantic_core import from_json

from foveate.errors import FoveateError, TooLargeError, describe_invalid

BINARY = "binary_tensor_data"
JSON_LENGTH = "Inference-Header-Content-Length"
DATATYPES: dict[str, np.dtype[Any]] = {
    f"{name}{8 * size}": np.dtype(f"<{kind}{size}")
    for name, kind in (("UINT", "u"), ("INT", "i"), ("FP", "f"))
    for size in (1, 2, 4, 8)
    if (kind, size) != ("f", 1)
}
_SKIPPED = ("BYTES", "BOOL", "BF16")
MAX_NESTED = 1_000_000
"""Lists and objects in one message. Each takes three bytes to send, and a hundred to hold."""
MAX_FIELDS = 10_000

type Side = Literal["inputs", "outputs"]
"""Where a message keeps its tensors: a request in its inputs, a response in its outputs."""


class MessageError(FoveateError):
    """A message breaks the protocol."""


@dataclass(frozen=True, eq=False)
class Message:
    """`wanted` holds the outputs that a request names, each with its parameters."""

    tensors: Mapping[str, NDArray[Any]]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None
    wanted: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def wants_binary(self, output: str) -> bool:
        asked = self.wanted.get(output, {})
        return bool(asked.get("binary_data", self.parameters.get("binary_data_output")))


class _Named(BaseModel):
    name: str
    parameters: dict[str, Any] | None = None


class _Tensor(_Named):
    datatype: str
    shape: list[Annotated[StrictInt, Field(ge=0, lt=2**31)]] = Field(max_length=8)
    data: Any = None


class _Response(BaseModel):
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: list[_Tensor] = Field(min_length=1, max_length=64)


class _Request(BaseModel):
    id: str | None = None
    parameters: dict[str, Any] | None = None
    inputs: list[_Tensor] = Field(min_length=1, max_length=64)
    outputs: list[_Named] | None = Field(None, max_length=64)


def decode(body: bytes, json_length: str | None, side: Side, texts: bool = False) -> Message:
    """Parse a message. A tensor is allocated only if its data fits its declared shape.

    A response's outputs of other kinds than numbers, such as BYTES, are passed over.
    With `texts`, BYTES are read as UTF-8. An output may be empty, as a detector's boxes are.
    """
    text, rest = _split(body, json_length)
    document = _document(text, side)
    tensors = {}
    for tensor in getattr(document, side):
        if tensor.name in tensors:
            raise MessageError(f"the tensor {tensor.name!r:.60} is given twice")
        size = (tensor.parameters or {}).get("binary_data_size", 0)
        if side == "outputs" and tensor.datatype in _SKIPPED and size in range(len(rest) + 1):
            if texts and tensor.datatype == "BYTES":
                tensors[tensor.name] = _texts(tensor, rest[: int(size)])
            rest = rest[int(size) :]
        elif side == "outputs" and 0 in tensor.shape and not size:
            tensors[tensor.name] = np.zeros(0)
        else:
            tensors[tensor.name], rest = _values(tensor, rest)
    if not tensors:
        raise MessageError("no output holds numbers")
    if rest:
        raise MessageError(f"{len(rest):,} bytes follow the last tensor")
    asked = document.outputs if isinstance(document, _Request) else None
    wanted = {output.name: output.parameters or {} for output in asked or ()}
    return Message(tensors, document.parameters or {}, document.id, wanted)


def encode(
    message: Message, side: Side, binary: bool, model: str | None = None
) -> tuple[bytes, dict[str, str]]:
    """A message's body, and its HTTP headers. A response names its `model`."""
    tensors = [
        {"name": name, "datatype": datatype_of(values), "shape": values.shape}
        | (
            {"parameters": {"binary_data_size": values.nbytes}}
            if binary
            else {"data": values.ravel().tolist()}
        )
        for name, values in message.tensors.items()
    ]
    fields = {
        "model_name": model,
        "id": message.id,
        "parameters": message.parameters,
        "outputs": [
            {"name": name} | ({"parameters": asked} if asked else {})
            for name, asked in message.wanted.items()
        ],
        side: tensors,
    }
    given = {name: value for name, value in fields.items() if value}
    text = json.dumps(given, separators=(",", ":")).encode()
    if not binary:
        return text, {"Content-Type": "application/json"}
    body = b"".join([text, *(values.tobytes() for values in message.tensors.values())])
    return body, {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(text))}


def datatype_of(values: NDArray[Any]) -> str:
    return {dtype: name for name, dtype in DATATYPES.items()}[values.dtype]


def _split(body: bytes, json_length: str | None) -> tuple[bytes, memoryview]:
    try:
        end = len(body) if json_length is None else int(json_length)
    except ValueError:
        end = 0
    if json_length is not None and not 0 < end <= len(body):
        raise MessageError(f"{JSON_LENGTH} must be 1 to {len(body)}, got {json_length!r:.60}")
    return body[:end], memoryview(body)[end:]


def _document(text: bytes, side: Side) -> _Request | _Response:
    if text.count(b"[") + text.count(b"{") > MAX_NESTED:
        raise TooLargeError(
            f"the message nests more than {MAX_NESTED:,} lists; send tensors flat or in binary"
        )
    if text.count(b":") > MAX_FIELDS:
        raise TooLargeError(f"the message holds more than {MAX_FIELDS:,} fields")
    try:
        # model_validate_json would first build a tree of its own, at 32 bytes a value.
        return (_Request if side == "inputs" else _Response).model_validate(from_json(text))
    except ValidationError as error:
        raise MessageError(f"malformed message: {describe_invalid(error.errors())}") from None
    except ValueError as error:
        raise MessageError(f"malformed message: it is not JSON: {error}") from None


def _values(tensor: _Tensor, rest: memoryview) -> tuple[NDArray[Any], memoryview]:
    """The tensor, and the bytes that it leaves for the next."""
    what = f"the tensor {tensor.name!r:.60} of {tensor.datatype:.60} {tensor.shape}"
    if (dtype := DATATYPES.get(tensor.datatype)) is None:
        raise MessageError(f"{what} has a datatype that is not one of {', '.join(DATATYPES)}")
    if not (count := math.prod(tensor.shape)):
        raise MessageError(f"{what} is empty")
    size = (tensor.parameters or {}).get("binary_data_size")
    if size is None:
        return _from_json(tensor.data, dtype, count, what).reshape(tensor.shape), rest
    needed = count * dtype.itemsize
    if size != needed or len(rest) < needed:
        raise MessageError(
            f"{what} takes {needed:,} bytes, but its binary_data_size is {size!r:.60} "
            f"and {len(rest):,} bytes follow"
        )
    return np.frombuffer(rest[:needed], dtype).reshape(tensor.shape), rest[needed:]


def _texts(tensor: _Tensor, data: memoryview) -> NDArray[Any]:
    """From JSON strings, or in binary from each text's length in four bytes, and then the text."""
    found = [] if tensor.data is None else np.array(tensor.data, object).ravel().tolist()
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        found.append(bytes(data[4:end]).decode(errors="replace"))
        data = data[end:]
    if len(found) != math.prod(tensor.shape) or not all(isinstance(each, str) for each in found):
        raise MessageError(f"the tensor {tensor.name!r:.60} does not hold {tensor.shape} texts")
    return np.array(found, object)


def _from_json(data: Any, dtype: np.dtype[Any], count: int, what: str) -> NDArray[Any]:
    if not isinstance(data, list):
        raise MessageError(f"{what} has neither a list of data nor a binary_data_size")
    while (kinds := set(map(type, data))) == {list}:
        data = list(chain.from_iterable(data))
    if not kinds <= ({int, float} if dtype.kind == "f" else {int}):
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise MessageError(f"{what} cannot hold values of {found}")
    if len(data) != count:
        raise MessageError(f"{what} takes {count:,} values, got {len(data):,}")
    try:
        with np.errstate(over="raise"):
            return np.array(data, dtype)
    except ArithmeticError:
        raise MessageError(f"{what} holds a value outside its datatype's range") from None
