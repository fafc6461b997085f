import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foveate
from foveate.camera.superpixels import footprints
from foveate.evaluation import Classifier
from foveate.evaluation.fidelity import mse
from foveate.observer.presets import PRESETS
from foveate.observer.protocol import ObserverConfig
from foveate.observer.superpixel.gaze import SuperpixelGaze
from foveate.stopping import Inquiry
from tests.light import to_light, to_srgb

CAT, DOG = [0.7, 0.2, 0.1], [0.2, 0.7, 0.1]
MAYBE_CAT, SURELY_CAT = [0.5, 0.25, 0.25], [0.8, 0.1, 0.1]


def scripted(answers):
    """A classifier that gives these answers and then the last again, and the pictures it saw."""
    seen = []

    def predict(pictures):
        seen.extend(pictures)
        return np.array([answers[min(len(seen), len(answers)) - 1]])

    return Classifier(predict), seen


@pytest.mark.parametrize(
    ("answers", "asked"),
    [
        ([SURELY_CAT], 1),
        ([CAT], 2),
        ([MAYBE_CAT, CAT], 2),
        ([CAT, MAYBE_CAT, CAT], 3),
        ([CAT, DOG], 3),
        ([DOG, SURELY_CAT], 2),
        ([CAT, DOG, CAT, DOG], 4),
        ([MAYBE_CAT], 4),
        ([[0.2] + [0.8 / 999] * 999], 1),  # smoothed labels, and no rival
        ([[0.2, 0.2] + [0.6 / 998] * 998], 4),
        ([[1.0, 0.0], [0.0, 1.0]], 3),  # no better than bare labels
    ],
)
def test_it_stops_when_sure_or_when_fairly_sure_of_the_same_label_again(photo, answers, asked):
    classifier, seen = scripted(answers)
    result = foveate.classify(photo, classifier, early_stop=True, top=1)
    assert (len(seen), len(result.labels)) == (asked, 1)
    assert len(result.glimpses) <= 1 + 3 * asked
    assert np.array_equal(result.image, seen[-1])
    assert result.labels[0].index == np.argmax(answers[-1])


def test_a_sure_classifier_stops_windows_at_the_overview(photo):
    def glimpses(answer):
        classifier = scripted([answer])[0]
        return len(foveate.classify(photo, classifier, 0.1, "windows", early_stop=True).glimpses)

    assert (glimpses(SURELY_CAT), glimpses(MAYBE_CAT)) == (1, 2)


@pytest.mark.parametrize(("grid", "least", "most"), [("4x4", 3, 5), ("7x7", 4, 7)])
def test_a_saccadic_preset_first_asks_after_most_of_its_glimpses(photo, grid, least, most):
    def classify(answer):
        classifier, seen = scripted([answer])
        result = foveate.classify(photo, classifier, preset=f"saccadic-{grid}", early_stop=True)
        return result.glimpses, len(seen)

    plain = foveate.reconstruct(photo, preset=f"saccadic-{grid}").glimpses
    assert classify(SURELY_CAT) == (plain[:least], 1)
    assert classify(MAYBE_CAT) == (plain, 1 + most - least)


@pytest.mark.parametrize("preset", [n for n in PRESETS if not n.startswith(("windows", "sacc"))])
def test_in_other_presets_a_sure_classifier_saves_pixels_and_an_unsure_one_does_not(photo, preset):
    def classify(answer, **options):
        return foveate.classify(photo, scripted([answer])[0], preset=preset, **options)

    plain = foveate.reconstruct(photo, preset=preset)
    sure, unsure = (classify(answer, early_stop=True) for answer in (CAT, MAYBE_CAT))

    assert classify(CAT).glimpses == plain.glimpses
    assert sure.glimpses == unsure.glimpses[: len(sure.glimpses)]
    assert sure.pixels_read < 0.6 * plain.pixels_read
    assert unsure.pixels_read == pytest.approx(plain.pixels_read, rel=0.03)
    assert mse(unsure.image, photo) < mse(sure.image, photo)


def test_a_budget_of_one_is_still_the_scene_itself(photo):
    result = foveate.classify(photo, scripted([CAT])[0], 1, early_stop=True)
    assert (len(result.glimpses), np.array_equal(result.image, photo)) == (1, True)


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.floats(0.02, 0.99),
    st.sampled_from(["default", "uniform", "smooth"]),
    st.sampled_from([0, 1]),
)
def test_steps_keep_to_the_budget_and_each_reads_something(
    photo, height, width, budget, preset, shake
):
    scene = photo[:height, :width]
    camera, observer = (
        foveate.Camera(scene, shake=shake),
        foveate.Observer(height, width, budget, preset),
    )
    inquiry, read = Inquiry(camera, observer), [0]
    while inquiry.next_picture() is not None:
        read.append(inquiry.result.pixels_read)

    coarsest = foveate.reconstruct(scene, budget, preset).pixels_read
    assert read == sorted(set(read))
    assert 0 < read[-1] == camera.ledger.pixels_read <= max(observer.allowance, coarsest)


def rectangles(readout):
    """Each sample, as its weights on the scene's pixels."""
    for pattern, rows, columns, _ in readout.groups:
        for top, left in zip(rows * readout.block, columns * readout.block, strict=True):
            for footprint in footprints(pattern, readout.block):
                weights = np.zeros((readout.height, readout.width))
                weights[top : top + readout.block, left : left + readout.block] = footprint
                yield weights.ravel() / weights.sum()


@pytest.mark.parametrize("allowance", [40, 100, 250, 500])
def test_no_sample_of_any_step_follows_from_the_others_and_the_canvas_fits_them_all(
    photo, allowance
):
    camera = foveate.Camera(photo[40:64, 80:104])
    gaze, weights, samples = (
        SuperpixelGaze(ObserverConfig(24, 24, allowance, foveate.Options(), foveate.Models())),
        [],
        [],
    )
    for step in gaze.steps(allowance):
        for readout in step:
            gaze.absorb(glimpse := camera.read(readout))
            weights += rectangles(readout)
            samples += list(glimpse.samples)

    assert np.linalg.matrix_rank(weights) == len(weights)
    assert allowance - 1 <= len(weights) <= allowance
    implied = np.array(weights) @ to_light(gaze.canvas.at(1)).reshape(3, -1).T
    np.testing.assert_allclose(to_srgb(implied), samples, atol=1)
