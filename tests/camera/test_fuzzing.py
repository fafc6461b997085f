"""Damaged bytes of every preset's readouts and glimpses, through to a camera and an observer."""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foveate
from foveate import Camera, FoveateError, Glimpse, Observer, Readout, VideoObserver
from foveate.observer.presets import PRESETS

SIZE = 40, 50
SCENE = np.random.default_rng(0).integers(256, size=(*SIZE, 3), dtype=np.uint8)
EXTREMES = [b"\0" * 4, b"\xff" * 4, b"\xff\x7f", b"\xf0\x7f", b"\x80\x7f", b"\0", b"\1", b"\xff"]
damage = st.tuples(
    st.integers(0, 70) | st.integers(0),
    st.binary(max_size=3) | st.sampled_from(EXTREMES),
    st.booleans(),
)

pytestmark = pytest.mark.parametrize("preset", PRESETS)


@cache
def glimpses(preset):
    return foveate.reconstruct(SCENE, 0.3, preset).glimpses


def damaged(data, at, patch, cut):
    at %= len(data)
    return data[:at] + patch + (b"" if cut else data[at + len(patch) :])


@settings(max_examples=150)
@given(st.integers(0, 6), damage)
def test_a_damaged_readout_is_refused_or_is_read_and_seen(preset, n, harm):
    readout = glimpses(preset)[n % len(glimpses(preset))].readout
    with suppress(FoveateError):
        readout = Readout.from_bytes(damaged(readout.to_bytes(), *harm), SIZE)
        assert Readout.from_bytes(readout.to_bytes()) == readout
        glimpse = Camera(SCENE).read(readout)
        assert glimpse.draw().shape == SCENE.shape
        Observer(*SIZE, 0.3, preset).see(glimpse)


@settings(max_examples=60)
@given(st.integers(0, 6), damage, st.sampled_from([Observer, VideoObserver]))
def test_a_damaged_glimpse_is_refused_or_gives_a_picture(preset, n, harm, kind):
    n, observer = n % len(glimpses(preset)), kind(*SIZE, 0.3, preset)
    with suppress(FoveateError):
        odd = Glimpse.from_bytes(damaged(glimpses(preset)[n].to_bytes(), *harm))
        for glimpse in (*glimpses(preset)[:n], odd):
            observer.see(glimpse)
        observer.next_readout()
        assert observer.reconstruct().shape == SCENE.shape
