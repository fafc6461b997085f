"""The loop over the frames of a video."""

import os
from collections.abc import Iterable, Iterator

from PIL import Image, ImageSequence

from foveate.camera.camera import Camera
from foveate.episode import Result, run
from foveate.errors import ImageError
from foveate.images import ImageSource
from foveate.images.clips import open_clip
from foveate.observer.models import ModelSource
from foveate.observer.policies import Policy
from foveate.observer.video import VideoObserver


def reconstruct_video(
    frames: Iterable[ImageSource] | str | os.PathLike[str],
    budget: float | None = None,
    preset: str = "default",
    seed: int = 0,
    *,
    models: ModelSource = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    shake: int = 0,
) -> Iterator[Result]:
    """A result for each frame, as it comes. `frames` may also name a video or an animation.

    `budget` is the share of each frame's pixels to read, by default 0.05.
    """
    scenes = _scenes(frames)
    if (first := next(scenes, None)) is None:
        return
    camera = Camera(first, noise, shake, seed)
    observer = VideoObserver(camera.height, camera.width, budget, preset, seed, models, policy)
    yield run(camera, observer)
    for scene in scenes:
        camera.advance(scene)
        observer.advance()
        yield run(camera, observer)


def _scenes(frames: Iterable[ImageSource] | str | os.PathLike[str]) -> Iterator[ImageSource]:
    if isinstance(frames, str | os.PathLike):
        with open_clip(frames) as clip:
            yield from clip.frames
    elif isinstance(frames, Image.Image):
        yield from ImageSequence.Iterator(frames)
    elif isinstance(frames, bytes) or getattr(frames, "shape", ())[2:] == (3,):
        raise ImageError(
            "expected a video's path or its frames, but got one image or a file's bytes"
        )
    else:
        yield from frames
