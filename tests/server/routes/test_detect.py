import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import foveate
from foveate.errors import ClassifierError
from foveate.images.writer import encode
from foveate.tasks.inference_protocol import decode
from foveate_client import Client, ServiceError
from tests import programs
from tests.clients.outside import program
from tests.tasks.squares import SQUARES, find_red, scene_with

ROOT = Path(__file__).parents[3]
SCENE = encode(scene_with())
METADATA = {
    "inputs": [{"name": "image", "datatype": "UINT8", "shape": [1, 320, 480, 3]}],
    "outputs": [{"name": "boxes", "datatype": "INT32", "shape": [-1, 4]}],
}


@pytest.fixture(scope="module")
def remote():
    """A detector of red squares, on a server of the protocol's JSON form."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(METADATA)

        def do_POST(self):
            asked = decode(self.rfile.read(int(self.headers["Content-Length"])), None, "inputs")
            boxes = find_red(asked.tensors["image"][0])
            found = {"name": "boxes", "datatype": "INT32", "shape": [len(boxes), 4], "data": boxes}
            texts = {"name": "texts", "datatype": "BYTES", "shape": [len(boxes)]}
            self.reply({"outputs": fake.outputs or [found, texts | {"data": ["ré"] * len(boxes)}]})

        def reply(self, document):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.address, fake.outputs = f"http://127.0.0.1:{fake.server_port}/v2/models/red", None
        threading.Thread(target=fake.serve_forever, args=[0.05]).start()
        yield fake
        fake.shutdown()


@pytest.fixture(scope="module")
def detecting(remote):
    with programs.running_server("--detector", remote.address, FOVEATE_API_KEY="sesame") as running:
        yield running


@pytest.fixture
def client(detecting):
    with Client(detecting.url, "sesame") as client:
        yield client


def test_every_interface_gives_the_librarys_boxes(remote, detecting, client, tmp_path):
    found = foveate.detect(SCENE, remote.address, 0.02)
    assert found.texts == ("ré",) * len(SQUARES)
    edges = np.array(sorted(box.edges for box in found.boxes))
    assert edges == pytest.approx(np.array(SQUARES), abs=2)

    served = client.detect(SCENE, 0.02)
    assert (served.boxes, served.windows) == (found.boxes, found.windows)
    assert (served.pixels_read, served.detector) == (found.pixels_read, "red")

    (path := tmp_path / "a.png").write_bytes(SCENE)
    (tmp_path / "b.png").write_bytes(SCENE[:99])
    flags = "--detector", remote.address, "--budget", 0.02, "--json"
    done = programs.foveate("detect", tmp_path, *flags)
    good, bad = json.loads(done.stdout)
    assert good.items() >= found.record().items()
    assert (done.returncode, Path(bad["input"]).name) == (1, "b.png")

    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ Client }} from "./clients/js/foveate.js";
        const client = new Client("{detecting.url}", {{ apiKey: "sesame" }});
        const found = await client.detect(readFileSync(process.argv[1]), {{ budget: 0.02 }});
        console.log(JSON.stringify([found.pixelsRead, found.boxes.map((box) => box.left)]));"""
    node = [program("node"), "--input-type=module", "--eval", script, path]
    printed = subprocess.run(node, cwd=ROOT, capture_output=True, check=True).stdout
    assert json.loads(printed) == [found.pixels_read, [box.left for box in found.boxes]]


def test_a_scene_with_no_target_gives_no_box_and_any_preset_may_be_asked_for(client):
    served = client.detect(scene_with([], 64, 64), 0.1, "default")
    assert (served.boxes, served.windows) == ((), ())
    assert served.glimpses > 2


def test_a_malformed_answer_is_the_detectors_fault(remote, client, monkeypatch):
    outputs = [{"name": "boxes", "datatype": "FP32", "shape": [3], "data": [1, 2, 3]}]
    monkeypatch.setattr(remote, "outputs", outputs)
    with pytest.raises(ServiceError, match="cannot use the answer of red") as refusal:
        client.detect(SCENE)
    assert refusal.value.status == 502


def test_only_the_operator_names_a_detector(server, detecting):
    assert server.http.post("/v1/detect", content=SCENE).status_code == 501
    assert detecting.http.post("/v1/detect", content=SCENE).status_code == 401
    key = {"Authorization": "Bearer sesame"}
    reply = detecting.http.post("/v1/detect?detector=mine.onnx", content=SCENE, headers=key)
    assert (reply.status_code, reply.json()["detail"]) == (422, "unknown option 'detector'")


def test_a_detector_that_is_down_is_named():
    with pytest.raises(ClassifierError, match="the detector red cannot be reached"):
        foveate.load_detector(f"http://127.0.0.1:{programs.free_port()}/v2/models/red")


def test_texts_are_read_from_the_binary_form_too():
    data = b"".join(len(text).to_bytes(4, "little") + text for text in (b"r\xc3\xa9", b""))
    tensor = {"name": "text", "datatype": "BYTES", "shape": [2]}
    head = json.dumps({"outputs": [tensor | {"parameters": {"binary_data_size": len(data)}}]})
    message = decode(head.encode() + data, str(len(head)), "outputs", texts=True)
    assert message.tensors["text"].tolist() == ["ré", ""]
