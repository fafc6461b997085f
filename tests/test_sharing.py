import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foveate
from foveate.evaluation.fidelity import mse


@pytest.fixture(scope="module")
def scenes(photo):
    return photo[32:128, 48:144], np.full((96, 96, 3), (90, 140, 220), np.uint8)


def test_a_plain_scene_gives_to_a_busy_one_and_the_total_is_kept(scenes):
    busy, plain = foveate.reconstruct_many(scenes, 0.1)
    alone = [foveate.reconstruct(scene, 0.1) for scene in scenes]

    assert plain.share < 0.08 < 0.12 < busy.share
    assert 0 <= sum(each.pixels_read for each in alone) - busy.pixels_read - plain.pixels_read < 3
    assert mse(busy.image, scenes[0]) < mse(alone[0].image, scenes[0])
    assert mse(plain.image, scenes[1]) < 4


def test_one_image_is_read_as_it_would_be_alone(scenes):
    (shared,) = foveate.reconstruct_many(scenes[:1], 0.1)
    np.testing.assert_array_equal(shared.image, foveate.reconstruct(scenes[0], 0.1).image)


def test_a_stream_answers_each_image_at_once_and_spends_what_it_has_saved(scenes):
    taken = []

    def stream():
        for scene in (*scenes, *scenes, *scenes):
            taken.append(scene)
            yield scene

    shares = []
    for result in foveate.reconstruct_many(stream(), 0.1, together=1):
        shares.append(result.share)
        assert len(taken) == len(shares)
    assert shares[0] <= 0.1 < min(shares[2], shares[4])


@given(
    st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), max_size=4),
    st.floats(0.02, 1),
    st.integers(1, 3),
    st.sampled_from(["ideal", foveate.Profile(colour_filter="bayer")]),
)
def test_no_group_ends_overdrawn(photo, sizes, budget, together, profile):
    images = [photo[40 * n :][:height, :width] for n, (height, width) in enumerate(sizes)]
    results = foveate.reconstruct_many(images, budget, together=together, profile=profile)
    saved = 0
    for n, (image, result) in enumerate(zip(images, results, strict=True), 1):
        assert result.image.shape == image.shape
        alone = foveate.reconstruct(image, budget, profile=profile).pixels_read
        saved += max(int(budget * image[..., 0].size), alone) - result.pixels_read
        assert saved >= 0 or (n % together and n < len(images))


def test_a_bad_group_size_is_refused_at_once():
    with pytest.raises(foveate.FoveateError, match="together"):
        foveate.reconstruct_many([], together=0)
