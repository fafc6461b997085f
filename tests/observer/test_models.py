import multiprocessing
import shutil

import numpy as np
import pytest

import foveate
import foveate_weights
from foveate import FoveateError, Models


def test_each_shipped_model_is_small_and_has_its_card():
    for role in ("policy", "reconstructor"):
        assert (foveate_weights.FOLDER / f"{role}.onnx").stat().st_size < 5_000_000
        card = (foveate_weights.FOLDER / f"{role}.md").read_text(encoding="utf-8")
        assert all(
            word in card
            for word in ("Terms: ImageNet", "Teachers", "foveate train", "evenly binned")
        )


def test_a_wrong_model_folder_is_refused_by_name(tmp_path):
    with pytest.raises(FoveateError, match="holds no models"):
        Models(tmp_path).checked()
    (tmp_path / "policy.onnx").write_text("not a model")
    with pytest.raises(FoveateError, match="as an ONNX model"):
        Models(tmp_path).checked()
    shutil.copy(foveate_weights.FOLDER / "reconstructor.onnx", tmp_path / "policy.onnx")
    with pytest.raises(FoveateError, match="to be a foveate policy"):
        Models(tmp_path).checked()


def test_an_absent_execution_provider_is_refused():
    with pytest.raises(FoveateError, match="no execution provider 'AbacusExecutionProvider'"):
        Models(provider="AbacusExecutionProvider").checked()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_gives_the_same_picture(photo, method):
    expected = foveate.reconstruct(photo)
    with multiprocessing.get_context(method).Pool(1) as pool:
        found = pool.apply_async(foveate.reconstruct, (photo,)).get(60)
    np.testing.assert_array_equal(found.image, expected.image)
    assert found.glimpses == expected.glimpses
