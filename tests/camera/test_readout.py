import contextlib
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foveate
from foveate import Fovea, FoveateError, Glimpse, Readout
from foveate.camera.bins import EvenBins

READOUTS = [Fovea(20, 20).superpixels(40, 50).to_bytes(), EvenBins(40, 50, 4, 5).to_bytes()]


@pytest.mark.parametrize("preset", ["default", "uniform"])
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
        (b"\x09" + READOUTS[0][1:], "version 1, got 9"),
        (READOUTS[0].replace(b"superpixel", b"superpixie"), "unknown sensor"),
        (READOUTS[0][:-3], "exactly 5×7 blocks"),
        (READOUTS[0] + b"!", "exactly 5×7 blocks"),
    ],
)
def test_a_malformed_readout_is_refused_by_name(data, cause):
    with pytest.raises(FoveateError, match=cause):
        Readout.from_bytes(data)


@settings(max_examples=400)
@given(st.sampled_from(READOUTS), st.integers(0, 400), st.binary(max_size=3), st.booleans())
def test_a_damaged_readout_is_refused_or_can_be_read(photo, data, at, patch, cut):
    at %= len(data)
    damaged = data[:at] + patch + (b"" if cut else data[at + len(patch) :])
    with contextlib.suppress(FoveateError):
        readout = Readout.from_bytes(damaged, (40, 50))
        assert len(foveate.Camera(photo[:40, :50]).read(readout).samples) == readout.count
