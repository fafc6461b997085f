import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from foveate.cli.main import app


@pytest.fixture
def stripes(tmp_path):
    """Classes 0 and 1: stripes three pixels wide, across and down. Coarse bins wash them out."""
    random = np.random.default_rng(0)
    for n in range(12):
        bands = ((np.arange(64) + n) // 3 % 2 * 120 + 60)[:, None, None] + random.integers(
            9, size=(64, 64, 3)
        )
        (folder := tmp_path / "stripes" / str(n % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(bands.swapaxes(0, n % 2))).save(folder / f"{n}.png")
    return folder.parent


@pytest.fixture
def command(tmp_path, monkeypatch):
    """`foveate evaluate` in this process, with a cache folder of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def command(*arguments, status=0):
        done = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return command
