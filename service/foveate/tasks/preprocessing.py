"""How pictures become a network's input, and what a loaded model states about that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from foveate.arrays import Picture
from foveate.errors import ModelError
from foveate.images.tensors import as_numpy

type Pictures = NDArray[np.uint8]
"""N×H×W×3 sRGB, 0 to 255."""

type Size = int | Sequence[int]
"""A side, or a height and a width."""

MOST_ASPECT = 128
"""A transform enlarges before it crops, so a longer strip than this is cut first."""


def as_shape(size: Size) -> tuple[int, int]:
    height, width = np.broadcast_to(size, 2).tolist()
    return height, width


@dataclass(frozen=True)
class Normalisation:
    """input = (level ÷ 255 − mean) ÷ std. With one mean, the level is the picture's grey.

    `mean` and `std` are for red, green and blue. With `bgr`, the channels are then reversed.
    """

    mean: tuple[float, ...]
    std: tuple[float, ...]
    bgr: bool = False

    def __call__(self, pictures: Pictures) -> NDArray[np.float32]:
        """N×H×W×channels."""
        if len(self.mean) == 1:
            greys = [np.asarray(Image.fromarray(each).convert("L")) for each in pictures]
            pictures = np.array(greys, np.uint8)[..., None]
        mean, std = (np.tile(each, pictures.shape[2]) for each in (self.mean, self.std))
        rows = pictures.reshape(-1, len(std)) * (1 / (255 * std)).astype(np.float32)
        rows -= (mean / std).astype(np.float32)
        return np.ascontiguousarray(rows.reshape(pictures.shape)[..., :: -1 if self.bgr else 1])

    def undone(self, inputs: NDArray[Any]) -> Picture:
        """The picture that gave these H×W×channels."""
        levels = 255 * (inputs[..., :: -1 if self.bgr else 1] * self.std + self.mean)
        return np.broadcast_to(np.rint(levels).clip(0, 255), (*levels.shape[:2], 3)).astype("B")

    def with_channels(self, channels: int) -> Normalisation:
        if channels == len(self.mean):
            return self
        mean, std = ((float(np.mean(each)),) * channels for each in (self.mean, self.std))
        return Normalisation(mean, std)

    def flags(self, prefix: str = "--") -> str:
        """As the commands take it."""
        mean, std = (
            " ".join(f"{value:.6g}" for value in np.broadcast_to(each, 3))
            for each in (self.mean, self.std)
        )
        return f"{prefix}mean {mean} {prefix}std {std}" + f" {prefix}bgr" * self.bgr


IMAGENET = Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
SIGNED = Normalisation((0.5,) * 3, (0.5,) * 3)
UNIT = Normalisation((0,) * 3, (1,) * 3)
LEVELS = Normalisation((0,) * 3, (1 / 255,) * 3)
CAFFE = Normalisation((123.68 / 255, 116.779 / 255, 103.939 / 255), LEVELS.std, bgr=True)
MNIST = Normalisation((0.1307,), (0.3081,))


def usual_normalisations(channels: int) -> dict[str, Normalisation]:
    """By name, and the most usual first."""
    plain = {"0..1": UNIT, "-1..1": SIGNED, "0..255": LEVELS}
    if channels == 1:
        return {name: each.with_channels(1) for name, each in plain.items()} | {"MNIST's": MNIST}
    return {"ImageNet's": IMAGENET, **plain, "Caffe's": CAFFE}


@dataclass(frozen=True)
class Transform:
    """A model's own preprocessing, split in two, so that the camera can stand between the parts.

    Called, it resizes and crops a scene. A scene of the shape `framed` is left as it is.
    """

    whole: Callable[[Image.Image], ArrayLike]
    shape: tuple[int, int]
    normalisation: Normalisation
    framed: tuple[int, int] | None = None

    @classmethod
    def of(cls, whole: Callable[[Image.Image], ArrayLike]) -> Self:
        """`whole` gives channels × H × W. Flat colours show what it does to levels."""
        flats = [
            as_numpy(whole(Image.new("RGB", size, colour)))
            for size, colour in (((64, 48), "black"), ((48, 64), "white"), ((48, 48), "red"))
        ]
        shapes = sorted({flat.shape for flat in flats})
        if len(shapes) > 1 or len(shapes[0]) != 3 or shapes[0][0] not in (1, 3):
            raise ModelError(
                f"expected the transform to give every image one shape, channels×H×W, got {shapes}"
            )
        _, height, width = shapes[0]
        black, white, red = (flat[:, height // 2, width // 2].astype(float) for flat in flats)
        if (white == black).any():
            raise ModelError(
                "the transform normalises each image by itself, which cannot be undone"
            )
        bgr = bool(red[-1] != black[-1] and red[0] == black[0])
        mean, std = (
            tuple(float(f"{value + 0:.6g}") for value in each[:: -1 if bgr else 1])
            for each in (-black / (white - black), 1 / (white - black))
        )
        return cls(whole, (height, width), Normalisation(mean, std, bgr))

    def __call__(self, scene: Picture) -> Picture:
        if scene.shape[:2] == self.framed:
            return scene
        longest = MOST_ASPECT * min(scene.shape[:2])
        top, left = (max(side - longest, 0) // 2 for side in scene.shape[:2])
        inputs = self.whole(Image.fromarray(scene[top : top + longest, left : left + longest]))
        return np.ascontiguousarray(self.normalisation.undone(np.moveaxis(as_numpy(inputs), 0, -1)))


@dataclass(frozen=True)
class LoadedModel:
    """A network, and what it states about itself. None stands for what it does not state.

    `predict` takes normalised N×H×W×channels. A model that is `retrained` has a new head, so its
    statements describe only the model that it started from.
    """

    name: str
    predict: Callable[[NDArray[Any]], ArrayLike]
    channels: int = 3
    shape: tuple[int, int] | None = None
    normalisation: Normalisation | None = None
    crop: float | None = None
    squash: bool | None = None
    resampling: str = "bilinear"
    transform: Transform | None = None
    classes: Sequence[Sequence[str]] = ()
    takes_levels: bool = False
    channels_last: bool = False
    retrained: bool = False
