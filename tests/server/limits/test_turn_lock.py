from threading import Lock

import numpy as np
import pytest

import foveate
from foveate.server.limits.workers import TurnLock


class Watched:
    """A lock that counts how often it was given up."""

    def __init__(self):
        self.lock, self.given_up = Lock(), 0
        self.acquire = self.lock.acquire

    def release(self):
        self.given_up += 1
        self.lock.release()


@pytest.mark.parametrize(("preset", "networks"), [("default", 3), ("uniform", 0)])
def test_a_turn_is_taken_after_each_network_and_given_up_again(photo, preset, networks):
    turns = TurnLock()
    turns.lock = turn = Watched()
    models = foveate.Models(around_run=turns.released)
    result = turns.run(lambda: foveate.reconstruct(photo, preset=preset, models=models))
    assert np.array_equal(result.image, foveate.reconstruct(photo, preset=preset).image)
    assert (turn.given_up, turn.lock.locked()) == (networks, False)


def test_work_that_fails_gives_up_its_turn(photo):
    turns = TurnLock()
    models = foveate.Models(around_run=turns.released)
    with pytest.raises(foveate.FoveateError):
        turns.run(lambda: [foveate.reconstruct(each, models=models) for each in (photo, b"none")])
    assert not turns.lock.locked()
