"""The paper's four experiments. Every interval is a 95% bootstrap over images, and all are paired.

`kept` is top-1 ÷ top-1 on the originals, and `over_X` is top-1 less that of the rival X.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np

from foveate.errors import OptionError
from foveate.evaluation.runner import Measurements
from foveate.evaluation.statistics import Estimate, estimate, ratio, resampled
from foveate.evaluation.tables import Chart, Row, Table
from foveate.observer.networks.models import ACTOR, CLASSES_KEY, as_models, open_model
from foveate.observer.presets import SACCADIC, PresetSource, find_preset
from foveate.observer.saccadic.gaze import Saccadic
from foveate.options import DEFAULTS, MIN_BUDGET, Options

BINNED = "evenly binned"
USUAL = SACCADIC["saccadic-4x4"]
GLIMPSES = range(USUAL.glimpses)


@dataclass(frozen=True)
class Setup:
    """`measure` is the runner, already given its labelled images and its classifier.

    `peripheries` replaces an experiment's own rates, and `actors` are ONNX files for 4×4.
    `networks` is that of `Saccadic`. Actors steer by the ConvLSTM, so their rivals use it too.
    """

    measure: Callable[..., Measurements]
    options: Options = DEFAULTS
    peripheries: Sequence[float] = ()
    actors: Sequence[Path] = ()
    networks: str | None = None

    def run(self, preset: PresetSource, budget: float | None = None, stop: bool = False) -> Options:
        if isinstance(preset, Saccadic):
            preset = replace(
                preset, networks=self.networks or ("convlstm" if self.actors else None)
            )
        return replace(self.options, preset=preset, budget=budget, early_stop=stop)

    def binned(self, share: float) -> Options:
        return self.run("uniform", max(round(share, 3), MIN_BUDGET))


def sampling(setup: Setup) -> Table:
    """Random saccades, with and without reconstruction, against uniform random sampling."""
    styles = {
        f"{_percent(rate)} periphery": replace(USUAL, periphery=rate, saccades="random")
        for rate in setup.peripheries or (0.01, 0.015, 0.02, 0.05)
    }
    styles["uniform 8.25%"] = uniform = Saccadic(None, USUAL.glimpses, 0.0825, "random")

    def run(style: Saccadic, fill: bool) -> Options:
        return setup.run(replace(style, fill=fill))

    runs = [run(style, fill) for style in styles.values() for fill in (True, False)]
    binned = [setup.binned((n + 1) * USUAL.share) for n in GLIMPSES]
    done = setup.measure([*runs, *binned], stepwise=runs)
    rows: list[Row] = []
    for fill, picture in ((True, "reconstructed"), (False, "samples on black")):
        for name, style in styles.items():
            rivals = {"black": run(style, False), "uniform": run(uniform, fill)}
            rows += (
                {"camera": name, "picture": picture, **_row(done, run(style, fill), n, rivals)}
                for n in GLIMPSES
            )
    rows += (
        {"camera": BINNED, "picture": "reconstructed", **_row(done, each), "glimpse": n + 1}
        for n, each in enumerate(binned)
    )
    chart = Chart("glimpse", ("top1", "ssim", "mse"), "camera", "picture")
    return _table("Sampling and reconstruction, with random saccades", done, rows, chart)


def saccades(setup: Setup) -> Table:
    """Learned saccades against random and centre-first ones."""
    if len(setup.actors) > 1:
        raise OptionError(f"the experiment saccades takes one actor, got {len(setup.actors)}")
    rivals = {"random": "random", "centre": "centre"}
    policies: dict[str, str | Path] = {"learned": next(iter(setup.actors), "learned"), **rivals}
    styles = [replace(USUAL, periphery=rate) for rate in setup.peripheries or (0.015, 0.02)]

    def run(style: Saccadic, name: str) -> Options:
        return setup.run(replace(style, saccades=policies[name]))

    runs = [run(style, name) for style in styles for name in policies]
    binned = [setup.binned(style.budget) for style in styles]
    done = setup.measure([*runs, *binned], stepwise=runs)
    rows: list[Row] = []
    for style, even in zip(styles, binned, strict=True):
        others = {name: run(style, name) for name in rivals}
        panel = {"periphery": f"{_percent(style.periphery)} periphery"}
        rows += (
            {"camera": name, **panel, **_row(done, run(style, name), n, others)}
            for name in policies
            for n in GLIMPSES
        )
        rows.append({"camera": BINNED, **panel, **_row(done, even), "glimpse": style.glimpses})
    return _table("Saccades", done, rows, Chart("glimpse", ("top1",), "camera", "periphery"))


def grids(setup: Setup) -> Table:
    """The paper's table 1. The rivals read as many pixels as each row does on average."""
    runs = [setup.run(style, stop=stop) for style in SACCADIC.values() for stop in (True, False)]
    stepwise = [setup.run(USUAL)]  # as in the other experiments, so that they share its episodes
    first = setup.measure(runs, stepwise=stepwise)
    binned = {run: setup.binned(fmean(t.share for t in first.trials(run))) for run in runs}
    budgets = sorted(round(find_preset(name).budget, 3) for name in ("default", *SACCADIC))
    evens = sorted({*binned.values(), *map(setup.binned, budgets)}, key=lambda run: run.budget or 0)
    rivals = {
        setup.run(name, n): setup.binned(n) for name in ("binned", "default") for n in budgets
    }
    done = setup.measure([*runs, *evens, *rivals], stepwise=stepwise)

    def row(camera: str, run: Options, rival: Options) -> Row:
        stop = "yes" if run.early_stop else "no"
        return {"camera": camera, "early_stop": stop, **_row(done, run, -1, {"binned": rival})}

    names = {setup.run(style).preset: name for name, style in SACCADIC.items()}
    rows = [row(names[run.preset], run, rival) for run, rival in binned.items()]
    rows += (row(BINNED, even, even) for even in evens)
    rows += (row(str(run.preset), run, even) for run, even in rivals.items())
    return _table("Grids and early stop", done, rows, Chart("pixels", ("top1",), "camera"))


def policies(setup: Setup) -> Table:
    """The paper's table 2. `own_top1` is on the classes that an actor was trained on."""
    styles = {"random": replace(USUAL, saccades="random")}
    styles |= {path.stem: replace(USUAL, saccades=path) for path in setup.actors}
    if len(styles) <= len(setup.actors):
        raise OptionError("the actors' files need different names")
    styles["the preset's"] = USUAL
    rivals = {"random": setup.run(styles["random"]), "preset": setup.run(USUAL)}
    even, models = setup.binned(USUAL.budget), as_models(setup.options.models)
    done = setup.measure([*map(setup.run, styles.values()), even], stepwise=rivals.values())
    labels = [image.label for image in done.images]
    rows: list[Row] = []
    for name, style in styles.items():
        run = setup.run(style)
        path = cast(Saccadic, run.preset).actor(models)
        row: Row = {"camera": "saccadic-4x4", "saccades": name, **_row(done, run, -1, rivals)}
        about = path and open_model(path, setup.options.provider, ACTOR).get_modelmeta()
        if about and (classes := json.loads(about.custom_metadata_map.get(CLASSES_KEY, "[]"))):
            hits = np.array([trial.score for trial in done.trials(run)])[np.isin(labels, classes)]
            row["own_images"] = len(hits)
            row["own_top1"] = estimate(resampled([hits])[0]) if len(hits) else None
        rows.append(row)
    rows.append({"camera": BINNED, "saccades": "none", **_row(done, even)})
    chart = Chart("saccades", ("top1", "ssim"), "camera")
    return _table("Rewards and training classes", done, rows, chart)


EXPERIMENTS: dict[str, Callable[[Setup], Table]] = {
    experiment.__name__: experiment for experiment in (sampling, saccades, grids, policies)
}


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def _row(
    done: Measurements, run: Options, step: int = -1, rivals: dict[str, Options] | None = None
) -> Row:
    """A run's figures at this step, and its gain in top-1 over each rival at the same step."""
    rivals, trials = rivals or {}, done.trials(run, step)
    scored = done.originals, trials, *(done.trials(rival, step) for rival in rivals.values())
    ssim, mse, original, top1, *others = resampled(
        [[trial.ssim for trial in trials], [trial.mse for trial in trials]]
        + [[trial.score for trial in series] for series in scored]
    )
    figures: dict[str, Estimate | None] = {
        "top1": estimate(top1),
        "kept": estimate(ratio(top1, original)),
        "ssim": estimate(ssim),
        "mse": estimate(mse),
    }
    for (name, rival), other in zip(rivals.items(), others, strict=True):
        figures[f"over_{name}"] = None if rival == run else estimate(top1 - other)
    glimpses, share = np.mean([(trial.glimpses, trial.share) for trial in trials], 0).tolist()
    return {"glimpse": glimpses, "pixels": share, **figures}


def _table(title: str, done: Measurements, rows: list[Row], chart: Chart) -> Table:
    """Every row gets every column, and the originals' figures."""
    blank: Row = {name: None for row in rows for name in row}
    shared: Row = {"images": len(done.images), "original": fmean(t.score for t in done.originals)}
    return Table(title, [blank | row | shared for row in rows], chart)
