"""The observer: a state machine that asks for readouts and is shown glimpses."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from foveate.arrays import Picture, is_grey
from foveate.camera.fovea import Fovea
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Readout, check_size
from foveate.observer.gaze import Brief, Stepped
from foveate.observer.models import ModelSource, as_models
from foveate.observer.policies import Policy
from foveate.observer.presets import PresetSource, find_preset
from foveate.options import allowance, check_budget, check_seed, check_sides


class Observer:
    """Looks at one scene of `height` × `width` pixels, and never holds it.

    `budget` is the share of the pixels to read, by default the preset's own. `models` names a
    folder of trained models, and `policy` replaces their saccade policy.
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
        self._preset = find_preset(preset)
        self.height, self.width = check_sides(height, width)
        self.budget = self._preset.budget if budget is None else check_budget(budget)
        self.allowance = allowance(self.budget, self.height, self.width)
        self.pixels_read, self._colour_seen = 0, False
        self._brief = Brief(
            self.height, self.width, self.allowance, check_seed(seed), as_models(models), policy
        )
        self._gaze = self._preset.gaze(self._brief)
        self._plan: Iterator[Readout] | None = None
        self._asked: Readout | None = None

    def next_readout(self) -> Readout | None:
        """What to read next, or None once the budget is spent. The same until a glimpse is seen."""
        if self._asked is None:
            self._plan = self._plan or self._gaze.readouts(self.allowance - self.pixels_read)
            self._asked = next(self._plan, None)
        return self._asked

    def steps(self) -> Iterator[Iterable[Readout]]:
        """In place of `next_readout`: the readouts, in the steps after which early stop may end.

        Each glimpse must be seen before the next readout is taken. A budget of 1 stays one
        plain read-out.
        """
        if isinstance(self._gaze, Stepped) and self.budget < 1:
            return self._gaze.steps()
        return ([readout] for readout in iter(self.next_readout, None))

    def readout_at(self, fovea: Fovea) -> Readout:
        """A readout that looks where the caller says. It is counted, but not held to the budget."""
        return self._gaze.readout_at(fovea)

    def see(self, glimpse: Glimpse) -> None:
        """Take in a glimpse. One that was not asked for makes the observer plan afresh."""
        check_size((glimpse.readout.height, glimpse.readout.width), (self.height, self.width))
        self._gaze.absorb(glimpse)
        self.pixels_read += glimpse.readout.cost
        self._colour_seen = self._colour_seen or not is_grey(glimpse.samples)
        if glimpse.readout != self._asked:
            self._plan = None
        self._asked = None

    def reconstruct(self) -> Picture:
        """The picture that the glimpses so far give. It is grey if all their samples are."""
        picture = self._gaze.picture()
        if self._colour_seen:
            return picture
        return np.array(Image.fromarray(picture).convert("L").convert("RGB"))
