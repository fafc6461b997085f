import io
import tracemalloc

import numpy as np
import pytest

from foveate import Camera, Readout
from foveate.errors import OptionError
from foveate.images.writer import encode
from foveate.protocol.requests import Advance, FoveaField, Look, Open, Run, Samples, Show, Stop
from foveate.targeting.video import View, annotate, track_video
from tests.protocol.sessions import ask, opened
from tests.targeting.clips import BACKGROUND, crossing

FILE = encode(BACKGROUND)


def test_the_picture_is_drawn_from_the_glimpse_and_the_tracks():
    first, *rest = frames = list(crossing(10))
    session = opened(Open(payload=encode(first), track=True, format="npy"))
    ask(session, Run())
    for frame in rest:
        ask(session, Advance(payload=encode(frame)))
        _, picture, done = ask(session, Run())
    *_, expected = track_video(frames)
    assert done.sightings == expected.sightings != ()
    drawn = annotate(View.of(expected.glimpse).picture(), expected)
    assert np.array_equal(np.load(io.BytesIO(picture.payload)), drawn)


def test_a_frame_has_no_tracks_until_it_has_been_read():
    session = opened(Open(height=24, width=40, track=True))
    (readout,) = ask(session, Look())
    ask(session, Samples(payload=bytes(3 * readout.samples)))
    assert [done.sightings for done in ask(session, Look())] == [()]
    ask(session, Advance())
    ask(session, Run())
    assert [done.sightings for done in ask(session, Stop())] == [None]


@pytest.mark.parametrize(
    ("request_", "named"),
    [(Look(fovea=FoveaField(x=1, y=1)), "places its own foveae"), (Show(), "no tracks to show")],
)
def test_a_senseless_request_is_named_and_the_session_goes_on(request_, named):
    session = opened(Open(payload=FILE, track=True))
    with pytest.raises(OptionError, match=named):
        ask(session, request_)
    assert [reply.type for reply in ask(session, Run(pictures="none"))] == ["glimpse", "done"]


@pytest.mark.parametrize("budget", [0.03, 0.99, 1])
def test_a_session_keeps_under_20_bytes_a_pixel(budget):
    """The server bounds its streams' memory by their scenes' pixels."""
    cameras = [Camera(frame) for frame in crossing(8)]
    tracemalloc.start()
    try:
        session = opened(Open(height=243, width=325, track=True, budget=budget))
        while cameras:
            (asked,) = ask(session, Run(pictures="none"))
            samples = cameras.pop(0).read(Readout.from_bytes(asked.payload)).samples.tobytes()
            ask(session, Samples(payload=samples))
            ask(session, Advance())
        del samples, asked
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 20 * 243 * 325
