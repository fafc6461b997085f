"""The finder: one coarse survey of the scene, then a fovea on each likely place in turn.

It stops once a place fits the template and the survey shows no rival to it, or else when the
likely places or the budget run out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.camera.readout import Colours, Readout
from foveate.episode import pair, saccades
from foveate.errors import ImageError, OptionError
from foveate.images import ImageSource, read_scene
from foveate.ledger import Totals
from foveate.light import CURVES, LUMINANCE, SRGB, to_bytes
from foveate.observer.protocol import check_asked
from foveate.options import Options, Part, allowance, check_sides, takes_options
from foveate.targeting.templates import matching
from foveate.targeting.templates.matching import Match
from foveate.targeting.templates.survey import Window, check_template, survey_bin

BUDGET = 0.1

FOVEA_SIDES = range(12, 49)
"""A fovea holds the whole template, or its most textured part if the budget buys no more."""

MAX_FOVEAE = 16
MIN_CORRELATION = 0.3
"""A place whose correlation in the survey is below this gets no fovea."""

RIVAL_RATIO = 1.5
"""A place rivals the best one if its 1 − r² in the survey is within this multiple of the best's."""

MAX_MISFIT = 0.08
"""The misfit at which a place is as likely to be the template as to be a look-alike."""

INDEPENDENT_SAMPLES = 100
"""The independent samples that a fovea is assumed to hold: n in `Finder.finding`."""


@dataclass(frozen=True, eq=False)
class Finding:
    """`box` is left, top, width and height, or None if the template was not found.

    `confidence`, 0 to 1, is that of the best place seen. `path` holds the centre of each fovea.
    """

    box: tuple[int, int, int, int] | None
    confidence: float
    path: tuple[tuple[float, float], ...]
    glimpses: tuple[Glimpse, ...]

    @property
    def centre(self) -> tuple[float, float] | None:
        if self.box is None:
            return None
        left, top, width, height = self.box
        return left + width / 2, top + height / 2

    @property
    def pixels_read(self) -> int:
        return Totals.of(self.glimpses).pixels_read

    @property
    def share(self) -> float:
        """The pixels read ÷ the scene's pixels."""
        return Totals.of(self.glimpses).share

    def record(self) -> dict[str, Any]:
        """The finding as plain data."""
        x, y = self.centre or (None, None)
        return {
            "found": self.box is not None,
            "x": x,
            "y": y,
            "box": self.box,
            "confidence": self.confidence,
            "path": self.path,
            "pixels_read": self.pixels_read,
            "share": self.share,
        }


class _Visit(NamedTuple):
    """One place, as the survey and then a fovea showed it. `fit` is 0 to 1."""

    surveyed: Match
    seen: Match
    fit: float


class Finder:
    """Looks for a template in a scene of `height` × `width` pixels, and never holds the scene."""

    @takes_options("budget", "profile", parts=Part.NONE)
    def __init__(self, height: int, width: int, template: Picture, options: Options) -> None:
        self._size, self._budget = check_sides(height, width), options.budget or BUDGET
        check_template(template, height, width)
        profile = options.camera
        self._colours = Colours.GREY if profile.colour_filter == "monochrome" else Colours.RGB
        self._template = template if self._colours == Colours.RGB else _luminance(template)
        self._bin = survey_bin(self._template, self._budget)
        self._foveae = min(MAX_FOVEAE, (profile.exposures or MAX_FOVEAE + 1) - 1)
        self._exposure = 1 / (1 + self._foveae) if profile.shares_time else 1
        has_bins = profile.has_bin(1) and profile.has_bin(self._bin)
        if profile.colour_filter == "bayer" or not (has_bins and self._foveae):
            raise OptionError(
                f"the camera {profile.name} cannot search for this template, which takes two "
                f"exposures a frame, bins of 1 and {self._bin}, and no Bayer filter"
            )
        self.advance()

    def advance(self) -> None:
        """Begin a new search, on the next frame."""
        self._left = allowance(self._budget, *self._size)
        self._glimpses: list[Glimpse] = []
        self._path: list[tuple[float, float]] = []
        self._visits: list[_Visit] = []
        self._plan = self._readouts()
        self._asked: Readout | None = None

    def next_readout(self) -> Readout | None:
        """What to read next, or None once the finder has decided."""
        if self._asked is None and (readout := next(self._plan, None)):
            self._asked = replace(readout, exposure=self._exposure, colours=self._colours)
        return self._asked

    def see(self, glimpse: Glimpse) -> None:
        check_asked("finder", glimpse, self._asked)
        self._glimpses.append(glimpse)
        self._left -= glimpse.readout.cost
        self._asked = None

    def finding(self) -> Finding:
        """Confidence is the best place's fit × its share of all the weights, (1 − r²)^(−n/2)."""
        box, confidence = None, 0.0
        if best := self._best():
            top, left = best.seen.top, best.seen.left
            rivals = sum(
                min(_unexplained(best.seen) / _unexplained(seen), 1) ** (INDEPENDENT_SAMPLES / 2)
                for _, seen, _ in self._visits
                if math.dist((seen.top, seen.left), (top, left)) > 3
            )
            confidence = best.fit / (1 + rivals)
            if best.fit > 0.5:
                box = left, top, self._template.shape[1], self._template.shape[0]
        return Finding(box, confidence, tuple(self._path), tuple(self._glimpses))

    def _best(self) -> _Visit | None:
        ranked = sorted(self._visits, key=lambda visit: (visit.fit > 0.5, visit.seen.correlation))
        return ranked[-1] if ranked else None

    def _readouts(self) -> Iterator[Readout]:
        size, (height, width, _) = self._size, self._template.shape
        survey = Window.covering(size, self._bin, range(size[0]), range(size[1]))
        yield survey.readout()
        scene = survey.picture(self._glimpses[-1].in_rgb().samples)
        grey = matching.is_grey(scene) or matching.is_grey(self._template)
        template, binned = (matching.to_planes(each, grey) for each in (self._template, scene))
        margin = max(self._bin // 2, 2)
        side = math.isqrt(max(self._left, 0)) - 2 * margin - 2
        side = min(max(side, FOVEA_SIDES[0]), FOVEA_SIDES[-1])
        down, across = matching.most_textured(template, min(side, height), min(side, width))
        part = template[:, down : down + side, across : across + side]
        curve = CURVES[self._glimpses[-1].coding or "light"]
        for place in matching.candidates(binned, template, self._bin, size, self._foveae, curve):
            top, left = place.top + down, place.left + across
            rows = range(top - margin, top + part.shape[1] + margin)
            columns = range(left - margin, left + part.shape[2] + margin)
            fovea = Window.covering(size, 1, rows, columns)
            # The first fovea is read even on a scene too small to afford it.
            if self._settled(place) or (self._visits and fovea.cost > self._left):
                return
            self._path.append((left + part.shape[2] / 2, top + part.shape[1] / 2))
            yield fovea.readout()
            sharp = matching.to_planes(fovea.picture(self._glimpses[-1].in_rgb().samples), grey)
            match = matching.best_match(sharp, part)
            window = sharp[:, match.top :, match.left :][:, : part.shape[1], : part.shape[2]]
            top = int(np.clip(fovea.corner[0] + match.top - down, 0, size[0] - height))
            left = int(np.clip(fovea.corner[1] + match.left - across, 0, size[1] - width))
            fit = 1 / (1 + (matching.misfit(window, part) / MAX_MISFIT) ** 3)
            self._visits.append(_Visit(place, Match(top, left, match.correlation), fit))

    def _settled(self, place: Match) -> bool:
        if (best := self._best()) and best.fit > 0.5:
            return _unexplained(place) > RIVAL_RATIO * _unexplained(best.surveyed)
        return place.correlation < MIN_CORRELATION


def _luminance(picture: Picture) -> Picture:
    """The picture as a monochrome camera sees it."""
    return to_bytes(SRGB.encode(SRGB.decode(picture) @ LUMINANCE))[..., None].repeat(3, 2)


def _unexplained(match: Match) -> float:
    return 1 - max(match.correlation, 0) ** 2 + 1e-4


@takes_options("budget", "noise", "seed", parts=Part.CAMERA, without=["size", "shake"])
def find(image: ImageSource, template: ImageSource, options: Options) -> Finding:
    """Look for a template in an image, at its own scale and angle, reading at most `budget`."""
    try:
        wanted = read_scene(template, bit_depth=options.bit_depth)
    except ImageError as error:
        raise ImageError(f"the template: {error}") from error
    camera, finder = pair(image, partial(Finder, template=wanted), options)
    list(saccades(camera, finder))
    return finder.finding()


def annotate(scene: Picture, finding: Finding) -> Picture:
    """The scene with the scan path in yellow, and a green box round what was found."""
    image, weight = Image.fromarray(scene), max(scene.shape) // 512 + 1
    pen = ImageDraw.Draw(image)
    pen.line(finding.path, "yellow", weight)
    for centre in finding.path:
        pen.circle(centre, 3 * weight, "yellow")
    if finding.box:
        left, top, width, height = finding.box
        pen.rectangle((left, top, left + width - 1, top + height - 1), None, "lime", weight)
    return np.asarray(image)
