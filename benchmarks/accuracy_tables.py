"""The accuracy study's result files, as tables and a plot."""

import json

import numpy as np

from benchmarks.accuracy import BUDGETS, CARRY_OVER, ORIGINAL, STUDY, path_of
from benchmarks.judges import DEIT, DETR, RESNET, VIT
from benchmarks.pages import DOCS, table
from foveate.evaluation.fidelity import psnr
from foveate.evaluation.plots import accuracy_figure
from foveate.evaluation.report import Report, Row, interval
from foveate.evaluation.statistics import Draws, estimate, pixel_saving, ratio, resampled

JUDGES = {RESNET: "ResNet-50", DEIT: "DeiT-Tiny"}
KINDS = {
    "default": "foveate",
    "uniform": "evenly binned",
    "uniform+network": "evenly binned, with a trained reconstructor",
    "random": "random foveae",
    "centre": "central foveae",
    "edges": "foveae by edge strength",
    "default+noise": "foveate, with noise",
    "default+shake": "foveate, with shake",
    "uniform+noise": "evenly binned, with noise",
}


def label(name: str, usual: str = "") -> str:
    kind, budget = name.split()
    if name == ORIGINAL:
        return "the original"
    return KINDS[kind] if budget == usual else f"{KINDS[kind]}, {float(budget):.0%}"


class Study:
    def __init__(self, names: tuple[str, ...] = STUDY, prefix: str = "") -> None:
        self.results = {name: json.loads(path_of(name, prefix).read_text()) for name in names}
        hits = {
            (name, judge): np.array(list(marks)) == "1"
            for name, result in self.results.items()
            for judge, marks in result["hits"].items()
        }
        self.images = len(next(iter(hits.values())))
        self.top1 = dict(zip(hits, resampled(list(hits.values())), strict=True))

    def kept(self, name: str, judge: str) -> Draws:
        return ratio(self.top1[name, judge], self.top1[ORIGINAL, judge])

    def saving(self, name: str, judge: str, rival: str = "uniform") -> Draws:
        names = [each for each in self.results if each.split()[0] == rival or each == ORIGINAL]
        curve = [(self.results[each]["share"], self.top1[each, judge]) for each in names]
        return pixel_saving(self.results[name]["share"], self.top1[name, judge], curve)

    def accuracy(self, names: list[str], usual: str = "") -> str:
        def row(name: str) -> list[str]:
            result = self.results[name]
            cells = [label(name, usual)]
            for judge in JUDGES:
                kept = "" if name == ORIGINAL else interval(estimate(self.kept(name, judge)), 100)
                cells += [f"{100 * self.top1[name, judge][0]:.1f}", kept]
            fidelity = (f"{psnr(result['mse']):.1f}", f"{result['ssim']:.3f}")
            return [*cells, *(fidelity if result["mse"] else ("", ""))]

        judged = [text for short in JUDGES.values() for text in (f"{short} top-1", "kept %")]
        return table(["front end", *judged, "PSNR", "SSIM"], map(row, names))

    def savings(self) -> str:
        def row(name: str, rival: str) -> list[str]:
            each = [self.saving(name, judge, rival) for judge in JUDGES]
            figures = [interval(estimate(draws)) for draws in (*each, np.mean(each, 0))]
            return [label(name), KINDS[rival], *figures]

        pairs = [(f"default {budget}", "uniform") for budget in (0.04, 0.07, 0.1, 0.25)]
        pairs.insert(3, ("default 0.1", "uniform+network"))
        return table(["ours", "against", *JUDGES.values(), "mean"], (row(*pair) for pair in pairs))

    def readouts(self) -> str:
        def row(name: str) -> list[object]:
            result = self.results[name]
            sizes = (f"{result[key]:,.0f}" for key in ("readout_bytes", "sample_bytes"))
            return [label(name), f"{result['glimpses']:.1f}", result["most_glimpses"], *sizes]

        names = ("default 0.07", "default 0.1", "default 0.25", "uniform 0.1")
        return table(
            ["front end", "glimpses", "at most", "readout bytes", "sample bytes"], map(row, names)
        )

    def plot(self) -> None:
        def row(name: str, judge: str) -> Row:
            kind, result = name.split()[0], self.results[name]
            preset = "original" if name == ORIGINAL else KINDS[kind]
            top1 = estimate(self.top1[name, judge])
            return Row(preset, result["share"], result["share"], 0, top1, None, None, None, None)

        kinds = ("default", "uniform", "uniform+network")
        names = [n for kind in kinds for n in STUDY[1:] if n.split()[0] == kind] + [ORIGINAL]
        reports = [Report(j, self.images, True, [row(n, j) for n in names], []) for j in JUDGES]
        accuracy_figure(reports).savefig(DOCS / "pictures" / "accuracy.png", dpi=110)


def carry_over() -> str:
    vit, counts = Study(CARRY_OVER, "vit-"), json.loads(path_of("detection").read_text())["counts"]

    def f1(name: str) -> str:
        matched, found, true = resampled(list(np.array(counts[name]).T))
        return interval(estimate(ratio(2 * matched, found + true)), 100)

    rows = [
        [label(name), f"{100 * vit.top1[name, VIT][0]:.1f}"]
        + (
            ["", ""]
            if name == ORIGINAL
            else [interval(estimate(vit.kept(name, VIT)), 100), f1(name)]
        )
        for name in CARRY_OVER
    ]
    detected = len(counts[CARRY_OVER[1]])
    header = [f"`{VIT}` top-1, {vit.images} images", "kept %", f"`{DETR}` F1, {detected} images"]
    return table(["front end", *header], rows)


def results_tables(study: Study) -> dict[str, str]:
    by_budget = [f"{kind} {budget}" for budget in BUDGETS for kind in ("default", "uniform")]
    networks = [name for name in STUDY if name.startswith("uniform+network")]
    sources = ["default 0.1", "edges 0.1", "centre 0.1", "random 0.1", *networks, "uniform 0.1"]
    faults = ["default", "default+noise", "default+shake", "uniform", "uniform+noise"]
    return {
        "budgets": study.accuracy([*by_budget, ORIGINAL]),
        "savings": study.savings(),
        "sources": study.accuracy(sources, "0.1"),
        "carry-over": carry_over(),
        "faults": study.accuracy([f"{kind} 0.1" for kind in faults], "0.1"),
        "readouts": study.readouts(),
    }
