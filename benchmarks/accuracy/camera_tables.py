"""The physical cameras' result files, as tables and a plot."""

from matplotlib.figure import Figure

import foveate
from benchmarks.accuracy.cameras import BAYER_BUDGET, EVERY, FAULTS, LIGHTS, MOTIONS
from benchmarks.accuracy.judges import RESNET
from benchmarks.accuracy.study import ORIGINAL
from benchmarks.pages import DOCS, fill, result, table
from foveate.evaluation.report import interval
from foveate.evaluation.statistics import Draws, estimate, ratio, resampled
from foveate.ledger import Energy, Link

PRESETS = ("default", "binned", "uniform")


def top1(*names: str) -> list[Draws]:
    """Each row's top-1 in percent, paired, and last that of the same originals."""
    marks = [result(f"cameras/{name}")["hits"] for name in names]
    originals = result(f"accuracy/{ORIGINAL}")["hits"][RESNET]
    marks.append(originals if len(marks[0]) == len(originals) else originals[::EVERY])
    return resampled([[100 * int(mark) for mark in each] for each in marks])


def lead(ours: Draws, rival: Draws) -> str:
    gap = estimate(ours - rival)
    return f"{gap.value:+z.1f} ({gap.low:+z.1f} to {gap.high:+z.1f})"


def _condition(electrons: float, motion: float) -> list[str]:
    return [f"light-{electrons}-{motion}-{preset}" for preset in ("foveae", *PRESETS)]


def light() -> str:
    _, ours, binned, *_ = top1(*_condition(LIGHTS[-1], 0))
    return f"Still, and in the best light, `default` leads `binned` by {lead(ours, binned)} points."


def bayer() -> str:
    def row(title: str, name: str) -> list[str]:
        *figures, originals = top1(*(f"{name}-{preset}" for preset in PRESETS))
        return [title, *(interval(estimate(ratio(each, originals)), 100) for each in figures)]

    rows = [row("no noise; all images", "bayer"), row("`superpixel`; every third", "superpixel")]
    return table(["% of ResNet-50's top-1 kept", *(f"`{name}`" for name in PRESETS)], rows)


def silent() -> str:
    def row(name: str) -> list[str]:
        *figures, _ = top1(*(f"silent-{name}-{preset}" for preset in PRESETS))
        return [FAULTS[name].title, *(f"{each[0]:.1f}" for each in figures)]

    return table(["the camera", *(f"`{name}`" for name in PRESETS)], map(row, FAULTS))


def costs() -> str:
    profile = foveate.Profile.load("superpixel")

    def row(title: str, budget: float, preset: str) -> list[str]:
        photo = DOCS / "pictures" / "astronaut.jpg"
        totals = foveate.reconstruct(photo, budget, preset, profile=profile).totals
        energy, rate = Energy.of(totals, profile), Link(profile=profile).frame_rate(totals)
        joules = (f"{1e6 * each:.1f}" for each in (energy.readout + energy.link, energy.networks))
        return [title, f"{totals.conversions:,}", str(totals.rows), f"{rate:.0f}", *joules]

    rows = [row(f"`{name}`, {BAYER_BUDGET:.0%}", BAYER_BUDGET, name) for name in PRESETS]
    header = ["front end", "conversions", "rows", "frames a second", "sensor and link, µJ"]
    return table([*header, "networks, µJ"], [*rows, row("whole frames", 1, "uniform")])


def plot() -> None:
    figure = Figure((9.5, 3.8), layout="constrained")
    panels = {
        "electrons from white in a frame; no motion": {n: (n, 0) for n in LIGHTS},
        f"pixels of motion in a frame; {LIGHTS[-1]:,} electrons": {
            n: (LIGHTS[-1], n) for n in MOTIONS
        },
    }
    for axes, (label, conditions) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        foveae, ours, binned, plain, _ = zip(
            *([each[0] for each in top1(*_condition(*at))] for at in conditions.values()),
            strict=True,
        )
        places = range(len(conditions))
        for colour, pays in (("C2", True), ("C3", False)):
            where = [(a > b) == pays for a, b in zip(foveae, binned, strict=True)]
            axes.fill_between(places, foveae, binned, where, True, color=colour, alpha=0.15)
        axes.plot(places, foveae, "-", label="always foveae: five exposures")
        axes.plot(places, binned, "-", label="binned: one exposure")
        axes.plot(places, plain, ":", color="0.4", label="uniform")
        axes.plot(places, ours, "o", color="black", label="default")
        axes.set_xticks(places, [f"{n:,g}" for n in conditions])
        axes.set_xlabel(label)
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("ResNet-50's top-1 at 10%")
    figure.axes[0].legend(loc="lower right")
    figure.suptitle("Foveation pays in the green, and costs in the red", fontsize=11)
    figure.savefig(DOCS / "pictures" / "light-and-motion.png", dpi=110)


def write_pages() -> None:
    plot()
    fill(DOCS / "cameras.md", light, bayer, costs, silent)
