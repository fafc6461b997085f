"""The observer: a state machine that asks for readouts, is shown glimpses and gives a picture."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from foveate.arrays import Picture, is_grey
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout, check_size
from foveate.camera.superpixels import Fovea
from foveate.camera.windows import View
from foveate.errors import OptionError, ReadoutError
from foveate.observer.networks.models import as_models
from foveate.observer.policies import load_policy
from foveate.observer.presets import find_preset
from foveate.observer.protocol import Gaze, ObserverConfig
from foveate.options import Options, Part, allowance, check_sides, takes_options

VIDEO_BUDGET = 0.05


class Observer:
    """Looks at scenes of `height` × `width` pixels, each on its own, and never holds one.

    `allowance` is the samples that the budget buys. `pixels_read` and `operations` count the
    present frame's samples, and its networks' multiply-adds.
    """

    video = False
    pixels_read: int
    _gaze: Gaze
    _plan: Iterator[Readout] | None
    _asked: Readout | None
    _colour_seen: bool

    @takes_options("budget", "preset", "seed", "models", "policy", parts=Part.OBSERVER)
    def __init__(self, height: int, width: int, options: Options) -> None:
        self._preset = find_preset(options.preset, options.camera)
        self.height, self.width = check_sides(height, width)
        self.budget = options.budget or (VIDEO_BUDGET if self.video else self._preset.budget)
        self.allowance = allowance(self.budget, self.height, self.width)
        # Nothing may refer back to the observer, or its arrays would wait for the collector.
        self._operations: list[int] = []
        models = as_models(options.models, options.provider).counted(self._operations.append)
        self._config = ObserverConfig(
            self.height, self.width, self.allowance, options, models, self.video
        )
        self.frame = 0
        self._begin_frame(None)

    @property
    def operations(self) -> int:
        return sum(self._operations)

    def take_operations(self) -> int:
        """`operations`, which then counts from zero again."""
        taken = self.operations
        self._operations.clear()
        return taken

    def next_readout(self) -> Readout | None:
        """What to read next, or None once the budget is spent. The same until a glimpse is seen."""
        if self._asked is None:
            self._plan = self._plan or _readouts(self._gaze, self.allowance - self.pixels_read)
            self._asked = self._fitted(readout) if (readout := next(self._plan, None)) else None
        return self._asked

    def steps(self) -> Iterator[None]:
        """Spend the budget in early stop's steps. In each, `next_readout` gives its readouts."""
        # A budget of 1 stays one plain read-out, and no exposure is added where it costs light.
        free = self.budget < 1 and not self._config.profile.shares_time
        plan = self._gaze.steps if free else partial(Gaze.steps, self._gaze)
        for step in plan(self.allowance - self.pixels_read):
            self._plan = iter(step)
            yield

    def need(self) -> float | None:
        """After the first glimpse, its claim on a shared budget, or None if it cannot share."""
        return self._gaze.need()

    def grant(self, samples: int) -> None:
        """Allow this number of samples more, in place of the rest of the allowance."""
        self.allowance, self._plan, self._asked = self.pixels_read + samples, None, None

    def readout_at(self, fovea: Fovea) -> Readout:
        """A readout that looks where the caller says. It is counted, but not held to the budget."""
        return self._fitted(self._gaze.readout_at(fovea))

    def see(self, glimpse: Glimpse) -> None:
        """Take in a glimpse. One that was not asked for makes the observer plan afresh."""
        check_size((glimpse.readout.height, glimpse.readout.width), (self.height, self.width))
        self._gaze.absorb(in_rgb := glimpse.in_rgb())
        if glimpse.readout.colours != Colours.GREY:  # a frame read in grey keeps earlier colours
            earlier = self._colour_seen and self.pixels_read > 0
            self._colour_seen = earlier or not is_grey(in_rgb.samples)
        self.pixels_read += glimpse.readout.cost
        if glimpse.readout != self._asked:
            self._plan = None
        self._asked = None

    def reconstruct(self) -> Picture:
        """The picture that the glimpses so far give. It is grey if all their samples are."""
        picture = self._gaze.picture()
        if self._colour_seen or is_grey(picture):
            return picture
        return np.array(Image.fromarray(picture).convert("L").convert("RGB"))

    def views(self) -> list[View]:
        """The overview and each window as a small picture. Other presets give their one picture."""
        return self._gaze.views()

    def advance(self) -> None:
        """Begin the next frame."""
        self.frame += 1
        self._begin_frame(self._gaze.next_frame())

    def _begin_frame(self, gaze: Gaze | None) -> None:
        self._gaze = gaze or self._preset.gaze(self._config)
        self._plan = self._asked = None
        self.pixels_read = 0
        self._operations.clear()
        self._colour_seen = gaze is not None and self._colour_seen

    def _fitted(self, readout: Readout) -> Readout:
        """The readout with the exposure and the colours that the camera's profile calls for."""
        exposure = 1 / self._gaze.exposures if self._config.profile.shares_time else 1
        if (colours := self._gaze.colours()) == Colours.RGB and exposure == 1:
            return readout
        return replace(readout, exposure=exposure, colours=colours)


class VideoObserver(Observer):
    """An observer that remembers the scene from frame to frame, where its preset can."""

    video = True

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


def _readouts(gaze: Gaze, allowance: int) -> Iterator[Readout]:
    """The gaze's plan. More exposures than it declares would get more than a frame's light."""
    for count, readout in enumerate(gaze.readouts(allowance), 1):
        if count > gaze.exposures and gaze.config.profile.shares_time:
            raise OptionError(
                f"{type(gaze).__name__} takes more glimpses than its `exposures`, "
                f"which is {gaze.exposures}"
            )
        yield readout


def check_options(options: Options) -> None:
    """Load the preset, models and policy now, so that a bad one fails before any work begins."""
    find_preset(options.preset, options.camera)
    as_models(options.models, options.provider).checked()
    if options.policy:
        load_policy(options.policy, options.provider)
