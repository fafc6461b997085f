"""The loop over the frames of a video."""

from collections.abc import Iterator

from foveate.camera.camera import Camera
from foveate.episode import Result, run
from foveate.images.clips import FrameSource, frames_of
from foveate.observer.models import ModelSource
from foveate.observer.policies import Policy
from foveate.observer.presets import PresetSource
from foveate.observer.video import VideoObserver


def reconstruct_video(
    frames: FrameSource,
    budget: float | None = None,
    preset: PresetSource = "default",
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
    scenes = frames_of(frames)
    if (first := next(scenes, None)) is None:
        return
    camera = Camera(first, noise, shake, seed)
    observer = VideoObserver(camera.height, camera.width, budget, preset, seed, models, policy)
    yield run(camera, observer)
    for scene in scenes:
        camera.advance(scene)
        observer.advance()
        yield run(camera, observer)
