"""Foveation as a transform: it gives back the type that it was given."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from inspect import signature
from multiprocessing.context import get_spawning_popen
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from PIL import ExifTags, Image

from foveate.arrays import Colour, Picture
from foveate.camera.camera import load_scene
from foveate.episode import reconstruct
from foveate.errors import ImageError, needs
from foveate.images.tensors import as_numpy, channels_first, is_tensor, stack, to_array
from foveate.integrations.targets import declared_kind, like, reframed
from foveate.ledger import Totals
from foveate.observer.presets import find_preset
from foveate.options import Options, takes_options
from foveate.tasks.conventions import note_once

if TYPE_CHECKING:
    from torch import nn

MOST_OVERSHOOT, MEAN_OVERSHOOT = 0.45, 0.03
"""How far past 0..1 a bicubic resize can take a value, and all of an image's values on average."""
MOST_MASK_CLASSES = 32


class Foveate:
    """Replaces PIL images, arrays and tensors, single or batched, by their reconstructions.

    It belongs after the resize and crop and before the normalisation: `insert_into` and `wrap`
    put it there, and `size` does the resize and crop itself. Without a `seed`, each image draws
    one from its own pixels, so results differ between images and do not depend on the workers.
    With `in_torch`, a batch of tensors is done all at once on its own device; by default, that is
    so on any device but the CPU. The other options are those of `foveate.reconstruct`.

    Once torch has been imported, it is a torch module.
    """

    def __new__(cls, *_: Any, **__: Any) -> Any:
        if cls is Foveate and sys.modules.get("torch"):
            from foveate.integrations.torch_modules import FoveateModule

            return FoveateModule.__new__(FoveateModule)
        return super().__new__(cls)

    @takes_options("budget", "preset")
    def __init__(
        self, options: Options, seed: int | None = None, *, in_torch: bool | None = None
    ) -> None:
        # Fail where the pipeline is built, not in one of its workers.
        find_preset(options.preset, options.camera)
        self.options = options if seed is None else replace(options, seed=seed)
        self._seeded, self._in_torch, self._totals = seed is not None, in_torch, SharedTotals()

    vars(__new__)["__signature__"] = signature(__init__)  # so that `help` shows the options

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
        return self.forward(images, *targets)

    def forward(self, images: Any, /, *targets: Any) -> Any:
        """`targets`, such as labels, masks and boxes, change only to follow a resize by `size`."""
        if targets:
            return tuple(self._sample([images, *targets]))
        match images:
            case Mapping() if "image" in images:
                keys = ["image", *(key for key in images if key != "image")]
                done = self._sample([images[key] for key in keys], keys)
                return {**images, **dict(zip(keys, done, strict=True))}
            case list() | tuple() if _is_sample(images):
                return like(images, self._sample(images))
            case list() | tuple():
                return like(images, [self.forward(each) for each in images])
            case Image.Image():
                rebuilt = Image.fromarray(self._rebuild(images))
                is_grey = images.mode == "L" and not self.options.mosaic
                return rebuilt.convert("L") if is_grey else rebuilt
            case _ if not hasattr(images, "shape"):
                raise ImageError(
                    "Foveate takes PIL images, arrays and tensors, single or batched, "
                    f"got {type(images).__name__}; for a file, use foveate.reconstruct"
                )
            case _ if len(images.shape) > 3:
                return self._batch(images) if len(images) else images
        scene = without_overshoot(images)
        picture = self._rebuild(images if scene is None else scene)
        return to_array(picture, images, self.options.bit_depth, self.options.mosaic)

    def insert_into(self, transform: Callable[..., Any]) -> Callable[..., Any]:
        """A copy of a torchvision or timm transform, with this step before its normalisation."""
        with needs("train", "Inserting into a transform"):
            from foveate.integrations.torch_pipelines import inserted
        return inserted(self, transform)

    def wrap(
        self, model: nn.Module, mean: Colour | None = None, std: Colour | None = None
    ) -> nn.Module:
        """The classifier behind this step. It takes the same normalised batches as before.

        `mean` and `std` default to the model's own, or to the usual ones that the batch shows.
        """
        with needs("train", "Wrapping a torch model"):
            from foveate.integrations.torch_modules import Foveated
        return Foveated(self, model, mean, std)

    def _sample(self, items: Sequence[Any], keys: Sequence[object] = ()) -> list[Any]:
        """The first item is an image, unless torchvision's types say which are."""
        kinds = [declared_kind(item) for item in items]
        first = next((n for n, kind in enumerate(kinds) if kind in (None, "Image", "Video")), 0)
        if not _sides(items[first]) and "Image" in kinds:
            first = kinds.index("Image")
        sides, size = _sides(items[first]), self.options.size

        def done(n: int, item: Any) -> Any:
            if n == first or kinds[n] in ("Image", "Video"):
                return self.forward(_as_stored(item))
            return (
                reframed(item, sides, size, str(keys[n]) if keys else "")
                if size and sides
                else item
            )

        return [done(n, item) for n, item in enumerate(items)]

    def _batch(self, images: Any) -> Any:
        in_torch = is_tensor(images) and len(images.shape) == 4 and self._in_torch is not False
        if in_torch and (self._in_torch or images.device.type != "cpu"):
            with needs("train", "A batch in torch"):
                from foveate.integrations.batches import can_run, foveate_batch
            if can_run(images, self.options) and (scenes := without_overshoot(images)) is not None:
                pictures, totals = foveate_batch(scenes, self.options)
                self._totals.add(totals)
                return pictures.as_subclass(type(images))
            note_once("Foveate cannot do this batch in torch, so its images go through the CPU")
        return stack([self.forward(image) for image in images], images)

    def _rebuild(self, image: Any) -> Picture:
        scene = load_scene(image, self.options)
        options = self.options if self._seeded else self.options.seeded_by(scene.tobytes())
        result = reconstruct(scene, options=options)
        self._totals.add(result.totals)
        return result.image


def without_overshoot(images: Any) -> Any:
    """Floats clipped to 0..1, or None if they lie further outside than a resize takes them."""
    if not (images.is_floating_point() if is_tensor(images) else images.dtype.kind == "f"):
        return images
    if 0 in images.shape:
        return images
    excess = abs(images - (clipped := images.clip(0, 1)))
    return clipped if (excess.max() <= MOST_OVERSHOOT) & (excess.mean() <= MEAN_OVERSHOOT) else None


def _is_sample(items: Sequence[Any]) -> bool:
    """Whether these are an image and its targets, and not several images."""
    if any(declared_kind(item) not in (None, "Image", "Video") for item in items):
        return True
    if isinstance(items, list):  # as a DataLoader gives a batch and its labels or masks
        return len(items) > 1 and bool(_sides(items[0])) and _is_target(items[1], items[0])
    return len(items) == 2 or len(set(map(_form, items))) > 1


def _is_target(item: Any, image: Any) -> bool:
    """Whether an item of a list belongs to the image before it, and is no image itself."""
    if not _sides(item):
        return True
    if _form(item) == _form(image):
        return False
    if getattr(image, "ndim", 0) > 3:
        return True
    return _sides(item) == _sides(image) and len(np.unique(as_numpy(item))) <= MOST_MASK_CLASSES


def _form(item: Any) -> object:
    """What the images of one list share, whatever their sides."""
    if isinstance(item, Image.Image):
        return item.mode
    shape = tuple(getattr(item, "shape", ()))
    channels = len(shape) > 2 and shape[-3 if channels_first(shape[-3:], is_tensor(item)) else -1]
    return type(item), getattr(item, "dtype", None), len(shape), channels


def _sides(image: Any) -> tuple[int, int] | None:
    """The height and width of an image, or of a batch's images. None if it is neither."""
    if isinstance(image, Image.Image):
        return image.height, image.width
    if len(shape := tuple(getattr(image, "shape", ()))[-3:]) < 2:
        return None
    return shape[-2:] if channels_first(shape, is_tensor(image)) else shape[:2]


def _as_stored(image: Any) -> Any:
    """An image is not turned upright when it has targets, since they would not turn with it."""
    if isinstance(image, Image.Image) and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = image.copy()
        image.info = {
            key: value
            for key, value in image.info.items()
            if key in ("icc_profile", "transparency")
        }
    return image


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
