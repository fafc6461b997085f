import numpy as np
import pytest
import skimage.data
import torch

from foveate import Camera, Models
from foveate.observer.protocol import ObserverConfig
from foveate.observer.superpixel.gaze import SuperpixelGaze
from foveate.options import Options
from foveate_training.devices import best_device
from foveate_training.superpixel.simulation import Cameras, episodes

DEVICE = best_device()
# Near black the curve is straight, so a mean can be an exact half, which rounds either way.
SCENE = skimage.data.astronaut()[40:136, 160:288].clip(11)
RANDOM = np.random.default_rng(0)
WORTH = [RANDOM.normal(-n, size=(3, 12 << n, 16 << n)).astype(np.float32) for n in range(3)]


def worth(depth):
    """An answer that changes with each asking, so that the number of askings matters."""
    known = depth[:3].astype(np.float32)
    return [each + known[:, :: 4 >> n, :: 4 >> n] / 2 for n, each in enumerate(WORTH)]


def in_the_product(allowance, noise=0.0, shake=0):
    camera = Camera(SCENE, noise, shake)
    options = Options(policy=lambda canvas: worth(canvas.depth))
    gaze = SuperpixelGaze(ObserverConfig(*SCENE.shape[:2], allowance, options, Models()))
    for readout in gaze.readouts(allowance):
        gaze.absorb(camera.read(readout))
    return gaze.canvas


def simulated(*cases):
    def policy(canvases, depths):
        answers = zip(*map(worth, depths.cpu().numpy()), strict=True)
        return [torch.from_numpy(np.stack(each)).to(DEVICE) for each in answers]

    torch.manual_seed(0)
    scenes = torch.tensor(SCENE, device=DEVICE).permute(2, 0, 1).expand(len(cases), -1, -1, -1)
    columns = torch.tensor(cases, dtype=torch.float32, device=DEVICE).T
    last = episodes(scenes.float(), Cameras(*columns[..., None, None, None]), policy)[-1]
    return last.at(1).cpu().numpy(), last.depth.cpu().numpy()


def test_a_batch_ends_with_the_canvases_of_the_products_own_loop():
    allowances = (192, 250, 1229, 2600, 5000, 7000, 11000)
    canvases, depths = simulated(*((allowance, 0, 0) for allowance in allowances))
    for allowance, means, depth in zip(allowances, canvases, depths, strict=True):
        canvas = in_the_product(allowance)
        np.testing.assert_array_equal(depth, canvas.depth)
        np.testing.assert_allclose(means, canvas.at(1), atol=0.01)


@pytest.mark.parametrize(("noise", "shake"), [(2, 0), (5, 0), (0, 1)])
def test_a_faulty_camera_reads_the_same_details_and_errs_as_much(noise, shake):
    canvases, depths = simulated(*[(2000, noise, shake)] * 16)
    clean = SCENE.transpose(2, 0, 1)
    canvas = in_the_product(2000, noise, shake)
    errors = np.abs(canvases - clean).mean((1, 2, 3))
    np.testing.assert_array_equal(depths[0], canvas.depth)
    assert 0.97 * errors.min() < np.abs(canvas.at(1) - clean).mean() < 1.03 * errors.max()
