"""A report's figures as text, the same in the terminal and on the page."""

from collections.abc import Sequence

from foveate.evaluation.baseline import Saving
from foveate.evaluation.bench import percent
from foveate.evaluation.rows import Fewest, Row
from foveate.evaluation.statistics import Estimate

type Lines = list[list[str]]
"""A header, and then a table's lines."""


def interval(figure: Estimate | None, scale: float = 1) -> str:
    if figure is None:
        return ""
    if isinstance(figure, Saving) and figure.at_least:
        return f"> {figure.value:.1f}"
    return f"{figure.value * scale:.1f} ({figure.low * scale:.1f}–{figure.high * scale:.1f})"


def joules(energy: float | None) -> str:
    if energy is None:
        return ""
    scale, unit = next(each for each in _UNITS if energy * each[0] >= 0.9995 or each[1] == "µJ")
    return f"{energy * scale:.3g} {unit}"


_UNITS = (1, "J"), (1e3, "mJ"), (1e6, "µJ")


def rate(frames: float | None) -> str:
    return "" if frames is None else f"{frames:,.{int(frames < 100)}f}"


def pixels(row: Row) -> str:
    return percent(row.share) + " modelled" * row.modelled


def row_lines(rows: Sequence[Row], measure: str, is_search: bool) -> Lines:
    """Every row. A search has its savings among its answers instead."""
    lines = [["preset", "pixels", "glimpses", f"{measure} %", "kept %", "PSNR", "SSIM"]]
    lines[0] += ["saving on uniform", "on binned"]
    lines += (
        [
            row.name,
            pixels(row),
            f"{row.glimpses:.1f}",
            interval(row.score, 100),
            interval(row.kept, 100),
            "" if row.psnr is None else f"{row.psnr:.1f}",
            "" if row.ssim is None else f"{row.ssim:.3f}",
            interval(row.pixel_saving),
            interval(row.binned_saving),
        ]
        for row in rows
    )
    has_savings = any(row.pixel_saving or row.binned_saving for row in rows)
    return lines if has_savings or not is_search else [line[:-2] for line in lines]


def answer_lines(answers: Sequence[Fewest], whole: Row) -> Lines:
    """Each preset's fewest pixels that keep a share of the score, and then whole frames."""
    binned = next((each for each in answers if each.name == "binned"), None)

    def costs(row: Row) -> list[str]:
        return [rate(row.frame_rate), joules(row.energy), joules(row.network_energy or None)]

    def line(answer: Fewest) -> list[str]:
        if not (row := answer.row):
            return [answer.name, f"none up to {percent(answer.most)}", *[""] * 7]
        safe = percent(answer.safe.share) if answer.safe else "not shown"
        saving = saving_on_binned(row, binned) if answer is not binned else ""
        figures = pixels(row), f"{row.budget:g}", interval(row.kept, 100), safe, saving
        return [answer.name, *figures, *costs(row)]

    header = ["preset", "fewest pixels", "budget", "kept %", "safe from", "saving on binned"]
    return [
        [*header, "frames a second", "energy a frame", "in networks"],
        *map(line, answers),
        ["whole frames", "100%", "1", interval(whole.kept, 100), "", "", *costs(whole)],
    ]


def saving_on_binned(row: Row, binned: Fewest | None) -> str:
    if binned is None:
        return ""
    if binned.row is None:
        return f"> {binned.most / row.share:.1f}"
    saving = binned.row.share / row.share
    return f"{saving:.{1 if saving >= 0.95 else 2}f}"
