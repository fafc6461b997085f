"""The tables of docs/windows.md."""

from dataclasses import dataclass

from benchmarks.pages import DOCS, RESULTS, fill, result, table
from benchmarks.windows.study import BUDGETS, RIVALS
from foveate.evaluation.baseline import saving_on
from foveate.evaluation.statistics import Draws, estimate, ratio, resampled

DUAL_STREAM = "dual-stream-"


@dataclass(frozen=True)
class Row:
    share: float
    right: Draws

    def __str__(self) -> str:
        right = estimate(100 * self.right)
        return f"{right.value:.1f} ({right.low:.0f}–{right.high:.0f})"


def rows_of(task: str, prefix: str = "") -> dict[str, Row]:
    """One camera's rows. Every row is resampled in the same way, so comparisons are paired."""
    rows = {}
    for path in (RESULTS / "windows" / task).glob("*.json"):
        if path.stem.startswith(DUAL_STREAM) == bool(prefix):
            figures = result(f"windows/{task}/{path.stem}")
            right = ratio(*resampled([figures["right"], figures["targets"]]))
            rows[path.stem.removeprefix(prefix)] = Row(figures["share"], right)
    return rows


def curve(rows: dict[str, Row], rival: str) -> list[Row]:
    found = (row for name, row in rows.items() if name.startswith(rival))
    return sorted(found, key=lambda row: row.share)


def saving(rows: dict[str, Row], rival: str) -> str:
    points = [(row.share, row.right) for row in curve(rows, rival)]
    found = saving_on(rows["trained"].share, rows["trained"].right, points, rows["whole"].right)
    bound = "at least " * found.at_least
    return f"{bound}{found.value:.1f} ({found.low:.1f}–{found.high:.1f})"


def accuracy() -> str:
    """A column for each task and camera."""
    columns = [(task, rows_of(task, prefix)) for prefix in ("", DUAL_STREAM) for task in BUDGETS]
    names = {"trained": "trained windows", "plain": "plain `windows`"}
    names |= {rival: f"`{rival}`" for rival in RIVALS}

    def cell(rows: dict[str, Row], name: str) -> str:
        row = curve(rows, name)[0] if name in RIVALS else rows.get(name)
        return f"{row} on {row.share:.1%}" if row else ""

    lines = [[label, *(cell(rows, name) for _, rows in columns)] for name, label in names.items()]
    lines.append(["whole frames", *(rows["whole"] for _, rows in columns)])
    for rival in RIVALS:
        lines.append([f"saving on `{rival}`", *(saving(rows, rival) for _, rows in columns)])
    cameras = (f"{task}{camera}" for camera in ("", ", `dual-stream`") for task in BUDGETS)
    return table(["% read rightly", *cameras], lines)


def end_to_end() -> str:
    rows = rows_of("plates-end-to-end")
    binned, uniform = (curve(rows, rival)[0] for rival in RIVALS)
    header = ["trained windows", "plain `windows`", "`binned`", "`uniform`", "whole frames"]
    return table(header, [[rows["trained"], rows["plain"], binned, uniform, rows["whole"]]])


def speed() -> str:
    figures = result("windows/speed")
    times, largest = figures["milliseconds"], figures["sizes"][-1]
    growth = largest["milliseconds"] / largest["pixels"] / (times["episode"] / (1360 * 800))
    return (
        f"On one core, planning a 1360×800 scene takes {times['planning']:.1f} ms, and the episode "
        f"with its picture {times['episode']:.0f} ms,\nwhich is "
        f"{times['episode'] / times['uniform']:.2f} of `uniform`'s time. At "
        f"{largest['pixels'] / 1e6:.0f} megapixels a pixel takes {growth:.2f} times as long, and "
        f"without the picture\nthe loop's arrays peak at {largest['peak']:.2f} of the scene's size."
    )


def write_pages() -> None:
    fill(DOCS / "windows.md", accuracy, end_to_end, speed)
