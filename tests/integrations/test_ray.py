import json
import os
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.responses import Response
from starlette.testclient import TestClient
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


@pytest.fixture(scope="module")
def port():
    """That of Serve's proxy, which outlives an application."""
    return free_port()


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


def test_replicas_serve_the_one_loop_and_keep_one_ledger(cluster, port, photo, png, tmp_path):
    (tmp_path / "my_presets.py").write_text(PLUGIN)
    expected = foveate.reconstruct(photo)
    url = f"http://127.0.0.1:{port}"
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


def test_the_manuals_config_file_keeps_to_its_host_and_a_full_proxy_says_when_to_retry(
    cluster, port, tmp_path
):
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")
    (config,) = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    config = config.replace("8000", str(port)).replace(
        "host: 127.0.0.1, replicas: 2", "host: 127.0.0.2, replicas: 1, max_jobs: 1, max_streams: 1"
    )
    (tmp_path / "serve.yaml").write_text(config)
    line = [Path(sys.executable).with_name("serve"), "run", "serve.yaml", "--address", cluster]
    with (
        running(line, os.environ | LOOPBACK, cwd=tmp_path) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        answer(http, "/-/routes", process)
        refused = http.get("/v1/bandwidth")
        assert (refused.status_code, "`host`" in refused.json()["detail"]) == (403, True)

        with ExitStack() as held:  # far more at once than a replica and its queue take
            sockets = [
                held.enter_context(socket.create_connection(("127.0.0.1", port), 60))
                for _ in range(200)
            ]
            for each in sockets:
                each.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            heads = [each.recv(4096) for each in sockets]
    busy = [head for head in heads if head.startswith(b"HTTP/1.1 503")]
    assert busy
    assert all(b"retry-after: 1\r\n" in head for head in busy)


def test_a_wrong_token_is_named(cluster, folder, tmp_path):
    variables = LOOPBACK | {"RAY_AUTH_TOKEN": "wrong"}
    done = command("reconstruct", folder, "--ray", cluster, cwd=tmp_path, **variables)
    assert (done.returncode, "token" in done.stderr) == (1, True)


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


@pytest.mark.parametrize(
    ("host", "called", "status"),
    [
        ("localhost", "127.0.0.1", 200),
        ("127.0.0.1", "127.0.0.2", 403),
        ("0.0.0.0", "127.0.0.2", 200),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Ray's own, as it is imported
def test_a_replica_serves_only_what_came_in_on_its_host(host, called, status):
    from foveate.integrations.ray_serve import HostGuard

    guarded = TestClient(HostGuard(Response(), host), f"http://{called}")
    assert guarded.get("/").status_code == status
