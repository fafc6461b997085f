import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foveate import Camera
from foveate.observer.superpixel import details
from foveate.observer.superpixel.canvas import Canvas


def every_rank(worth):
    """The slow way: each detail's rank is capped by the diagonal of every block round it."""
    ranks, ceiling = [], np.full(worth[0].shape[1:], np.inf)
    for level in worth:
        ranks.append(np.minimum(np.maximum(level, level[2]), ceiling))
        ceiling = np.kron(ranks[-1][2], np.ones((2, 2)))
    return ranks


@given(st.integers(1, 63 * 12), st.integers(0, 99), st.sampled_from([0, 1, 5]))
def test_the_choice_is_the_top_of_all_ranks_and_costs_a_sample_a_detail(count, seed, decimals):
    random = np.random.default_rng(seed)
    worth = [
        random.normal(-n, size=(3, 3 * 2**n, 4 * 2**n)).round(decimals).astype("f")
        for n in range(3)
    ]

    choice = details.choose(worth, Canvas(24, 32), 8, count)

    best = np.argsort(-np.concatenate(every_rank(worth), None), kind="stable")[:count]
    assert set(np.flatnonzero(choice.chosen)) == {n for n in best if n < 36}
    camera = Camera(np.zeros((24, 32, 3), np.uint8))
    for readout in details.readouts(choice, 24, 32):
        camera.read(readout)
    assert camera.ledger.pixels_read == choice.chosen.sum()
