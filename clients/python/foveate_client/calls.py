"""The clients' calls, each as a request and the way to read its reply. Nothing here waits."""

import json
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import httpx2

from foveate import Fovea, Glimpse, Result
from foveate.images import ImageSource, read_scene
from foveate.protocol.documents import Bandwidth, ClassificationDocument
from foveate.tasks.classifying import TOP
from foveate_client.conversation import Conversation, Source
from foveate_client.endpoint import refused
from foveate_client.uploads import as_file

type Query = Mapping[str, float | str | None]


@dataclass(frozen=True)
class Call[T]:
    request: httpx2.Request
    parse: Callable[[bytes], T]

    def answer(self, reply: httpx2.Response) -> T:
        if not reply.is_success:
            raise refused(reply.status_code, reply.content, reply.headers.get("retry-after"))
        return self.parse(reply.content)


class Calls:
    """What a client of either kind can ask. The clients add only the waiting."""

    def __init__(self, http: httpx2.Client | httpx2.AsyncClient) -> None:
        self._http = http

    def reconstruct(
        self,
        image: ImageSource,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        size: int | None = None,
    ) -> Call[Result]:
        """`foveate.reconstruct`, on the server."""
        query: Query = {"budget": budget, "preset": preset, "seed": seed, "size": size}
        return Call(self._request("/v1/reconstruct", query, as_file(image)), _result)

    def classify(
        self,
        image: ImageSource,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        *,
        top: int = TOP,
        early_stop: bool = False,
    ) -> Call[ClassificationDocument]:
        """`foveate.classify`, with the server's classifier."""
        query: Query = {"budget": budget, "preset": preset, "seed": seed}
        query = {**query, "top": top, "early_stop": early_stop}
        request = self._request("/v1/classify", query, as_file(image))
        return Call(request, ClassificationDocument.model_validate_json)

    def glimpse(
        self, image: ImageSource, fovea: Fovea, preset: str = "default", size: int | None = None
    ) -> Call[Glimpse]:
        """The samples of one look at the fovea."""
        query = {**asdict(fovea), "preset": preset, "size": size}
        request = self._request("/v1/glimpse", query, as_file(image), "application/octet-stream")
        return Call(request, Glimpse.from_bytes)

    def bandwidth(
        self, rate: float | None = None, exposure: float | None = None
    ) -> Call[Bandwidth]:
        """The server's ledger, with sensor time on a link of this `rate` and `exposure`."""
        request = self._request("/v1/bandwidth", {"rate": rate, "exposure": exposure})
        return Call(request, Bandwidth.model_validate_json)

    def session(
        self,
        source: Source,
        budget: float | None = None,
        preset: str = "default",
        seed: int = 0,
        *,
        size: int | None = None,
        video: bool = False,
        track: bool = False,
        rate: float | None = None,
        exposure: float = 0.0,
    ) -> Conversation:
        """A stream of glimpses. `video` remembers, `track` follows things, `rate` paces."""
        scene = {"budget": budget, "preset": preset, "seed": seed, "size": size}
        return Conversation(
            source, {**scene, "video": video, "track": track, "rate": rate, "exposure": exposure}
        )

    def _request(
        self, path: str, query: Query, body: bytes | None = None, accept: str = "application/json"
    ) -> httpx2.Request:
        return self._http.build_request(
            "GET" if body is None else "POST",
            path,
            params={name: value for name, value in query.items() if value is not None},
            content=body,
            headers={"Accept": accept},
        )


def _result(body: bytes) -> Result:
    document = json.loads(body)
    image = read_scene(b64decode(document["image"]), document["height"] * document["width"])
    glimpses = (Glimpse.from_bytes(b64decode(glimpse)) for glimpse in document["glimpses"])
    return Result(image.copy(), tuple(glimpses))
