"""The tables of the page on video."""

from statistics import geometric_mean

import numpy as np

from benchmarks.pages import DOCS, fill, result, table
from foveate.evaluation.baseline import pixel_saving

BUDGET, PRESETS = 0.05, ("default", "binned", "uniform")
NAMES = [f"`{preset}`" for preset in PRESETS]


def _curve(clip: str, preset: str, camera: str = "ideal") -> dict[float, dict[str, float]]:
    start = f"{clip}|{camera}|{preset}|"
    runs = result("video")["runs"].items()
    return {float(name.removeprefix(start)): run for name, run in runs if name.startswith(start)}


def _saving(clip: str, rival: str, camera: str = "ideal") -> float:
    ours = np.array([_curve(clip, "default", camera)[BUDGET]["psnr"]])
    curve = [
        (budget, np.array([run["psnr"]])) for budget, run in _curve(clip, rival, camera).items()
    ]
    return float(pixel_saving(BUDGET, ours, curve)[0])


def _stated(clip: str, rival: str, camera: str = "ideal") -> str:
    """A saving is only a bound if no budget of the rival's reaches our PSNR."""
    ours = _curve(clip, "default", camera)[BUDGET]["psnr"]
    reached = any(run["psnr"] >= ours for run in _curve(clip, rival, camera).values())
    return f"{'' if reached else 'over '}{_saving(clip, rival, camera):.1f}"


def _each(clip: str, figure: str, camera: str = "ideal") -> str:
    return ", ".join(f"{_curve(clip, name, camera)[BUDGET][figure]:.1f}" for name in PRESETS)


def _runs() -> list[tuple[str, str]]:
    """Each clip and camera, in the order in which they were measured."""
    return list(dict.fromkeys(tuple(name.split("|")[:2]) for name in result("video")["runs"]))


def psnr(clip: str, preset: str) -> float:
    return _curve(clip, preset)[BUDGET]["psnr"]


def clips_by_camera() -> dict[str, list[str]]:
    whole = [clip for clip, _ in _runs() if not clip.endswith("frames")]
    fixed = [clip for clip in whole if clip.startswith(("TUD", "PETS"))]
    return {"moving": [clip for clip in whole if clip not in fixed], "fixed": fixed}


def clips() -> str:
    def row(clip: str) -> list[str]:
        savings = (_stated(clip, rival) for rival in ("uniform", "binned"))
        return [clip, _each(clip, "psnr"), *savings, _each(clip, "flicker")]

    moving, fixed = clips_by_camera().values()
    means = (
        f"**{geometric_mean(_saving(clip, rival) for clip in moving):.1f}**"
        for rival in ("uniform", "binned")
    )
    rows = [*map(row, moving), ["**moving, geometric mean**", "", *means, ""], *map(row, fixed)]
    return table(["clip", "PSNR", "saving over `uniform`", "over `binned`", "flicker"], rows)


def cameras() -> str:
    runs = [(clip, camera) for clip, camera in _runs() if clip.endswith("frames")]
    names, kinds = (list(dict.fromkeys(each)) for each in zip(*runs, strict=True))
    rows = (
        [kind]
        + [
            text
            for name in names
            for text in (_each(name, "psnr", kind), _stated(name, "uniform", kind))
        ]
        for kind in kinds
    )
    header = (text for name in names for text in (f"PSNR, {name.split(',')[0]}", "saving"))
    return table(["camera", *header], rows)


def detection() -> str:
    frames = result("video")["detection"].values()
    totals = [np.sum([frame[preset] for frame in frames], 0) for preset in PRESETS]
    scores = ", ".join(
        f"{2 * paired / (found + true):.2f} for {name}"
        for name, (paired, found, true) in zip(NAMES, totals, strict=True)
    )
    return (
        f"On the last frame of {len(frames)} clips, where it finds {totals[0][2]} boxes, DETR's F1 "
        f"against its own boxes is {scores}."
    )


def pace() -> str:
    ((machine, figures),) = result("video")["pace"].items()
    return (
        "854×480 runs at {rate:.0f} frames a second on two cores of an {machine}, with the "
        "simulated camera and without decoding. The process holds {settled_mb:.0f} MB at frame 50, "
        "and {final_mb:.0f} MB at frame {frames}."
    ).format(machine=machine.split(",")[0], **figures)


def write_pages() -> None:
    fill(DOCS / "video.md", clips, cameras, detection, pace)
