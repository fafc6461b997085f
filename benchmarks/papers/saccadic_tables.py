"""The tables of docs/saccadic.md."""

from benchmarks.accuracy.spending import COSTS, costs, is_measured, kept, lead
from benchmarks.pages import DOCS, Record, fill, records, result, table, with_interval

BINNED, USUAL = "evenly binned", "2% periphery"

PAPER_GRIDS = {
    ("saccadic-4x4", "no"): "95.5 at 41% in 5",
    ("saccadic-7x7", "no"): "91.8 at 28% in 7",
    ("saccadic-4x4", "yes"): "89.9 at 30% in 3.5",
    ("saccadic-7x7", "yes"): "86.0 at 22% in 5.4",
}
EVEN_RIVALS = {"saccadic-4x4": ["uniform-0.41"], "saccadic-7x7": ["uniform-0.25", "binned-0.25"]}
PAPER_POLICIES = {
    "random": ("random", 62.6, 0.85),
    "ssim": ("rewarded by SSIM", 66.3, 0.90),
    "classes-100": ("trained on 100 classes", 70.3, 0.87),
    "classes-500": ("trained on 500 classes", 73.6, 0.88),
    "the preset's": ("trained on all classes", 73.7, 0.88),
}
PAPER_ORIGINAL = 77.2
PAPER_OVER_RANDOM = {"imagenet": ("+14.4", "+11.1"), "gtsrb": ("+8.6", "+1.9")}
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
    def line(finding: str, column: str, *papers: str) -> list[str]:
        filled = {"glimpse": "5", "camera": USUAL, "picture": "reconstructed"}
        rows = (records(f"saccadic/{data}-sampling", **filled)[0] for data in NAMES)
        ours = (with_interval(row, column, sign="+") for row in rows)
        return [finding, *(cell for pair in zip(ours, papers, strict=True) for cell in pair)]

    lines = [
        line("reconstruction over none", "over_black", "+35.2", "+64.8"),
        line("a fovea over uniform sampling", "over_uniform", "+5.6", "+13.6"),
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


def saccades() -> str:
    lines, notes = [], []
    for data, gains in PAPER_OVER_RANDOM.items():
        paper = dict(zip(("1.5% periphery", USUAL), gains, strict=True))
        found = records(f"saccadic/{data}-saccades", glimpse="5")
        notes.append(basis(data, found[0]))
        lines += (
            [
                f"{NAMES[data]}, {row['periphery'].split()[0]}",
                row["camera"],
                with_interval(row, "kept"),
                with_interval(row, "over_random", sign="+"),
                paper[row["periphery"]] if row["camera"] == "learned" else "",
            ]
            for row in found
        )
    header = ["data, periphery", "saccades", "kept", "top-1 over random", "in the paper"]
    return f"{table(header, lines)}\n\n{' '.join(notes)}"


def sampling() -> str:
    lines, notes = [], []
    for data, name in NAMES.items():
        found = records(f"saccadic/{data}-sampling", glimpse="5", picture="reconstructed")
        notes.append(basis(data, found[0]))
        lines += (
            [
                f"{name}, {row['camera']}",
                pixels(row),
                with_interval(row, "kept"),
                f"{float(row['ssim']):.3f}",
                f"{float(row['mse']):.0f}",
            ]
            for row in found
        )
    header = ["after five glimpses", "pixels", "kept", "SSIM", "MSE"]
    return f"{table(header, lines)}\n\n{' '.join(notes)}"


def policies() -> str:
    def line(row: Record) -> list[str]:
        name, top1, ssim = PAPER_POLICIES.get(row["saccades"], (BINNED, 0, 0))
        own = row["own_images"] and f"{with_interval(row, 'own_top1')}, {row['own_images']} images"
        paper = f"{100 * top1 / PAPER_ORIGINAL:.1f}, {ssim:.2f}" if top1 else ""
        gain = with_interval(row, "over_random", sign="+")
        return [name, with_interval(row, "kept"), gain, own, f"{float(row['ssim']):.3f}", paper]

    header = ["saccades", "kept", "top-1 over random", "top-1 on its own classes", "SSIM"]
    return table(
        [*header, "the paper's kept, SSIM"], map(line, records("saccadic/imagenet-policies"))
    )


def speed() -> str:
    run = result("saccadic/speed")
    times = run["ms"]
    names = {
        "default": "a `default` episode",
        "saccadic-4x4": "a `saccadic-4x4` episode",
        "saccadic-7x7": "a `saccadic-7x7` episode",
        "onnx": "the ConvLSTM and the 4×4 actor",
        "torch": "the same in eager torch",
        "torch channels-last": "the same, channels-last",
    }
    lines = (
        [name, f"{times[k]:.0f}", f"{times[k] / times['default']:.2f}"] for k, name in names.items()
    )
    return (
        f"{table(['224×224, one core', 'ms', '÷ the first'], lines)}\n\n"
        f"Medians of runs that take turns. {run['machine']}; torch {run['torch']}."
    )


def write_pages() -> None:
    fill(DOCS / "saccadic.md", presets, findings, grids, saccades, sampling, policies, speed)
