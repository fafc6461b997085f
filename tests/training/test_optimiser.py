import copy

import torch
from torch import nn

from foveate_training.devices import place
from foveate_training.optimiser import Optimiser

RATE, DECAY = 0.01, 0.1


def network(device):
    torch.manual_seed(0)
    return place(nn.Sequential(nn.Conv2d(8, 16, 3), nn.Conv2d(16, 32, 1)), device)


def step(optimiser, model, seed):
    torch.manual_seed(seed)
    optimiser.rate.fill_(RATE)
    optimiser.step(
        (model(torch.randn(4, 8, 9, 9, device=optimiser.rate.device)) - 1).square().mean()
    )


def test_kernels_of_unequal_shapes_move_as_torchs_muon_moves_each_alone(device):
    model = network(device)
    ours, kernels = Optimiser(model, DECAY), [layer.weight for layer in model]
    starts = [kernel.detach().flatten(1).clone() for kernel in kernels]
    matrices = [nn.Parameter(start.clone()) for start in starts]
    oracle = torch.optim.Muon(matrices, RATE, DECAY, adjust_lr_fn="match_rms_adamw")
    for seed in range(3):
        step(ours, model, seed)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.flatten(1)
        oracle.step()

    for kernel, matrix, start in zip(kernels, matrices, starts, strict=True):
        assert (kernel.flatten(1) - matrix).norm() < 0.1 * (matrix - start).norm()


def test_a_restored_optimiser_takes_the_same_next_step(device):
    first = network(device)
    step(optimiser := Optimiser(first, DECAY), first, 0)
    second = copy.deepcopy(first)
    (restored := Optimiser(second, DECAY)).load_state_dict(copy.deepcopy(optimiser.state_dict()))

    step(optimiser, first, 1)
    step(restored, second, 1)

    torch.testing.assert_close(second.state_dict(), first.state_dict())
