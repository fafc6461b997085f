"""The speed of acquisition and tracking on one core."""

import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import milliseconds
from foveate import Camera
from foveate.camera.smooth import Acuity
from foveate.cli.track import track_clip
from foveate.options import DEFAULTS
from foveate.papers.acquisition.information import information_map, quantise
from foveate.papers.acquisition.scenes import Stimulus
from foveate.papers.acquisition.searchers import BayesianSearcher
from foveate.papers.acquisition.sensors import SmoothModel
from foveate.papers.tracking.cameras import CameraModel
from foveate.papers.tracking.paths import Paths
from foveate.papers.tracking.simulation import Frame, follow
from tests.papers.oracles import filterpy_positions, sklearn_information


def search() -> dict[str, float]:
    """A step is a new frame, its glimpse, the evidence from it and the choice of the next fovea."""
    task, random = Stimulus(background="mixed"), np.random.default_rng(0)
    frames = list(islice(task.frames(60, 60, random), 8))

    def steps() -> None:
        camera, searcher = Camera(frames[0]), BayesianSearcher(task, SmoothModel(Acuity()), random)
        for frame in frames:
            camera.advance(frame)
            searcher.see(camera.read(searcher.next_readout()))
        searcher.next_readout()

    return {"steps_a_second": 1000 * len(frames) / milliseconds({"all": steps}, 10)["all"]}


def information() -> dict[str, float]:
    """scikit-learn is timed on every fifth window of every fifth row, and scaled up to all."""
    task = Stimulus()
    picture = quantise(next(task.frames(60, 60, np.random.default_rng(0)))[..., 0])
    target = quantise(task.target())
    ours = partial(information_map, picture, target)
    theirs = partial(sklearn_information, picture, target, step=5)
    found, expected = ours(), theirs()
    times = milliseconds({"ours": ours, "theirs": theirs}, 3)
    return {
        "milliseconds": times["ours"],
        "times_faster": times["theirs"] * found.size / expected.size / times["ours"],
        "largest_difference": float(np.abs(found[::5, ::5] - expected).max()),
    }


def tracks() -> dict[str, float]:
    """1,000 tracks for 5 s at 30 Hz. FilterPy is given the observations that ours also draws."""
    paths = Paths.draw((1.0,) * 4, runs=250)

    def ours() -> list[Frame]:
        return list(follow(paths, CameraModel(rate=30)))

    def theirs() -> list[object]:
        return [filterpy_positions(frames, *track, 1.0) for track in np.ndindex(250, 4)]

    frames = ours()
    found = np.array([frame.belief.position for frame in frames]).reshape(len(frames), 2, -1)
    times = milliseconds({"ours": ours, "theirs": theirs}, 1)
    return {
        "milliseconds": times["ours"],
        "times_faster": times["theirs"] / times["ours"],
        "largest_difference": float(np.abs(found.transpose(2, 0, 1) - theirs()).max()),
    }


def video(path: Path) -> dict[str, float]:
    """The work of `foveate track`: from the file to MOT text, and with the annotated video too."""
    with tempfile.TemporaryDirectory() as folder:

        def command(annotated: bool) -> int:
            return track_clip(path, Path(folder), DEFAULTS, annotated=annotated)["frames"]

        frames = command(False)
        calls = {
            "frames_a_second": partial(command, False),
            "annotated_frames_a_second": partial(command, True),
        }
        return {name: 1000 * frames / taken for name, taken in milliseconds(calls, 1).items()}


def targeting(clip: Path) -> dict[str, dict[str, float]]:
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        return {
            "search": search(),
            "information": information(),
            "tracks": tracks(),
            "video": video(clip),
        }
