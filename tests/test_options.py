import inspect
import json

import numpy as np
import pytest

import foveate
from foveate import Options
from foveate.options import OPTIONS


def test_keywords_amend_a_whole_value(photo):
    options = Options(budget=0.05, noise=2, seed=7)
    amended = foveate.reconstruct(photo, 0.2, options=options)
    assert amended.glimpses == foveate.reconstruct(photo, 0.2, "default", 7, noise=2).glimpses
    np.testing.assert_array_equal(
        foveate.Foveate(0.2, seed=7, options=options)(photo), amended.image
    )


@pytest.mark.parametrize("taker", [foveate.reconstruct, foveate.reconstruct_video, foveate.Foveate])
def test_each_option_is_a_named_parameter(taker):
    assert set(OPTIONS) - set(inspect.signature(taker).parameters) == {"early_stop"}


def test_an_option_of_another_part_is_refused(photo):
    with pytest.raises(TypeError, match="noise"):
        foveate.Observer(8, 8, noise=2)
    with pytest.raises(TypeError, match="budget"):
        foveate.Camera(photo, budget=0.1)


def test_the_record_is_json_and_names_every_option():
    options = Options(np.float32(0.25), foveate.Saccadic(), models=foveate.Models(), policy=max)
    record = json.loads(json.dumps(options.record()))
    assert list(record) == [*OPTIONS, "camera"]
    assert (record["budget"], record["policy"]) == (0.25, "max")
