"""Measuring a task on videos. The observer sees each frame in turn, and so can remember."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain, groupby, islice, tee
from pathlib import Path

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.episode import Result, reconstruct_video
from foveate.errors import FoveateError, ImageError
from foveate.evaluation.box_labels import LABEL_SUFFIXES
from foveate.evaluation.labels import Example
from foveate.evaluation.runner import BATCH, Original, Progress, Trial, Worker, figures_of
from foveate.images import clips
from foveate.images.folders import find_images
from foveate.options import Options
from foveate.tasks.protocol import Answer, Labels, Skip

MANY_VIDEOS = 8
"""From this many, whole videos are resampled. With fewer, stretches of √frames are."""
_LABELS = (*LABEL_SUFFIXES, ".csv")


@dataclass(frozen=True)
class Video:
    """A video file, or a folder with its `frames` in order."""

    path: Path
    frames: Sequence[Path] = ()

    def read(self, options: Options, skip: Skip) -> Iterator[tuple[Path, Picture]]:
        """Each frame that can be read, with its file."""
        if self.frames:
            yield from self._read_folder(options, skip)
            return
        try:
            with clips.open_clip(self.path, options) as clip:
                yield from ((self.path, frame) for frame in clip.frames)
        except ImageError as error:
            skip(f"{self.path}: {error}")

    def _read_folder(self, options: Options, skip: Skip) -> Iterator[tuple[Path, Picture]]:
        shape = None
        for path in self.frames:
            try:
                scene = load_scene(path, options)
            except FoveateError as error:
                skip(f"{path}: {error}")
                continue
            if scene.shape == (shape := shape or scene.shape):
                yield path, scene
            else:
                skip(f"{path}: expected the first frame's size, which is {shape[1]}×{shape[0]}")


def find_inputs(source: Path) -> list[Path]:
    """The file, or all in the folder that may be an image, a video or labels."""
    return [source] if source.is_file() else find_images(source, {*clips.SUFFIXES, *_LABELS})


def find_videos(source: Path, frames: bool) -> list[Video]:
    """The file, or the folder's videos. A folder with images has none, unless they are `frames`."""
    if source.is_file():
        return [Video(source)]
    found = [path for path in find_inputs(source) if path.suffix.lower() not in _LABELS]
    videos = [Video(path) for path in found if path.suffix.lower() in clips.SUFFIXES]
    images = [path for path in found if path.suffix.lower() not in clips.SUFFIXES]
    if images and not frames:
        return []
    folders = {path.parent for path in images}
    for folder, own in groupby(sorted(images, key=lambda p: p.parent), lambda p: p.parent):
        if folders.isdisjoint(folder.parents):  # deeper ones are masks, results and the like
            videos.append(Video(folder, sorted(own, key=clips.natural_order)))
    return videos


class Videos:
    """The first `limit` frames of each video. With `labels`, only labelled frames are judged.

    Frames that are near in time are alike, so `groups` says which to resample together.
    """

    def __init__(
        self,
        videos: Sequence[Video],
        labels: Labels | None,
        worker: Worker,
        progress: Progress,
        limit: int | None = None,
    ) -> None:
        self._videos, self._labels, self._limit = videos, labels, limit
        self._worker, self._progress = worker, progress
        self.failures: list[str] = []
        self.originals: list[Original] = []
        self._places: list[tuple[int, int]] = []
        for batch in progress(
            batched(self._judged_frames(), BATCH, strict=False), "the originals", None
        ):
            answers = worker.answers([(scene, example.label) for _, example, scene in batch])
            for (place, example, scene), answer in zip(batch, answers, strict=True):
                self._places.append(place)
                self.originals.append(
                    Original.of(worker.judge, example, scene, answer, worker.options)
                )
        if not self.originals:
            cause = self.failures[0] if self.failures else "none has a label"
            raise ImageError(f"no frame could be used; {cause}")
        self.groups: Sequence[int] | None = _groups([video for video, _ in self._places])

    def trials(self, runs: Sequence[Options], title: str) -> list[list[Trial]]:
        """The trials by run and frame."""
        count = len(self.originals)
        batches = chain.from_iterable(map(self._batches, runs))
        total = len(runs) * math.ceil(count / BATCH)
        done = list(chain.from_iterable(self._progress(batches, title, total)))
        return [done[start : start + count] for start in range(0, len(done), count)]

    def name(self, index: int) -> str:
        video, frame = self._places[index]
        path = self.originals[index].example.path
        return str(path) if self._videos[video].frames else f"{path}, frame {frame + 1}"

    def views(self, run: Options | None, indices: Sequence[int]) -> list[tuple[Picture, Answer]]:
        """These frames behind a run, or else as they are, each with the model's answer."""
        ordered = sorted(indices)
        seen = self._results(run, [self._places[n] for n in ordered])
        pictures = [result.image if result else scene for scene, result in seen]
        labels = (self.originals[n].example.label for n in ordered)
        answers = self._worker.answers(list(zip(pictures, labels, strict=True)))
        return [(pictures[n], answers[n]) for n in map(ordered.index, indices)]

    def _batches(self, run: Options) -> Iterator[list[Trial]]:
        frames = zip(self.originals, self._results(run, self._places), strict=True)
        for batch in batched(frames, BATCH, strict=False):
            seen = [(each, scene, result) for each, (scene, result) in batch if result]
            shown = [(result.image, each.example.label) for each, _, result in seen]
            yield [
                Trial.of(self._worker.judge, each.truth, answer, figures_of(result, scene))
                for (each, scene, result), answer in zip(
                    seen, self._worker.answers(shown), strict=True
                )
            ]

    def _results(
        self, run: Options | None, places: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[Picture, Result | None]]:
        """The scene and the run's result at each place. The frames before it are read too."""
        for video, own in groupby(places, lambda place: place[0]):
            wanted = {frame for _, frame in own}
            frames = islice(self._frames(self._videos[video], lambda _: None), max(wanted) + 1)
            pairs = _through(run, (scene for _, scene in frames))
            yield from (pair for frame, pair in enumerate(pairs) if frame in wanted)

    def _judged_frames(self) -> Iterator[tuple[tuple[int, int], Example, Picture]]:
        for number, video in enumerate(self._videos):
            frames = islice(self._frames(video, self.failures.append), self._limit)
            for frame, (path, scene) in enumerate(frames):
                if self._labels is None or path in self._labels:
                    yield (number, frame), Example(path, (self._labels or {}).get(path)), scene

    def _frames(self, video: Video, skip: Skip) -> Iterator[tuple[Path, Picture]]:
        for path, scene in video.read(self._worker.options, skip):
            yield path, self._worker.judge.frame(scene)


def _through(
    run: Options | None, scenes: Iterator[Picture]
) -> Iterator[tuple[Picture, Result | None]]:
    if run is None:
        return ((scene, None) for scene in scenes)
    shown, kept = tee(scenes)
    return zip(kept, reconstruct_video(shown, options=replace(run, size=None)), strict=True)


def _groups(videos: Sequence[int]) -> list[int]:
    """Each frame's group, given each frame's video."""
    lengths = [len(list(frames)) for _, frames in groupby(videos)]
    groups: list[int] = []
    for length in lengths:
        stretch = length if len(lengths) >= MANY_VIDEOS else math.isqrt(length)
        first = groups[-1] + 1 if groups else 0
        groups += (first + frame // stretch for frame in range(length))
    return groups
