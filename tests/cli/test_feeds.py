"""Standard input, and addresses on real servers: MediaMTX for RTSP, and Python's own for HTTP."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest

from foveate import Feed, FoveateError
from foveate.cli.console import print_json
from foveate.images.clips import frames_of, open_clip, open_feed
from foveate.images.video.live import BACKLOG
from foveate.images.video.writer import write_clip
from foveate.images.writer import encode
from foveate.targeting.video import track_video
from tests.programs import FOVEATE, foveate, free_port
from tests.targeting.clips import crossing

SECRET = "hunter2"


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def clip(tmp_path):
    with write_clip(path := tmp_path / "clip.mkv", Fraction(10)) as append:
        for frame in crossing(3 * BACKLOG):
            append(frame)
    return path


@contextmanager
def http_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class MotionJpeg(BaseHTTPRequestHandler):
    """An IP camera's stream of 60 ever brighter frames. It then hangs up."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            for level in range(0, 240, 4):
                jpeg = encode(grey(level), "jpeg")
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")


def test_a_slow_reader_of_a_live_feed_gets_the_newest_frames_and_a_count_of_the_rest(monkeypatch):
    monkeypatch.setattr("foveate.images.video.live.RETRY_SECONDS", 600)
    losses = []
    with (
        http_server(MotionJpeg) as host,
        open_feed(Feed(f"http://{host}"), warn=losses.append) as feed,
    ):
        wait_for(lambda: losses)
        levels = [frame.mean() for frame in itertools.islice(feed.frames, 1 + BACKLOG)]
    assert feed.dropped + len(levels) == 60
    assert levels[1:] == pytest.approx(range(240 - 4 * BACKLOG, 240, 4), abs=2)


def test_a_file_on_a_web_server_loses_no_frame_to_a_slow_reader(clip):
    files = partial(SimpleHTTPRequestHandler, directory=clip.parent)
    with http_server(files) as host, open_feed(Feed(f"http://{host}/clip.mkv")) as feed:
        time.sleep(0.3)
        assert np.array_equal(list(feed.frames), list(frames_of(clip)))


def test_a_playlist_cannot_name_a_local_file(clip):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile:{clip}\n#EXT-X-ENDLIST\n"
    clip.with_name("list.m3u8").write_text(playlist)
    files = partial(SimpleHTTPRequestHandler, directory=clip.parent)
    with http_server(files) as host, pytest.raises(FoveateError, match="cannot read http://"):
        next(frames_of(Feed(f"http://{host}/list.m3u8")))


def test_a_pipe_gives_the_tracks_that_the_file_gives(clip):
    line = [*FOVEATE, "track", "-", "--no-annotate", "--json"]
    done = subprocess.run(line, input=clip.read_bytes(), stdout=subprocess.PIPE, cwd=clip.parent)
    expected = "".join(frame.mot() for frame in track_video(clip))
    assert (clip.parent / json.loads(done.stdout)["mot"]).read_text() == expected != ""


def test_a_pipe_that_is_cut_short_fails_and_keeps_its_frames(clip):
    line = [*FOVEATE, "reconstruct", "-", "-o", "out.mp4", "--preset", "uniform"]
    with av.open(clip) as source, av.open(path := clip.with_suffix(".flv"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    cut = path.read_bytes()[: path.stat().st_size * 9 // 10]
    done = subprocess.run(line, input=cut, capture_output=True, cwd=clip.parent)
    assert (done.returncode, b"The results so far are kept" in done.stderr) == (1, True)
    assert 0 < len(list(frames_of(clip.with_name("out.mp4")))) < 3 * BACKLOG


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_silent_pipe_and_leaves_a_playable_file(clip, number):
    line = [*FOVEATE, "reconstruct", "-", "-o", "out/out.mp4", "--preset", "uniform"]
    frames = b"YUV4MPEG2 W64 H48 F25:1 C444\n" + 200 * (b"FRAME\n" + grey(128).tobytes())
    with subprocess.Popen(line, stdin=subprocess.PIPE, cwd=clip.parent) as process:
        process.stdin.write(frames)  # it returns once most of them have been taken
        process.send_signal(number)
        assert process.wait(60) == 1
    assert 100 < len(list(frames_of(clip.parent / "out/out.mp4"))) <= 200


def test_a_folder_into_a_video_is_a_folder_of_frames(tmp_path):
    (tmp_path / "frames").mkdir()
    for level in (9, 100, 200):
        (tmp_path / f"frames/{level}.png").write_bytes(encode(grey(level)))
    foveate("reconstruct", "frames", "-o", "out.mp4", "--preset", "uniform", cwd=tmp_path)
    levels = [frame.mean() for frame in frames_of(tmp_path / "out.mp4")]
    assert levels == pytest.approx([9, 100, 200], abs=3)


@pytest.mark.parametrize(
    "address",
    [
        f"rtsp://admin:{SECRET}@{{host}}/stream",
        f"rtsp://admin:a@{SECRET}@{{host}}",
        f"rtsp://{{host}}/user=admin&password={SECRET}",
        f"http://{{host}}?token={SECRET}",
        f"rtsp://{{host}}/{SECRET}@{{host}}/stream",
        f"ftp://admin:{SECRET}@{{host}}/",
    ],
)
@pytest.mark.parametrize("given_as", [Feed, str])
def test_no_error_shows_a_password(address, given_as):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = address.format(host=f"127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(FoveateError) as caught:
            next(frames_of(given_as(address)))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "line", [("acquire", "t.png"), ("detect", "--detector", "numpy:nonzero", "--json")]
)
def test_a_command_that_takes_no_address_shows_no_password(line, tmp_path):
    done = foveate(line[0], f'rtsp://admin:a",{SECRET}@127.0.0.1/door', *line[1:], cwd=tmp_path)
    assert "rtsp://" in done.stderr
    assert SECRET not in done.stdout + done.stderr
    if "--json" in line:
        assert json.loads(done.stdout)[0]["input"] == "rtsp://..."


def test_json_stays_valid_where_a_hidden_address_ends_in_a_quote(capsys):
    print_json({"error": f'"rtsp:/admin:{SECRET}@host" is é'})
    assert json.loads(capsys.readouterr().out) == {"error": '"rtsp://... is é'}


def test_a_text_never_opens_a_connection():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        with pytest.raises(FoveateError, match="only ever a path"):
            next(frames_of(f"http://127.0.0.1:{listener.getsockname()[1]}/clip.mp4"))
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_missing_webcam_is_named():
    with pytest.raises(FoveateError, match="webcam:999"):
        next(frames_of(Feed("/dev/video999")))


@pytest.fixture
def rtsp(tmp_path_factory):
    """The host and port of an RTSP server that asks for a password."""
    if not (shutil.which("mediamtx") or os.environ.get("CI")):
        pytest.skip("needs mediamtx")
    folder, port = tmp_path_factory.mktemp("mediamtx"), free_port()
    rights = [{"action": "publish"}, {"action": "read"}]
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": [{"user": "admin", "pass": SECRET, "permissions": rights}],
        "paths": {"door": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as server:

        def listens():
            assert server.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(listens)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


@contextmanager
def publishing(address, level):
    """A camera that films one grey level, until the context ends."""
    over = threading.Event()
    with av.open(address, "w", "rtsp", {"rtsp_transport": "tcp"}) as container:
        stream = container.add_stream("libx264", 25, {"tune": "zerolatency", "g": "5"})
        stream.cctx.height, stream.cctx.width, _ = grey(level).shape
        container.start_encoding()

        def film():
            while not over.wait(1 / 25):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(grey(level), "rgb24")))

        (thread := threading.Thread(target=film)).start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def test_a_camera_that_restarts_is_picked_up_and_a_signal_leaves_a_playable_file(rtsp, tmp_path):
    address = f"rtsp://admin:{SECRET}@{rtsp}/door"
    (tmp_path / "own.py").write_text(
        "def note(view): open(str(view.coarse.max() // 100), 'w'); return []"
    )
    line = [*FOVEATE, "track", address, "--detector", "own:note", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with publishing(address, 50):
        process = subprocess.Popen(line, cwd=tmp_path, **pipes)
        wait_for(lambda: (tmp_path / "0").exists() or process.poll() is not None)
    with process, publishing(address, 220):
        try:
            wait_for(lambda: (tmp_path / "2").exists() or process.poll() is not None)
        finally:
            process.send_signal(signal.SIGTERM)
        output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    report = json.loads(output)
    assert (report["reconnected"], "reconnecting" in errors) == (1, True)
    with open_clip(tmp_path / report["video"]) as played:
        levels = [frame.max() for frame in played.frames]
    assert len(levels) == report["frames"]
    assert levels[-1] > 2 * levels[0]
    written = b"".join(bytes(p) + p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    assert SECRET not in output + errors + written.decode("latin-1")


def test_a_wrong_password_is_named(rtsp):
    with pytest.raises(FoveateError, match=f"rtsp://{rtsp} .*401"):
        next(frames_of(Feed(f"rtsp://admin:wrong@{rtsp}/door")))
