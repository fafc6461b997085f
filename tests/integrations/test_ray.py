import json
import os
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import foveate
from foveate.images import read_scene
from foveate_client import Client
from tests.integrations import networks
from tests.integrations.cluster import LOOPBACK, running_cluster
from tests.integrations.processes import answer, running
from tests.programs import FOVEATE, free_port
from tests.programs import foveate as command
from tests.server.test_plugins import PLUGIN

FATAL_POLICY = """
import contextlib, os, signal
from foveate.observer.policies import centre

def look(canvas):
    with contextlib.suppress(FileExistsError):
        open("killed", "x").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return centre(canvas)
"""


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(2) as address:
        yield address


def test_a_folder_is_reconstructed_as_it_is_locally(cluster, folder, tmp_path):
    (folder / "0" / "broken.png").write_text("no image")

    def run(*flags):
        done = command("reconstruct", "photos", "--json", *flags, cwd=tmp_path, **LOOPBACK)
        written = {path: path.read_bytes() for path in (tmp_path / "foveated").rglob("*.png")}
        for path in written:
            path.unlink()
        return done.returncode, json.loads(done.stdout), written

    status, lines, written = local = run()
    assert (status, len(lines), len(written)) == (1, 19, 18)
    assert run("--ray", cluster) == local


def test_an_evaluation_outlives_a_killed_worker_and_equals_the_local_one(cluster, folder, tmp_path):
    (tmp_path / "fatal.py").write_text(FATAL_POLICY)
    networks.colours(tmp_path / "colours.onnx")
    line = "evaluate photos --classifier colours.onnx --policy fatal:look --json"

    on_ray = command(*line.split(), "--ray", cluster, cwd=tmp_path, **LOOPBACK)
    assert (tmp_path / "killed").exists(), on_ray.stderr
    assert json.loads(on_ray.stdout) == json.loads(command(*line.split(), cwd=tmp_path).stdout)


def test_replicas_serve_the_one_loop_and_keep_one_ledger(cluster, photo, png, tmp_path):
    (tmp_path / "my_presets.py").write_text(PLUGIN)
    expected = foveate.reconstruct(photo)
    url = f"http://127.0.0.1:{(port := free_port())}"
    line = [*FOVEATE, "serve", "--ray", cluster, "--replicas", "2", "--port", str(port)]
    with (
        running([*line, "--plugins", "my_presets"], os.environ | LOOPBACK, cwd=tmp_path) as process,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as http,
    ):
        answer(http, "/healthz", process)

        def scrape(_):
            families = text_string_to_metric_families(http.get("/metrics").text)
            return {sample.name: sample.value for each in families for sample in each.samples}

        with ThreadPoolExecutor(4) as pool:
            replies = pool.map(lambda _: http.post("/v1/reconstruct", content=png), range(24))
            pictures = [read_scene(reply.content) for reply in replies]
            with Client(url) as client:
                pictures.append(client.reconstruct_from(foveate.Camera(photo)).image)
            scrapes = list(pool.map(scrape, range(24)))
        foreign = {"Origin": "https://stranger.example"}
        assert http.post("/v1/reconstruct", content=png, headers=foreign).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{port}/v1/stream", additional_headers=foreign, proxy=None)
        total = http.get("/v1/bandwidth").json()["total"]
        http.post("/v1/reconstruct?preset=mine", content=png).raise_for_status()

    assert np.array_equal(pictures, [expected.image] * 25)
    assert (total["frames"], total["pixels_read"]) == (25, 25 * expected.pixels_read)
    assert {each["foveate_pixels_read_total"] for each in scrapes} == {total["pixels_read"]}
    assert len({each["process_start_time_seconds"] for each in scrapes}) == 2, "one replica did all"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ray", f"127.0.0.1:{free_port()}"], "no Ray cluster answers"),
        (["--ray", "local"], "HOST:PORT"),
        (["--ray", "local", "--record", os.devnull], "cannot be used with --ray"),
    ],
)
def test_a_bad_flag_is_named(folder, tmp_path, flags, cause):
    assert cause in command("reconstruct", folder, *flags, cwd=tmp_path, **LOOPBACK).stderr
