"""A whole run: from a folder of photographs to a folder of models that `--models` serves."""

import shutil
from collections.abc import Callable
from pathlib import Path

import torch

import foveate_weights
from foveate import files
from foveate.errors import OptionError
from foveate.evaluation.baseline import BASELINE
from foveate.evaluation.labels import Example
from foveate.evaluation.report import summarise
from foveate.evaluation.runner import measure
from foveate.options import Options
from foveate.tasks.classifiers import load_classifier
from foveate_training.cards import Run, Scores, write_card
from foveate_training.classroom import Classroom, asked, look
from foveate_training.export import export
from foveate_training.hardware import PRECISION, fused, place
from foveate_training.networks import Network, PolicyNet, ReconstructorNet
from foveate_training.photos import Photos
from foveate_training.policy import PolicyLesson
from foveate_training.recipe import Recipe
from foveate_training.reconstructor import ReconstructorLesson
from foveate_training.stage import Lesson, run_stage
from foveate_training.weights import load_weights, save_weights

EXAMPLES = 64
WARM_UP = 0.05
"""From scratch, the share of the reconstructor's time that comes before the policy's."""


def train(recipe: Recipe, output: Path, skip: Callable[[str], None] = print) -> Scores:
    """Train and export both networks. The same call again resumes a run that was interrupted.

    `skip` is told of each photograph that cannot be read.
    """
    torch.manual_seed(recipe.seed)
    policy, reconstructor = place(PolicyNet()), place(ReconstructorNet())
    networks: list[Network] = [policy, reconstructor]
    start = None if recipe.from_scratch else recipe.start or foveate_weights.FOLDER
    runs = {
        network: load_weights(network, start or foveate_weights.FOLDER) if start or not time else []
        for network, time in zip(networks, (recipe.policy_minutes, recipe.minutes), strict=True)
    }
    _check_free(output, recipe)
    photos = Photos(recipe.photos, recipe.size, recipe.limit, skip)
    room = Classroom(photos, recipe.teacher)
    files.write((checkpoints := output / "checkpoints") / "command.txt", _marker(recipe))

    def stage(name: str, lesson: Lesson, minutes: float) -> int:
        return run_stage(lesson, minutes, recipe.peak_rate, checkpoints / f"{name}.pt")

    def picture_stage(name: str, minutes: float) -> int:
        guide = fused(policy)
        lesson = ReconstructorLesson(reconstructor, room, lambda scenes: look(scenes, guide)[-1])
        return stage(name, lesson, minutes)

    early = WARM_UP * recipe.minutes if recipe.from_scratch and recipe.policy_minutes else 0
    picture_steps = picture_stage("warm-up", early)
    policy_steps = stage("policy", PolicyLesson(policy, room, reconstructor), recipe.policy_minutes)
    picture_steps += picture_stage("reconstructor", recipe.minutes - early)
    moments = look(photos.views(EXAMPLES, photos.size), policy)
    export(policy, output, asked(moments))
    export(reconstructor, output, moments[-1])

    scores = _score(photos, recipe, start, output)
    for network, steps in zip(networks, (policy_steps, picture_steps), strict=True):
        if steps:
            runs[network].append(
                Run(recipe.command, len(photos), recipe.terms, steps, teachers=recipe.teacher)
            )
        save_weights(network, runs[network], output)
        write_card(network, runs[network], scores, output)
    shutil.rmtree(checkpoints)
    return scores


def _marker(recipe: Recipe) -> str:
    return f"{recipe.command}  # on {recipe.photos.resolve()}"


def _check_free(output: Path, recipe: Recipe) -> None:
    """The folder must be new, or hold this very run, interrupted."""
    if (marker := output / "checkpoints" / "command.txt").exists():
        if (command := marker.read_text(encoding="utf-8")) != _marker(recipe):
            raise OptionError(
                f"{output} holds another run that was interrupted. Resume it with the options of "
                f"'{command}', or choose another output"
            )
    elif output.exists() and any(output.iterdir()):
        raise OptionError(
            f"{output} is not empty; choose a new folder, so that nothing is overwritten"
        )


def _score(photos: Photos, recipe: Recipe, start: Path | None, output: Path) -> Scores:
    judge = load_classifier(recipe.teacher[0], half=torch.float32 != PRECISION)
    examples = [Example(path) for path in photos.held_back]
    cases = {"evenly binned": (BASELINE, None), "these models": ("default", output)}
    if start:
        cases["the models that the run started from"] = "default", start
    runs = [Options(0.1, preset, models=models) for preset, models in cases.values()]
    rows = dict(zip(cases, summarise(measure(examples, judge, runs))[1:], strict=True))
    return Scores(judge.name, len(examples), rows)
