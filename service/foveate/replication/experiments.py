"""The paper's four experiments. Every interval is a 95% bootstrap over images, and all are paired.

`kept` is top-1 ÷ top-1 on the originals, and `over_X` is top-1 less that of the rival X.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foveate.errors import OptionError
from foveate.evaluation.statistics import Estimate, estimate, ratio, resampled
from foveate.evaluation.tables import Chart, Row, Table
from foveate.observer.networks.models import ACTOR, CLASSES_KEY, open_model
from foveate.observer.presets import SACCADIC, find_preset
from foveate.observer.saccadic.gaze import Saccadic
from foveate.options import MIN_BUDGET
from foveate.replication.bench import ORIGINAL, Bench, Case, Marks

BINNED = "evenly binned"
USUAL = SACCADIC["saccadic-4x4"]
GLIMPSES = range(USUAL.glimpses)


@dataclass(frozen=True)
class Setup:
    """`peripheries` replaces an experiment's own rates, and `actors` are ONNX files for 4×4."""

    bench: Bench
    peripheries: Sequence[float] = ()
    actors: Sequence[Path] = ()


def sampling(setup: Setup) -> Table:
    """Random saccades, with and without reconstruction, against uniform random sampling."""
    styles = {
        f"{_percent(rate)} periphery": replace(USUAL, periphery=rate, saccades="random")
        for rate in setup.peripheries or (0.01, 0.015, 0.02, 0.05)
    }
    styles["uniform 8.25%"] = uniform = Saccadic(None, USUAL.glimpses, 0.0825, "random")

    def case(style: Saccadic, fill: bool) -> Case:
        return Case(replace(style, fill=fill), judged="each")

    cases = [case(style, fill) for style in styles.values() for fill in (True, False)]
    binned = [_binned((n + 1) * USUAL.share) for n in GLIMPSES]
    marks = setup.bench.run([*cases, *binned])
    rows: list[Row] = []
    for fill, picture in ((True, "reconstructed"), (False, "samples on black")):
        for name, style in styles.items():
            rivals = {"black": case(style, False), "uniform": case(uniform, fill)}
            rows += (
                {"camera": name, "picture": picture, **_row(marks, case(style, fill), n, rivals)}
                for n in GLIMPSES
            )
    rows += (
        {"camera": BINNED, "picture": "reconstructed", **_row(marks, each), "glimpse": n + 1}
        for n, each in enumerate(binned)
    )
    chart = Chart("glimpse", ("top1", "ssim", "mse"), "camera", "picture")
    return _table("Sampling and reconstruction, with random saccades", marks, rows, chart)


def saccades(setup: Setup) -> Table:
    """Learned saccades against random and centre-first ones."""
    if len(setup.actors) > 1:
        raise OptionError(f"the experiment saccades takes one actor, got {len(setup.actors)}")
    rivals = {"random": "random", "centre": "centre"}
    policies: dict[str, str | Path] = {"learned": next(iter(setup.actors), "learned"), **rivals}
    styles = [replace(USUAL, periphery=rate) for rate in setup.peripheries or (0.015, 0.02)]

    def case(style: Saccadic, name: str) -> Case:
        return Case(replace(style, saccades=policies[name]), judged="each")

    binned = [_binned(style.budget) for style in styles]
    marks = setup.bench.run(
        [*(case(style, name) for style in styles for name in policies), *binned]
    )
    rows: list[Row] = []
    for style, even in zip(styles, binned, strict=True):
        others = {name: case(style, name) for name in rivals}
        panel = {"periphery": f"{_percent(style.periphery)} periphery"}
        rows += (
            {"camera": name, **panel, **_row(marks, case(style, name), n, others)}
            for name in policies
            for n in GLIMPSES
        )
        rows.append({"camera": BINNED, **panel, **_row(marks, even), "glimpse": style.glimpses})
    return _table("Saccades", marks, rows, Chart("glimpse", ("top1",), "camera", "periphery"))


def grids(setup: Setup) -> Table:
    """The paper's table 1. The rivals read as many pixels as each row does on average."""
    cases = {
        (name, judged): Case(style, judged=judged)
        for name, style in SACCADIC.items()
        for judged in ("stop", "each" if style == USUAL else "last")
    }
    first = setup.bench.run(cases.values())
    shares = {case: np.mean([m[-1].share for m in first.by_case[case]]) for case in cases.values()}
    binned = {case: _binned(float(share)) for case, share in shares.items()}
    budgets = sorted(round(find_preset(name).budget, 3) for name in ("default", *SACCADIC))
    evens = sorted({*binned.values(), *map(_binned, budgets)}, key=lambda case: case.budget or 0)
    marks = setup.bench.run([*cases.values(), *evens, *(Case("default", b) for b in budgets)])

    def row(camera: str, case: Case, rival: Case) -> Row:
        stop = "yes" if case.judged == "stop" else "no"
        return {"camera": camera, "early_stop": stop, **_row(marks, case, -1, {"binned": rival})}

    rows = [row(name, case, binned[case]) for (name, _), case in cases.items()]
    rows += (row(BINNED, even, even) for even in evens)
    rows += (row("default", Case("default", b), _binned(b)) for b in budgets)
    return _table("Grids and early stop", marks, rows, Chart("pixels", ("top1",), "camera"))


def policies(setup: Setup) -> Table:
    """The paper's table 2. `own_top1` is on the classes that an actor was trained on."""
    models, random = setup.bench.models, Case(replace(USUAL, saccades="random"), judged="each")
    cases = {"random": random}
    cases |= {path.stem: Case(replace(USUAL, saccades=path)) for path in setup.actors}
    if len(cases) <= len(setup.actors):
        raise OptionError("the actors' files need different names")
    cases["the preset's"] = Case(USUAL, judged="each")
    marks = setup.bench.run([*cases.values(), even := _binned(USUAL.budget)])
    rows: list[Row] = []
    for name, case in cases.items():
        rivals = {"random": random, "preset": Case(USUAL, judged="each")}
        row: Row = {"camera": "saccadic-4x4", "saccades": name, **_row(marks, case, -1, rivals)}
        path = case.preset.actor(models) if isinstance(case.preset, Saccadic) else None
        about = path and open_model(path, models.provider, ACTOR).get_modelmeta()
        if about and (classes := json.loads(about.custom_metadata_map.get(CLASSES_KEY, "[]"))):
            hits = _hits(marks, case)[np.isin(marks.labels, classes)]
            row["own_images"] = len(hits)
            row["own_top1"] = estimate(resampled([hits])[0]) if len(hits) else None
        rows.append(row)
    rows.append({"camera": BINNED, "saccades": "none", **_row(marks, even)})
    chart = Chart("saccades", ("top1", "ssim"), "camera")
    return _table("Rewards and training classes", marks, rows, chart)


EXPERIMENTS: dict[str, Callable[[Setup], Table]] = {
    experiment.__name__: experiment for experiment in (sampling, saccades, grids, policies)
}


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def _binned(share: float) -> Case:
    return Case("uniform", max(round(share, 3), MIN_BUDGET))


def _hits(marks: Marks, case: Case, step: int = -1) -> NDArray[np.bool_]:
    return np.equal([each[step].answer for each in marks.by_case[case]], marks.labels)


def _row(marks: Marks, case: Case, step: int = -1, rivals: dict[str, Case] | None = None) -> Row:
    """The figures of each image's picture of this number, and its gains over those of others."""
    rivals = rivals or {}
    _, shares, glimpses, ssims, errors = np.array([each[step] for each in marks.by_case[case]]).T
    hits = (_hits(marks, each, step) for each in (case, *rivals.values()))
    ssim, mse, original, top1, *others = resampled([ssims, errors, _hits(marks, ORIGINAL), *hits])
    figures: dict[str, Estimate | None] = {
        "top1": estimate(top1),
        "kept": estimate(ratio(top1, original)),
        "ssim": estimate(ssim),
        "mse": estimate(mse),
    }
    for (name, rival), other in zip(rivals.items(), others, strict=True):
        figures[f"over_{name}"] = None if rival == case else estimate(top1 - other)
    return {"glimpse": float(glimpses.mean()), "pixels": float(shares.mean()), **figures}


def _table(title: str, marks: Marks, rows: list[Row], chart: Chart) -> Table:
    """Every row gets every column, and the originals' figures."""
    blank: Row = {name: None for row in rows for name in row}
    shared: Row = {"images": len(marks.labels), "original": float(_hits(marks, ORIGINAL).mean())}
    return Table(title, [blank | row | shared for row in rows], chart)
