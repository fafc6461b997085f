"""The parts of the video observer. tests/test_video.py has the whole."""

from itertools import product

import numpy as np
import pytest
import skimage.data

import foveate
from foveate.light import SRGB
from foveate.observer.video.layers import Layers, split
from foveate.observer.video.motion import find_motion
from foveate.observer.video.planning import choose
from foveate.observer.video.readings import read

SCENE = skimage.data.astronaut()


def layers_of(scene):
    grey, colour = split(SRGB.decode(scene) / 255)
    return Layers(grey, colour.reshape(len(grey) // 2, 2, -1, 2, 3).mean((1, 3)))


def reading_of(scene, budget):
    *_, last = foveate.reconstruct_video([scene] * 2, budget)
    return read(last.glimpses, foveate.VideoObserver(*scene.shape[:2], budget)._config)


def test_the_scene_itself_would_give_the_cameras_samples():
    scene = SCENE[64:160, 160:288].clip(30)  # near black, one grey level is a long step
    reading = reading_of(scene, 0.2)
    assert len(np.unique(reading.depth.reshape(2, -1), axis=1).T) > 4

    surprise = reading.surprise(layers_of(scene).cells(None))
    assert np.sqrt(np.square(surprise.grey).mean(2)).max() < 0.7 / 255


def test_layers_give_back_a_grey_picture_exactly():
    grey = SCENE[:64, :96, 1:2].repeat(3, 2)
    layers = Layers.of(layers_of(grey).cells(None))
    np.testing.assert_array_equal(layers.picture(SRGB), grey)


@pytest.mark.parametrize(("across", "down"), [(0, 0), (-5, 3), (14, 1)])
def test_motion_is_found_from_little_more_than_the_means_of_cells(across, down):
    old, new = (SCENE[y:, x:][:192, :192] for y, x in [(40, 130), (40 + down, 130 + across)])
    motion = find_motion(layers_of(old).grey, reading_of(new, 0.017), np.zeros((24, 24, 2), "f"))
    np.testing.assert_allclose(np.median(motion.flow, (0, 1)), (across, down), atol=0.3)
    assert motion.fixed == (across == 0)


@pytest.mark.parametrize("seed", range(20))
def test_the_choice_is_the_best_one_but_for_the_samples_of_one_cell(seed):
    random, costs = np.random.default_rng(seed), np.array([1, 2, 2, 4, 8])
    mean, across, down, both, finer = random.exponential(size=(5, 4)) * np.sqrt(costs)[:, None]
    quarters = across + down + both
    gains = np.float32(mean + np.array([0 * mean, across, down, quarters, quarters + finer]))
    chosen = choose(gains, costs, samples := int(random.integers(11, 30)))
    assert samples - 4 < costs[chosen].sum() <= samples

    others = (each for each in product(range(5), repeat=4) if costs[[*each]].sum() <= samples - 7)
    best = max((gains[[*each], range(4)].sum() for each in others), default=0)
    assert gains[chosen, range(4)].sum() >= best
