"""The README's table: each headline figure beside its rivals."""

from statistics import fmean

from benchmarks.accuracy import tables as accuracy
from benchmarks.accuracy import video_tables as video
from benchmarks.pages import ROOT, fill, result, table
from benchmarks.windows import tables as windows
from benchmarks.windows.study import BUDGETS, RIVALS

PRESETS = ("default", *RIVALS)


def _small_targets(task: str, title: str) -> list[str]:
    rows = windows.rows_of(task)
    chosen = rows["trained"], *(windows.curve(rows, rival)[0] for rival in RIVALS), rows["whole"]
    return [title, f"{BUDGETS[task]:.1%}", *(f"{row.right[0]:.0%}" for row in chosen)]


def _detection() -> list[str]:
    rows = result("detection")["rows"]
    chosen = (rows[name] for name in ("windows-signs", *RIVALS, "whole frame, in tiles"))
    scores = (f"{row['f1']['value']:.0%}" for row in chosen)
    return ["[signs detected](docs/detection.md), F1", f"{BUDGETS['signs']:.1%}", *scores]


def _photographs(study: accuracy.Results, judge: str, name: str) -> list[str]:
    kept = (f"{study.kept(f'{preset}-0.1', judge)[0]:.1%}" for preset in PRESETS)
    return [f"[{name}'s top-1 kept](docs/results.md)", "10%", *kept, "100%"]


def _video(camera: str, clips: list[str]) -> list[str]:
    means = (fmean(video.psnr(clip, preset) for clip in clips) for preset in PRESETS)
    return [f"[video](docs/video.md), {camera} camera, dB", "5%", *(f"{n:.1f}" for n in means), ""]


def headline() -> str:
    study, times = accuracy.Results(), result("speed")["episode_ms"]
    rows = [
        _small_targets("signs", "[traffic signs read](docs/windows.md)"),
        _small_targets("plates", "number plates read"),
        _detection(),
        *(_photographs(study, *judge) for judge in accuracy.JUDGES.items()),
        *(_video(*each) for each in video.clips_by_camera().items()),
    ]
    plain, fair = (
        fmean(study.saving("default-0.1", judge, rival)[0] for judge in accuracy.JUDGES)
        for rival in ("uniform", "binned")
    )
    header = ["", "pixels", "foveate", "even bins with a network", "even bins", "every pixel"]
    return (
        f"{table(header, rows)}\n\nOn photographs, even bins need {plain:.1f} times our pixels, or "
        f"{fair:.1f} times with a network. A 224×224 image takes\n"
        f"{times['default'] / times['resnet']:.2f} of the time of a ResNet-50 pass."
    )


def write_pages() -> None:
    fill(ROOT / "README.md", headline)
