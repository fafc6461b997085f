"""What a profile does to an exposure: the scene moves, a filter colours it, and noise is added."""

import math

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Levels, Picture, bands
from foveate.camera.readout import Colours, Readout
from foveate.errors import ReadoutError
from foveate.light import BAYER_SHARES, LUMINANCE, SRGB, Floats, bayer_channels, to_bytes
from foveate.profiles import Profile

COLOURS = {
    "rgb": (Colours.RGB,),
    "monochrome": (Colours.GREY,),
    "bayer": (Colours.GREY, Colours.PLANES, Colours.MOSAIC),
}
_STEPS_A_PIXEL = 4


def check_readable(readout: Readout, profile: Profile) -> None:
    """Refuse what this camera cannot read."""
    if readout.colours not in COLOURS[profile.colour_filter]:
        fault = f"its colour filter is {profile.colour_filter}"
    elif readout.colours == Colours.MOSAIC and not readout.grids:
        fault = "only even bins form a mosaic"
    elif (
        readout.colours == Colours.GREY
        and profile.colour_filter == "bayer"
        and _has_small_bins(readout)
    ):
        fault = "a grey sample needs all four colours of the filter"
    elif profile.windows and readout.windows > profile.windows:
        fault = f"it reads at most {profile.windows} windows, not {readout.windows}"
    elif missing := [side for side in readout.bin_sides if not profile.has_bin(side)]:
        fault = f"it cannot bin by {missing[0]}"
    elif profile.exposures and round(1 / readout.exposure) > profile.exposures:
        fault = f"it takes at most {profile.exposures} exposures a frame"
    else:
        return
    raise ReadoutError(
        f"the camera {profile.name} cannot make this {readout.sensor} readout: {fault}. "
        "Give the observer the same profile, and a preset that suits it"
    )


def _has_small_bins(readout: Readout) -> bool:
    return bool(np.less(readout.areas(), 4).any())


def shifted(scene: Picture, down: int, across: int) -> Picture:
    """The scene from a camera that has turned by whole pixels."""
    rows = scene.take(np.arange(scene.shape[0]) + down, 0, mode="clip")
    return rows.take(np.arange(scene.shape[1]) + across, 1, mode="clip")


def moved(scene: Picture, start: complex, end: complex) -> Picture:
    """The mean light of the scene while it shifts from `start` to `end`, in pixels as x + iy."""
    steps = math.ceil(_STEPS_A_PIXEL * abs(end - start)) + 1
    path = start + (end - start) * (np.arange(steps) + 0.5) / steps
    (downs, down), (acrosses, across) = _taps(path.imag), _taps(path.real)
    kernel = (down.T @ across / steps).astype(np.float32)
    height, width, _ = scene.shape
    blurred = np.empty_like(scene)
    for band in bands(height, 3 * width):
        light = np.float32(0)
        for y, weights in zip(downs, kernel, strict=True):
            rows = SRGB.decode(scene.take(np.arange(band.start, band.stop) + y, 0, mode="clip"))
            for x, weight in zip(acrosses[weights > 0], weights[weights > 0], strict=True):
                light = light + weight * rows.take(np.arange(width) + x, 1, mode="clip")
        blurred[band] = to_bytes(SRGB.encode(np.asarray(light)))
    return blurred


def _taps(shifts: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The whole offsets that these shifts read from, and shifts × offsets linear weights."""
    offsets = np.arange(math.floor(-shifts.max()), math.ceil(-shifts.min()) + 1)
    return offsets, (1 - np.abs(offsets + shifts[:, None])).clip(0)


def sense(
    levels: Levels, readout: Readout, profile: Profile, random: np.random.Generator
) -> tuple[Levels, float]:
    """From a readout's exact RGB means to what the camera gives, and the noise that it expects.

    Charge is binned before it is read, so a sample has read noise once, and the photon noise of all
    its photosites together.
    """
    signal = profile.signal(readout.exposure)
    if readout.colours == Colours.RGB and not (signal or profile.bit_depth):
        return levels, 0.0
    light, photosites = _filtered(SRGB.decode(levels), readout, profile)
    if signal:
        white = signal * photosites
        collected = random.poisson(light.astype(np.float64).clip(0) * white / 255)
        electrons = collected + random.normal(0, profile.read_noise, light.shape)
        light = (255 * electrons / white).astype(np.float32)
    if profile.bit_depth:
        step = 255 / (2**profile.bit_depth - 1)
        light = np.rint(light / step) * np.float32(step)
    return SRGB.encode(light), round(profile.noise(readout.exposure, photosites), 1)


def _filtered(light: Floats, readout: Readout, profile: Profile) -> tuple[Floats, float | Floats]:
    """The light of each value that is converted, and how many photosites collected it."""
    areas = readout.areas()
    match readout.colours:
        case Colours.GREY:
            weights = BAYER_SHARES if profile.colour_filter == "bayer" else LUMINANCE
            return (light * weights).sum(1, keepdims=True), areas
        case Colours.PLANES:
            return light, areas * BAYER_SHARES
        case Colours.MOSAIC:
            picked = np.concatenate([bayer_channels(*grid) for grid in readout.grids], None)[
                :, None
            ]
            return np.take_along_axis(light, picked, 1), np.maximum(areas * BAYER_SHARES[picked], 1)
    return light, areas
