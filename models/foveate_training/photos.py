"""The photographs of a run, and random views of them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import FoveateError, ImageError
from foveate.images import read_scene
from foveate.images.folders import find_images, spread
from foveate.images.framing import frame

HOLD_EVERY = 16
MOST_HELD_BACK = 300


class Photos:
    """Up to `limit` of a folder's images, in memory as squares of `size`. Some are held back."""

    def __init__(self, folder: Path, size: int, limit: int, skip: Callable[[str], None]) -> None:
        paths = spread(find_images(folder), limit)
        self.size = size
        self.held_back: list[Path] = []
        self._scenes: list[Picture] = []
        for n, path in enumerate(paths):
            try:
                scene = frame(read_scene(path), size, crop=1)
            except FoveateError as error:
                skip(f"{path}: {error}")
                continue
            if len(self.held_back) < min(n // HOLD_EVERY + 1, MOST_HELD_BACK):
                self.held_back.append(path)
            else:
                self._scenes.append(scene)
        if not self._scenes:
            raise ImageError(f"training needs two readable images in {folder}, or more")

    def __len__(self) -> int:
        return len(self._scenes)

    def view(self, side: int, random: np.random.Generator) -> Picture:
        """A square of one photograph: placed, mirrored, tinted and at times shrunk, at random."""
        scene = self._scenes[random.integers(len(self))]
        span = min(round(side * max(random.uniform(0.5, 1.25), 1)), self.size)
        top, left = random.integers(self.size - span + 1, size=2)
        square = scene[top : top + span, left : left + span][:, :: random.choice((1, -1))]
        if span != side:
            square = np.asarray(
                Image.fromarray(square).resize((side, side), Image.Resampling.LANCZOS)
            )
        tint = random.uniform(0.85, 1.1) * random.uniform(0.95, 1.05, 3)
        lines = square.reshape(side, -1) * np.tile(tint, side).astype(np.float32)
        return np.asarray(np.rint(lines).clip(0, 255).reshape(side, side, 3), np.uint8)
