"""The accuracy study's result files, as tables and a plot."""

import numpy as np

from benchmarks.accuracy import spending
from benchmarks.accuracy.judges import DEIT, DETR, RESNET, VIT
from benchmarks.accuracy.study import BUDGETS, CARRY_OVER, CODED_STUDY, KINDS, ORIGINAL, STUDY
from benchmarks.pages import DOCS, ROOT, fill, result, table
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
            return [label(name), NAMES[rival], *figures]

        pairs = [("default-0.1", "binned"), ("default-0.1", "uniform"), ("binned-0.1", "uniform")]
        return table(
            ["front end", "against", *JUDGES.values(), "mean"], (row(*pair) for pair in pairs)
        )

    def readouts(self) -> str:
        def row(name: str) -> list[object]:
            result = self.results[name]
            sizes = (f"{result[key]:,.0f}" for key in ("readout_bytes", "sample_bytes"))
            return [label(name), f"{result['glimpses']:.1f}", result["most_glimpses"], *sizes]

        names = ("default-0.1", "default-0.25", "uniform-0.1")
        return table(
            ["front end", "glimpses", "at most", "readout bytes", "sample bytes"], map(row, names)
        )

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


def ideas() -> str:
    def row(run: dict) -> list[str]:
        changes = (
            f"{run[key] / run[f'{key}_before'] - 1:+z.0%}" for key in ("drift", "divergence")
        )
        return [run["part"], run["idea"], run["against"], *changes, "yes" if run["used"] else "no"]

    header = ["part", "idea", "against", "drift", "divergence", "used"]
    return table(header, map(row, result("ideas")))


def headline(study: Results) -> str:
    names = STUDY[1:7]
    rows = (
        [label(name), *(f"{study.kept(name, judge)[0]:.1%}" for judge in JUDGES)] for name in names
    )
    saving, against_network = (
        sum(study.saving("default-0.1", judge, rival)[0] for judge in JUDGES) / len(JUDGES)
        for rival in ("uniform", "binned")
    )
    times = result("speed")["episode_ms"]
    return (
        f"{table(['pixels read', *(f'{short} keeps' for short in JUDGES.values())], rows)}\n\n"
        f"These are shares of top-1 on {study.images:,} ImageNet validation images. To match our "
        f"10%, an evenly binned camera\nneeds {saving:.1f} times the pixels, or "
        f"{against_network:.1f} times with a trained reconstructor of its own. A 224×224 image "
        f"takes\n{times['default 0.1']:.1f} ms on one core, "
        f"{times['default 0.1'] / times['resnet']:.2f} of a ResNet-50 pass."
    )


def write_pages() -> None:
    study, coded = Results(), Results(CODED_STUDY, "coded/")
    coded.plot("accuracy.png")
    fill(ROOT / "README.md", headline=headline(study))
    by_budget = [f"{kind}-{budget}" for budget in BUDGETS for kind in ("default", "uniform")]
    sources = [f"{kind}-0.1" for kind in ("default", "edges", "centre", "random", "uniform")]
    faults = ["default", "default+noise", "default+shake", "uniform", "uniform+noise"]
    tables = {
        "accuracy": study.accuracy([*STUDY[1:], ORIGINAL]),
        "savings": study.savings(),
        "readouts": study.readouts(),
        "budgets": coded.accuracy([*by_budget, ORIGINAL]),
        "sources": coded.accuracy(sources, "0.1"),
        "carry-over": carry_over(),
        "faults": coded.accuracy([f"{kind}-0.1" for kind in faults], "0.1"),
        "early-stop": early_stop(),
    }
    fill(DOCS / "results.md", ideas, **tables)
