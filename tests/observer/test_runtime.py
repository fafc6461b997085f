from importlib.resources import files

from foveate.observer.networks.runtime import session


def test_a_session_is_made_once_has_one_thread_and_keeps_no_plan_for_each_shape():
    path = files("foveate_weights") / "reconstructor.onnx"
    options = session(path).get_session_options()

    assert session(path) is session(path)
    assert (options.intra_op_num_threads, options.inter_op_num_threads) == (1, 1)
    assert not options.enable_mem_pattern
