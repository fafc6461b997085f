import sys

import numpy as np
import pytest

import foveate
from foveate_client import Client, InvalidError
from tests.programs import foveate as command
from tests.programs import running_server

PLUGIN = """
import foveate
from foveate.observer.presets import PRESETS

foveate.register_preset("mine", PRESETS["uniform"].gaze, budget=0.25)
"""


def test_a_preset_in_the_working_folder_is_served_and_a_request_imports_nothing(tmp_path, photo):
    (tmp_path / "my_presets.py").write_text(PLUGIN)
    (tmp_path / "other.py").write_text("open('imported', 'w').close()")
    installed = (sys.executable, "-P", "-m", "foveate")  # as the script, with no folder on the path
    expected = foveate.reconstruct(photo, 0.25, "uniform").image
    with (
        running_server("--plugins", "my_presets", command=installed, cwd=tmp_path) as server,
        Client(server.url) as client,
    ):
        for call, source in (
            (client.reconstruct, photo),
            (client.reconstruct_from, foveate.Camera(photo)),
        ):
            assert np.array_equal(call(source, preset="mine").image, expected)
            with pytest.raises(InvalidError, match="unknown preset 'other:mine'"):
                call(source, preset="other:mine")
        assert '"mine"' in server.http.get("/openapi.json").text
    assert not (tmp_path / "imported").exists()


def test_a_broken_installed_plugin_stops_the_server(tmp_path):
    (package := tmp_path / "broken-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[foveate.plugins]\nbroken = broken\n")
    (tmp_path / "broken.py").write_text("import absent_dependency")
    done = command("serve", "--port", 0, cwd=tmp_path)
    assert done.returncode != 0
    assert "absent_dependency" in done.stderr
