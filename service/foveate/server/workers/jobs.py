"""The routes' work, as a worker process does it. Arguments and results travel as pickles."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from foveate import episode
from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.camera.superpixels import Fovea
from foveate.errors import FoveateError
from foveate.images.writer import encode
from foveate.ledger import Link, Totals
from foveate.observer.networks.models import Models
from foveate.observer.observer import Observer
from foveate.options import Options
from foveate.protocol import wire
from foveate.protocol.documents import FindingDocument
from foveate.protocol.requests import Request
from foveate.protocol.session import Session, State
from foveate.server.workers.bodies import JSON, glimpse_body, result_body
from foveate.stopping import Inquiry
from foveate.targeting.templates.finder import find
from foveate.tasks import inference_protocol
from foveate.tasks.classifying import Label, tell
from foveate.tasks.inference_protocol import Message

MODEL, INPUT, OUTPUT = "foveate", "image", "reconstruction"
"""The names of the Open Inference Protocol's one model, and of its tensors."""

type Frames = list[tuple[wire.Frame, float]]
"""A stream's replies, each with its `Session.delay`."""


@dataclass(frozen=True)
class Answer:
    """A reply, and what was read for it."""

    body: bytes | str
    media_type: str
    totals: Totals
    headers: Mapping[str, str] = field(default_factory=dict)


def load_models(models: Models) -> None:
    models.checked()


def on_scenes[T](
    work: Callable[..., T], files: Sequence[bytes], options: Options, max_pixels: int
) -> tuple[T, list[str]]:
    """What `work` makes of the files' scenes, and the warnings from reading them."""
    warnings: list[str] = []
    scenes = [load_scene(file, options, max_pixels, warnings.append) for file in files]
    return work(*scenes), warnings


def reconstruct(options: Options, media_type: str, scene: Picture) -> Answer:
    result = episode.reconstruct(scene, options=options)
    return Answer(result_body(result, media_type), media_type, result.totals)


def glimpse(
    options: Options,
    media_type: str,
    x: float | None,
    y: float | None,
    radius: float,
    scene: Picture,
) -> Answer:
    """One look. Where `x` or `y` is None, the fovea is in the middle."""
    camera, observer = episode.pair(scene, Observer, options)
    x, y = camera.width / 2 if x is None else x, camera.height / 2 if y is None else y
    seen = camera.read(observer.readout_at(Fovea(x, y, radius)))
    return Answer(glimpse_body(seen, media_type), media_type, Totals.of([seen]))


def acquire(options: Options, budget: float, image: Picture, template: Picture) -> Answer:
    finding = find(image, template, budget, options=options)
    body = FindingDocument(**finding.record()).model_dump_json()
    return Answer(body, JSON, Totals.of(finding.glimpses))


def shrink(max_side: int, scene: Picture) -> Answer:
    """The scene itself as a PNG, with no side above `max_side`. No camera reads it."""
    height, width, _ = scene.shape
    if (longer := max(height, width)) > max_side:
        size = math.ceil(width * max_side / longer), math.ceil(height * max_side / longer)
        scene = np.asarray(Image.fromarray(scene).resize(size, Image.Resampling.LANCZOS, None, 2))
    original = {"Foveate-Original-Size": f"{width}x{height}"}
    return Answer(encode(scene), "image/png", Totals(), original)


def infer(options: Options, message: Message) -> Answer:
    results = [episode.reconstruct(scene, options=options) for scene in message.tensors[INPUT]]
    totals = sum((result.totals for result in results), Totals())
    reply = Message(
        {OUTPUT: np.stack([result.image for result in results])},
        {"pixels_read": totals.pixels_read, "glimpses": totals.glimpses},
        message.id,
    )
    body, headers = inference_protocol.encode(reply, "outputs", message.wants_binary(OUTPUT), MODEL)
    return Answer(body, headers["Content-Type"], totals, headers)


class ResidentInquiry:
    """An episode that waits in a worker while the server asks its classifier.

    Each step gives the next picture, or None at the end, and all that has been read.
    """

    _inquiry: Inquiry

    def __init__(self, options: Options) -> None:
        self._options = options

    def begin(self, scene: Picture) -> tuple[Picture | None, Totals]:
        self._inquiry = Inquiry.begin(scene, self._options)
        return self._step()

    def hear(self, labels: tuple[Label, ...]) -> tuple[Picture | None, Totals]:
        tell(self._inquiry, labels)
        return self._step()

    def _step(self) -> tuple[Picture | None, Totals]:
        return self._inquiry.next_picture(), self._inquiry.result.totals


@dataclass(frozen=True)
class Progress:
    """What one request or step did to a session."""

    frames: Frames
    error: FoveateError | None
    read: Totals
    state: State
    link: Link | None


class ResidentSession:
    """A stream's session, which stays in a worker while the server holds its socket."""

    def __init__(self, options: Options, max_pixels: int) -> None:
        self._read: list[Totals] = []
        self._options, self._max_pixels = options, max_pixels
        self._session: Session | None = None

    def answer(self, request: Request | None) -> Progress:
        """Answer a request, or without one take the run a step further."""
        session = self._session or Session(self._options, self._read.append, self._max_pixels)
        self._session, frames, error = session, [], None
        try:
            replies = session.receive(request) if request else session.step()
            frames = [(wire.encode(reply), session.delay(reply)) for reply in replies]
        except FoveateError as refusal:
            error = refusal.with_traceback(None)
        read = sum(self._read, Totals())
        self._read.clear()
        opened = request is not None and request.type == "open" and not error
        return Progress(frames, error, read, session.state, session.link if opened else None)
