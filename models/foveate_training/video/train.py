"""Training the video network on photographs that are moved, and on clips if there are any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from foveate.arrays import Picture
from foveate.episode import reconstruct_video
from foveate.errors import ImageError, OptionError
from foveate.evaluation.fidelity import mse, psnr
from foveate.images import read_scene
from foveate.images.clips import SUFFIXES, open_clip
from foveate.images.framing import frame
from foveate.observer.networks.models import VIDEO
from foveate_training.export import write_card
from foveate_training.jobs import Job
from foveate_training.video.episodes import episodes
from foveate_training.video.export import export
from foveate_training.video.network import VideoNet
from foveate_training.video.objective import VideoObjective
from foveate_training.video.scenes import Footage
from foveate_training.weights import load_weights, save_weights

SIZE, LENGTH = 224, 40
"""Photographs are held as squares of this side, and clips in runs of this many frames."""
LARGE = 480
"""Frames are reduced while their shorter side stays at least this."""
SCORED, PANNED, SPEED = 12, 20, 3
"""The score is of this many photographs, each panned for this many frames by this many pixels."""


@dataclass(frozen=True)
class Scores:
    """The PSNR at the end of a pan across each held-back photograph, at a budget of 0.05."""

    photos: int
    psnr: dict[str, float]

    def table(self) -> str:
        rows = "".join(f"\n| {name} | {value:.2f} |" for name, value in self.psnr.items())
        return (
            f"In ONNX Runtime at a budget of 0.05, after {PANNED} frames of a pan across each of "
            f"{self.photos} photographs that the last run held back.\n\n"
            f"| front end | PSNR |\n| --- | --- |{rows}"
        )


def train(job: Job, clips: Path | None, start: Path | None) -> Scores:
    """Train and export the network. `clips` is a folder of clips, and `start` one of models."""
    if not job.duration:
        raise OptionError("minutes or steps must be above 0")
    torch.manual_seed(job.seed)
    network = load_weights(start / f"{VIDEO}.safetensors", VideoNet) if start else VideoNet()
    photos = job.read_photos(SIZE)
    paths, most = _clips_in(clips) if clips else [], job.limit * 3 * SIZE**2
    runs = [run for path in paths for run in _runs(path, most // len(paths))]
    footage = Footage(photos.pixels.permute(0, 2, 3, 1).numpy(), runs)
    steps = job.fit(VIDEO, VideoObjective(network, footage, job.seed), job.duration)
    network.runs.append(job.record(len(photos), steps))
    example = next(episodes(network, footage, np.random.default_rng(0)))
    export(network, job.output / f"{VIDEO}.onnx", example.inputs)
    scores = _finish(network, job.output, photos.held_back)
    job.delete_checkpoints(VIDEO)
    return scores


def _finish(network: VideoNet, folder: Path, held_back: Sequence[Path]) -> Scores:
    """Score the ONNX file, and write its weights and its card."""
    scenes = [frame(read_scene(path), SIZE, crop=1) for path in held_back[:SCORED]]
    model = folder / f"{VIDEO}.onnx"

    def score(preset: str) -> Iterator[float]:
        for scene in scenes:
            pan = [scene[:, SPEED * n :][:, : SIZE - SPEED * PANNED] for n in range(PANNED)]
            seen = pan if preset == "default" else pan[-1:]  # the others remember nothing
            *_, last = reconstruct_video(seen, 0.05, preset, models=folder)
            yield psnr(mse(last.image, pan[-1]))

    presets = {"evenly binned": "uniform", "`binned`": "binned", "this model": "default"}
    scores = Scores(len(scenes), {name: fmean(score(each)) for name, each in presets.items()})
    save_weights(network, model.with_suffix(".safetensors"))
    write_card(network, model, f"## Results\n\n{scores.table()}")
    return scores


def _clips_in(folder: Path) -> list[Path]:
    """Its videos, and its folders of frames."""
    if not folder.is_dir():
        raise ImageError(f"{folder} is not a folder")
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__")))
    if not (
        clips := [path for path in visible if path.is_dir() or path.suffix.lower() in SUFFIXES]
    ):
        raise ImageError(f"{folder} holds no videos and no folders of frames")
    return clips


def _runs(path: Path, most: int) -> Iterator[NDArray[np.uint8]]:
    """Runs of frames from the clip's start: about `most` values in all, or else one run."""
    with open_clip(path) as clip:
        frames = (_reduced(each) for each in clip.frames)
        run = np.array(list(islice(frames, LENGTH)))
        if len(run) < LENGTH or min(run.shape[1:3]) < SIZE:
            raise ImageError(f"{path}: a clip needs {LENGTH} frames of {SIZE}×{SIZE}, or more")
        for _ in range(max(most // run.size, 1)):
            yield run
            if len(run := np.array(list(islice(frames, LENGTH)))) < LENGTH:
                return


def _reduced(frame: Picture) -> Picture:
    """A crop of a very large frame would show little."""
    return np.asarray(Image.fromarray(frame).reduce(max(min(frame.shape[:2]) // LARGE, 1)))
