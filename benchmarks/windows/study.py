"""Small targets in large scenes: traffic signs and number plates, against even bins."""

import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import foveate
from benchmarks.pages import RESULTS, STREET, save
from benchmarks.timing import machine, milliseconds
from benchmarks.windows import readers
from foveate import Observer, Options
from foveate.episode import pair, saccades
from foveate.evaluation.box_labels import read_box_labels
from foveate.images import read_scene

BUDGETS = {"signs": 0.02, "plates": 0.015}
RIVALS = ("binned", "uniform")
RIVAL_BUDGETS = {"ideal": (0.05, 0.11, 0.25, 0.5), "dual-stream": (0.065, 0.26)}
"""Beside the task's own. The dual-stream sensor bins only by powers of two."""
JUDGES = {
    "signs": readers.on_true_boxes(readers.reads_sign),
    "plates": readers.on_true_boxes(readers.reads_plate),
    "plates-end-to-end": readers.plates_end_to_end,
}


def runs(task: str, models: Path | None = None) -> dict[str, Options]:
    """Each row of a task, by the name of its result file."""
    budget = BUDGETS[task.partition("-")[0]]
    trained = Options(budget, "windows-signs" if task == "signs" else "windows", models=models)
    own = {"trained": trained, "plain": Options(budget, "windows")}
    rows = own | {"whole": Options(1, "uniform")}
    if task.endswith("end-to-end"):
        return rows | {f"{preset}-{budget}": Options(budget, preset) for preset in RIVALS}
    rows |= {
        f"dual-stream-{name}": replace(rows[name], profile="dual-stream")
        for name in ("trained", "whole")
    }
    for profile, more in RIVAL_BUDGETS.items():
        prefix = "" if profile == "ideal" else f"{profile}-"
        for preset in RIVALS:
            for each in (budget, *more):
                rows[f"{prefix}{preset}-{each}"] = Options(each, preset, profile=profile)
    return rows


def measure(task: str, folder: Path, models: Path | None, only: str) -> None:
    scenes = [scene for scene in read_box_labels(folder, print) if scene.boxes]
    pixels = [read_scene(scene.path) for scene in scenes]
    for name, run in runs(task, models).items():
        if only in name and not (RESULTS / f"windows/{task}/{name}.json").exists():
            judged = (
                JUDGES[task](each, scene, replace(run, seed=n))
                for n, (each, scene) in enumerate(zip(pixels, scenes, strict=True))
            )
            right, shares = zip(*judged, strict=True)
            targets = [len(scene.boxes) for scene in scenes]
            figures = {
                "share": round(float(np.mean(shares)), 5),
                "right": right,
                "targets": targets,
            }
            save(f"windows/{task}/{name}", figures, indent=None)
            print(f"{task} {name}: {sum(right) / sum(targets):.1%} on {figures['share']:.2%}")


def speed() -> None:
    """One street scene, and the same repeated up to 200 megapixels."""
    street, run = read_scene(STREET), Options(preset="windows-signs")
    overview = foveate.reconstruct(street, options=run).glimpses[0]

    def plan() -> None:
        observer = Observer(*street.shape[:2], options=run)
        observer.see(overview)
        observer.next_readout()

    calls = {
        "planning": plan,
        "episode": lambda: foveate.reconstruct(street, options=run),
        "uniform": lambda: foveate.reconstruct(street, BUDGETS["signs"], "uniform"),
    }
    figures = {"machine": machine(), "milliseconds": milliseconds(calls, 50), "sizes": []}
    for down, across in ((3, 4), (15, 12)):
        scene = np.tile(street, (down, across, 1))
        start = time.perf_counter()
        foveate.reconstruct(scene, options=run)
        taken = 1000 * (time.perf_counter() - start)
        tracemalloc.start()
        list(saccades(*pair(scene, Observer, run)))
        peak = tracemalloc.get_traced_memory()[1] / scene.nbytes
        tracemalloc.stop()
        figures["sizes"].append({"pixels": scene.size // 3, "milliseconds": taken, "peak": peak})
    save("windows/speed", figures)


def main(
    task: Annotated[str, typer.Argument(help=f"One of {', '.join(JUDGES)}, or speed.")],
    folder: Annotated[Path | None, typer.Argument(help="Scenes with boxes.")] = None,
    models: Annotated[Path | None, typer.Option(help="For plates, their trained policy.")] = None,
    only: Annotated[str, typer.Option(help="Only the rows whose names hold this.")] = "",
) -> None:
    """Measure each row that has no result file yet. Plates need `pip install rapidocr`."""
    speed() if task == "speed" else measure(task, folder, models, only)
