import json

import numpy as np
import skimage.data
import torch
from PIL import Image

import foveate
from foveate.observer.video.fusion import Inputs
from foveate.observer.video.memory import recall
from foveate.observer.video.readings import read
from foveate_training.video.network import VideoNet
from tests.training.test_train import run

SCENE = skimage.data.astronaut()


def test_whatever_its_weights_the_network_adds_nothing_to_a_plain_surface():
    observer = foveate.VideoObserver(64, 96)
    glimpse = foveate.Camera(np.full((64, 96, 3), (200, 90, 40), np.uint8)).read(
        observer.next_readout()
    )
    reading = read([glimpse], observer._config)
    inputs = Inputs.of(recall(None, reading), None, reading, foveate.Profile())
    grey, colour, *_ = VideoNet()(*(torch.tensor(each[None]) for each in inputs))
    assert grey.std() < 1e-5
    assert colour.reshape(-1, 3).std(0).max() < 1e-5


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
