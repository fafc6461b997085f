"""The table of `docs/detection.md`."""

from benchmarks.pages import DOCS, fill, result, table


def against_tiling() -> str:
    return table(
        ["read by", "pixels", "F1, %", "F1 kept, %", "calls", "times faster"],
        (
            [
                name if " " in name else f"`{name}`",
                f"{row['share']:.1%}",
                f"{100 * row['f1']['value']:.1f}",
                "{:.0f} ({:.0f} to {:.0f})".format(*(100 * n for n in row["f1_kept"].values())),
                f"{row['calls']:.1f}",
                f"{row['times_faster']:.1f}",
            ]
            for name, row in result("detection")["rows"].items()
        ),
    )


def write_pages() -> None:
    fill(DOCS / "detection.md", against_tiling)
