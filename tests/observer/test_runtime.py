import shutil
from importlib.resources import files

import numpy as np
import onnx
import pytest

import foveate
import foveate_weights
from foveate.evaluation.fidelity import mse
from foveate.observer.networks import runtime
from foveate.observer.networks.runtime import session
from foveate.observer.networks.signed import signed


def test_a_session_is_made_once_has_one_thread_and_keeps_no_plan_for_each_shape():
    path = files("foveate_weights") / "reconstructor.onnx"
    options = session(path).get_session_options()

    assert session(path) is session(path)
    assert (options.intra_op_num_threads, options.inter_op_num_threads) == (1, 1)
    assert not options.enable_mem_pattern


@pytest.mark.parametrize(
    "path", sorted(foveate_weights.FOLDER.glob("*.onnx")), ids=lambda p: p.stem
)
def test_a_gpu_is_given_signed_symmetric_graphs(path):
    model = signed(onnx.load(path))
    onnx.checker.check_model(model, full_check=True)
    values = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    zeros = [values[node.input[2]] for node in model.graph.node if "uantizeLinear" in node.op_type]
    assert zeros or path.stem not in ("policy", "reconstructor")
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)


def test_the_signed_graphs_give_as_good_a_picture(photo, tmp_path, monkeypatch):
    usual = foveate.reconstruct(photo).image
    monkeypatch.setattr(runtime, "GPU_PROVIDERS", {"CPUExecutionProvider"})
    for name in ("policy", "reconstructor"):
        shutil.copy(foveate_weights.FOLDER / f"{name}.onnx", tmp_path)
    found = foveate.reconstruct(photo, models=tmp_path).image
    assert (found != usual).any()
    assert mse(found, photo) == pytest.approx(mse(usual, photo), rel=0.1)
