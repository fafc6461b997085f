"""The tables of docs/saccadic.md."""

from benchmarks.pages import DOCS, Record, fill, records, result, table, with_interval

BINNED, USUAL = "evenly binned", "2% periphery"

PAPER_GRIDS = {
    ("saccadic-4x4", "no"): "95.5 at 41% in 5",
    ("saccadic-7x7", "no"): "91.8 at 28% in 7",
    ("saccadic-4x4", "yes"): "89.9 at 30% in 3.5",
    ("saccadic-7x7", "yes"): "86.0 at 22% in 5.4",
}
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


def findings() -> str:
    def line(finding: str, paper: str, row: Record, column: str, least: float) -> list[str]:
        value, low = float(row[column]), float(row[f"{column}_low"])
        verdict = "yes" if low > least else "within the interval" if value > least else "**no**"
        return [
            finding,
            paper,
            with_interval(row, column, sign="" if column == "kept" else "+"),
            verdict,
        ]

    last = {"glimpse": "5", "camera": "learned", "periphery": USUAL}
    (photos,), (signs,) = (records(f"saccadic/{data}-saccades", **last) for data in NAMES)
    filled = {"glimpse": "5", "camera": USUAL, "picture": "reconstructed"}
    (fill_photos,), (fill_signs,) = (
        records(f"saccadic/{data}-sampling", **filled) for data in NAMES
    )
    (grid,) = records("saccadic/imagenet-grids", camera="saccadic-4x4", early_stop="no")
    lines = [
        line("reconstruction adds 20 points, ImageNet", "+35.2", fill_photos, "over_black", 0.2),
        line("reconstruction adds 20 points, GTSRB", "+64.8", fill_signs, "over_black", 0.2),
        line("a fovea beats uniform sampling, ImageNet", "+5.6", fill_photos, "over_uniform", 0),
        line("a fovea beats uniform sampling, GTSRB", "+13.6", fill_signs, "over_uniform", 0),
        line("learned saccades beat random ones, ImageNet", "+11.1", photos, "over_random", 0),
        line("learned saccades beat random ones, GTSRB", "+1.9", signs, "over_random", 0),
        line("`saccadic-4x4` keeps 81% of ImageNet top-1", "95.5", photos, "kept", 0.81),
        line("4×4 keeps 95% of GTSRB top-1", "99.7", signs, "kept", 0.95),
        line("learned saccades beat centre-first, ImageNet", "", photos, "over_centre", 0),
        line("`saccadic-4x4` beats even bins, ImageNet", "", grid, "over_binned", 0),
    ]
    return table(["at a 2% periphery and five glimpses", "paper", "ours", "shown"], lines)


def grids() -> str:
    found = records("saccadic/imagenet-grids")
    lines = (
        [
            (row["camera"] if row["camera"] == BINNED else f"`{row['camera']}`")
            + (", early stop" if row["early_stop"] == "yes" else ""),
            pixels(row),
            f"{float(row['glimpse']):.1f}",
            with_interval(row, "kept"),
            with_interval(row, "over_binned", sign="+"),
            PAPER_GRIDS.get((row["camera"], row["early_stop"]), ""),
        ]
        for row in found
    )
    header = ["camera", "pixels", "glimpses", "kept", "top-1 over even bins", "the paper keeps"]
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
                with_interval(row, "over_black", sign="+"),
                f"{float(row['ssim']):.3f}",
                f"{float(row['mse']):.0f}",
            ]
            for row in found
        )
    gain = "top-1 over no reconstruction"
    header = ["after five glimpses", "pixels", "kept", gain, "SSIM", "MSE"]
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
        "onnx": "the networks in ONNX Runtime",
        "torch": "the networks in eager torch",
        "torch channels-last": "the same, channels-last",
        "episode": "a whole `saccadic-4x4` episode",
        "default": "a whole `default` episode",
    }
    lines = (
        [name, f"{times[k]:.0f}", f"{times[k] / times['onnx']:.2f}"] for k, name in names.items()
    )
    return (
        f"{table(['224×224, one core', 'ms', '÷ the first'], lines)}\n\n"
        f"Medians of runs that take turns, in float32. {run['machine']}; torch {run['torch']}."
    )


def write_pages() -> None:
    fill(DOCS / "saccadic.md", findings, grids, saccades, sampling, policies, speed)
