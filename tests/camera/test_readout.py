import pickle

import pytest

import foveate
from foveate import Fovea, FoveateError, Glimpse, Readout
from foveate.camera.bins import EvenBins

READOUT = Fovea(20, 20).superpixels(40, 50).to_bytes()


@pytest.mark.parametrize("preset", ["default", "uniform", "saccadic-7x7"])
def test_glimpses_survive_bytes_and_pickle(photo, preset):
    for glimpse in foveate.reconstruct(photo, preset=preset, noise=1.7).glimpses:
        for copy in (Glimpse.from_bytes(glimpse.to_bytes()), pickle.loads(pickle.dumps(glimpse))):
            assert copy == glimpse
            assert copy.noise == glimpse.noise
            assert (copy.draw() == glimpse.draw()).all()


def test_the_first_version_of_the_format_stays_readable():
    stored = bytes([1, 40, 0, 50, 0, 6]) + b"binned" + bytes([4, 0, 5, 0])
    assert Readout.from_bytes(stored) == EvenBins(40, 50, rows=4, columns=5)


def test_readouts_cost_far_fewer_bytes_than_their_samples(photo):
    result = foveate.reconstruct(photo)
    assert sum(len(g.readout.to_bytes()) for g in result.glimpses) < 0.2 * 3 * result.pixels_read


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut short"),
        (b"\x09" + READOUT[1:], "version 1 or 2, got 9"),
        (READOUT.replace(b"superpixel", b"superpixie"), "unknown sensor"),
        (READOUT[:-3], "exactly 5×7 blocks"),
        (READOUT + b"!", "exactly 5×7 blocks"),
    ],
)
def test_a_malformed_readout_is_refused_by_name(data, cause):
    with pytest.raises(FoveateError, match=cause):
        Readout.from_bytes(data)
