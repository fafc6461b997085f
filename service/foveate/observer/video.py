"""The observer of a video."""

from foveate.camera.glimpse import Glimpse
from foveate.errors import ReadoutError
from foveate.observer.foveated import FoveatedGaze
from foveate.observer.models import ModelSource
from foveate.observer.observer import Observer
from foveate.observer.policies import Policy
from foveate.observer.presets import PresetSource
from foveate.observer.watching import WatchingGaze

VIDEO_BUDGET = 0.05


class VideoObserver(Observer):
    """An observer with a budget for each frame. `pixels_read` is that of the present frame.

    Where it foveates it remembers the scene from frame to frame; other presets see each alone.
    """

    def __init__(
        self,
        height: int,
        width: int,
        budget: float | None = None,
        preset: PresetSource = "default",
        seed: int = 0,
        models: ModelSource = None,
        policy: Policy | None = None,
    ) -> None:
        budget = VIDEO_BUDGET if budget is None else budget
        super().__init__(height, width, budget, preset, seed, models, policy)
        self.frame = 0
        if isinstance(self._gaze, FoveatedGaze):
            self._gaze = WatchingGaze(self._brief)

    def advance(self) -> None:
        """Begin the next frame."""
        if isinstance(self._gaze, WatchingGaze):
            self._gaze = WatchingGaze(self._brief, self._gaze)
        else:
            self._gaze = self._preset.gaze(self._brief)
        self.frame += 1
        self.pixels_read, self._colour_seen = 0, False
        self._plan = self._asked = None

    def see(self, glimpse: Glimpse) -> None:
        """Take in a glimpse. One from a later frame begins that frame."""
        if glimpse.frame < self.frame:
            raise ReadoutError(
                f"expected a glimpse of frame {self.frame}, got one of {glimpse.frame}"
            )
        if glimpse.frame > self.frame:
            if self.pixels_read:
                self.advance()
            self.frame = glimpse.frame
        super().see(glimpse)
