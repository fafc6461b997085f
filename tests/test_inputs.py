"""Every kind of file means the same through every interface. At budget 1 the scene comes back."""

import asyncio
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import foveate
import foveate_client
from foveate import FoveateError
from foveate.errors import TooLargeError
from foveate.images import read_scene
from tests import programs
from tests.images.samples import BAD, GOOD
from tests.server.streaming import stream

# Pillow's remarks on a damaged file come beside our error.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


class Refused(Exception):
    """A cause, and a status where the interface has them."""


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Each sample, under a name that says nothing true of its format."""
    folder = tmp_path_factory.mktemp("inputs")
    for name, sample in (GOOD | BAD).items():
        (folder / f"{name}.JPEG").write_bytes(sample.file)
    return {path.stem: path for path in folder.iterdir()}


def in_process(read):
    def interface(path):
        try:
            return read(path)
        except FoveateError as error:
            raise Refused(str(error), 413 if isinstance(error, TooLargeError) else 400) from None

    return interface


@pytest.fixture(scope="module")
def library():
    return in_process(lambda path: foveate.reconstruct(path, 1).image)


@pytest.fixture(scope="module")
def video():
    return in_process(lambda path: next(foveate.reconstruct_video(path, 1)).image)


@pytest.fixture(scope="module")
def transform():
    def read(path):
        with Image.open(path) as image:
            return np.array(foveate.Foveate(1)(image).convert("RGB"))

    return read


@pytest.fixture(scope="module")
def command(paths, tmp_path_factory):
    folder, output = paths["empty"].parent, tmp_path_factory.mktemp("outputs")
    done = programs.foveate("reconstruct", folder, "-o", output, "--budget", 1, "--json")
    lines = {Path(line["input"]): line for line in json.loads(done.stdout)}
    assert done.returncode == 1

    def read(path):
        if "error" in lines[path]:
            raise Refused(lines[path]["error"], None)
        return read_scene(lines[path]["output"])

    return read


def posting(server, wrap):
    def read(path):
        reply = server.http.post("/v1/reconstruct?budget=1", **wrap(path.read_bytes()))
        if not reply.is_success:
            assert reply.headers["Content-Type"] == "application/problem+json"
            raise Refused(reply.json()["detail"], reply.status_code)
        return np.array(Image.open(io.BytesIO(reply.content)))

    return read


@pytest.fixture(scope="module")
def raw(server):
    return posting(server, lambda file: {"content": file, "headers": {"Content-Type": "image/gif"}})


@pytest.fixture(scope="module")
def form(server):
    return posting(server, lambda file: {"files": {"image": ("a.txt", file, "text/plain")}})


@pytest.fixture(scope="module")
def streamed(server):
    def read(path):
        with stream(server) as line:
            if (reply := line.ask("open", path.read_bytes(), budget=1))["type"] == "error":
                raise Refused(reply["detail"], reply["status"])
            line.send("run", pictures="last")
            return read_scene(line.until("picture")[-1]["payload"])

    return read


def through_client(read):
    def interface(path):
        try:
            return read(path).image
        except foveate_client.ServiceError as error:
            raise Refused(error.detail, error.status) from None

    return interface


@pytest.fixture(scope="module")
def client(server):
    with foveate_client.Client(server.url) as client:
        yield through_client(lambda path: client.reconstruct(path, 1))


@pytest.fixture(scope="module")
def async_session(server):
    client = foveate_client.AsyncClient(server.url)

    async def read(path):
        async with client.session(path, 1) as session:
            return await session.run()

    with asyncio.Runner() as runner:
        yield through_client(lambda path: runner.run(read(path)))
        runner.run(client.close())


@pytest.fixture(scope="module")
def tensors(server):
    """/v2 takes pixels and no files, so only their shapes are at stake."""

    def read(path):
        batch = read_scene(path)[None]
        tensor = {"name": "image", "datatype": "UINT8", "shape": batch.shape}
        message = {"inputs": [tensor | {"data": batch.tolist()}], "parameters": {"budget": 1}}
        (output,) = server.http.post("/v2/models/foveate/infer", json=message).json()["outputs"]
        return np.reshape(output["data"], output["shape"])[0]

    return read


TAKE_FILES = ["library", "video", "command", "raw", "form", "streamed", "client", "async_session"]
SHAPES = ["1x1", "7x5000", "33x3", "3x4"]


@pytest.mark.parametrize(
    ("interface", "name"),
    [(interface, name) for interface in [*TAKE_FILES, "transform"] for name in GOOD]
    + [("tensors", name) for name in SHAPES],
)
def test_a_file_gives_its_scene(request, paths, interface, name):
    picture, (_, scene, error) = request.getfixturevalue(interface)(paths[name]), GOOD[name]
    assert picture.shape == scene.shape
    assert np.abs(picture.astype(float) - scene).mean() <= error
    np.testing.assert_array_equal(picture, read_scene(paths[name]))


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("interface", TAKE_FILES)
def test_a_bad_file_is_refused_by_name(request, paths, interface, name):
    with pytest.raises(Refused) as refused:
        request.getfixturevalue(interface)(paths[name])
    detail, status = refused.value.args
    assert BAD[name].cause in detail.replace(str(paths[name]), "")
    assert status in (None, BAD[name].status)
