"""The accuracy study: one result file for each front end. Those that exist are not run again.

python -m benchmarks.accuracy FOLDER --binned BINNED
"""

import json
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from benchmarks import judges
from benchmarks.cameras import look
from benchmarks.judges import DEIT, DETR, RESNET, VIT
from foveate import files
from foveate.evaluation.fidelity import mse, ssim
from foveate.evaluation.labels import Example, find_examples
from foveate.images import read_scene
from foveate.images.folders import spread

RESULTS = Path(__file__).parent / "results" / "accuracy"
ORIGINAL = "uniform 1"
BUDGETS = (0.02, 0.04, 0.07, 0.1, 0.25, 0.5, 0.8)
STUDY = (
    ORIGINAL,
    *(f"uniform {budget}" for budget in sorted({*BUDGETS, 0.14, 0.2, 0.3, 0.41, 0.65})),
    "uniform+noise 0.1",
    *(f"default {budget}" for budget in BUDGETS),
    *(f"{kind} 0.1" for kind in ("default+noise", "default+shake", "random", "centre", "edges")),
    *(f"uniform+network {budget}" for budget in (0.1, 0.16, 0.25)),
)
CARRY_OVER = (ORIGINAL, "uniform 0.1", "uniform 0.25", "default 0.1")
VIT_IMAGES, DETR_IMAGES, BATCH = 400, 200, 8


def path_of(name: str, study: str = "") -> Path:
    return RESULTS / f"{study}{name.replace(' ', '-')}.json"


def classify(
    name: str, examples: list[Example], names: tuple[str, ...], binned: Path | None
) -> dict:
    """Each judge's hits, one character an image, and the means of what the episodes cost."""
    hits, figures = defaultdict(str), defaultdict(list)
    for start in range(0, len(examples), BATCH):
        batch = examples[start : start + BATCH]
        scenes = [read_scene(example.path) for example in batch]
        results = [look(name, scene, binned) for scene in scenes]
        for judge in names:
            answers = judges.classifier(judge).answers(np.stack([r.image for r in results]))
            hits[judge] += "".join(
                str(int(a == e.label)) for a, e in zip(answers, batch, strict=True)
            )
        for scene, result in zip(scenes, results, strict=True):
            figures["share"].append(result.share)
            figures["glimpses"].append(len(result.glimpses))
            figures["readout_bytes"].append(sum(len(g.readout.to_bytes()) for g in result.glimpses))
            figures["sample_bytes"].append(3 * result.pixels_read)
            figures["mse"].append(mse(result.image, scene))
            figures["ssim"].append(ssim(result.image, scene))
    means = {key: fmean(values) for key, values in figures.items()}
    return {**means, "most_glimpses": max(figures["glimpses"]), "hits": hits}


def detect(examples: list[Example]) -> dict:
    """For each front end and image: the boxes that match, those found, and the original's."""
    counts = defaultdict(list)
    for example in examples:
        true = judges.detect(scene := read_scene(example.path))
        for name in CARRY_OVER[1:]:
            found = judges.detect(look(name, scene).image)
            counts[name].append((judges.matches(found, true), len(found[0]), len(true[0])))
    return {"judge": DETR, "counts": counts}


def main(folder: Path, binned: Path | None = None, only: str = "") -> None:
    """FOLDER holds labelled 224×224 images. --only is a pattern for the result files' names."""
    examples = find_examples(folder)
    few, judged = spread(examples, VIT_IMAGES), (RESNET, DEIT)
    work = {
        **{path_of(name): partial(classify, name, examples, judged, binned) for name in STUDY},
        **{
            path_of(name, "vit-"): partial(classify, name, few, (VIT,), None) for name in CARRY_OVER
        },
        path_of("detection"): partial(detect, spread(examples, DETR_IMAGES)),
    }
    for path, run in work.items():
        if re.search(only, path.stem) and not path.exists():
            files.write(path, json.dumps(run()) + "\n")
            print(path.name, flush=True)


if __name__ == "__main__":
    typer.run(main)
