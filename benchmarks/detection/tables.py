"""The table of `docs/detection.md`."""

from benchmarks.pages import DOCS, fill, result, table


def streets() -> str:
    rows = result("detection")["rows"].items()
    _, tiled = next(iter(rows))
    return table(
        ["read by", "pixels", "F1, %", "share of the tiles' F1, %", "calls", "times faster"],
        (
            [
                name,
                f"{row['share']:.1%}",
                f"{100 * row['f1']['value']:.1f}",
                "{:.0f} ({:.0f} to {:.0f})".format(*(100 * n for n in row["f1_kept"].values())),
                f"{row['calls']:.1f}",
                f"{tiled['detecting_ms'] / row['detecting_ms']:.1f}",
            ]
            for name, row in rows
        ),
    )


def write_pages() -> None:
    fill(DOCS / "detection.md", streets)
