"""Figures over independent runs, with their 95% intervals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.evaluation.statistics import Estimate

Z = 1.96


def share(hits: Sequence[bool]) -> Estimate:
    """The share of hits, with Wilson's interval, which is also valid at 0 and 1."""
    n, p = len(hits), sum(hits) / len(hits)
    centre, half = n * p + Z**2 / 2, Z * math.sqrt(n * p * (1 - p) + Z**2 / 4)
    return Estimate(p, max((centre - half) / (n + Z**2), 0), min((centre + half) / (n + Z**2), 1))


def mean(values: Sequence[float] | NDArray[Any]) -> Estimate:
    """The mean of independent runs, with the normal interval."""
    centre = float(np.mean(values))
    half = Z * float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0
    return Estimate(centre, centre - half, centre + half)
