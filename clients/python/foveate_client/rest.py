"""The REST calls, each as a request and the way to read its reply. Nothing here waits."""

import json
import os
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import httpx

from foveate import Fovea, Glimpse, Result
from foveate.errors import ImageError
from foveate.images import ImageSource, read_scene
from foveate.images.writer import encode
from foveate.protocol.usage import Bandwidth
from foveate.protocol.verdict import Verdict
from foveate_client.endpoint import refused

T = TypeVar("T")
Query: TypeAlias = Mapping[str, float | str | None]


@dataclass(frozen=True)
class Call(Generic[T]):
    path: str
    query: Query
    parse: Callable[[bytes], T]
    body: bytes | None = None
    accept: str = "application/json"

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(
            "GET" if self.body is None else "POST",
            self.path,
            params={name: value for name, value in self.query.items() if value is not None},
            content=self.body,
            headers={"Accept": self.accept},
        )

    def answer(self, reply: httpx.Response) -> T:
        if not reply.is_success:
            raise refused(reply.status_code, reply.content, reply.headers.get("retry-after"))
        return self.parse(reply.content)


def reconstruct(
    image: ImageSource, budget: float | None, preset: str, seed: int, size: int | None
) -> Call[Result]:
    query: Query = {"budget": budget, "preset": preset, "seed": seed, "size": size}
    return Call("/v1/reconstruct", query, _result, as_file(image))


def classify(
    image: ImageSource, budget: float | None, preset: str, seed: int, top: int, early_stop: bool
) -> Call[Verdict]:
    query: Query = {"budget": budget, "preset": preset, "seed": seed, "top": top}
    return Call(
        "/v1/classify",
        {**query, "early_stop": early_stop},
        Verdict.model_validate_json,
        as_file(image),
    )


def glimpse(image: ImageSource, fovea: Fovea, preset: str, size: int | None) -> Call[Glimpse]:
    query = {**asdict(fovea), "preset": preset, "size": size}
    return Call(
        "/v1/glimpse", query, Glimpse.from_bytes, as_file(image), "application/octet-stream"
    )


def bandwidth(rate: float | None, exposure: float | None) -> Call[Bandwidth]:
    return Call(
        "/v1/bandwidth", {"rate": rate, "exposure": exposure}, Bandwidth.model_validate_json
    )


def as_file(image: ImageSource) -> bytes:
    """A file goes as it is, and pixels go as a PNG."""
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if not isinstance(image, str | os.PathLike):
        return encode(read_scene(image))
    try:
        return Path(image).read_bytes()
    except OSError as error:
        raise ImageError(f"cannot open {image}: {error.strerror}") from error


def _result(body: bytes) -> Result:
    document = json.loads(body)
    image = read_scene(b64decode(document["image"]), document["height"] * document["width"])
    glimpses = (Glimpse.from_bytes(b64decode(glimpse)) for glimpse in document["glimpses"])
    return Result(image.copy(), tuple(glimpses))
