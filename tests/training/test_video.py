import json

import numpy as np
import skimage.data
import torch
from PIL import Image

import foveate
from foveate.light import SRGB
from foveate.observer.video.readings import read
from foveate_training.video.motion import Motion
from foveate_training.video.sensor import Binning, halved
from tests.training.test_train import run

SCENE = skimage.data.astronaut()


def light_of(scene):
    return torch.tensor(SRGB.decode(scene) / 255).permute(2, 0, 1)[None]


def test_the_simulated_sensor_gives_what_the_camera_does():
    scene, observer = SCENE[64:160, 160:288], foveate.VideoObserver(96, 128, 0.2)
    *_, last = foveate.reconstruct_video([scene] * 3, 0.2)
    reading = read(last.glimpses, observer._config)
    assert len(np.unique(reading.depth.reshape(2, -1), axis=1).T) > 4

    simulated = Binning()(light_of(scene), torch.tensor(reading.depth)[None].float())
    # Near black, rounding to a grey level moves the root of light by up to 0.0123.
    np.testing.assert_allclose(simulated[0].clamp(min=0).sqrt(), reading.samples, atol=0.013)


def test_motion_is_found_from_the_means_of_cells():
    old, new = (
        light_of(SCENE[y:, x:][:192, :192]).mean(1, True) for y, x in [(40, 130), (43, 125)]
    )
    zeros = torch.zeros(1, 2, 24, 24)
    (*_, flow), _ = Motion()(halved(old), halved(Binning()(new, zeros)), zeros, zeros)
    np.testing.assert_allclose(flow.flatten(2).median(2).values[0], (-5, 3), atol=0.3)


def test_a_network_is_tuned_on_photographs_and_clips_and_then_serves(photos, tmp_path):
    (clip := tmp_path / "clips" / "pan").mkdir(parents=True)
    for n in range(40):
        Image.fromarray(SCENE[:224, n : n + 224]).save(clip / f"{n}.jpg")
    output = tmp_path / "models"
    options = "--preset", "video", "--clips", clip.parent, "--steps", 2, "--json"

    scores = json.loads(run(photos, "-o", output, *options).stdout)["psnr"]
    assert scores["this model"] > scores["evenly binned"] + 1
    assert "--preset video --steps 2 --clips clips" in (output / "video.md").read_text()
    assert foveate.Models(output).file("video") == output / "video.onnx"
