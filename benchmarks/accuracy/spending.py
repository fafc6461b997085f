"""Ways to spend samples: early stop, a shared budget, and the saccadic presets' foveae.

Each row has its own result file, with a hit for every image that it was measured on.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatch
from itertools import batched
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

import foveate
from benchmarks.accuracy.judges import HALF, RESNET
from benchmarks.accuracy.study import ORIGINAL, hits
from benchmarks.pages import RESULTS, result, save
from foveate.arrays import Picture
from foveate.cli.console import progress
from foveate.episode import Result
from foveate.evaluation import load_classifier
from foveate.evaluation.cache import ResultCache, Shown
from foveate.evaluation.labels import Example, find_examples
from foveate.evaluation.runner import BATCH, Worker
from foveate.evaluation.statistics import Draws, estimate, ratio, resampled
from foveate.observer.presets import SACCADIC
from foveate.options import Options
from foveate.tasks.protocol import Answer

MOST, MEAN = 0.13, 0.055
"""Early stop's budget, and about the mean that `default` then reads."""
COSTS = ("images", "pixels", "glimpses", "passes")

ROWS = {
    **{f"{name}-early": Options(MOST, name, early_stop=True) for name in ("default", "binned")},
    **{f"{name}-fixed": Options(MEAN, name) for name in ("default", "binned", "uniform")},
    "default-shared": Options(MEAN),
}
for name, style in SACCADIC.items():
    ROWS |= {
        name: Options(preset=name),
        f"{name}-centre": Options(preset=replace(style, saccades="centre")),
        f"{name}-early": Options(preset=name, early_stop=True),
    }


class Study:
    """Measures rows. It stands in front of the judge, to count the judge's passes."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._passes = worker, 0

    def answers(self, pictures: Sequence[Picture]) -> list[Answer]:
        self._passes += len(pictures)
        return self._worker.answers([(picture, None) for picture in pictures])

    def measure(self, name: str, examples: Sequence[Example], every: int) -> None:
        self._passes, examples = 0, examples[::every]
        scenes = map(self._worker.scene, progress(examples, name))
        episodes = (self._shared if name.endswith("shared") else self._apart)(scenes, ROWS[name])
        figures = [(answer.value, each.share, len(each.glimpses)) for answer, each in episodes]
        labels, shares, glimpses = np.transpose(figures)
        row = {
            "every": every,
            "share": shares.mean(),
            "glimpses": glimpses.mean(),
            "passes": self._passes / len(examples),
            "hits": hits(labels == [example.label for example in examples]),
        }
        save(f"spending/{name}", row, indent=None)

    def _apart(self, scenes: Iterable[Shown], run: Options) -> Iterator[tuple[Answer, Result]]:
        for some in batched(scenes, BATCH, strict=False):
            yield from (steps[-1] for steps in Worker(self, run).steps(run, some))

    def _shared(self, scenes: Iterable[Shown], run: Options) -> Iterator[tuple[Answer, Result]]:
        results = foveate.reconstruct_many((scene for scene, _ in scenes), run.budget)
        for some in batched(results, BATCH, strict=False):
            yield from zip(self.answers([each.image for each in some]), some, strict=True)


def is_measured(name: str) -> bool:
    return name not in ROWS or (RESULTS / "spending" / f"{name}.json").exists()


def _row(name: str) -> dict:
    """A row of ours, or one of the accuracy study's."""
    if name in ROWS:
        return result(f"spending/{name}")
    row = result(f"accuracy/{name}")
    return row | {"every": 1, "passes": 1, "hits": row["hits"][RESNET]}


def paired(*names: str) -> list[Draws]:
    """The rows' top-1, on the images that all of them were measured on."""
    rows = [*map(_row, names)]
    every = math.lcm(*(row["every"] for row in rows))
    return resampled([[*map(int, row["hits"][:: every // row["every"]])] for row in rows])


def kept(name: str) -> str:
    return _points(ratio(*paired(name, ORIGINAL)))


def lead(name: str, rival: str) -> str:
    return _points(np.subtract(*paired(name, rival)), "+")


def costs(name: str) -> list[str]:
    """The cells under `COSTS`."""
    row = _row(name)
    means = (f"{row[key]:.1f}" for key in ("glimpses", "passes"))
    return [f"{len(row['hits']):,}", f"{row['share']:.1%}", *means]


def _points(draws: Draws, sign: str = "") -> str:
    figure = estimate(100 * draws)
    return f"{figure.value:{sign}z.1f} ({figure.low:z.1f} to {figure.high:z.1f})".replace("-", "−")


def main(
    folder: Annotated[Path, typer.Argument(help="Labelled 224×224 images.")],
    pattern: Annotated[str, typer.Argument(help="Rows, such as 'saccadic-*'.")] = "*",
    every: Annotated[int, typer.Option(min=1, help="Measure one image in this many.")] = 1,
    cache: Annotated[Path, typer.Option(help="Keeps measurements.")] = Path("accuracy.sqlite"),
) -> None:
    """Measure the chosen rows with ResNet-50. Run it again to resume."""
    if not (names := [name for name in ROWS if fnmatch(name, pattern)]):
        raise typer.BadParameter(f"no row matches {pattern}; expected {', '.join(ROWS)}")
    torch.set_num_threads(1)
    judge, examples = load_classifier(RESNET, half=HALF), find_examples(folder)
    with closing(ResultCache(cache, RESNET, HALF, judge.normalisation)) as results:
        for name in names:
            Study(Worker(judge, Options(), results)).measure(name, examples, every)
