"""The tables of docs/saccadic.md."""

from functools import partial

from benchmarks.accuracy.spending import COSTS, costs, is_measured, kept, lead
from benchmarks.pages import DOCS, Record, fill, records, result, table, with_interval

USUAL = "2% periphery"

PAPER_GRIDS = {
    ("saccadic-4x4", "no"): "95.5 at 41% in 5",
    ("saccadic-7x7", "no"): "91.8 at 28% in 7",
    ("saccadic-4x4", "yes"): "89.9 at 30% in 3.5",
    ("saccadic-7x7", "yes"): "86.0 at 22% in 5.4",
}
EVEN_RIVALS = {"saccadic-4x4": ["uniform-0.41"], "saccadic-7x7": ["uniform-0.25", "binned-0.25"]}
NAMES = {"imagenet": "ImageNet", "gtsrb": "GTSRB"}


def pixels(row: Record) -> str:
    return f"{float(row['pixels']):.1%}"


def basis(data: str, row: Record) -> str:
    images, top1 = int(row["images"]), float(row["original"])
    return f"{NAMES[data]}: {images:,} images, top-1 {top1:.1%} on the originals."


def presets() -> str:
    lines = []
    for name, evens in EVEN_RIVALS.items():
        rows = {
            name: (f"**`{name}`**", PAPER_GRIDS[name, "no"]),
            f"{name}-centre": ("centre-first", ""),
            f"{name}-early": ("with early stop", PAPER_GRIDS[name, "yes"]),
            **{even: (f"`{even.split('-')[0]}`", "") for even in evens},
        }
        lines += (
            [title, *costs(row), kept(row), lead(name, row) if row != name else "", paper]
            for row, (title, paper) in rows.items()
            if is_measured(row)
        )
    return table(["camera", *COSTS, "kept", "the preset's lead", "the paper keeps"], lines)


def findings() -> str:
    def line(finding: str, study: str, column: str, *papers: str, **wanted: str) -> list[str]:
        rows = (records(f"saccadic/{data}-{study}", glimpse="5", **wanted)[0] for data in NAMES)
        ours = (with_interval(row, column, sign="+") for row in rows)
        return [finding, *(cell for pair in zip(ours, papers, strict=True) for cell in pair)]

    sampling = partial(line, camera=USUAL, picture="reconstructed")
    saccades = partial(line, periphery=USUAL)
    lines = [
        sampling("reconstruction over none", "sampling", "over_black", "+35.2", "+64.8"),
        sampling("a fovea over uniform sampling", "sampling", "over_uniform", "+5.6", "+13.6"),
        saccades(
            "learned over random", "saccades", "over_random", "+11.1", "+1.9", camera="learned"
        ),
        saccades("centre-first over random", "saccades", "over_random", "", "", camera="centre"),
    ]
    return table(["top-1, at a 2% periphery", "ImageNet", "paper", "GTSRB", "paper"], lines)


def grids() -> str:
    found = records("saccadic/imagenet-grids")
    lines = (
        [
            row["camera"][-3:].replace("x", "×") + ", early stop" * (row["early_stop"] == "yes"),
            pixels(row),
            f"{float(row['glimpse']):.1f}",
            with_interval(row, "kept"),
            with_interval(row, "over_binned", sign="+"),
        ]
        for row in found
        if (row["camera"], row["early_stop"]) in PAPER_GRIDS
    )
    header = ["ConvLSTM", "pixels", "glimpses", "kept", "top-1 over even bins"]
    return f"{table(header, lines)}\n\n{basis('imagenet', found[0])}"


def speed() -> str:
    times = result("saccadic/speed")["ms"]
    ratios = {name: taken / times["default"] for name, taken in times.items()}
    return (
        "At 224×224 on one core, a 4×4 episode takes {saccadic-4x4:.1f} times as long as "
        "`default`'s, and a 7×7 one {saccadic-7x7:.1f} times. With the paper's networks, 4×4 takes "
        "{onnx:.1f} times, and {torch:.1f} in eager torch."
    ).format_map(ratios)


def write_pages() -> None:
    fill(DOCS / "saccadic.md", presets, findings, grids, speed)
