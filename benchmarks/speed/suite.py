"""The parts of the speed benchmark."""

import os
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import numpy as np
import timm
import torch
import typer
from PIL import Image
from torch.utils.data import DataLoader

import foveate
from benchmarks.accuracy.judges import RESNET
from benchmarks.scenes import PHOTOS, jpeg_of, scene_of
from benchmarks.speed.interfaces import interfaces
from benchmarks.speed.serving import footprint, sizing, throughput
from benchmarks.speed.streams import streams
from benchmarks.speed.tables import write_pages
from benchmarks.speed.targeting import targeting
from benchmarks.timing import milliseconds, run_parts
from foveate.observer.networks import models, runtime
from foveate.observer.presets import PRESETS

on_one_core = patch.dict(os.environ, OMP_NUM_THREADS="1")


def beside_resnet() -> dict[str, float]:
    model, batch = timm.create_model(RESNET, pretrained=True).eval(), torch.rand(1, 3, 224, 224)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "resnet.onnx")
        torch.onnx.export(model, (batch,), path, input_names=["x"], verbose=False)
        resnet = runtime.session(path)
    scenes = [scene_of(224, 224, photo) for photo in range(len(PHOTOS))]

    def episodes(preset: str) -> None:
        for scene in scenes:
            foveate.reconstruct(scene, preset=preset)

    calls = {preset: partial(episodes, preset) for preset in PRESETS}
    calls["resnet"] = lambda: [resnet.run(None, {"x": batch.numpy()}) for _ in scenes]
    return {name: taken / len(scenes) for name, taken in milliseconds(calls, 11).items()}


def large_scenes() -> dict[str, dict[str, float]]:
    """A 1080p array, with each saving in turn."""
    sky = np.asarray(Image.fromarray(PHOTOS[3]).resize((1920, 1080), Image.Resampling.LANCZOS))
    scenes = {"busy all over": scene_of(1080, 1920), "a rocket against the sky": sky}

    def times(episode: partial) -> dict[str, float]:
        whole = patch.object(models, "Shortcut", lambda *_: None)(episode)
        calls = {"whole": on_one_core(whole), "skipping": on_one_core(episode), "cores": episode}
        return milliseconds(calls, 5)

    return {name: times(partial(foveate.reconstruct, scene)) for name, scene in scenes.items()}


@on_one_core
def scaling() -> dict[str, float]:
    """Nanoseconds a pixel, from a JPEG to an array."""
    small, large = jpeg_of(224, 224), jpeg_of(3000, 4000)
    calls = {
        "224×224": lambda: [foveate.reconstruct(small).pixels_read for _ in range(60)],
        "4000×3000": partial(foveate.reconstruct, large),
    }
    pixels = 60 * 224 * 224, 3000 * 4000
    times = milliseconds(calls, 5).items()
    return {size: 1e6 * taken / n for (size, taken), n in zip(times, pixels, strict=True)}


def loader() -> dict[str, float]:
    """Images a second through the transform, once a DataLoader's workers are up."""
    scenes, step = [scene_of(224, 224)] * 160, foveate.Foveate()
    loaders = {
        workers: DataLoader(
            scenes, 8, num_workers=workers, persistent_workers=workers > 0, collate_fn=step
        )
        for workers in (0, 2)
    }
    times = milliseconds({str(n): partial(list, each) for n, each in loaders.items()}, 5)
    alone, paired = (1000 * len(scenes) / taken for taken in times.values())
    return {"one_process": alone, "two_workers": paired, "efficiency": paired / (2 * alone)}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    clip: Annotated[Path | None, typer.Option(help="A video, for the part `targeting`.")] = None,
    patience: Annotated[
        float, typer.Option(help="Time a case that takes over these seconds only in the library.")
    ] = 4,
) -> None:
    """Measure speed and memory, and rewrite their tables. Needs two idle cores and wrk."""
    known = {
        "episode_ms": beside_resnet,
        "large_ms": large_scenes,
        "interfaces_ms": on_one_core(partial(interfaces, patience)),
        "scaling_ns": scaling,
        "throughput": throughput,
        "footprint": footprint,
        "sizing_ms": sizing,
        "streams": streams,
        "loader": loader,
    }
    run_parts("speed", known | ({"targeting": partial(targeting, clip)} if clip else {}), parts)
    write_pages()
