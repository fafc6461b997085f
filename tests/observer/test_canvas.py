import numpy as np
import pytest
from skimage.measure import block_reduce

from foveate import Camera
from foveate.light import CURVES
from foveate.observer.superpixel import details
from foveate.observer.superpixel.canvas import Canvas
from foveate.observer.superpixel.gaze import first_look
from tests.light import to_light


def split_everywhere(scene, blocks, noise=0.0, declared=None, profile="ideal"):
    """The error in what the camera adds up, in steps of one grey level, and the pixels read."""
    camera, canvas = Camera(scene, noise, profile=profile), Canvas(224, 224)
    canvas.curve = CURVES[camera.profile.coding]

    def read(readout):
        glimpse = camera.read(readout)
        canvas.absorb(readout, glimpse.samples, glimpse.noise if declared is None else declared)

    read(first_look(224, 224, 784))
    for block in blocks:
        rows, columns = np.nonzero(canvas.splittable(block))
        chosen, known = np.ones((3, len(rows)), bool), np.zeros((2, len(rows)), bool)
        everything = details.Details(block, rows, columns, chosen, known)
        (readout,) = details.readouts(everything, 224, 224)
        read(readout)
    added = {"ideal": lambda levels: 255 * to_light(levels), "ideal-coded": np.asarray}[profile]
    true = block_reduce(added(scene), (canvas.bin, canvas.bin, 1), np.mean)
    error = np.sqrt(np.mean((added(np.moveaxis(canvas.means, 0, -1)) - true) ** 2))
    rounding = np.sqrt(np.mean((added(scene + 0.5) - added(scene - 0.5)) ** 2))
    return error / rounding, camera.ledger.pixels_read


@pytest.mark.parametrize("profile", ["ideal", "ideal-coded"])
@pytest.mark.parametrize(("blocks", "most_error"), [((8,), 0.8), ((8, 4), 1.6), ((8, 4, 2), 3.2)])
def test_three_reads_give_four_quarters_up_to_amplified_rounding(
    photo, blocks, most_error, profile
):
    error, read = split_everywhere(photo, blocks, profile=profile)
    assert read == (224 // (blocks[-1] // 2)) ** 2
    assert error < most_error


def test_declaring_the_noise_tames_its_amplification(photo):
    plain, _ = split_everywhere(photo, (8, 4, 2), noise=2, declared=0)
    careful, _ = split_everywhere(photo, (8, 4, 2), noise=2)
    assert careful < 0.7 * plain
