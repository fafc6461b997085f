"""The accuracy study. Each row is a run named `KIND-BUDGET`, and has its own result file.

Rows under `coded/` are run on the camera that averages coded values.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import torch
import typer

import foveate
from benchmarks.accuracy.judges import DEIT, DETR, RESNET, VIT, Classifiers, SameBoxes
from benchmarks.pages import save
from foveate.cli.console import progress
from foveate.evaluation.cache import ResultCache
from foveate.evaluation.labels import Example, find_examples
from foveate.evaluation.runner import Measurements, Trial, measure
from foveate.images.folders import spread
from foveate.observer import policies
from foveate.observer.presets import PRESETS
from foveate.observer.protocol import ObserverConfig
from foveate.options import Options

KINDS = {
    "default": ("foveate", {}),
    "uniform": ("evenly binned", {"preset": "uniform"}),
    "binned": ("evenly binned, with a trained reconstructor", {"preset": "binned"}),
    "random": ("random foveae", {"preset": "random-foveae"}),
    "centre": ("central foveae", {"policy": policies.centre}),
    "edges": ("foveae by edge strength", {"policy": policies.edges}),
    "default+noise": ("foveate, with noise", {"noise": 2}),
    "default+shake": ("foveate, with shake", {"shake": 1}),
    "uniform+noise": ("evenly binned, with noise", {"preset": "uniform", "noise": 2}),
}
"""Each kind's name in the tables, and its options."""

ORIGINAL, CODED = "uniform-1", "ideal-coded"
BUDGETS = (0.02, 0.04, 0.07, 0.1, 0.25, 0.5, 0.8)
STUDY = (
    ORIGINAL,
    *(f"{kind}-{budget}" for budget in (0.1, 0.25) for kind in ("default", "binned", "uniform")),
    "uniform-0.41",
)
CODED_STUDY = (
    ORIGINAL,
    *(f"uniform-{budget}" for budget in sorted({*BUDGETS, 0.14, 0.2, 0.3, 0.41, 0.65})),
    "uniform+noise-0.1",
    *(f"default-{budget}" for budget in BUDGETS),
    *(f"{kind}-0.1" for kind in ("default+noise", "default+shake", "random", "centre", "edges")),
)
CARRY_OVER = (ORIGINAL, "uniform-0.1", "uniform-0.25", "default-0.1")
"""The rows that ViT and DETR also judge, on `VIT_IMAGES` and `DETR_IMAGES` images."""
VIT_IMAGES, DETR_IMAGES = 400, 200

_classifiers = cache(Classifiers)


def options_of(name: str) -> Options:
    kind, budget = name.removeprefix("coded/").split("-")
    return Options(float(budget), profile=CODED if "/" in name else None, **KINDS[kind][1])


def random_foveae(config: ObserverConfig) -> foveate.Gaze:
    """The default preset with a random policy, which is drawn from each image's own seed."""
    options = replace(config.options, policy=policies.scattered(config.options.seed))
    return PRESETS["default"].gaze(replace(config, options=options))


def means(trials: Sequence[Trial]) -> dict[str, float]:
    keys = "share", "glimpses", "mse", "ssim", "readout_bytes", "sample_bytes"
    return {key: fmean(getattr(trial, key) for trial in trials) for key in keys}


def hits(scores: Sequence[bool]) -> str:
    """One character an image."""
    return "".join(str(int(score)) for score in scores)


class Study:
    """Measures these examples, and keeps what it has measured in `cache`."""

    def __init__(self, examples: Sequence[Example], cache: Path) -> None:
        self.examples, self.cache = examples, cache

    def classified(self, name: str, judges: tuple[str, ...], images: int | None = None) -> dict:
        run = options_of(name)
        done = self.measure(_classifiers(judges), [run], images)
        trials = done.originals if name.endswith(ORIGINAL) else done.trials(run)
        scores = zip(*(trial.score for trial in trials), strict=True)
        return means(trials) | {
            "options": run.record(),
            "most_glimpses": max(trial.glimpses for trial in trials),
            "hits": dict(zip(judges, map(hits, scores), strict=True)),
        }

    def detected(self) -> dict:
        """DETR is scored against its own boxes on the originals."""
        runs = {name: options_of(f"coded/{name}") for name in CARRY_OVER[1:]}
        unlabelled = Study([Example(each.path) for each in self.examples], self.cache)
        done = unlabelled.measure(SameBoxes(), list(runs.values()), DETR_IMAGES)
        counts = {name: [trial.score for trial in done.trials(run)] for name, run in runs.items()}
        return {"judge": DETR, "counts": counts}

    def measure(self, task: Any, runs: list[Options], images: int | None = None) -> Measurements:
        def mapper(work: Any, batches: Sequence[Any]) -> Any:
            return map(work, progress(batches, "Measuring"))

        with closing(ResultCache(self.cache, task.name)) as results:
            done = measure(spread(self.examples, images), task, runs, cache=results, mapper=mapper)
        if done.failures:  # the rows are paired image by image
            raise SystemExit("\n".join(done.failures))
        return done


def main(
    folder: Annotated[Path, typer.Argument(help="Labelled 224×224 images.")],
    patterns: Annotated[
        list[str] | None,
        typer.Argument(help="Rows, such as default-0.1 or 'coded/vit-*'."),
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Try this many images; save nothing.")] = None,
    cache: Annotated[Path, typer.Option(help="Keeps measurements.")] = Path("accuracy.sqlite"),
    threads: Annotated[int, typer.Option(help="The judges' threads.")] = 1,
) -> None:
    """Measure the chosen rows, or all. Run it again to resume: no picture is judged twice."""
    torch.set_num_threads(threads)
    foveate.register_preset("random-foveae", random_foveae)
    study = Study(spread(find_examples(folder), limit), cache)
    names = [*STUDY, *(f"coded/{name}" for name in CODED_STUDY)]
    rows = {name: partial(study.classified, name, (RESNET, DEIT)) for name in names}
    for name in CARRY_OVER:
        rows[f"coded/vit-{name}"] = partial(study.classified, f"coded/{name}", (VIT,), VIT_IMAGES)
    rows["coded/detection"] = study.detected
    chosen = []
    for pattern in patterns or ["*"]:
        if not (matches := [name for name in rows if fnmatch(name, pattern)]):
            raise typer.BadParameter(f"no row matches {pattern}; expected {', '.join(rows)}")
        chosen += matches
    for name in dict.fromkeys(chosen):
        figures = {"foveate": foveate.__version__} | rows[name]()
        if not limit:
            save(f"accuracy/{name}", figures, indent=None)
        print(name, figures if limit else "saved", flush=True)
