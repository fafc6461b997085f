"""The experiments of docs/saccadic.md: `python -m benchmarks.saccadic IMAGENET_VAL GTSRB_VAL`.

Run it again to resume.
"""

import subprocess
import sys
from pathlib import Path

import typer

from benchmarks.pages import RESULTS, ROOT

MODELS = ROOT / "benchmarks" / "models"


def main(
    imagenet: Path,
    gtsrb: Path,
    notebook: Path = Path("saccadic.sqlite"),
    sampling_limit: int | None = None,
) -> None:
    """`sampling_limit` is the ImageNet images for the first experiment, which is half the work."""
    photos = [imagenet, "--half", "-o", RESULTS / "saccadic" / "imagenet"]
    signs = [gtsrb, "--uncropped", "-o", RESULTS / "saccadic" / "gtsrb"]
    signs += ["--classifier", MODELS / "signs-judge.onnx"]
    actors = [f"--actor={MODELS / name}.onnx" for name in ("ssim", "classes-100", "classes-500")]
    for arguments in (
        ["saccades", *signs, "--actor", MODELS / "signs-4x4.onnx"],
        ["policies", *photos, *actors],
        ["saccades", *photos, "--periphery", 0.02],
        ["grids", *photos],
        ["sampling", *signs],
        ["sampling", *photos, *(["--limit", sampling_limit] if sampling_limit else [])],
    ):
        command = [sys.executable, "-m", "foveate", "saccadic", "experiment", *arguments]
        subprocess.run([*map(str, command), "--notebook", str(notebook)], check=True)


if __name__ == "__main__":
    typer.run(main)
