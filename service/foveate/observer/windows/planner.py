"""From likely targets to the windows that are expected to gain most for each sample."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

from foveate.camera.windows import MAX_WINDOWS, Window
from foveate.observer.protocol import ObserverConfig

DETAILS = (0.7, 1.0, 1.5)
"""How finely a target may be read, as multiples of what it needs."""
HALF_READABLE = 0.7
"""The multiple at which half of all targets are taken to be readable."""
CUT_OFF = 0.04
"""The share of targets that reach beyond their box, and that a wider window would still hold."""
TRIM = 0.12
"""The share of a window, on each side, that is usually margin."""
_FINER = 0.9
"""A bin is worth a window only if it is below this share of one that is read already."""


class Target(NamedTuple):
    """A box in the scene's pixels, the chance that it matters, and the bin that it needs."""

    left: float
    top: float
    right: float
    bottom: float
    chance: float
    bin: float

    def widened(self, margin: float) -> Target:
        left, top, right, bottom, *rest = self
        return Target(left - margin, top - margin, right + margin, bottom + margin, *rest)


@dataclass(frozen=True)
class _Offer:
    """A window, the targets that it is expected to make readable, and the samples that it adds."""

    window: Window
    gain: float
    cost: int
    trimmed: bool = False

    def without_margin(self) -> _Offer:
        """For when the whole window costs more than is left."""
        left, top, width, height, side = astuple(self.window)
        x, y = (2 * round(TRIM * length / 2) for length in (width, height))
        core = Window(left + x, top + y, width - 2 * x, height - 2 * y, side)
        return _Offer(core, self.gain, self.cost, trimmed=True)

    def __lt__(self, other: _Offer) -> bool:
        return self.gain * other.cost < other.gain * self.cost


def plan(
    targets: Iterable[Target], allowance: int, overview_bin: float, config: ObserverConfig
) -> tuple[Window, ...]:
    """Windows that the camera can read and the allowance buys, the most valuable first."""
    most = min(config.profile.windows or MAX_WINDOWS, MAX_WINDOWS)
    sides = config.profile.bins or range(1, math.ceil(overview_bin) + 1)
    offers = [offer for target in targets for offer in _offers(target, sides, overview_bin, config)]
    heapq.heapify_max(offers)
    chosen: list[Window] = []
    while offers:
        offer = heapq.heappop_max(offers)
        cheapest = _with(chosen, offer.window, len(chosen), most)
        if (cost := _cost(cheapest)) > allowance:
            if not offer.trimmed:
                heapq.heappush_max(offers, offer.without_margin())
        elif (extra := cost - _cost(chosen)) > offer.cost:  # it had to join a distant window
            heapq.heappush_max(offers, replace(offer, cost=extra))
        else:
            chosen = cheapest
    return tuple(_in_whole_bins(window, config) for window in chosen)


def finest_window(target: Target, config: ObserverConfig) -> Window:
    """The target and no more, at the camera's finest bin."""
    return _in_whole_bins(_around(target, min(config.profile.bins or [1]), config), config)


def _offers(
    target: Target, sides: Sequence[int], overview_bin: float, config: ObserverConfig
) -> Iterator[_Offer]:
    """Ever finer windows on the target, and a wider one, each with what it adds."""

    # Only half of a mosaic's samples are green, and so it resolves less.
    needed = target.bin / (math.sqrt(2) if config.profile.colour_filter == "bayer" else 1)

    def readable(side: float) -> float:
        return 1 / (1 + (HALF_READABLE * side / needed) ** 4)

    def nearest(detail: float) -> int:
        return min(sides, key=lambda side: abs(math.log(side * detail / needed)))

    last, spent = overview_bin, 0
    for side in map(nearest, DETAILS):
        if side < _FINER * last and (window := _around(target, side, config)).count > spent:
            gain = target.chance * (readable(side) - readable(last))
            yield _Offer(window, gain, window.count - spent)
            last, spent = side, window.count
    if spent and (side := nearest(1)) < _FINER * overview_bin:
        wider = _around(target.widened(overview_bin), side, config)
        yield _Offer(
            wider, target.chance * CUT_OFF, wider.count - _around(target, side, config).count
        )


def _around(target: Target, side: int, config: ObserverConfig) -> Window:
    """The part of the target that is in the scene. An even corner keeps a Bayer filter's order."""
    left, top = (max(int(edge) // 2 * 2, 0) for edge in (target.left, target.top))
    width = min(math.ceil(target.right), config.width) - left
    height = min(math.ceil(target.bottom), config.height) - top
    return Window(left, top, max(width, 0), max(height, 0), side)


def _with(chosen: list[Window], new: Window, place: int, most: int) -> list[Window]:
    """With the new window at this place, or joined to others where that is cheaper or needed."""
    joins = [(_joined(old, new).count - old.count, n) for n, old in enumerate(chosen)]
    extra, n = min(joins, default=(math.inf, 0))
    if extra > new.count and len(chosen) < most:
        return [*chosen[:place], new, *chosen[place:]]
    return _with(chosen[:n] + chosen[n + 1 :], _joined(chosen[n], new), min(place, n), most)


def _joined(a: Window, b: Window) -> Window:
    left, top = min(a.left, b.left), min(a.top, b.top)
    right, bottom = max(a.right, b.right), max(a.bottom, b.bottom)
    return Window(left, top, right - left, bottom - top, min(a.bin, b.bin))


def _cost(windows: list[Window]) -> int:
    return sum(window.count for window in windows)


def _in_whole_bins(window: Window, config: ObserverConfig) -> Window:
    """Widened to a multiple of its bin, which takes no more samples."""
    width = min(window.width + -window.width % window.bin, config.width)
    height = min(window.height + -window.height % window.bin, config.height)
    left, top = min(window.left, config.width - width), min(window.top, config.height - height)
    return replace(window, left=left, top=top, width=width, height=height)
