import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from skimage.metrics import structural_similarity

from foveate import FoveateError
from foveate.observer.presets import PRESETS


def make(images, **options):
    return gymnasium.make("foveate.gym:Saccade-v0", images=images, size=64, grid=4, **options)


def brightness(pictures):
    return pictures.mean((1, 2)) / 50


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("classifier", [None, brightness])
def test_it_passes_gymnasiums_checker(scenes, preset, classifier):
    env = make(scenes, preset=preset, classifier=classifier, noise=2, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset()
    assert env.render().shape == (64, 128, 3)


def test_rewards_add_up_to_the_rise_in_ssim_and_the_mask_closes(scenes):
    env = make(scenes, saccades=15)
    first, info = env.reset(seed=0, options={"image": 1, "first": 5})
    rewards, actions, ended = [], [5], False
    while not ended:
        actions.append(env.action_space.sample(info["action_mask"]))
        last, reward, ended, _, info = env.step(actions[-1])
        rewards.append(reward)

    before, after = (structural_similarity(p, scenes[1], channel_axis=2) for p in (first, last))
    assert sorted(actions) == list(range(16))
    assert not env.unwrapped.action_masks().any()
    assert after > before
    assert sum(rewards) == pytest.approx(after - before, abs=1e-4)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_an_action_is_a_place_in_row_order(scenes):
    env = make(scenes[:1])
    env.reset(seed=0, options={"first": 12})
    error = np.abs(env.step(3)[0].astype(int) - scenes[0])
    assert error[:16, 48:].mean() < 1 < error[48:, 48:].mean()


def test_a_classifiers_score_is_the_probability_of_the_label(folder):
    env = make(folder, classifier=brightness, labels=[2] * 18)
    picture, info = env.reset(seed=0)
    odds = np.exp(brightness(picture[None])[0])
    assert info["score"] == pytest.approx(odds[2] / odds.sum())


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"saccades": 16}, "saccades"), ({"labels": [0]}, "labels"), ({"preset": "owl"}, "preset")],
)
def test_a_bad_option_is_named(scenes, options, cause):
    with pytest.raises(FoveateError, match=cause):
        make(scenes, **options)
