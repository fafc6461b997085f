import numpy as np
import pytest
import scipy.stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import foveate
from foveate.evaluation.baseline import pixel_saving
from foveate.evaluation.fidelity import mse, psnr, ssim
from foveate.evaluation.statistics import estimate, ratio, resampled


def test_psnr_and_ssim_equal_scikit_images(photo):
    scene = np.tile(photo[:, :150], (3, 1, 1))  # more than one of SSIM's strips
    picture = foveate.reconstruct(scene, preset="uniform").image

    assert psnr(mse(picture, scene)) == pytest.approx(peak_signal_noise_ratio(scene, picture))
    assert ssim(picture, scene) == pytest.approx(
        structural_similarity(scene, picture, channel_axis=2), 1e-4
    )


def test_the_interval_agrees_with_the_binomial_one_and_ratios_are_paired():
    hits = np.arange(1000) < 800
    first, second = resampled([hits, hits])
    exact = scipy.stats.binomtest(800, 1000).proportion_ci()

    assert vars(estimate(first)) == pytest.approx(
        {"value": 0.8, "low": exact.low, "high": exact.high}, abs=0.005
    )
    assert vars(estimate(ratio(first, second))) == {"value": 1, "low": 1, "high": 1}


def test_the_saving_is_read_off_the_rivals_curve_and_never_extrapolated():
    rival = [(0.4, np.full(4, 0.9)), (0.1, np.full(4, 0.7))]
    saving = pixel_saving(0.1, np.array([0.8, 0.9, 0.95, 0.5]), rival)
    np.testing.assert_allclose(saving, [2, 4, 4, 0])
    assert estimate(pixel_saving(0.1, np.full(4, 0.5), rival)) is None
