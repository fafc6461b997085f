"""The examples in the docs, run as they are written; and what importing costs."""

import subprocess
import sys

import pytest
import skimage.data
from PIL import Image

import foveate
from tests.test_manual import blocks


@pytest.fixture
def run(server, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    Image.fromarray(skimage.data.coffee()).save("photo.jpg")

    def run(page):
        code = "\n".join(blocks(f"docs/{page}", "python"))
        exec(code.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}"), names := {})
        return names

    return run


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*multi-threaded")
def test_transforms_gymnasium_and_policies(run):
    names = run("integrations.md")
    assert names["step"].totals.frames == 18
    assert "espresso" in [label["label"] for label in names["labels"]]
    assert names["view"].shape == (224, 448, 3)
    assert names["result"].share <= 0.1


def test_the_open_inference_protocol(run):
    names = run("service.md")
    assert (names["pictures"] == foveate.reconstruct("photo.jpg").image).all()


def test_deployment(run):
    assert run("deployment.md")["result"].share <= 0.1


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_and_transforming_load_no_framework():
    use = "import foveate, numpy, sys; foveate.Foveate()(numpy.ones((9, 9))); print(*sys.modules)"
    loaded = set(python(use).stdout.split())
    assert "foveate" in loaded
    assert not loaded & {"torch", "fastapi", "starlette", "pydantic", "httpx2", "ray", "gymnasium"}


@pytest.mark.parametrize(
    ("absent", "use", "extra"),
    [
        ("gymnasium", "import foveate.gym", "gym"),
        ("ray", "import foveate.integrations.ray_serve", "ray"),
        ("ray", "from foveate.integrations.ray_data import *; cluster_map('auto')", "ray"),
        ("torch", "import foveate; foveate.Foveate().wrap(None)", "train"),
    ],
)
def test_a_missing_extra_gives_its_install_command(absent, use, extra):
    done = python(f"import sys; sys.modules[{absent!r}] = None; {use}")
    assert f'pip install ".[{extra}]"' in done.stderr
