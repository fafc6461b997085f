import subprocess
import sys
import venv
from pathlib import Path

import numpy as np

import foveate
from foveate.images import read_scene
from tests.programs import running_server


def test_a_built_wheel_serves_outside_the_checkout_without_torch(tmp_path, monkeypatch, photo, png):
    root, scripts = Path(__file__).parents[1], tmp_path / "venv" / "bin"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, root], check=True)
    venv.create(scripts.parent)
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    subprocess.run(
        [*pip, "install", "--quiet", "--no-compile", *tmp_path.glob("*.whl")], check=True
    )
    assert "torch" not in subprocess.check_output([*pip, "list"], text=True)

    with running_server(command=[scripts / "foveate"]) as server:
        reply = server.http.post("/v1/reconstruct", content=png)
        assert server.http.get("/").status_code == 200

    np.testing.assert_allclose(read_scene(reply.content), foveate.reconstruct(photo).image, atol=1)
    trained = subprocess.run([scripts / "foveate", "train", "."], capture_output=True, text=True)
    assert 'pip install ".[train]"' in trained.stderr
