"""Rewrites the docs' tables from the result files: `python -m benchmarks.tables`."""

from benchmarks.accuracy_tables import JUDGES, Study, label, results_tables
from benchmarks.early_stop import early_stop_table
from benchmarks.pages import DOCS, ROOT, fill, result, table
from benchmarks.speed_tables import speed_tables
from foveate.server.settings import Settings


def headline(study: Study) -> str:
    names = ("default 0.1", "uniform 0.1", "default 0.25", "uniform 0.25")
    rows = (
        [label(name), *(f"{study.kept(name, judge)[0]:.1%}" for judge in JUDGES)] for name in names
    )
    saving, against_network = (
        sum(study.saving("default 0.1", judge, rival)[0] for judge in JUDGES) / len(JUDGES)
        for rival in ("uniform", "uniform+network")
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


def video() -> str:
    rows = (
        [label(name), f"{psnr['frame']:.1f}", f"{psnr['boxes']:.1f}"]
        for name, psnr in result("video")["psnr"].items()
    )
    return table(["front end", "PSNR of the frame", "PSNR in the people's boxes"], rows)


def ideas() -> str:
    def row(run: dict) -> list[str]:
        changes = (
            f"{run[key] / run[f'{key}_before'] - 1:+z.0%}" for key in ("drift", "divergence")
        )
        return [run["part"], run["idea"], run["against"], *changes, "yes" if run["used"] else "no"]

    header = ["part", "idea", "against", "drift", "divergence", "used"]
    return table(header, map(row, result("ideas")))


def fine_tune() -> str:
    run = result("fine-tune")
    rows = (
        [name, f"{row['top1']['value']:.1%}", f"{row['psnr']:.2f}"]
        for name, row in run["rows"].items()
    )
    return (
        f"A default run on the shipped models' own photographs, scored on the {run['images']} that "
        f"it held back:\n\n{table(['front end', 'agreement', 'PSNR'], rows)}"
    )


def settings() -> str:
    def default(name: str) -> str:
        value = Settings.model_fields[name].default
        return "one a core, up to 4" if name == "workers" else "" if value is None else f"`{value}`"

    rows = (
        [f"`{name}`", default(name), field.description]
        for name, field in Settings.model_fields.items()
    )
    return table(["setting", "default", "meaning"], rows)


def main() -> None:
    study = Study()
    study.plot()
    others = {"early-stop": early_stop_table(), "video": video(), "ideas": ideas()}
    fill(ROOT / "README.md", {"headline": headline(study)})
    fill(DOCS / "results.md", results_tables(study) | others)
    fill(DOCS / "speed.md", speed_tables())
    fill(DOCS / "models.md", {"fine-tune": fine_tune()})
    fill(DOCS / "deployment.md", {"settings": settings()})


if __name__ == "__main__":
    main()
