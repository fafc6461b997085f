"""Other people's implementations, against which ours are tested and timed."""

from functools import cache
from itertools import pairwise

import numpy as np
from filterpy.kalman import KalmanFilter
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import mutual_info_score


def sklearn_information(picture, target, step=1):
    windows = sliding_window_view(picture, target.shape)[::step, ::step]
    return np.array(
        [[mutual_info_score(target.ravel(), w.ravel()) for w in row] for row in windows]
    )


@cache
def _motion(ticks, agility):
    """F and Q of (x, y, vx, vy), built up one millisecond at a time."""
    tick = np.kron([[1, 0.001], [0, 1]], np.eye(2))
    f, q = np.eye(4), np.zeros((4, 4))
    for _ in range(ticks):
        f, q = tick @ f, tick @ q @ tick.T + agility**2 * np.diag([0.01, 0.01, 1, 1])
    return f, q


def filterpy_positions(frames, run, target, agility):
    """FilterPy's estimates of one track, from the observations that our filter had."""
    kalman = KalmanFilter(4, 2)
    kalman.H = np.eye(2, 4)
    kalman.x = np.array([*frames[0].observed[:, run, target], 0, 0])
    kalman.P = np.diag([frames[0].variance[run, target]] * 2 + [400.0] * 2)
    positions = [kalman.x[:2]]
    for before, frame in pairwise(frames):
        kalman.F, kalman.Q = _motion(frame.tick - before.tick, agility)
        kalman.predict()
        kalman.update(frame.observed[:, run, target], float(frame.variance[run, target]))
        positions.append(kalman.x[:2])
    return np.array(positions)
