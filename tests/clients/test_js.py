"""Runs js.test.mjs in Node against the real server, with the library's results to match."""

import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

from PIL import Image

import foveate
from foveate.images.writer import encode
from foveate.targeting.video import track_video
from tests.clients.outside import program
from tests.programs import free_port
from tests.targeting.clips import crossing


def test_the_module_in_node(server, guarded, gateway, silent, photo, tmp_path):
    scene = photo[:101, :150]  # no multiple of the cell
    (tmp_path / "scene.png").write_bytes(encode(scene))
    (tmp_path / "scene.rgb").write_bytes(scene.tobytes())
    Image.fromarray(scene[..., 0].astype("uint16") * 16).save(tmp_path / "deep.png")
    result = foveate.reconstruct(scene, budget=0.2, profile="ideal-coded")
    (tmp_path / "result.npy").write_bytes(encode(result.image, "npy"))
    frames = [frame[70:171, :150] for frame in crossing(10)]
    for n, frame in enumerate(frames):
        (tmp_path / f"{n}.png").write_bytes(encode(frame))
        (tmp_path / f"{n}.rgb").write_bytes(frame.tobytes())
    gateway.waits = ["0", "Wed, 21 Oct 2015 07:28:00 GMT", "3600"]
    given = {
        "folder": str(tmp_path),
        "pixelsRead": result.pixels_read,
        "sightings": [
            list(map(asdict, frame.sightings))
            for frame in track_video(frames, profile="ideal-coded")
        ],
        "url": server.url,
        "guarded": guarded.url,
        "gateway": gateway.url,
        "silent": silent,
        "nowhere": f"http://127.0.0.1:{free_port()}",
    }
    script = Path(__file__).with_name("js.test.mjs")
    done = subprocess.run(
        [program("node"), "--test", "--test-force-exit", script],
        env={**os.environ, "GIVEN": json.dumps(given)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
