"""Early stop against fixed budgets of the same mean, as a result file and its table.

python -m benchmarks.early_stop FOLDER
"""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import typer
from foveate.evaluation.trials import FrontEnd, Rig, Trial

from benchmarks.pages import RESULTS, result, table
from foveate import files
from foveate.evaluation import Classifier, load_classifier
from foveate.evaluation.labels import Example, find_examples
from foveate.evaluation.statistics import estimate, resampled
from foveate.evaluation.sweep import gather
from foveate.images.folders import spread
from foveate.options import MIN_BUDGET

NAME, JUDGE = "early-stop", "resnet50.tv_in1k"


def figures(trials: Sequence[Trial]) -> dict:
    """The hits, one character an image, and the means of what the episodes cost."""
    return {
        "share": fmean(trial.share for trial in trials),
        "glimpses": fmean(trial.glimpses for trial in trials),
        "hits": "".join(str(int(trial.hit)) for trial in trials),
    }


def measure(examples: Sequence[Example], judge: Classifier, budgets: Sequence[float]) -> dict:
    def run(front_ends: list[FrontEnd]) -> dict:
        trials = gather(examples, judge, front_ends, Rig()).by_front_end
        return {front_end: figures(series) for front_end, series in trials.items()}

    early = run([FrontEnd("default", budget, early_stop=True) for budget in budgets])
    original = early.pop(None)
    means = {ours: max(found["share"], MIN_BUDGET) for ours, found in early.items()}
    rivals = {
        ours: {
            "foveate, fixed at that mean": FrontEnd("default", mean),
            "evenly binned, at that mean": FrontEnd("uniform", mean),
            f"foveate, fixed at {ours.budget:.0%}": FrontEnd("default", ours.budget),
        }
        for ours, mean in means.items()
    }
    fixed = run([rival for named in rivals.values() for rival in named.values()])
    runs = [
        {
            "budget": ours.budget,
            "early_stop": early[ours],
            "rivals": {name: fixed[rival] for name, rival in named.items()},
        }
        for ours, named in rivals.items()
    ]
    return {"judge": judge.name, "original": original, "runs": runs}


def early_stop_table() -> str:
    def row(name: str, found: dict, ours: dict | None = None) -> list[str]:
        series = [list(map(int, each["hits"])) for each in (found, ours or found)]
        top1, our_top1 = resampled(series)
        lead = estimate(100 * (our_top1 - top1))
        cells = [name, f"{found['share']:.1%}", f"{found['glimpses']:.1f}", f"{100 * top1[0]:.1f}"]
        return [
            *cells,
            f"{lead.value:+z.1f} ({lead.low:+z.1f} to {lead.high:+z.1f})" if ours else "",
        ]

    study, rows = result(NAME), []
    for run in study["runs"]:
        rows.append(row(f"**foveate, early stop within {run['budget']:.0%}**", run["early_stop"]))
        rows += [row(name, found, run["early_stop"]) for name, found in run["rivals"].items()]
    rows.append(row("the original", study["original"]))
    top1 = f"`{study['judge']}` top-1, {len(study['original']['hits']):,} images"
    return table(["front end", "mean pixels", "glimpses", top1, "early stop's lead"], rows)


def main(folder: Path, budget: list[float] = [0.1, 0.25], limit: int | None = None) -> None:  # noqa: B006
    """FOLDER holds labelled images. Each --budget is a ceiling for early stop."""
    judge = load_classifier(JUDGE, half=True)
    examples = spread(find_examples(folder, judge.classes), limit)
    files.write(RESULTS / f"{NAME}.json", json.dumps(measure(examples, judge, budget)) + "\n")


if __name__ == "__main__":
    typer.run(main)
