"""`foveate train --preset windows`: from scenes with boxes to a folder that `--models` serves."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from foveate.camera.bins import EvenBins
from foveate.camera.readout import Photosites
from foveate.episode import reconstruct
from foveate.errors import LabelError, OptionError
from foveate.light import to_bytes
from foveate.observer.networks.models import WINDOWS
from foveate.observer.windows.finders import Needs
from foveate.tasks.boxes import shares_inside
from foveate_training.devices import place
from foveate_training.export import compare, to_onnx, write_card, writing_model
from foveate_training.jobs import Job
from foveate_training.weights import load_weights, save_weights
from foveate_training.windows.examples import Examples, Shrunk
from foveate_training.windows.needs import needs_of, span_needed
from foveate_training.windows.network import WindowNet, WindowObjective
from foveate_training.windows.sources import LABELS, BoxedScene

HOLD_EVERY, MOST_HELD_BACK = 10, 30
MOST_SPANS = 1000
INSIDE = 0.9
"""The share of a target that a window must hold."""


@dataclass(frozen=True)
class Scores:
    """What the targets need, and the results on the held-back scenes at the job's budget."""

    needs: Needs
    budget: float
    scenes: int
    targets: int
    inside: int
    share: float

    def table(self) -> str:
        learnt = (
            f"A target needs {self.needs.span:g} samples along its shorter side. At a budget of "
            f"{self.budget:g}, the overview has a bin of about {self.needs.bin:g}."
        )
        return learnt + bool(self.scenes) * (
            f"\nOn {self.scenes} held-back scenes, {self.inside} of {self.targets} targets lay "
            f"inside a window, and {self.share:.2%} of the pixels were read."
        )


@dataclass
class _Gathered:
    """What is kept of the scenes. `side` is the bin that they are shrunk by."""

    side: float
    shrunk: list[Shrunk] = field(default_factory=list)
    held_back: list[BoxedScene] = field(default_factory=list)
    spans: list[float] = field(default_factory=list)
    areas: list[int] = field(default_factory=list)

    def add(self, scene: BoxedScene) -> None:
        if len(self.held_back) < min(len(self.shrunk) // (HOLD_EVERY - 1), MOST_HELD_BACK):
            self.held_back.append(scene)
            return
        height, width, _ = scene.pixels.shape
        bins = EvenBins.within(height, width, round(height * width / self.side**2))
        (picture,) = bins.on_grids(to_bytes(bins.measure(Photosites(scene.pixels))))
        scale = np.tile([bins.columns / width, bins.rows / height], 2)
        image = Image.fromarray(picture)
        self.shrunk.append(Shrunk(image, scene.targets * scale, scene.ignored * scale))
        self.areas.append(height * width)
        if len(self.spans) < MOST_SPANS:
            self.spans += (span_needed(scene.pixels, box) for box in scene.targets)


def train(job: Job, scenes: Iterable[BoxedScene], budget: float, start: Path | None) -> Scores:
    """Train and export a window policy for this budget. It starts at random, or from `start`'s."""
    if not job.duration:
        raise OptionError("minutes or steps must be above 0")
    data = _Gathered(side=max(0.4 * budget**-0.5, 1))
    for scene in scenes:
        data.add(scene)
    if not data.spans:
        raise LabelError(f"there are no targets to learn from in {job.photos}")
    boxes = [each.targets * data.side for each in data.shrunk]
    needs = needs_of(data.spans, boxes, int(np.median(data.areas)), budget)

    torch.manual_seed(job.seed)
    network, model = WindowNet(**asdict(needs)), job.output / f"{WINDOWS}.onnx"
    if start:
        earlier = load_weights(start / f"{WINDOWS}.safetensors", WindowNet)
        network.load_state_dict(earlier.state_dict())
        network.runs = earlier.runs
    examples = Examples(data.shrunk, needs.bin / data.side)
    steps = job.fit(WINDOWS, WindowObjective(place(network, job.device), examples), job.duration)
    network.runs.append(job.record(len(data.shrunk), steps))

    export(network, model, torch.from_numpy(examples.batch(1)[0]).permute(0, 3, 1, 2))
    scores = _score(data.held_back, job.output, needs, budget)
    save_weights(network, model.with_suffix(".safetensors"))
    write_card(network, model, f"## Results\n\n{scores.table()}")
    (job.checkpoints / LABELS).unlink(missing_ok=True)
    job.delete_checkpoints(WINDOWS)
    return scores


@torch.no_grad()
def export(network: WindowNet, path: Path, example: torch.Tensor) -> None:
    network = copy.deepcopy(network).eval().to(memory_format=torch.contiguous_format)
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    inputs = {"overview": torch.zeros(1, 3, 32, 48)}
    model = to_onnx(network, inputs, ["targets"], ({2: 4 * rows, 3: 4 * columns},))
    with writing_model(model, network, path) as draft:
        compare(draft, [{"overview": example.contiguous().numpy()}], [network(example)], [0.01])


def _score(scenes: Sequence[BoxedScene], models: Path, needs: Needs, budget: float) -> Scores:
    inside, share = 0, 0.0
    for scene in scenes:
        result = reconstruct(scene.pixels, budget, WINDOWS, models=models)
        edges = [(each.left, each.top, each.right, each.bottom) for each in result.windows]
        shares = shares_inside(scene.targets, np.array(edges, float).reshape(-1, 4))
        inside += int((shares >= INSIDE).any(1).sum())
        share += result.share / len(scenes)
    targets = sum(len(scene.targets) for scene in scenes)
    return Scores(needs, budget, len(scenes), targets, inside, share)
