import numpy as np
import pytest
from PIL import Image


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
