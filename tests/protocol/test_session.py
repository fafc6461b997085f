import io
import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foveate
from foveate.errors import FoveateError, OptionError, ReadoutError, TooLargeError
from foveate.images.writer import encode
from foveate.observer.presets import PRESETS
from foveate.options import DEFAULTS, OPTIONS
from foveate.protocol import requests, wire
from foveate.protocol.requests import (
    Advance,
    Close,
    FoveaField,
    Look,
    Open,
    Run,
    Samples,
    Show,
    Stop,
)
from foveate.protocol.session import ALLOWED, FATAL, Session, State
from foveate.protocol.wire import ProtocolError
from tests.protocol.sessions import ask, opened

SMALL = encode(np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8))
HELD = Open(height=24, width=40)


def pixels(picture):
    return np.load(io.BytesIO(picture.payload))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_sensor_gives_the_librarys_glimpse_at_a_fovea(preset, photo, png):
    session = opened(Open(payload=png, preset=preset, format="npy"))
    (reply,) = ask(session, Look(fovea=FoveaField(x=50, y=120)))
    observer = foveate.Observer(224, 224, preset=preset)
    glimpse = foveate.Camera(photo).read(observer.readout_at(foveate.Fovea(50, 120)))
    observer.see(glimpse)
    assert reply.payload == glimpse.to_bytes()
    assert (reply.samples, reply.pixels_read) == (len(glimpse.samples), glimpse.readout.cost)
    assert np.array_equal(pixels(*ask(session, Show())), observer.reconstruct())
    assert np.array_equal(pixels(*ask(session, Show(view="glimpse"))), glimpse.draw())


@pytest.mark.parametrize("preset", PRESETS)
def test_a_run_equals_the_library_with_a_picture_after_each_glimpse(preset, photo, png):
    expected = foveate.reconstruct(photo, preset=preset, seed=3)
    *sent, done = ask(opened(Open(payload=png, preset=preset, seed=3, format="npy")), Run())
    assert [reply.payload for reply in sent[::2]] == [g.to_bytes() for g in expected.glimpses]
    assert [reply.type for reply in sent[1::2]] == ["picture"] * len(expected.glimpses)
    assert np.array_equal(pixels(sent[-1]), expected.image)
    assert done.reason == "spent"


def test_looks_within_the_budget_end_before_they_would_pass_it(png):
    session, fovea = opened(Open(payload=png, budget=0.1)), FoveaField(x=50, y=120)
    *_, last = (ask(session, Look(fovea=fovea, within_budget=True))[0] for _ in range(9))
    assert (last.type, last.reason) == ("done", "spent")
    assert 0 < session.summary(1).share <= 0.1
    ask(session, Look(fovea=fovea))
    assert session.summary(1).share > 0.1


def test_a_stopped_run_can_be_taken_up_again(photo, png):
    session = opened(Open(payload=png, format="npy"))
    session.receive(Run(pictures="none"))
    assert [reply.reason for reply in session.receive(Stop())] == ["stopped"]
    assert session.receive(Stop()) == []
    *_, picture, _ = ask(session, Run(pictures="last"))
    assert np.array_equal(pixels(picture), foveate.reconstruct(photo).image)


def test_a_readout_counts_only_once_it_is_answered():
    session = opened(HELD)
    (readout,) = ask(session, Look())
    assert session.summary(1).pixels_read == 0
    assert ask(session, Samples(payload=bytes(3 * readout.samples))) == []
    assert session.summary(1).pixels_read == readout.pixels_read


def test_only_a_session_with_a_rate_is_paced():
    free, paced = opened(Open(payload=SMALL)), opened(Open(payload=SMALL, rate=100, exposure=0.5))
    (glimpse,) = ask(paced, Look())
    assert paced.delay(glimpse) == glimpse.pixels_read / 100 + 0.5
    assert free.delay(*ask(free, Look())) == paced.delay(*ask(paced, Show())) == 0


def test_a_glimpse_that_would_hold_the_link_too_long_ends_the_run_and_reads_nothing(png):
    session = opened(Open(payload=png, rate=1))
    with pytest.raises(OptionError, match="would take"):
        ask(session, Run())
    assert (session.state, session.summary(1).glimpses) == (State.IDLE, 0)


def test_a_camera_is_held_to_the_limit_on_pixels():
    with pytest.raises(TooLargeError, match="65535×65535"):
        opened(Open(height=65535, width=65535))


@pytest.mark.parametrize(
    ("before", "request_", "error", "named"),
    [
        ([], Look(), ProtocolError, "look message is out of order before the session is open"),
        ([HELD], HELD, ProtocolError, "open message is out of order"),
        ([HELD], Samples(payload=b""), ProtocolError, "samples message is out of order"),
        ([HELD, Look()], Show(), ProtocolError, "while samples are awaited"),
        ([HELD, Look()], Samples(payload=b"abc"), ReadoutError, "bytes of samples, got 3"),
        ([HELD], Advance(payload=SMALL), ProtocolError, "carries an image"),
        ([Open(payload=SMALL)], Advance(), ProtocolError, "carries an image"),
        ([HELD, Close()], Look(), ProtocolError, "after the session has closed"),
    ],
)
def test_a_message_out_of_order_is_named(before, request_, error, named):
    session = Session()
    for earlier in before:
        ask(session, earlier)
    with pytest.raises(error, match=named):
        ask(session, request_)


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        ("", "not JSON"),
        ("[" * 3000, "not JSON"),
        ("x" * 5000, "at most 4096"),
        ("[]", "whose type is one of open"),
        ('{"type": []}', "whose type is one of open"),
        (b"\x89PNG", "must start with a line of JSON"),
        ('{"type": "open"}', "either an image"),
        ('{"type": "open", "height": 8, "width": 8, "budget": NaN}', "budget"),
        ('{"type": "open", "payload": "text"}', "payload"),
        ('{"type": "samples"}', "payload"),
        (b'{"type": "look"}\nmore', "unknown option 'payload'"),
        ('{"type": "look", "fovea": {"x": 1}}', "y: Field required"),
    ],
)
def test_a_malformed_message_is_named(frame, named):
    with pytest.raises(ProtocolError, match=named):
        requests.decode(frame)


NAMES = sorted(
    {name for kind in wire.by_type(requests.Request).values() for name in kind.model_fields}
)
TYPES = sorted({name for allowed in ALLOWED.values() for name in allowed})
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)
HEADERS = st.builds(
    lambda fields, name: json.dumps({**fields, "type": name}),
    st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2),
    st.sampled_from(TYPES),
)
FRAMES = st.one_of(
    st.text(),
    st.binary(),
    HEADERS,
    st.builds(lambda header, payload: f"{header}\n".encode() + payload, HEADERS, st.binary()),
)


@settings(max_examples=300)
@given(FRAMES)
def test_any_frame_is_refused_or_survives_a_round_trip(frame):
    try:
        request = requests.decode(frame)
    except ProtocolError as error:
        assert 0 < len(str(error)) < 600  # noqa: PT017
    else:
        assert requests.decode(wire.encode(request)) == request


NUMBERS = st.floats(-5, 45) | st.floats(allow_nan=False, allow_infinity=False)
OPENINGS = st.builds(
    lambda source, options: Open(**source, **options),
    st.sampled_from(
        [{"payload": SMALL}, {"payload": SMALL, "size": 9}, {"height": 1, "width": 70}]
    ),
    st.fixed_dictionaries(
        {
            "preset": st.sampled_from(sorted(PRESETS)),
            "video": st.booleans(),
            "track": st.booleans(),
            "format": st.just("npy"),
        },
        optional={"budget": st.floats(0.02, 1), "seed": st.integers(0), "rate": st.floats(1, 1e4)},
    ),
)
MOVES = st.one_of(
    st.sampled_from([Look(), Stop(), Show(), Show(view="glimpse"), Advance(payload=SMALL)]),
    st.sampled_from([Run(), Run(pictures="last"), Advance(), Advance(payload=SMALL[:99])]),
    st.builds(Look, fovea=st.builds(FoveaField, x=NUMBERS, y=NUMBERS, radius=st.floats(1e-9, 256))),
)


@settings(max_examples=100)
@given(OPENINGS, st.lists(MOVES, max_size=8))
def test_in_any_conversation_errors_are_ours_and_the_summary_is_what_was_told(opening, moves):
    counted, told = [], 0
    session = Session(count=counted.append)
    moves = [opening, *moves]
    while moves or session.state is State.RUNNING:
        try:
            running = session.state is State.RUNNING
            answers = session.step() if running else session.receive(moves.pop(0))
        except FATAL:
            break
        except FoveateError:
            continue
        for answer in answers:
            told += getattr(answer, "pixels_read", 0)
            if answer.type == "readout":
                moves.insert(0, Samples(payload=bytes(3 * answer.samples)))
    assert sum(totals.pixels_read for totals in counted) == told
    assert getattr(session.summary(1), "pixels_read", 0) == told


def test_text_options_are_held_to_known_names_so_that_none_names_a_file_or_module():
    text = {name for name, option in OPTIONS.items() if option.kind not in (int, float, bool)}
    names = text & Open.model_fields.keys()
    assert names == {"preset", "profile", "mosaic"}
    for name, value in product(names, (__file__, "this:default")):
        with pytest.raises(OptionError, match=f"unknown {name}"):
            Open(height=8, width=8).model_copy(update={name: value}).amend(DEFAULTS)


def test_an_open_message_leaves_out_options_that_an_older_server_may_not_know():
    message = wire.encode(Open(height=8, width=8, budget=0.5, noise=0))
    assert json.loads(message).keys() & OPTIONS.keys() == {"budget"}
