"""The speed of acquisition and tracking on one core, in CPU time:

OMP_NUM_THREADS=1 python -m benchmarks.targeting_speed pets09-s2l1/video.mp4
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from benchmarks.timing import machine
from foveate import Camera, files
from foveate.camera.smooth import Acuity
from foveate.images.clips import open_clip, write_clip
from foveate.targeting.acquisition.information import information_map, quantise
from foveate.targeting.acquisition.optics import SmoothOptics
from foveate.targeting.acquisition.scenes import Task
from foveate.targeting.acquisition.searchers import BayesianSearcher
from foveate.targeting.tracking.cameras import CameraModel
from foveate.targeting.tracking.paths import Paths
from foveate.targeting.tracking.simulation import follow
from foveate.targeting.video import track_video
from foveate.targeting.video.annotation import annotate
from tests.targeting.oracles import filterpy_positions, sklearn_information

RESULT = Path(__file__).parent / "results/targeting/speed.json"
T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def search() -> dict[str, float]:
    """A step is a new frame, its glimpse, the evidence from it and the choice of the next fovea."""
    task, random = Task(background="mixed"), np.random.default_rng(0)
    frames = list(islice(task.frames(60, 60, random), 8))
    seconds = []
    for _ in range(10):
        camera, searcher = Camera(frames[0]), BayesianSearcher(task, SmoothOptics(Acuity()), random)
        start = time.process_time()
        for frame in frames:
            camera.advance(frame)
            searcher.see(camera.read(searcher.next_readout()))
        searcher.next_readout()
        seconds.append((time.process_time() - start) / len(frames))
    return {"steps_a_second": 1 / float(np.median(seconds))}


def information() -> dict[str, float]:
    """scikit-learn is timed on every fifth window of every fifth row, and scaled up to all."""
    task = Task()
    picture = quantise(next(task.frames(60, 60, np.random.default_rng(0)))[..., 0])
    target = quantise(task.target())
    maps, ours = timed(lambda: [information_map(picture, target) for _ in range(10)])
    expected, theirs = timed(lambda: sklearn_information(picture, target, step=5))
    return {
        "milliseconds": 100 * ours,
        "times_faster": theirs * maps[0].size / expected.size / (ours / len(maps)),
        "largest_difference": float(np.abs(maps[0][::5, ::5] - expected).max()),
    }


def tracks() -> dict[str, float]:
    """1,000 tracks for 5 s at 30 Hz. FilterPy is given the observations that ours also draws."""
    paths = Paths.draw((1.0,) * 4, runs=250)
    frames, ours = timed(lambda: list(follow(paths, CameraModel(rate=30))))
    each = list(np.ndindex(250, 4))
    expected, theirs = timed(lambda: [filterpy_positions(frames, *track, 1.0) for track in each])
    found = np.array([frame.belief.position for frame in frames]).reshape(len(frames), 2, -1)
    return {
        "milliseconds": 1000 * ours,
        "times_faster": theirs / ours,
        "largest_difference": float(np.abs(found.transpose(2, 0, 1) - expected).max()),
    }


def video(path: Path) -> dict[str, float]:
    """From the file to MOT text, and then with the annotated video too."""
    with open_clip(path) as clip:
        frames, decoding = timed(lambda: list(islice(clip.frames, 300)))
    tracked, tracking = timed(lambda: [(each, each.mot()) for each in track_video(frames)])

    def write() -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            write_clip(Path(folder, "a.mp4"), clip.rate) as append,
        ):
            for frame, (each, _) in zip(frames, tracked, strict=True):
                append(annotate(frame, each))

    _, writing = timed(write)
    return {
        "frames_a_second": len(frames) / (decoding + tracking),
        "annotated_frames_a_second": len(frames) / (decoding + tracking + writing),
    }


def main() -> None:
    cv2.setNumThreads(1)
    results = {"machine": machine(), "search": search(), "information": information()}
    results |= {"tracks": tracks(), "video": video(Path(sys.argv[1]))}
    print(text := json.dumps(results, indent=2))
    files.write(RESULT, text + "\n")


if __name__ == "__main__":
    main()
