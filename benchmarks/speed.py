"""What the loop costs beside a classifier, and through each interface.

python -m benchmarks.speed
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import skimage.data
import timm
import torch
from PIL import Image

import foveate
from benchmarks.judges import RESNET
from benchmarks.timing import machine, milliseconds, resident_megabytes
from foveate import files
from foveate.arrays import Picture
from foveate.images.framing import frame
from foveate.images.writer import encode
from foveate.observer import runtime
from tests.programs import FOVEATE, running_server

RESULTS = Path(__file__).parent / "results" / "speed.json"
SIZES = {(32, 32): 200, (224, 224): 200, (1080, 1920): 5, (3000, 4000): 1}
"""Each scene's size, and how many times it is timed."""
PHOTOS = [
    skimage.data.astronaut(),
    skimage.data.coffee(),
    skimage.data.chelsea(),
    skimage.data.rocket(),
]


def scene_of(height: int, width: int) -> Picture:
    """A photograph; for the large sizes, many side by side."""
    if height == width:
        return frame(PHOTOS[1], height)
    return np.pad(PHOTOS[1], ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


def beside_resnet(folder: Path) -> dict[str, float]:
    model, batch = timm.create_model(RESNET, pretrained=True).eval(), torch.rand(1, 3, 224, 224)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (batch,), folder / "resnet.onnx", input_names=["x"], verbose=False)
    resnet = runtime.session(folder / "resnet.onnx")
    scenes = cycle([frame(photo, 224) for photo in PHOTOS])

    def episodes(budget: float, preset: str = "default") -> None:
        for _ in PHOTOS:
            foveate.reconstruct(next(scenes), budget, preset)

    calls = {f"default {budget}": partial(episodes, budget) for budget in (0.1, 0.25)}
    calls["uniform 0.1"] = partial(episodes, 0.1, "uniform")
    calls["resnet"] = lambda: [resnet.run(None, {"x": batch.numpy()}) for _ in PHOTOS]
    return {name: taken / len(PHOTOS) for name, taken in milliseconds(calls, 25).items()}


def interfaces(folder: Path) -> dict[str, dict]:
    """From a JPEG: an array out of the library, and a PNG out of the service and the command."""
    figures = {}
    with running_server() as server:

        def post(file: bytes) -> None:
            server.http.post("/v1/reconstruct", content=file).raise_for_status()

        for (height, width), repeats in SIZES.items():
            scene = scene_of(height, width)
            Image.fromarray(scene).save(path := folder / "scene.jpg", quality=90)
            jpeg = path.read_bytes()
            calls = {
                "array": partial(foveate.reconstruct, scene),
                "library": partial(foveate.reconstruct, jpeg),
                "rest": partial(post, jpeg),
            }
            command = [*FOVEATE, "reconstruct", path, "-o", folder / "out.png"]
            run = partial(subprocess.run, command, check=True, capture_output=True)
            times = milliseconds(calls, repeats) | milliseconds({"command": run}, min(repeats, 3))
            figures[f"{width}×{height}"] = {"pixels": height * width, **times}
    return figures


def footprint() -> dict[str, float]:
    start = time.perf_counter()
    with running_server() as server:
        server.http.post("/v1/reconstruct", content=encode(scene_of(224, 224))).raise_for_status()
        first_answer = time.perf_counter() - start
        idle = resident_megabytes(server.process.pid)
        large = encode(scene_of(3000, 4000), "jpeg")
        server.http.post("/v1/reconstruct", content=large).raise_for_status()
        peak = resident_megabytes(server.process.pid, peak=True)
    code = "import time; t = time.perf_counter(); import foveate; print(time.perf_counter() - t)"
    imported = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    return {
        "first_answer_s": first_answer,
        "idle_mb": idle,
        "peak_12mp_mb": peak,
        "import_s": imported,
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        figures = {
            "machine": machine(),
            "episode_ms": beside_resnet(Path(folder)),
            "interfaces_ms": interfaces(Path(folder)),
            "footprint": footprint(),
        }
    files.write(RESULTS, text := json.dumps(figures, indent=2, ensure_ascii=False) + "\n")
    print(text)


if __name__ == "__main__":
    main()
