"""Training the video network on photographs that are moved, and on clips if there are any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from foveate.episode import reconstruct_video
from foveate.errors import ImageError, OptionError
from foveate.evaluation.fidelity import mse, psnr
from foveate.images import read_scene
from foveate.images.clips import SUFFIXES, open_clip
from foveate.images.framing import frame
from foveate.observer.networks.models import VIDEO
from foveate_training.export import write_card
from foveate_training.jobs import Job
from foveate_training.video.export import export
from foveate_training.video.network import VideoNet
from foveate_training.video.objective import VideoObjective
from foveate_training.video.scenes import Footage, Scenes
from foveate_training.weights import load_weights, save_weights

SIZE, LENGTH = 224, 40
"""Photographs and clips are held as squares of this side, and clips in runs of this many frames."""
BATCHES = {"cuda": (1, 32, 160), "cpu": (8, 4, 96)}
"""The batches that take turns, the episodes in each, and the side of their frames."""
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
    squares = _squares_of(_clips_in(clips) if clips else [], job.limit // LENGTH).to(job.device)
    footage, (turns, count, side) = Footage.of(photos.pixels, squares), BATCHES[job.device.type]
    batches = (Scenes(footage, count, side) for _ in range(turns))
    steps = job.fit(VIDEO, VideoObjective(network.to(job.device), batches), job.duration)
    network.runs.append(job.record(len(photos), steps))
    scores = finish(network, job.output, photos.held_back)
    job.delete_checkpoints(VIDEO)
    return scores


def finish(network: VideoNet, folder: Path, held_back: Sequence[Path]) -> Scores:
    """Write the ONNX file, score it, and write its weights and its card."""
    scenes = [frame(read_scene(path), SIZE, crop=1) for path in held_back[:SCORED]]
    model = folder / f"{VIDEO}.onnx"
    export(network, model, torch.tensor(scenes[0][:128, :160]).permute(2, 0, 1)[None] / 255)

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


def _squares_of(clips: Sequence[Path], most: int) -> Tensor:
    """M×frames×3×size×size. Each clip gives an equal share of the `most`, from its start."""
    share = max(most // max(len(clips), 1), 1)
    squares = [square for clip in clips for square in islice(_squares(clip), share)]
    stack = np.array(squares, np.uint8).reshape(-1, LENGTH, SIZE, SIZE, 3)
    return torch.from_numpy(stack).permute(0, 1, 4, 2, 3)


def _squares(path: Path) -> Iterator[np.ndarray]:
    """Squares that cover each run of the clip's frames, at full size and at half size."""
    with open_clip(path) as clip:
        frames = iter(clip.frames)
        run = list(islice(frames, LENGTH))
        if len(run) < LENGTH or min(run[0].shape[:2]) < SIZE:
            raise ImageError(f"{path}: a clip needs {LENGTH} frames of {SIZE}×{SIZE}, or more")
        while len(run) == LENGTH:
            for factor in (1, 2) if min(run[0].shape[:2]) >= 2 * SIZE else (1,):
                video = np.array([Image.fromarray(each).reduce(factor) for each in run])
                starts = (
                    np.linspace(0, n - SIZE, -(-n // SIZE), dtype=int) for n in video.shape[1:3]
                )
                for y, x in product(*starts):
                    yield video[:, y : y + SIZE, x : x + SIZE].copy()
            run = list(islice(frames, LENGTH))
