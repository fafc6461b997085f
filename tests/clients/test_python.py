import asyncio
import inspect
import io
import threading

import numpy as np
import pytest
from PIL import Image

import foveate
import foveate_client
from foveate.episode import run
from foveate.errors import ImageWarning
from foveate.observer.observer import VideoObserver
from foveate.observer.presets import PRESETS
from foveate_client import AsyncClient, AsyncSession, Client, Session
from tests.programs import free_port

KEY = "open/sesame?"


def same(result, expected):
    assert isinstance(result, foveate.Result)
    return result.glimpses == expected.glimpses and np.array_equal(result.image, expected.image)


@pytest.mark.parametrize(("blocking", "other"), [(Client, AsyncClient), (Session, AsyncSession)])
def test_both_clients_take_the_same_arguments(blocking, other):
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(f).parameters for name, f in found if name[0] != "_"}

    assert methods(blocking) == methods(other)


def test_rest_equals_the_library_for_every_kind_of_image(client, photo, png, tmp_path):
    (path := tmp_path / "photo").write_bytes(png)
    expected = foveate.reconstruct(photo, budget=0.2)
    for image in (photo, png, path, Image.fromarray(photo)):
        assert same(client.reconstruct(image, budget=0.2), expected)
    glimpse = client.glimpse(png, foveate.Fovea(20, 20))
    assert np.array_equal(glimpse.draw()[16:24, 16:24], photo[16:24, 16:24])


@pytest.mark.parametrize("preset", PRESETS)
def test_a_camera_that_stays_here_equals_the_library(client, photo, preset):
    camera = foveate.Camera(photo, noise=2.5, seed=4)
    result = client.reconstruct_from(camera, preset=preset, seed=4)
    assert same(result, foveate.reconstruct(photo, preset=preset, seed=4, noise=2.5))
    assert camera.ledger.pixels_read == result.pixels_read


@pytest.mark.parametrize("held", [False, True])
def test_a_video_session_equals_the_library(client, photo, held):
    frames = [photo[:96, :128].copy() for _ in range(4)]
    for n, frame in enumerate(frames):
        frame[30:50, 10 * n : 10 * n + 20] = 255
    camera, observer = foveate.Camera(frames[0]), VideoObserver(96, 128)
    with client.session(camera if held else frames[0], video=True) as session:
        for n, frame in enumerate(frames):
            if n:
                camera.advance(frame)
                observer.advance()
                session.advance(None if held else frame)
            assert same(session.run(), run(camera, observer))
    assert (session.summary.frames, session.summary.scene_pixels) == (4, 4 * 96 * 128)


@pytest.mark.parametrize("held", [False, True])
def test_a_watch_can_be_left_and_the_session_steered_on(client, photo, held):
    with client.session(foveate.Camera(photo) if held else photo) as session:
        assert len(next(session.watch()).glimpses) == 1
        session.look(foveate.Fovea(100, 100))
        with pytest.raises(foveate_client.InvalidError, match="outside the scene"):
            session.look(foveate.Fovea(-1, 0))
        list(session.watch())
        assert session.look() is None
        assert session.picture().shape == (session.height, session.width, 3)
    assert session.summary.pixels_read == sum(g.readout.cost for g in session.glimpses)


def test_a_cameras_own_error_reaches_the_caller_and_the_session_goes_on(client, photo):
    class Loose(foveate.Camera):
        faults = 2

        def read(self, readout):
            self.faults -= 1
            if self.faults >= 0:
                raise OSError("the cable is loose")
            return super().read(readout)

    with client.session(Loose(photo)) as session:
        for call in (session.look, session.run):
            with pytest.raises(OSError, match="cable") as caught:
                call()
            assert type(caught.value) is OSError
        assert same(session.run(), foveate.reconstruct(photo))


@pytest.mark.parametrize("over", ["rest", "stream"])
def test_errors_are_typed(connect, guarded, silent, png, over):
    def call(client, image=png, budget=None):
        if over == "rest":
            return client.reconstruct(image, budget)
        with client.session(image, budget) as session:
            return session.run()

    trusted = connect(guarded.url, KEY)
    for error, named, arguments in [
        (foveate_client.UnauthorizedError, "API key", [connect(guarded.url, "wrong")]),
        (foveate_client.InvalidError, "not an image", [trusted, b"words"]),
        (foveate_client.InvalidError, "budget", [trusted, png, 3]),
        (foveate_client.TooLargeError, "limit", [trusted, bytes(5_000_000)]),
        (foveate_client.TimedOutError, "0.1 s", [connect(silent, timeout=0.1)]),
        (foveate_client.UnreachableError, "reach", [connect(f"http://127.0.0.1:{free_port()}")]),
    ]:
        with pytest.raises(error, match=named):
            call(*arguments)
    assert call(trusted).pixels_read


def test_usage_needs_the_key_and_the_playground_does_not(guarded):
    statuses = [guarded.http.get(path).status_code for path in ("/v1/bandwidth", "/metrics", "/")]
    assert statuses == [401, 401, 200]


def test_a_reply_that_comes_too_late_is_never_taken_for_another(connect, server, png):
    with connect(server.url, timeout=1).session(png, rate=100) as session:
        with pytest.raises(foveate_client.TimedOutError):
            session.look()
        with pytest.raises(foveate_client.UnreachableError):
            session.picture()


def test_retry_after_is_obeyed_in_seconds_or_as_a_date(connect, gateway):
    gateway.waits = ["0", "Wed, 21 Oct 2015 07:28:00 GMT"]
    assert connect(gateway.url, retries=2).bandwidth(rate=5).total.sensor.rate == 5
    gateway.waits = ["0", "3600", "0"]
    with pytest.raises(foveate_client.BusyError, match="Busy") as caught:
        connect(gateway.url).bandwidth()
    assert (caught.value.retry_after, gateway.waits) == (3600, ["0"])


def test_a_full_server_is_tried_again(connect, guarded, photo):
    camera = foveate.Camera(photo)
    with Client(guarded.url, KEY) as other, other.session(camera) as occupant:
        with pytest.raises(foveate_client.BusyError, match="open streams"):
            connect(guarded.url, KEY, retries=0).reconstruct_from(camera)
        patient = connect(guarded.url, KEY)
        leaving = threading.Timer(0.2, occupant.close)
        leaving.start()
        assert patient.reconstruct_from(camera).pixels_read
        leaving.join()


def over(client, way, image, **options):
    if way == "rest":
        return client.reconstruct(image, **options)
    with client.session(image, **options) as session:
        return session.run()


@pytest.mark.parametrize("way", ["rest", "stream"])
def test_the_cameras_options_reach_the_server(client, photo, way):
    options = foveate.Options(noise=3, shake=1, seed=7)
    expected = foveate.reconstruct(photo, options=options, size=64)
    assert same(over(client, way, photo, options=options, size=64), expected)


@pytest.mark.parametrize("way", ["rest", "stream"])
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"models": "mine"}, "models is local"),
        ({"policy": "centre"}, "policy is local"),
        ({"preset": foveate.Saccadic(grid=4, glimpses=5)}, "must be a name"),
    ],
)
def test_an_option_that_cannot_travel_is_refused_here(connect, silent, png, way, option, cause):
    with pytest.raises(foveate_client.InvalidError, match=cause):
        over(connect(silent, timeout=1), way, png, **option)


@pytest.mark.parametrize("way", ["rest", "stream"])
@pytest.mark.parametrize("kind", ["array", "pil", "file"])
def test_a_deep_image_warns_until_its_bit_depth_is_given(client, way, kind):
    counts = np.uint16([[0, 1365, 4095]] * 2)
    Image.fromarray(counts).save(file := io.BytesIO(), "PNG")
    image = {"array": counts, "pil": Image.fromarray(counts), "file": file.getvalue()}[kind]
    with pytest.warns(ImageWarning, match="bit_depth") as caught:
        over(client, way, image, budget=1)
    assert len(caught) == 1
    assert over(client, way, image, budget=1, bit_depth=12).image[0, :, 0].tolist() == [0, 85, 255]


def test_bit_depth_holds_for_later_frames(client):
    counts = np.full((2, 2), 1365, np.uint16)
    with client.session(counts, 1, bit_depth=12) as session:
        session.advance(2 * counts)
        assert (session.run().image == 170).all()


def test_the_blocking_client_works_inside_an_event_loop(server, photo):
    async def notebook_cell():
        with Client(server.url) as client:
            return over(client, "stream", photo)

    assert same(asyncio.run(notebook_cell()), foveate.reconstruct(photo))
