"""What can be known of the containers without an engine: their commands, run as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import httpx2
import pytest
import skimage.data

from foveate.images.writer import encode
from foveate.server.app import FAREWELL
from tests.clients.outside import program
from tests.integrations.processes import answer, running
from tests.programs import free_port

ROOT = Path(__file__).parents[2]


def instructions(path):
    """Each line of a Dockerfile, as its word and the rest."""
    text = (ROOT / path).read_text().replace("\\\n", "")
    return re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)


def composed(**variables):
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | variables))


@pytest.fixture(scope="module")
def services():
    return composed()["services"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The Dockerfile's variables, once its steps are done in a folder that stands for /."""
    root = tmp_path_factory.mktemp("image")
    (source := root / "src").mkdir()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    for word, rest in instructions("Dockerfile"):
        rest = rest.replace("/opt/", f"{root}/opt/")
        if word == "COPY" and not rest.startswith("--from"):
            *paths, target = rest.split()
            for path in paths:
                assert f"!{path}" in (ROOT / ".dockerignore").read_text().split()
                if (ROOT / path).is_dir():
                    skipped = shutil.ignore_patterns("node_modules", "__pycache__")
                    shutil.copytree(ROOT / path, source / target, symlinks=True, ignore=skipped)
                else:
                    shutil.copy(ROOT / path, source / target)
        elif word == "RUN":
            subprocess.run(rest, shell=True, check=True, cwd=source, env=variables)
        elif word == "ENV":
            variables |= dict(
                pair.split("=") for pair in Template(rest).substitute(variables).split(" ")
            )
    shutil.rmtree(source)  # the last stage has only what was installed
    return variables


def test_ports_are_on_loopback_and_nothing_runs_as_root(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for path in ("Dockerfile", "deploy/classifier.Dockerfile"):
        assert dict(instructions(path))["USER"].split(":")[0] not in ("0", "root")


def test_without_a_key_the_service_is_given_none(services):
    assert services["foveate"]["environment"].get("FOVEATE_API_KEY") is None


def test_shutdown_ends_before_the_engine_kills(services):
    ours = services["foveate"]
    (seconds,) = re.findall(r"SHUTDOWN_TIMEOUT=(\d+)", (ROOT / "Dockerfile").read_text())
    assert int(seconds) + FAREWELL < 10  # docker run's own allowance
    grace = int(ours["stop_grace_period"].removesuffix("s"))
    assert int(ours["environment"]["FOVEATE_SHUTDOWN_TIMEOUT"]) + FAREWELL < grace


def test_the_three_programs_work_together_with_a_key(image, tmp_path):
    project = composed(FOVEATE_API_KEY="sesame")
    services = project["services"]
    (key,) = services["prometheus"]["configs"]
    (tmp_path / Path(key["target"]).name).write_text(project["configs"][key["source"]]["content"])
    prometheus, steps = program("prometheus"), dict(instructions("Dockerfile"))
    ours, theirs, scraper = free_port(), free_port(), free_port()

    def local(text):
        for name, port in (("foveate:8000", ours), ("classifier:8001", theirs)):
            text = text.replace(name, f"127.0.0.1:{port}")
        return text

    variables = image | {k: local(v) for k, v in services["foveate"]["environment"].items()}
    variables |= {"FOVEATE_HOST": "127.0.0.1", "FOVEATE_PORT": str(ours)}
    (config := tmp_path / "p.yml").write_text(local((ROOT / "deploy/prometheus.yml").read_text()))
    health = json.loads(steps["HEALTHCHECK"].partition("CMD")[2])
    classifier = [sys.executable, ROOT / "deploy/classifier.py", *services["classifier"]["command"]]
    scraping = f"--config.file={config} --storage.tsdb.path={tmp_path} --log.level=warn".split()

    def succeeds(command):
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    assert not succeeds(["python", "-c", "import torch"])
    assert not succeeds(health)
    with (
        running(json.loads(steps["ENTRYPOINT"]) + json.loads(steps["CMD"]), variables) as service,
        running([*classifier, "--port", str(theirs)]) as downstream,
        running([prometheus, *scraping, f"--web.listen-address=127.0.0.1:{scraper}"]) as monitor,
        httpx2.Client(base_url=f"http://127.0.0.1:{ours}", trust_env=False, timeout=60) as http,
    ):
        answer(http, f"http://127.0.0.1:{theirs}/v2", downstream)
        answer(http, "/healthz", service)
        assert succeeds(health)
        http.get("/playground/foveate.js").raise_for_status()

        assert http.get("/metrics").status_code == 401
        http.headers["Authorization"] = "Bearer sesame"
        reply = http.post("/v1/classify", content=encode(skimage.data.coffee())).json()
        assert "espresso" in [label["name"] for label in reply["labels"]]
        query = f"http://127.0.0.1:{scraper}/api/v1/query?query=foveate_pixels_read_total>0"
        scraped = answer(http, query, monitor, lambda document: document["data"]["result"])
        assert scraped["data"]["result"][0]["value"][1] == str(reply["pixels_read"])
