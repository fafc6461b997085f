"""Where to look: targets found in the overview, by a trained policy or by its contrast."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from foveate.arrays import Picture
from foveate.camera.windows import MAX_WINDOWS, View
from foveate.errors import ModelError
from foveate.light import Floats
from foveate.observer.networks.models import OPERATIONS, SETTINGS_KEY, WINDOW_POLICY, Models
from foveate.observer.networks.tiles import Stacks, tiled
from foveate.observer.windows.planner import Target

STRIDE = 2
"""The samples of the overview between one of the policy's answers and the next."""
LEAST_CHANCE = 0.01
MOST_TARGETS = 2 * MAX_WINDOWS
MARGIN, SLACK = 0.08, 0.5
"""What is read round a box: this share of its sides, and this many samples of the overview."""
FINEST = 0.75
"""An overview with bins below this share of those that the policy was trained on is shrunk."""
_TILE, _HALO = 160, 12
"""A tile's side, and how far the policy sees, in steps of `STRIDE`."""


class Finder(Protocol):
    def reserve(self, allowance: int) -> int:
        """The samples that the overview should leave for the windows."""

    def targets(self, overview: View, noise: float, allowance: int) -> list[Target]:
        """What is worth a closer look, given the samples' noise and how many are left."""


@dataclass(frozen=True)
class Needs:
    """What training found out about one kind of target."""

    span: float
    """The samples that a target needs along its shorter side."""
    reserve: int
    """The samples that the windows of a busy scene take."""
    bin: float
    """The bin of the overviews that the policy was trained on."""

    def reserved(self, allowance: int) -> int:
        return round(min(max(self.reserve, 0.2 * allowance), 0.6 * allowance))


class Trained:
    """Finds the targets that the model of this name was trained on."""

    def __init__(self, models: Models, name: str) -> None:
        self._models, self._session = models, models.open(name)
        try:
            marks = self._session.get_modelmeta().custom_metadata_map
            self._needs = Needs(**json.loads(marks[SETTINGS_KEY]))
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{models.file(name)} has no valid {SETTINGS_KEY}") from error

    def reserve(self, allowance: int) -> int:
        return self._needs.reserved(allowance)

    def targets(self, overview: View, noise: float, allowance: int) -> list[Target]:
        window, picture = overview
        if window.width < FINEST * self._needs.bin * picture.shape[1]:
            size = [math.ceil(side / self._needs.bin) for side in (window.width, window.height)]
            picture = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BOX))
        scale = np.array([window.width / picture.shape[1], window.height / picture.shape[0]])
        found = []
        for chance, centre, sides in islice(_boxes(self._answers(picture)), MOST_TARGETS):
            reach = (0.5 + MARGIN) * sides + SLACK
            left, top, right, bottom = np.ravel([centre - reach, centre + reach] * scale).tolist()
            side = float(min(sides * scale)) / self._needs.span
            found.append(Target(left, top, right, bottom, chance, side))
        return found

    def _answers(self, picture: Picture) -> Floats:
        def network(tile: Stacks) -> Stacks:
            operations = OPERATIONS[WINDOW_POLICY] * tile[0][0].size
            inputs = {"overview": tile[0][None].astype(np.float32, "C")}
            return [self._models.run(self._session, inputs, operations)[0][0]]

        rows, columns, _ = picture.shape
        planes = np.moveaxis(picture, -1, 0)
        padded = np.pad(planes, ((0, 0), (0, -rows % STRIDE), (0, -columns % STRIDE)), "edge")
        cells = padded.shape[1] // STRIDE, padded.shape[2] // STRIDE
        (answers,) = tiled(network, [padded], *cells, tile=_TILE, halo=_HALO)
        return answers


def _boxes(answers: Floats) -> Iterator[tuple[float, Floats, Floats]]:
    """The chance, centre and sides of each distinct box, in samples, the likeliest first.

    The planes of `answers` are a chance, the offset to a box's centre, and the logs of its sides.
    """
    rows, columns = np.nonzero(answers[0] > LEAST_CHANCE)
    chances, *box = answers[:, rows, columns]
    centres = (np.stack([columns, rows], 1) + 0.5) * STRIDE + np.stack(box[:2], 1)
    sides = np.exp(np.stack(box[2:], 1).clip(-4, 8))
    while chances.any():
        best = chances.argmax()
        distances = (abs(centres - centres[best]) / (sides[best] / 2 + SLACK)).max(1)
        votes = np.sqrt(chances) * (distances < 0.5)  # neighbours that see the same box steady it
        yield float(chances[best]), votes @ centres / votes.sum(), votes @ sides / votes.sum()
        chances = chances * (distances >= 1)


class Contrast:
    """Finds where the overview has lost most: where a sample differs most from its neighbours."""

    SHARE = 0.08
    """The windows' share of the allowance. It is small, as nothing says where the targets are."""
    ZOOM = 3
    """How many times as finely as the overview a window is read."""

    def reserve(self, allowance: int) -> int:
        return round(self.SHARE * allowance)

    def targets(self, overview: View, noise: float, allowance: int) -> list[Target]:
        window, picture = overview
        rows, columns, _ = picture.shape
        side = max(round(window.width / columns / self.ZOOM), 1)
        pixels = (math.isqrt(allowance // MAX_WINDOWS) - 1) * side
        reach = min(max(pixels * columns // window.width, 1), rows, columns)
        loss = _lost_detail(picture, noise)
        for axis in (0, 1):
            loss = sliding_window_view(loss, reach, axis).mean(-1)
        found: list[Target] = []
        while len(found) < MAX_WINDOWS and (most := float(loss.max())) > 0:
            row, column = divmod(int(loss.argmax()), loss.shape[1])
            left, top = column * window.width / columns, row * window.height / rows
            found.append(Target(left, top, left + pixels, top + pixels, most / 255, side))
            loss[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach] = 0
        return found


def _lost_detail(picture: Picture, noise: float) -> Floats:
    """How far each sample lies from its neighbours' mean, beyond what noise and rounding give."""
    around = np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge").astype(np.int16)
    neighbours = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
    red, green, blue = np.moveaxis(abs(4 * around[1:-1, 1:-1] - neighbours), -1, 0)
    distances: Floats = (red + green + blue).astype(np.float32) / 12
    return (distances - np.float32(4 * noise + 2)).clip(0)
