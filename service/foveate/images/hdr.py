"""From high dynamic range and wide primaries to sRGB. The codes are those of ITU-T H.273.

Light is measured in reference whites, of 203 cd/m² (ITU-R BT.2408). It is kept as it is up to a
knee, and all that is brighter is pressed into the room above, so reference white becomes 243.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.arrays import Picture

SRGB, LINEAR, PQ, HLG = 13, 8, 16, 18
BT709, UNSPECIFIED, BT2020 = 1, 2, 9

_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
_PRIMARIES = {
    BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: _P3,
    12: _P3,
}
_D65 = 0.3127, 0.3290
_REFERENCE_WHITE = 203
_KNEE = 0.8
_BRIGHTEST = 16
"""Any more light than this rounds to 255."""
_STEPS = 1 << 14
"""Entries for each reference white in the table from light to sRGB."""
_BAND = 1 << 15
"""The pixels that are converted at a time, few enough to stay in the processor's cache."""


def is_hdr(transfer: int) -> bool:
    return transfer in (PQ, HLG)


def differs_from_srgb(transfer: int, primaries: int) -> bool:
    """Viewers show the usual curves of video as they show sRGB's."""
    return transfer in (LINEAR, PQ, HLG) or (primaries in _PRIMARIES and primaries != BT709)


def to_sdr(rgb: NDArray[Any], transfer: int, primaries: int) -> Picture:
    """`rgb` is H×W×3, over the full range of uint8 or uint16. Grey stays exactly grey."""
    if primaries not in _PRIMARIES:
        primaries = BT2020 if primaries == UNSPECIFIED and is_hdr(transfer) else BT709
    to_xyz = _to_xyz(primaries)
    matrix = np.linalg.solve(_to_xyz(BT709), to_xyz).astype(np.float32)
    luminance = to_xyz[1].astype(np.float32)
    to_light, to_level = _light(transfer, np.iinfo(rgb.dtype).max), _levels(is_hdr(transfer))

    pixels = rgb.reshape(-1, 3)
    picture = np.empty(pixels.shape, np.uint8)
    for start in range(0, len(pixels), _BAND):
        light = to_light.take(pixels[start : start + _BAND].T)
        if transfer == HLG:  # the system gamma, 1.2, of a display of 1000 cd/m²
            light *= (luminance @ light) ** 0.2 * (1000 / _REFERENCE_WHITE)
        # Each row of the matrix sums to 1, so this is matrix @ light with no rounding on grey.
        light = light[1] + matrix @ (light - light[1])
        steps = (light * _STEPS).astype(np.int32)
        picture[start : start + _BAND] = to_level.take(steps, mode="clip").T
    return picture.reshape(rgb.shape)


def _to_xyz(primaries: int) -> NDArray[np.float64]:
    x, y = np.transpose([*_PRIMARIES[primaries], _D65])
    xyz = np.stack((x, y, 1 - x - y)) / y
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))


@cache
def _light(transfer: int, top: int) -> NDArray[np.float32]:
    """The light of each code from 0 to `top`. PQ and HLG are as in ITU-R BT.2100."""
    signal = np.linspace(0, 1, top + 1)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (16384 / 2610) * 10_000 / _REFERENCE_WHITE
    elif transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    elif transfer == LINEAR:
        light = signal
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return np.asarray(light, np.float32)


@cache
def _levels(tone_mapped: bool) -> NDArray[np.uint8]:
    light = (np.arange(_BRIGHTEST * _STEPS) + 0.5) / _STEPS
    if tone_mapped:
        excess = (light - _KNEE).clip(0)
        light = light.clip(0, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    signal = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * signal.clip(0, 1)), np.uint8)
