"""The accuracy study's result files, as tables and a plot."""

import numpy as np

from benchmarks.accuracy import spending
from benchmarks.accuracy.judges import DEIT, DETR, RESNET, VIT
from benchmarks.accuracy.study import CARRY_OVER, CODED_STUDY, KINDS, ORIGINAL, STUDY
from benchmarks.pages import DOCS, fill, result, table
from foveate.evaluation.baseline import pixel_saving
from foveate.evaluation.fidelity import psnr
from foveate.evaluation.plots import Panel, accuracy_figure
from foveate.evaluation.report import interval
from foveate.evaluation.statistics import Draws, estimate, ratio, resampled

JUDGES = {RESNET: "ResNet-50", DEIT: "DeiT-Tiny"}
NAMES = {kind: name for kind, (name, _) in KINDS.items()}


def label(name: str, usual: str = "") -> str:
    kind, budget = name.split("-")
    if name == ORIGINAL:
        return "the original"
    return NAMES[kind] if budget == usual else f"{NAMES[kind]}, {float(budget):.0%}"


class Results:
    """The result files of these rows, with each judge's top-1 on every resampling."""

    def __init__(self, names: tuple[str, ...] = STUDY, prefix: str = "") -> None:
        self.results = {name: result(f"accuracy/{prefix}{name}") for name in names}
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
        names = [each for each in self.results if each.split("-")[0] == rival or each == ORIGINAL]
        curve = [(self.results[each]["share"], self.top1[each, judge]) for each in names]
        return pixel_saving(self.results[name]["share"], self.top1[name, judge], curve)

    def accuracy(self, names: list[str]) -> str:
        def row(name: str) -> list[str]:
            result = self.results[name]
            cells = [label(name)]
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
            return [label(name), NAMES[rival], *figures]

        pairs = [("default-0.1", "binned"), ("default-0.1", "uniform"), ("binned-0.1", "uniform")]
        return table(
            ["front end", "against", *JUDGES.values(), "mean"], (row(*pair) for pair in pairs)
        )

    def readouts(self) -> str:
        return (
            "At 10% an image takes a mean of {glimpses:.1f} glimpses, whose readouts send "
            "{readout_bytes:,.0f} bytes to the camera for {sample_bytes:,.0f} bytes of samples."
        ).format(**self.results["default-0.1"])

    def variants(self, kinds: list[str]) -> str:
        def row(name: str) -> list[str]:
            kept = (interval(estimate(self.kept(name, judge)), 100) for judge in JUDGES)
            return [label(name, "0.1"), *kept]

        header = ["at 10%", *(f"{short} keeps, %" for short in JUDGES.values())]
        return table(header, (row(f"{kind}-0.1") for kind in kinds))

    def plot(self, picture: str) -> None:
        def panel(judge: str) -> Panel:
            points = [
                (NAMES[kind], self.results[name]["share"], estimate(self.top1[name, judge]))
                for kind in ("default", "uniform", "binned")
                for name in sorted(self.results.keys() - {ORIGINAL})
                if name.startswith(f"{kind}-")
            ]
            return estimate(self.top1[ORIGINAL, judge]), points

        panels = {f"{judge}, {self.images} images": panel(judge) for judge in JUDGES}
        accuracy_figure(panels, "top-1").savefig(DOCS / "pictures" / picture, dpi=110)


def carry_over() -> str:
    vit, counts = Results(CARRY_OVER, "coded/vit-"), result("accuracy/coded/detection")["counts"]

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


def early_stop() -> str:
    ours = "default-early"
    titles = {
        ours: "**`default`, early stop**",
        "default-fixed": "`default`, fixed",
        "default-shared": "`default`, a shared budget",
        "binned-early": "`binned`, early stop",
        "binned-fixed": "`binned`, fixed",
        "uniform-fixed": "`uniform`, fixed",
    }
    rows = (
        [
            title,
            *spending.costs(name),
            spending.kept(name),
            spending.lead(ours, name) if name != ours else "",
        ]
        for name, title in titles.items()
        if spending.is_measured(name)
    )
    return table(["front end", *spending.COSTS, "kept %", "the first row's lead"], rows)


def write_pages() -> None:
    study, coded = Results(), Results(CODED_STUDY, "coded/")
    coded.plot("accuracy.png")
    ours = ["default", "edges", "centre", "random", "default+noise", "default+shake"]
    tables = {
        "accuracy": study.accuracy([*STUDY[1:], ORIGINAL]),
        "savings": study.savings(),
        "readouts": study.readouts(),
        "variants": coded.variants([*ours, "uniform", "uniform+noise"]),
        "carry-over": carry_over(),
        "early-stop": early_stop(),
    }
    fill(DOCS / "results.md", **tables)
