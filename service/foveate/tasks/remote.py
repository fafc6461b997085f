"""A client for a model on an Open Inference Protocol server."""

import json
import os
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from foveate.errors import (
    ClassifierError,
    FoveateError,
    OptionError,
    RefusedError,
    SlowClassifierError,
    describe_invalid,
)
from foveate.tasks.inference_protocol import BINARY, JSON_LENGTH, Message, decode, encode

MAX_REPLY = 32 << 20


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(BaseModel):
    """`classes`, the names of the scores, is our own addition to the protocol."""

    inputs: list[TensorMetadata] = Field(min_length=1, max_length=1)
    outputs: list[TensorMetadata] = Field(min_length=1)
    classes: list[str] = []


@dataclass(frozen=True)
class RemoteModel:
    """It holds no connection, so it pickles and forks. Errors never show its address."""

    server: str = field(repr=False)
    path: str
    timeout: float
    role: str

    @classmethod
    def at(cls, address: str, timeout: float, role: str = "classifier") -> RemoteModel:
        server, _, path = address.rstrip("/").removesuffix("/infer").partition("/v2/models/")
        try:
            host = httpx2.URL(server).host
        except httpx2.InvalidURL:
            host = ""
        if not (host and path):
            raise OptionError(f"a {role}'s address must be http://HOST:PORT/v2/models/NAME")
        return cls(server, path, timeout, role)

    @property
    def name(self) -> str:
        return self.path.partition("/")[0]

    def metadata(self) -> ModelMetadata:
        body, _ = self._call("GET", f"/v2/models/{self.path}")
        try:
            return ModelMetadata.model_validate_json(body)
        except ValidationError as error:
            cause = describe_invalid(error.errors())
            raise ClassifierError(f"{self._title} gave malformed metadata: {cause}") from None

    def speaks_binary(self) -> bool:
        try:
            return BINARY in json.loads(self._call("GET", "/v2")[0])["extensions"]
        except ValueError, LookupError, TypeError:  # JSON tensors are what every server takes
            return False

    def infer(
        self,
        name: str,
        values: NDArray[Any],
        binary: bool,
        wanted: Sequence[str] = (),
        texts: bool = False,
    ) -> Mapping[str, NDArray[Any]]:
        """The numeric outputs, and with `texts` those of BYTES. `wanted` asks for some alone."""
        request = Message(
            {name: values},
            {"binary_data_output": True} if binary else {},
            wanted={output: {"binary_data": True} if binary else {} for output in wanted},
        )
        body, headers = encode(request, "inputs", binary)
        body, replied = self._call("POST", f"/v2/models/{self.path}/infer", body, headers)
        try:
            return decode(body, replied.get(JSON_LENGTH), "outputs", texts).tensors
        except FoveateError as error:
            raise ClassifierError(f"{self._title} gave a malformed reply: {error}") from error

    @property
    def _title(self) -> str:
        return f"the {self.role} {self.name}"

    def _call(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> tuple[bytes, httpx2.Headers]:
        deadline, content = time.monotonic() + self.timeout, bytearray()
        try:
            with _client(os.getpid()).stream(
                method, self.server + path, content=body, headers=headers, timeout=self.timeout
            ) as reply:
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY:
                        raise ClassifierError(f"{self._title} sent more than {MAX_REPLY:,} bytes")
                    if time.monotonic() > deadline:  # httpx2 times each read, not their sum
                        raise SlowClassifierError.after(self.timeout, self.role)
        except httpx2.TimeoutException as error:
            raise SlowClassifierError.after(self.timeout, self.role) from error
        except httpx2.HTTPError as error:
            raise ClassifierError(f"{self._title} cannot be reached: {error}") from error
        if not reply.is_success:
            cause = content[:200].decode(errors="replace")
            raise RefusedError(f"{self._title} answered {reply.status_code}: {cause}")
        return bytes(content), reply.headers


@cache
def _client(process: int) -> httpx2.Client:
    """One for each process, since a forked child must not write to its parent's sockets."""
    return httpx2.Client(verify=ssl.create_default_context(), trust_env=False)
