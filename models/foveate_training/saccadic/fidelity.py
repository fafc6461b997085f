"""How close each picture of a batch is to its scene, as `foveate.evaluation.fidelity` has it."""

import torch
import torch.nn.functional as F
from torch import Tensor

WINDOW = 7
C1, C2 = 0.01**2, 0.03**2


def mse(pictures: Tensor, scenes: Tensor) -> Tensor:
    return (pictures - scenes).square().mean((1, 2, 3)) / 255**2


def ssim(pictures: Tensor, scenes: Tensor) -> Tensor:
    x, y = (pictures / 255).contiguous(), (scenes / 255).contiguous()
    sums = torch.cat((x, y, x * y, x * x + y * y), 1)
    means = F.avg_pool2d(F.avg_pool2d(sums, (WINDOW, 1), 1), (1, WINDOW), 1)
    mean_x, mean_y, mean_product, mean_squares = means.chunk(4, 1)
    product, squares = mean_x * mean_y, mean_x.square() + mean_y.square()
    unbiased = WINDOW**2 / (WINDOW**2 - 1)
    covariance, variances = unbiased * (mean_product - product), unbiased * (mean_squares - squares)
    similarity = (2 * product + C1) * (2 * covariance + C2) / ((squares + C1) * (variances + C2))
    return similarity.mean((1, 2, 3))
