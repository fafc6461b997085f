"""Foveation as a transform: it gives back the type that it was given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from PIL import Image

from foveate.arrays import Colour, Picture
from foveate.camera.camera import load_scene
from foveate.episode import reconstruct
from foveate.errors import ImageError, needs
from foveate.images.tensors import stack, to_array
from foveate.ledger import Totals
from foveate.observer.presets import find_preset
from foveate.options import Options, takes_options

if TYPE_CHECKING:
    from torch import nn


import multiprocessing
from dataclasses import astuple
from multiprocessing.context import get_spawning_popen


class Foveate:
    """Replaces PIL images, arrays and tensors, single or batched, by their reconstructions.

    It belongs after the resize and crop and before the normalisation: `insert_into` and `wrap`
    put it there, and `size` does the resize and crop itself. Without a `seed`, each image draws
    one from its own pixels, so results differ between images and do not depend on the workers.
    The other options are those of `foveate.reconstruct`.
    """

    @takes_options("budget", "preset")
    def __init__(self, options: Options, seed: int | None = None) -> None:
        # Fail where the pipeline is built, not in one of its workers.
        find_preset(options.preset, options.camera)
        self.options = options if seed is None else replace(options, seed=seed)
        self._seeded, self._totals = seed is not None, SharedTotals()

    def __repr__(self) -> str:
        return f"Foveate({self.options})"

    @property
    def totals(self) -> Totals:
        """All that has been read so far, here and in this process's workers."""
        return self._totals.totals

    @property
    def pixels_read(self) -> int:
        return self.totals.pixels_read

    @overload
    def __call__[T](self, images: T, /) -> T: ...

    @overload
    def __call__[T](self, images: T, /, *targets: Any) -> tuple[T, *tuple[Any, ...]]: ...

    def __call__(self, images: Any, /, *targets: Any) -> Any:
        """`targets`, such as the labels and boxes of torchvision's v2, pass through untouched."""
        if targets:
            return self(images), *targets
        match images:
            case Image.Image():
                picture = Image.fromarray(self._rebuild(images))
                is_grey = images.mode == "L" and not self.options.mosaic
                return picture.convert("L") if is_grey else picture
            case Mapping() if "image" in images:
                return {**images, "image": self(images["image"])}
            case tuple() if len(set(map(type, images))) > 1:
                return self(*images)
            case list() | tuple():
                return type(images)(map(self, images))
            case _ if not hasattr(images, "shape"):
                raise ImageError(
                    "Foveate takes PIL images, arrays and tensors, single or batched, "
                    f"got {type(images).__name__}; for a file, use foveate.reconstruct"
                )
            case _ if len(images.shape) > 3:
                return stack([self(image) for image in images], images) if len(images) else images
        return to_array(self._rebuild(images), images, self.options.bit_depth, self.options.mosaic)

    def insert_into(self, transform: Callable[..., Any]) -> Callable[..., Any]:
        """A copy of a torchvision or timm transform, with this step before its normalisation."""
        with needs("train", "Inserting into a transform"):
            from foveate.integrations.torch_pipelines import inserted
        return inserted(self, transform)

    def wrap(
        self, model: nn.Module, mean: Colour | None = None, std: Colour | None = None
    ) -> nn.Module:
        """The classifier behind this step. It takes the same normalised batches as before.

        `mean` and `std` default to the model's own where it states them, else to ImageNet's.
        """
        with needs("train", "Wrapping a torch model"):
            from foveate.integrations.torch_pipelines import Foveated
        return Foveated(self, model, mean, std)

    def _rebuild(self, image: Any) -> Picture:
        scene = load_scene(image, self.options)
        options = self.options if self._seeded else self.options.seeded_by(scene.tobytes())
        result = reconstruct(scene, options=options)
        self._totals.add(result.totals)
        return result.image


class SharedTotals:
    """Totals that a process shares with its workers, whether they are forked or spawned.

    A copy that is pickled for any other purpose starts from the totals so far, and is not shared.
    """

    def __init__(self, start: Totals = Totals()) -> None:  # noqa: B008
        # A lock made for spawning also survives a fork, but not the other way round.
        self._counts = multiprocessing.get_context("spawn").Array("q", astuple(start))

    @property
    def totals(self) -> Totals:
        return Totals(*self._counts[:])

    def add(self, added: Totals) -> None:
        with self._counts.get_lock():
            self._counts[:] = list(astuple(self.totals + added))

    def __reduce__(self) -> tuple[Any, ...]:
        if get_spawning_popen() is None:
            return SharedTotals, (self.totals,)
        return object.__new__, (SharedTotals,), vars(self)
