"""Every preset and feature, through every interface that has it, at four sizes."""

import io
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import foveate
from benchmarks.scenes import SIZES, inference, jpeg_of
from benchmarks.timing import milliseconds
from foveate.images import read_scene
from foveate.images.video.writer import write_clip
from foveate.images.writer import encode
from foveate.observer.presets import PRESETS
from foveate.targeting.templates import find
from foveate.targeting.video import track_video
from foveate.tasks.classifiers import load_classifier
from foveate_client import Client
from tests.integrations.networks import save
from tests.programs import FOVEATE, Server, running_server

type Calls = dict[str, Callable[[], object]]

FRAMES = 3
MEANS = """means (float[N, 3, 224, 224] x) => (float[N, 3] y) {
    y = ReduceMean<axes = [2, 3], keepdims = 0>(x)
}"""
"""A classifier that costs next to nothing, so that the time is all ours."""


@dataclass
class Interfaces:
    """One scene, and the calls that take it through each interface."""

    server: Server
    client: Client
    folder: Path
    jpeg: bytes

    def __post_init__(self) -> None:
        self.scene = read_scene(self.jpeg)
        height, width, _ = self.scene.shape
        self.fovea = foveate.Fovea(width / 2, height / 2)
        side = min(height // 2, 48)
        self.template = encode(self.scene[height // 3 :, width // 3 :][:side, :side])
        (self.folder / "scene.jpg").write_bytes(self.jpeg)
        (self.folder / "template.png").write_bytes(self.template)
        self.frames = [self.scene.copy() for _ in range(FRAMES)]
        with write_clip(self.folder / "clip.mp4", Fraction(30)) as append:
            for n, frame in enumerate(self.frames):  # a patch crosses a still scene
                frame[height // 2 :, n * width // 8 :][: height // 4, : width // 8] = 255
                append(frame)

    def cases(self) -> Iterator[tuple[str, Calls]]:
        for preset in PRESETS:
            yield f"`{preset}`", self.still(preset=preset)
        yield "`budget=1`", self.still(budget=1)
        yield "`size=224`", self.still(size=224)
        yield "noise and shake", self.own_camera(noise=5, shake=1)
        yield "a glimpse at a fovea", self.glimpse()
        yield "classifying", self.classify(early_stop=False)
        yield "with early stop", self.classify(early_stop=True)
        yield "finding a template", self.acquire()
        yield f"{FRAMES} frames of video", self.clip(track=False)
        yield f"tracking in {FRAMES} frames", self.clip(track=True)

    def still(self, **options: Any) -> Calls:
        def infer() -> object:
            path, body, headers = inference(self.scene, **options)
            return self.post(path, content=body, headers=headers)

        def stream() -> object:
            with self.client.session(self.jpeg, **options) as session:
                return session.run()

        return {
            "library": partial(foveate.reconstruct, self.jpeg, **options),
            **self.shells(options),
            "REST": partial(self.post, "/v1/reconstruct", content=self.jpeg, params=options),
            "/v2": infer,
            "stream": stream,
        }

    def own_camera(self, **options: Any) -> Calls:
        return {
            "library": partial(foveate.reconstruct, self.jpeg, **options),
            **self.shells(options),
            "stream": lambda: self.client.reconstruct_from(foveate.Camera(self.jpeg, **options)),
        }

    def shells(self, options: dict[str, Any]) -> Calls:
        transform = foveate.Foveate(**options)
        flags = [f"--{name}={value}" for name, value in options.items()]
        return {
            "transform": lambda: transform(Image.open(io.BytesIO(self.jpeg))),
            "command": partial(self.command, "reconstruct", "scene.jpg", *flags),
        }

    def glimpse(self) -> Calls:
        def library() -> object:
            camera = foveate.Camera(self.jpeg)
            return camera.read(foveate.Observer(camera.height, camera.width).readout_at(self.fovea))

        def stream() -> object:
            with self.client.session(self.jpeg) as session:
                return session.look(self.fovea)

        rest = partial(self.client.glimpse, self.jpeg, self.fovea)
        return {"library": library, "REST": rest, "stream": stream}

    def classify(self, early_stop: bool) -> Calls:
        judge, options = load_classifier(self.folder / "means.onnx"), {"early_stop": early_stop}
        return {
            "library": partial(foveate.classify, self.jpeg, judge, **options),
            "REST": partial(self.post, "/v1/classify", content=self.jpeg, params=options),
        }

    def acquire(self) -> Calls:
        parts = {"image": self.jpeg, "template": self.template}
        return {
            "library": partial(find, self.jpeg, self.template),
            "command": partial(self.command, "acquire", "scene.jpg", "template.png"),
            "REST": partial(self.post, "/v1/acquire", files=parts),
        }

    def clip(self, track: bool) -> Calls:
        def stream() -> None:
            camera = foveate.Camera(self.frames[0])
            with self.client.session(camera, video=not track, track=track) as session:
                step = session.track if track else session.run
                step()
                for frame in self.frames[1:]:
                    camera.advance(frame)
                    session.advance()
                    step()

        loop = track_video if track else foveate.reconstruct_video
        line = ("track", "--no-annotate") if track else ("reconstruct",)
        return {
            "library": lambda: list(loop(self.frames)),
            "command": partial(self.command, *line, "clip.mp4"),
            "stream": stream,
        }

    def post(self, path: str, **request: Any) -> object:
        return self.server.http.post(path, timeout=None, **request).raise_for_status()

    def command(self, *line: str) -> None:
        subprocess.run([*FOVEATE, *line], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def time_case(calls: Calls, patience: float) -> dict[str, float | None]:
    """A case that takes the library over `patience` seconds is timed only there."""
    times = milliseconds({"library": calls["library"]}, 1)
    if times["library"] > 1000 * patience:
        return dict.fromkeys(calls) | times
    if (repeats := min(int(600 / times["library"]), 30)) > 1:
        times = milliseconds(_in_process(calls), repeats)
    return times | milliseconds({name: calls[name] for name in calls if name not in times}, 1)


def _in_process(calls: Calls) -> Calls:
    return {name: call for name, call in calls.items() if name != "command"}


def interfaces(patience: float) -> dict[str, dict[str, dict[str, float | None]]]:
    figures = {}
    with tempfile.TemporaryDirectory() as temporary:
        classifier = save((folder := Path(temporary)) / "means.onnx", MEANS)
        room = 2 * 3 * int(np.prod(max(SIZES.values())))  # a tensor, or a smooth glimpse
        with (
            running_server("--classifier", classifier, "--max-body", room) as server,
            Client(server.url, timeout=600) as client,
        ):
            for _, calls in Interfaces(server, client, folder, jpeg_of(64, 64)).cases():
                milliseconds(_in_process(calls), 1)  # for what is loaded on first use
            for name, size in SIZES.items():
                ways = Interfaces(server, client, folder, jpeg_of(*size))
                figures[name] = {case: time_case(calls, patience) for case, calls in ways.cases()}
    return figures
