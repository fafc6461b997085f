"""What importing costs, and what a missing extra says."""

import subprocess
import sys

import pytest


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
        ("ray", "from foveate.integrations.ray_cluster import *; cluster_map('auto')", "ray"),
        ("torch", "import foveate; foveate.Foveate().wrap(None)", "train"),
    ],
)
def test_a_missing_extra_gives_its_install_command(absent, use, extra):
    done = python(f"import sys; sys.modules[{absent!r}] = None; {use}")
    assert f'pip install ".[{extra}]"' in done.stderr
