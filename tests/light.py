"""Oracles for means of light."""

import numpy as np


def to_light(levels):
    """IEC 61966-2-1."""
    v = np.asarray(levels, float) / 255
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)


def to_srgb(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def mean_of_light(levels, axis=None):
    return to_srgb(to_light(levels).mean(axis))
