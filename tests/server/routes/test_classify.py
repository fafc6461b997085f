import asyncio
import json
import threading
from dataclasses import asdict, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import foveate
from foveate.evaluation import load_classifier
from foveate.images.writer import encode
from foveate_client import AsyncClient, Client, ServiceError
from tests.integrations import networks
from tests.programs import free_port, running_server

KEY = {"Authorization": "Bearer sesame"}
METADATA = {
    "inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 3, 16, 16]}],
    "outputs": [{"name": "y", "datatype": "FP32", "shape": [-1, 3]}],
}


def scores(data, datatype="FP32"):
    return {"outputs": [{"name": "y", "datatype": datatype, "shape": [1, len(data)], "data": data}]}


@pytest.fixture(scope="module")
def remote():
    """A server of the protocol's JSON form alone. It gives its `answer`, or with None stalls.

    A list of answers is given one by one.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(*((200, METADATA) if "models" in self.path else (404, {})))

        def do_POST(self):
            fake.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = fake.answer.pop(0) if isinstance(fake.answer, list) else fake.answer
            return self.reply(*answer) if answer else over.wait()

        def reply(self, status, document):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    over = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.address = f"http://127.0.0.1:{fake.server_port}/v2/models/fake"
        threading.Thread(target=fake.serve_forever, args=[0.05]).start()
        yield fake
        over.set()
        fake.shutdown()


@pytest.fixture(scope="module")
def chained(remote):
    with running_server("--classifier", remote.address, "--classifier-timeout", 3) as running:
        yield running


def test_an_onnx_file_is_served_with_its_preprocessing_and_behind_the_key(tmp_path):
    model, orange = networks.colours(tmp_path / "m.onnx"), np.full((90, 120, 3), (255, 102, 0), "B")
    (names := tmp_path / "classes.txt").write_text("red\ngreen\nblue\n")
    flags = ("--classifier", model, "--classes", names, "--classifier-mean", 0, 0, 0)
    with running_server(
        *flags, FOVEATE_CLASSIFIER_STD="[1, 0.2, 1]", FOVEATE_API_KEY="sesame"
    ) as server:
        reply = server.http.post("/v1/classify?top=2", content=encode(orange), headers=KEY)
        total = server.http.get("/v1/bandwidth", headers=KEY).json()["total"]
        for path in ("/v1/classify", "/v2/models/foveate/infer"):
            assert server.http.post(path).status_code == 401
        assert server.http.get("/v2/health/ready").status_code == 200

    judge = load_classifier(model, mean=(0, 0, 0), std=(1, 0.2, 1))
    local = foveate.classify(orange, replace(judge, classes=[["red"], ["green"], ["blue"]]), top=2)
    assert reply.json()["labels"] == [asdict(label) for label in local.labels]
    assert [label.name for label in local.labels] == ["green", "red"]
    assert local.labels[0].confidence == pytest.approx(np.e**2 / (np.e**2 + np.e + 1), abs=0.03)
    assert reply.json()["pixels_read"] == total["pixels_read"] == local.pixels_read <= 64 * 64 / 10
    assert reply.json()["glimpses"] == len(local.glimpses)


@pytest.mark.parametrize(
    ("answer", "best"),
    [
        (scores([0.25, 0.75, 0]), (1, 0.75)),
        (scores([0, 0]), (0, 0.5)),
        (scores([7], "INT64"), (7, 1)),
    ],
    ids=["probabilities", "logits", "a class"],
)
def test_a_remote_classifier_is_sent_what_it_asks_for(chained, remote, png, answer, best):
    remote.answer = 200, answer
    (label,) = chained.http.post("/v1/classify?top=1", content=png).json()["labels"]
    (sent,) = remote.asked["inputs"]
    assert (label["index"], label["confidence"]) == best
    assert (sent["name"], sent["datatype"], sent["shape"]) == ("x", "FP32", [1, 3, 16, 16])


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        ((500, {"error": "out of memory"}), 502, "out of memory"),
        ((200, "<html>"), 502, "malformed reply"),
        ((200, scores([1, float("nan")])), 502, "NaN"),
        ((200, scores([1, float("inf")])), 502, "inf"),
        ((200, scores([-3], "INT64")), 502, "-3"),
        (None, 504, "within 3 s"),
    ],
)
def test_a_failing_classifier_is_named(chained, remote, png, answer, status, cause):
    remote.answer = answer
    reply = chained.http.post("/v1/classify", content=png)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_early_stop_is_the_librarys_through_both_clients_and_only_when_asked(chained, remote, png):
    async def asynchronously():
        async with AsyncClient(chained.url) as client:
            return await client.classify(png, 0.3, early_stop=True)

    remote.answer = 200, scores([0.25, 0.75, 0])
    local = foveate.classify(png, remote.address, 0.3, early_stop=True)
    with Client(chained.url) as client:
        whole, before = client.classify(png, 0.3), client.bandwidth().total.pixels_read
        early = client.classify(png, 0.3, early_stop=True)
        counted = client.bandwidth().total.pixels_read - before

    assert early == asyncio.run(asynchronously())
    assert (early.labels, early.glimpses) == (local.labels, len(local.glimpses))
    assert early.pixels_read == counted == local.pixels_read < whole.pixels_read
    assert whole.pixels_read == foveate.reconstruct(local.image, 0.3).pixels_read


def test_a_classifier_that_fails_at_a_later_step_fails_the_request(chained, remote, png):
    remote.answer = [(200, scores([0.25, 0.75, 0])), (500, {"error": "out of memory"})]
    with Client(chained.url) as client:
        before = client.bandwidth().total.pixels_read
        with pytest.raises(ServiceError, match=r"out of memory.*502"):
            client.classify(png, early_stop=True)
        assert client.bandwidth().total.pixels_read == before


def test_a_server_starts_while_its_classifier_is_down_and_keeps_its_address_secret(png):
    address = f"http://me:secret@127.0.0.1:{free_port()}/v2/models/gone"
    with running_server("--classifier", address) as server:
        reply = server.http.post("/v1/classify", content=png)
    assert reply.status_code == 502
    assert "gone cannot be reached" in reply.text
    assert "secret" not in reply.text


def test_a_request_cannot_name_a_classifier(server, chained, png):
    assert server.http.post("/v1/classify", content=png).status_code == 501
    assert chained.http.post("/v1/classify?classifier=resnet18", content=png).status_code == 422


WITHOUT_TORCH = """
import sys
import foveate
from foveate.observer.presets import PRESETS

def gaze(config):
    assert "torch" not in sys.modules
    return PRESETS["default"].gaze(config)

foveate.register_preset("light", gaze)
"""


def test_a_timm_model_frames_as_in_the_library_and_no_worker_imports_torch(photo, tmp_path):
    (tmp_path / "light.py").write_text(WITHOUT_TORCH)
    scene, name = photo.repeat(2, 1), "resnet18.tv_in1k"
    with running_server("--classifier", name, "--plugins", "light", cwd=tmp_path) as server:
        reply = server.http.post("/v1/classify?preset=light", content=encode(scene))
    expected = [label.index for label in foveate.classify(scene, name).labels]
    assert [label["index"] for label in reply.raise_for_status().json()["labels"]] == expected
