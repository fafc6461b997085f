"""Reading a classifier's scores as probabilities, whichever form they come in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MANY = 10
"""A trained model's logits never all lie in 0..1 if there are this many."""


def probabilities(scores: NDArray[Any], bounded: Callable[[], bool]) -> NDArray[np.float64]:
    """One picture's probability of each class. A single score is that of class 1, against 0.

    Probabilities are kept as they are, since rounding has lost the small ones from their sum.
    A few scores in 0..1 may be logits or sigmoids: `bounded` says whether the model's always are.
    """
    values, count = _unscaled(scores), len(scores)
    sums_to_one = count > 1 and abs(values.sum() - 1) <= min(0.005 * count, 0.05)
    inside = values.min() >= 0 and values.max() <= 1 and (count == 1 or values.any())
    if inside and (sums_to_one or count >= MANY or scores.itemsize == 1 or bounded()):
        return np.append(1 - values, values) if count == 1 else values
    logits = np.append(0, values) if count == 1 else values
    weights = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def _unscaled(scores: NDArray[Any]) -> NDArray[np.float64]:
    """Probabilities that are given as 8 or 16 bits, or as percentages, brought to 0..1."""
    values = scores.astype(np.float64)
    levels = values + 128 * (scores.dtype == np.int8)
    if len(values) == 1 or levels.min() < 0 or levels.max() <= 1:
        return values
    if scores.itemsize == 1:  # softmax would make any lead of a few levels a certainty
        return levels / 255
    whole = bool((values == values.round()).all())
    # Rounding moves each score by half a step at most, and truncation loses a whole one.
    above, below = (np.count_nonzero(values) / 2 + 1, len(values)) if whole else (0.1, 0.1)
    for scale in (100, 255, 65535) if whole else (100,):
        if scale - below <= values.sum() <= scale + above:
            return np.minimum(values / scale, 1)
    return values
