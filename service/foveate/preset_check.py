"""The contract of a preset and its sensor, as a check that authors can run."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from foveate.arrays import Picture
from foveate.camera.glimpse import Glimpse
from foveate.episode import pair, reconstruct, saccades
from foveate.errors import FoveateError
from foveate.observer.observer import Observer
from foveate.observer.presets import find_preset
from foveate.options import Options, takes_options

SHAPES = (64, 64), (37, 90), (90, 37)
MAX_GLIMPSES = 1000


@takes_options("preset")
def check_preset(options: Options) -> None:
    """Run a preset on a few scenes, and raise a `FoveateError` that says which rule it breaks."""
    random = np.random.default_rng(0)
    for height, width in SHAPES:
        for budget in [options.budget] if options.budget else [None, 0.05, 0.5, 1]:
            scene = random.integers(256, size=(height, width, 3), dtype=np.uint8)
            if fault := next(_faults(scene, replace(options, budget=budget)), None):
                raise FoveateError(
                    f"the preset {options.preset!r} fails on a scene of {height}×{width} "
                    f"with budget={budget}: {fault}"
                )


def _faults(scene: Picture, options: Options) -> Iterator[str]:
    camera, observer = pair(scene, Observer, options)
    glimpses = tuple(islice(saccades(camera, observer), MAX_GLIMPSES))
    if len(glimpses) in (0, MAX_GLIMPSES):
        yield f"`readouts` must give 1 to {MAX_GLIMPSES - 1} readouts, and then end"
    if observer.pixels_read > observer.allowance:
        yield f"it read {observer.pixels_read} pixels, past its allowance of {observer.allowance}"
    picture = observer.reconstruct()
    yield from _picture_faults("picture", picture, scene)
    for glimpse in glimpses:
        yield from _sensor_faults(glimpse, scene)

    if find_preset(options.preset).runs_on(lit := replace(options.camera, electrons=1e6)):
        reconstruct(scene, profile=lit, options=options)  # fails if `exposures` is too low
    again = reconstruct(scene, options=options)
    if again.glimpses != glimpses or not np.array_equal(again.image, picture):
        yield "two runs differ; seed every random draw with `config.options.seed`"
    replay = Observer(camera.height, camera.width, options=options)
    for glimpse in glimpses:
        replay.see(Glimpse.from_bytes(glimpse.to_bytes()))
    if not np.array_equal(replay.reconstruct(), picture):
        yield "replaying its glimpses gives another picture; change state only in `absorb`"


def _sensor_faults(glimpse: Glimpse, scene: Picture) -> Iterator[str]:
    kind = type(glimpse.readout)
    if (
        not hasattr(kind, "sensor")
        or type(Glimpse.from_bytes(glimpse.to_bytes()).readout) is not kind
    ):
        yield f"{kind.__name__} needs a name of its own, from `foveate.register_sensor`"
    if pickle.loads(pickle.dumps(glimpse)) != glimpse:
        yield f"{kind.__name__}.unpack does not undo `pack`"
    yield from _picture_faults(f"{kind.__name__}.draw", glimpse.draw(), scene)


def _picture_faults(method: str, picture: Picture, scene: Picture) -> Iterator[str]:
    found = np.asarray(picture)
    if (found.shape, found.dtype) != (scene.shape, scene.dtype):
        yield f"`{method}` must give uint8 {scene.shape}, got {found.dtype} {found.shape}"
