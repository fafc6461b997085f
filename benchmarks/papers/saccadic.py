"""The paper's experiments with the paper's networks, for docs/saccadic.md."""

import subprocess
import sys
from pathlib import Path

from benchmarks.pages import RESULTS, ROOT

MODELS = ROOT / "benchmarks" / "models"


def main(
    imagenet: Path, gtsrb: Path, cache: Path = Path("saccadic.sqlite"), sampling_limit: int = 400
) -> None:
    """Run it again to resume. --sampling-limit is the ImageNet images of the slowest experiment."""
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
        ["sampling", *photos, "--limit", sampling_limit],
    ):
        command = [sys.executable, "-m", "foveate", "saccadic", "experiment", *arguments]
        subprocess.run(
            [*map(str, command), "--networks=convlstm", "--cache", str(cache)], check=True
        )
