"""The video tracker, scored by TrackEval."""

import contextlib
import io
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.pages import save
from foveate import files
from foveate.images.clips import open_clip
from foveate.ledger import Totals
from foveate.targeting.video import BackgroundSubtraction, track_video

CAMERAS = {
    "full frames": (1, "uniform"),
    "foveated": (0.03, "default"),
    "evenly binned": (0.03, "uniform"),
}
THRESHOLDS = (30, 24, 27, 33, 36)
"""The detector's own, and others: one swap of identities moves HOTA, so one run can be lucky."""


def score(tracks: str, labels: str, frames: range) -> dict[str, float]:
    """HOTA, MOTA and IDF1 of MOT text over these frames, by the rules of MOT15."""
    with contextlib.redirect_stdout(io.StringIO()), tempfile.TemporaryDirectory() as folder:
        import trackeval

        for name, text in (("clip/gt/gt.txt", labels), ("ours/data/clip.txt", tracks)):
            lines = [line for line in text.splitlines() if int(line.split(",")[0]) in frames]
            files.write(Path(folder, name), "\n".join(lines) + "\n")
        dataset = trackeval.datasets.MotChallenge2DBox(
            {"GT_FOLDER": folder, "TRACKERS_FOLDER": folder, "TRACKERS_TO_EVAL": ["ours"]}
            | {"BENCHMARK": "MOT15", "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"clip": frames[-1]}}
        )
        raw = dataset.get_raw_seq_data("ours", "clip")
        data = dataset.get_preprocessed_seq_data(raw, "pedestrian")
        metrics = trackeval.metrics
        kinds = {"HOTA": metrics.HOTA, "MOTA": metrics.CLEAR, "IDF1": metrics.Identity}
        return {key: float(np.mean(kind().eval_sequence(data)[key])) for key, kind in kinds.items()}


def main(video: Path, labels: Path, tuned_on: int = 400) -> None:
    """LABELS is in MOT format. The frames after --tuned-on are also scored on their own."""
    truth, results = labels.read_text(), []
    for threshold, (name, (budget, preset)) in product(THRESHOLDS, CAMERAS.items()):
        text, totals = "", Totals()
        with open_clip(video) as clip:
            for frame in track_video(clip.frames, budget, preset, BackgroundSubtraction(threshold)):
                text += frame.mot()
                totals += Totals.of([frame.glimpse])
        end = totals.frames + 1
        result = {
            "camera": name,
            "threshold": threshold,
            "share": totals.share,
            "all": score(text, truth, range(1, end)),
            "held_out": score(text, truth, range(tuned_on + 1, end)),
        }
        print(result)
        results.append(result)
    save("targeting/video", results)
