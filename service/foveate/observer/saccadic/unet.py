"""The presets' own networks: `default`'s two U-Nets, on the samples with their gaps filled.

They keep no state, so the order of the glimpses does not matter. docs/saccadic.md gives the files'
contract.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Mask, Picture
from foveate.camera.superpixels import CELL, grid
from foveate.observer.networks.models import OPERATIONS, SPARSE_POLICY, SPARSE_RECONSTRUCTOR, Models
from foveate.observer.networks.tiles import STRIDE, Stacks, tiled
from foveate.observer.saccadic.mosaic import MAP_SIDE, Mosaic

POLICY_SIDE = MAP_SIDE * CELL


class UNets:
    def __init__(self, mosaic: Mosaic, models: Models) -> None:
        self._mosaic, self._models = mosaic, models

    def absorb(self) -> None:
        """The mosaic is all that they need."""

    def appeal(self, visited: Mask) -> NDArray[np.float32]:
        """Each cell's mean worth. A mosaic, thinned evenly, is that of a smaller scene."""
        pixels, reads = self._mosaic.pixels, self._mosaic.reads
        for axis, side in enumerate(reads.shape):
            if side != POLICY_SIDE:
                lines = (2 * np.arange(POLICY_SIDE) + 1) * side // (2 * POLICY_SIDE)
                pixels, reads = pixels.take(lines, axis), reads.take(lines, axis)
        (worth,) = np.exp(self._run(SPARSE_POLICY, np.moveaxis(pixels, -1, 0), reads))
        means = area_means(MAP_SIDE, math.isqrt(len(visited)))
        return np.ravel(means.T @ worth @ means)

    def picture(self) -> Picture:
        height, width = self._mosaic.reads.shape
        # The margin is unread. Repeating the last row there would repeat its samples.
        planes = np.zeros((4, *(n + -n % (STRIDE * CELL) for n in (height, width))), np.uint8)
        planes[:3, :height, :width] = np.moveaxis(self._mosaic.pixels, -1, 0)
        planes[3, :height, :width] = self._mosaic.reads

        def network(tile: Stacks) -> Stacks:
            return [np.moveaxis(self._run(SPARSE_RECONSTRUCTOR, tile[0][:3], tile[0][3]), -1, 0)]

        (picture,) = tiled(network, [planes], *grid(*planes.shape[1:]))
        return np.ascontiguousarray(np.moveaxis(picture, 0, -1)[:height, :width])

    def _run(self, name: str, pixels: NDArray[np.uint8], reads: NDArray[np.uint8]) -> NDArray[Any]:
        read = (reads > 0).view(np.uint8)
        canvas = pixels[None].astype(np.float32, "C")
        inputs: dict[str, NDArray[Any]] = {"canvas": canvas, "depth": read[None, None]}
        (output,) = self._models.run(self._models.open(name), inputs, OPERATIONS[name] * read.size)
        return np.asarray(output[0])


@cache
def area_means(before: int, after: int) -> NDArray[np.float32]:
    """The matrix that takes a line of `before` values to its `after` area means."""
    return np.eye(before, dtype=np.float32).repeat(after, 1).reshape(before, after, -1).mean(2)
