"""The three training commands of `foveate saccadic`. Each writes one safetensors file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from foveate.errors import LabelError, check_range
from foveate.evaluation.labels import find_examples
from foveate_training.dataset import LabelledPhotos, Photos
from foveate_training.devices import place
from foveate_training.jobs import Job
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.actor_critic import ActorCriticObjective, PhotoEnvironment
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.convlstm_objective import ConvLSTMObjective
from foveate_training.saccadic.rewards import ClassifierReward, find_reward
from foveate_training.saccadic.traffic_signs import SIGN_SIDE, SignNet, SignObjective
from foveate_training.trainer import Objective
from foveate_training.weights import Network, Run, load_weights, save_weights

PHOTO_SIDE = 224


def train_convlstm(
    job: Job, batch: int, widths: tuple[int, int], crop: int, start: Path | None
) -> Run:
    for width in widths:
        check_range("each of widths", width, 4, 256)
    torch.manual_seed(job.seed)
    network = place(load_weights(start, ConvLSTM) if start else ConvLSTM(widths), job.device)
    objective = ConvLSTMObjective(network, photos := job.read_photos(PHOTO_SIDE), batch, crop)

    def result() -> str:
        torch.manual_seed(0)  # the same crops for every run, so that their losses compare
        with torch.compiler.set_stance("force_eager"):
            loss = torch.stack([objective.loss() for _ in range(16)]).mean()
        return f"The loss on fresh crops is {loss:.4f}."

    return _train(job, network, objective, len(photos), result)


def train_actor(
    job: Job,
    batch: int,
    convlstm: Path,
    reward_name: str,
    grid: int,
    glimpses: int,
    periphery: float,
    width: int,
    classes: int | None,
    signs: bool,
    start: Path | None,
) -> Run:
    """`classes` is the number of the folder's classes to train on. They are drawn at random."""
    check_range("glimpses on this grid", glimpses, 2, grid**2)
    torch.manual_seed(job.seed)
    actor = load_weights(start, Actor).on_grid(grid) if start else Actor(grid, width)
    network = place(load_weights(convlstm, ConvLSTM), job.device).requires_grad_(False)
    reward = find_reward(reward_name, job.device)
    photos = job.read_photos(SIGN_SIDE if signs else PHOTO_SIDE)
    if isinstance(reward, ClassifierReward):
        labels = _labels(job.photos, photos, reward.classes)
    else:
        labels = _labels(job.photos, photos) if classes else dict.fromkeys(photos.paths, 0)
    kept = _draw_classes(sorted(set(labels.values())), classes, job.seed) if classes else []
    labels = {path: label for path, label in labels.items() if not kept or label in kept}
    data = LabelledPhotos(photos, labels, batch, signs)
    environment = PhotoEnvironment(data, network, reward, grid, periphery)
    objective = ActorCriticObjective(actor, environment, batch, glimpses, job.device)

    def result() -> str:
        history = objective.history[objective.history.isfinite()]
        means = ", ".join(f"{part.mean():.3f}" for part in history.chunk(10))
        return f"The last glimpse's mean reward went {means} over the run."

    teachers = [Path(reward_name).name] if isinstance(reward, ClassifierReward) else []
    return _train(job, actor, objective, len(data), result, kept, teachers)


def train_signs(job: Job, batch: int, width: int, depth: int) -> Run:
    torch.manual_seed(job.seed)
    labels = _labels(job.photos, photos := job.read_photos(SIGN_SIDE))
    network = place(SignNet(max(labels.values()) + 1, width, depth), job.device)
    data = LabelledPhotos(photos, labels, batch, signs=True)

    def result() -> str:
        draws = (data.draw() for _ in range(8))
        right = torch.cat([network.eval()(views).argmax(1) == truth for views, truth in draws])
        return f"It labels {right.float().mean():.1%} of fresh views of its own pictures rightly."

    return _train(job, network, SignObjective(network, data), len(data), result)


def _train(
    job: Job,
    network: Network,
    objective: Objective,
    photos: int,
    result: Callable[[], str],
    classes: Sequence[int] = (),
    teachers: Sequence[str] = (),
) -> Run:
    """Train and save the network. `result` measures it, in a sentence for its card."""
    steps = job.fit(job.output.stem, objective, job.duration)
    with torch.no_grad():
        run = job.record(photos, steps, result=result(), classes=classes, teachers=teachers)
    network.runs.append(run)
    save_weights(network, job.output)
    job.delete_checkpoints(job.output.stem)
    return network.runs[-1]


def _labels(folder: Path, photos: Photos, classes: Sequence[Sequence[str]] = ()) -> dict[Path, int]:
    examples, read = find_examples(folder, classes), set(photos.paths)
    labels = {e.path: e.label for e in examples if e.label is not None and e.path in read}
    if not labels:
        raise LabelError(f"{folder} has no labels, and this run needs them")
    return labels


def _draw_classes(classes: list[int], count: int, seed: int) -> list[int]:
    """With the same seed, a smaller draw is a subset of a larger one."""
    check_range("classes for these photographs", count, 1, len(classes))
    return sorted(np.random.default_rng(seed).permutation(classes)[:count].tolist())
