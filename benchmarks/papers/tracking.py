"""The video tracker, scored by TrackEval."""

import contextlib
import io
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.pages import result, save
from foveate import files
from foveate.ledger import Totals
from foveate.targeting.video import BackgroundSubtraction, Model, View, track_video
from foveate.targeting.video.background import least_area
from foveate.targeting.video.blobs import find_blobs
from foveate.targeting.video.detection import Boxes
from foveate.targeting.video.followers import AnyDetector
from foveate.tasks.detectors import load_detector

CAMERAS = {
    "full frames": (1, "uniform"),
    "foveated": (0.03, "default"),
    "evenly binned": (0.03, "uniform"),
}
RESULT = "targeting/video"


class Mog2:
    """OpenCV's mixture of Gaussians at its defaults, with shadows left out, before our blobs."""

    def __init__(self) -> None:
        self._subtractor = cv2.createBackgroundSubtractorMOG2()

    def __call__(self, view: View) -> Boxes:
        changed = np.asarray(self._subtractor.apply(view.fine) == 255, np.float32)
        return find_blobs(view.enlarged(changed) > 0.5, least_area(view))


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


def main(
    name: str, video: Path, labels: Path, detector: str | None = None, size: int | None = None
) -> None:
    """Score the clip NAME, whose LABELS are in MOT format, and keep other clips' results.

    With --detector, that model follows people in pictures whose longest side is --size.
    """
    rivals: dict[str, Callable[[], AnyDetector]] = {"ours": BackgroundSubtraction, "MOG2": Mog2}
    if detector:
        model = Model(load_detector(detector, size=size), labels=["person"])
        rivals = {detector: lambda: model}
    for (rival, make), (camera, (budget, preset)) in product(rivals.items(), CAMERAS.items()):
        if (rival, camera) == ("MOG2", "foveated"):  # it would take each moved fovea for a thing
            continue
        text, totals, ids = "", Totals(), set[int]()
        for frame in track_video(video, budget, preset, make()):
            text += frame.mot()
            totals += Totals.of([frame.glimpse])
            ids.update(each.id for each in frame.sightings)
        scores = score(text, labels.read_text(), range(1, totals.frames + 1))
        run = {"share": totals.share, "size": size, "tracks": len(ids), **scores}
        print(rival, camera, run, flush=True)
        results = result(RESULT)
        results.setdefault(rival, {}).setdefault(camera, {})[name] = run
        save(RESULT, results)
