"""`foveate train --preset saccadic`: the presets' reconstructor and their policy."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

import foveate_weights
from foveate.errors import OptionError
from foveate.observer.saccadic.gaze import Saccadic
from foveate.observer.saccadic.unet import POLICY_SIDE
from foveate.options import Options
from foveate_training.dataset import Photos, uniform
from foveate_training.devices import place
from foveate_training.export import to_onnx, write_card
from foveate_training.jobs import Job
from foveate_training.saccadic.policy_objective import SparsePolicyObjective
from foveate_training.saccadic.sensor import random_reads
from foveate_training.saccadic.unet import SparsePolicyNet, SparseReconstructorNet
from foveate_training.superpixel.export import PictureGraph, as_stored, write_in_8_bits
from foveate_training.superpixel.networks import PATCH, PolicyNet, ReconstructorNet
from foveate_training.superpixel.reconstructor_objective import ReconstructorObjective
from foveate_training.superpixel.simulation import Canvases
from foveate_training.superpixel.train import CALIBRATION_EXAMPLES, Scores, check_size, score
from foveate_training.teachers import STRIDE, TeacherDataset
from foveate_training.trainer import Duration, Objective
from foveate_training.weights import load_weights, save_weights

CROP = 128
"""The side of the crops that the reconstructor learns from."""

type UNet = SparsePolicyNet | SparseReconstructorNet


def look(size: int, crops: Tensor) -> Canvases:
    """The samples of a random episode on each crop. Most episodes are at or near their end."""
    read = random_reads(crops, size, uniform(crops, 0, 0.999) ** 0.25)
    return Canvases(crops * read, read.float())


def initial[N: UNet](kind: type[N], start: Path | None) -> N:
    """The folder's network of this kind, or else a new one with the weights of its `default`'s."""
    if start and (own := start / f"{kind.role}.safetensors").exists():
        return load_weights(own, kind)
    network = kind()
    if start:
        parent = PolicyNet if kind is SparsePolicyNet else ReconstructorNet
        donor = load_weights(start / f"{parent.role}.safetensors", parent)
        weights = donor.state_dict()
        del weights["stem.depth.weight"]  # these planes mean other things here
        for name in weights.keys() & {"heads.0.weight", "heads.0.bias"}:
            weights[name] = weights[name].mean(0, keepdim=True)  # of a cell's three details
        network.load_state_dict(weights, strict=False)
        network.runs = donor.runs
    return network


def train(
    job: Job, policy_duration: Duration, teachers: Sequence[str], start: Path | None, size: int
) -> Scores:
    """Train and export both networks. The arguments are those of `default`'s training."""
    if not (job.duration or policy_duration):
        raise OptionError("the minutes or steps of both networks are 0; expected one above 0")
    check_size(size)
    torch.manual_seed(job.seed)
    untrained = start or foveate_weights.FOLDER
    reconstructor = initial(SparseReconstructorNet, start if job.duration else untrained)
    policy = initial(SparsePolicyNet, start if policy_duration else untrained)
    place(reconstructor, job.device), place(policy, job.device)
    photos = job.read_photos(size)
    for network, duration, crop in (
        (reconstructor, job.duration, CROP),
        (policy, policy_duration, size),
    ):
        if duration:
            data = TeacherDataset(photos, teachers, crop, job.statistics)
            steps = job.fit(network.role, _objective(network, data), duration)
            network.runs.append(job.record(len(photos), steps, teachers=teachers))

    for network in (reconstructor, policy):
        export(network, job.output / f"{network.role}.onnx", photos)
    scores = score(job, photos.held_back, data.teachers[0].judge, rivals(job.output))
    for network in (reconstructor, policy):
        save_weights(network, job.output / f"{network.role}.safetensors")
        write_card(network, job.output / f"{network.role}.onnx", scores.for_card())
    job.delete_checkpoints(reconstructor.role, policy.role)
    return scores


def _objective(network: UNet, data: TeacherDataset) -> Objective:
    if isinstance(network, SparsePolicyNet):
        return SparsePolicyObjective(network, data)
    # A small photograph is padded, so its crop can be larger than it is.
    scene = data.photos.size + -data.photos.size % STRIDE
    return ReconstructorObjective(network, data, partial(look, scene), CROP)


def rivals(models: Path) -> dict[str, Options]:
    style = Saccadic(7, 7)
    return {
        "evenly binned": Options(style.budget, "uniform"),
        "7×7, centre-first": Options(
            style.budget, replace(style, saccades="centre"), models=models
        ),
        "7×7, learned": Options(style.budget, style, models=models),
    }


class _SparsePicture(PictureGraph):
    network: SparseReconstructorNet

    def forward(self, canvas: Tensor, depth: Tensor) -> Tensor:
        unread = F.conv2d(1 - depth.float(), self.patches.sum(1, keepdim=True), stride=PATCH)
        return self.picture(*self.network.filled(canvas, depth), unread)


def export(network: UNet, path: Path, photos: Photos) -> None:
    """Write the ONNX file. Episodes on the photographs calibrate its 8-bit ranges."""
    scenes = F.interpolate(photos.crops(CALIBRATION_EXAMPLES, photos.size), POLICY_SIDE)
    examples, stored = look(POLICY_SIDE, scenes), as_stored(network)
    inputs = {
        name: torch.zeros(1, planes, POLICY_SIDE, POLICY_SIDE, dtype=dtype)
        for name, planes, dtype in (("canvas", 3, torch.float32), ("depth", 1, torch.uint8))
    }
    if isinstance(stored, SparsePolicyNet):
        model = to_onnx(stored, inputs, ["worth"])
    else:
        sides = {2: 32 * torch.export.Dim("rows"), 3: 32 * torch.export.Dim("columns")}
        model = to_onnx(_SparsePicture(copy.deepcopy(stored)), inputs, ["picture"], (sides, sides))
    write_in_8_bits(model, stored, path, examples)
