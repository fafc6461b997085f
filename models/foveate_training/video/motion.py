"""Motion from a remembered picture to new samples, by the method of Lucas and Kanade.

The picture is sharp and the samples are binned. So the picture is binned at each trial shift, as
the camera would have binned it, and the shift is refined until the two agree.

A flow is N×2×rows×columns, one vector a cell: where its content was a frame ago, as x and y in
pixels from where it is now.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import CELL
from foveate_training.video.sensor import QUARTER, Binning, grown, halved, root

OUTLIER = 0.05
"""Differences beyond this count less: they are occlusions more often than shifts."""
DAMPING = 1e-5
"""A squared difference between neighbouring bins. Flatter places take their neighbours' flow."""
TEXTURE, TREMOR, QUORUM = 0.012, 0.15, 0.3
"""A camera is fixed if, of the cells with this contrast, this flow in pixels holds this share."""
NEIGHBOUR = 3
"""Each cell also tries the flows of the four cells that lie this far from it."""


def places(flow: Tensor, side: int) -> Tensor:
    """N×2×rows×columns: where blocks of `side` pixels came from, with the frame from −1 to 1."""
    _, _, rows, columns = flow.shape
    x, y = (torch.arange(count, device=flow.device) + 0.5 for count in (columns, rows))
    across = flow[:, :1] * (2 / side / columns) + (2 * x / columns - 1)
    down = flow[:, 1:] * (2 / side / rows) + (2 * y[:, None] / rows - 1)
    return torch.cat((across, down), 1)


def inside(flow: Tensor, side: int) -> Tensor:
    """1 for the blocks that were in the frame, and 0 for those that have just entered it."""
    return (places(flow, side).abs().amax(1, keepdim=True) < 1).float()


def sample(planes: Tensor, at: Tensor) -> Tensor:
    """Bilinear samples at these `places`. Beyond the frame, its edge goes on."""
    # ONNX Runtime is several times as fast with exactly these settings.
    last = _last_centres(planes)
    grid = torch.maximum(torch.minimum(at, last), -last).permute(0, 2, 3, 1)
    return F.grid_sample(planes, grid, align_corners=False)


def _last_centres(planes: Tensor) -> Tensor:
    """1×2×1×1: the place of the last value, across and down."""
    _, _, rows, columns = planes.shape
    one = planes.new_ones(1, 1, 1, 1)
    return 1 - torch.cat((one / columns, one / rows), 1)


def carried(planes: Tensor, flow: Tensor, side: int = CELL) -> Tensor:
    """Planes with one value for each block of `side` pixels, moved along a flow of their size."""
    return sample(planes, places(flow, side))


def blur_of(flow: Tensor) -> Tensor:
    """The variance of the blur that bilinear sampling adds, across and down."""
    phase = flow.detach() - flow.detach().floor()
    return phase * (1 - phase)


def carried_sharply(picture: Tensor, flow: Tensor) -> Tensor:
    """A picture, moved along a flow in bins of 4, with the blur taken out of its brightness.

    The blur would add up from frame to frame, and bicubic sampling is several times as slow.
    """
    moved = carried(picture, grown(flow, QUARTER), 1)
    grey = F.pad(moved.detach().mean(1, keepdim=True), (1, 1, 1, 1), "replicate")
    middle = grey[..., 1:-1, 1:-1]
    across = middle - (grey[..., 1:-1, 2:] + grey[..., 1:-1, :-2]) / 2
    down = middle - (grey[..., 2:, 1:-1] + grey[..., :-2, 1:-1]) / 2
    x, y = (grown(each, QUARTER) for each in torch.split(blur_of(flow), 1, 1))
    return moved + (x * across + y * down)


def doubled(planes: Tensor) -> Tensor:
    return F.interpolate(planes, scale_factor=2, mode="bilinear")


def blurred(planes: Tensor, times: int = 1, side: int = 3) -> Tensor:
    for _ in range(times):
        planes = F.avg_pool2d(planes, side, 1, side // 2, count_include_pad=False)
    return planes


def is_fixed(flow: Tensor, means: Tensor) -> Tensor:
    """N×1×1×1: 1 if enough of the cells whose grey `means` stand out have hardly moved."""
    textured = ((means - blurred(means)).abs() > TEXTURE).float()
    still = (flow.abs().amax(1, keepdim=True) < TREMOR).float()
    return ((textured * (still - QUORUM)).mean((2, 3), keepdim=True) >= 0).float()


def _with_gradients(light: Tensor, side: int) -> Tensor:
    """From light in bins of half of `side`: bins of `side` at every such step, and their slopes."""
    means = root(F.avg_pool2d(F.pad(light, (2, 2, 2, 2), "replicate"), 2, 1))
    across = means[..., 1:-1, 2:] - means[..., 1:-1, :-2]
    down = means[..., 2:, 1:-1] - means[..., :-2, 1:-1]
    return torch.cat((means[..., 1:-1, 1:-1], across / side, down / side), 1)


class Level:
    """The remembered picture and the new samples, in bins of `side` pixels.

    `old` is grey light in bins of half that side, and `new` is the same in bins of that side.
    """

    def __init__(self, old: Tensor, new: Tensor, side: int) -> None:
        self.old, self.new, self.side = _with_gradients(old, side), root(new), side

    def moved(self, flow: Tensor, planes: int = 3) -> Tensor:
        """The old means and their slopes, where each bin came from."""
        # The first and the last of the old bins are centred on the frame's edges.
        return sample(self.old[:, :planes], places(flow, self.side) * _last_centres(self.old))

    def best(self, flow: Tensor, *others: Tensor) -> Tensor:
        """At each place, the flow that fits best."""
        least = self._cost(flow)
        for other in others:
            cost = self._cost(other)
            flow, least = torch.where(cost < least, other, flow), torch.minimum(cost, least)
        return flow

    def refined(self, flow: Tensor, blurs: int, window: int = 3) -> Tensor:
        terms = _normal_terms(self.moved(flow), self.new, flow, self.side)
        return _solved(blurred(terms, blurs, window), flow, self.side)

    def _cost(self, flow: Tensor) -> Tensor:
        return blurred((self.new - self.moved(flow, 1)).abs(), 2)


def _normal_terms(moved: Tensor, new: Tensor, flow: Tensor, side: int) -> Tensor:
    """The five terms of each place's normal equations, for its whole flow and not for a step.

    Summing these over a window fits one flow to it, which also smooths the flow that it had.
    """
    mean, across, down = torch.split(moved, 1, 1)
    error = new - mean
    weight = inside(flow, side) / (1 + (error / OUTLIER).square()).sqrt()
    target = error + across * flow[:, :1] + down * flow[:, 1:]
    x, y = weight * across, weight * down
    return torch.cat((x * across, x * down, y * down, x * target, y * target), 1)


def _solved(terms: Tensor, flow: Tensor, side: int) -> Tensor:
    """The flow that solves the equations, no further than one bin from its neighbours' `flow`."""
    xx, xy, yy, x, y = torch.split(terms, 1, 1)
    near, damping = blurred(flow), DAMPING / side**2
    xx, yy, x, y = xx + damping, yy + damping, x + damping * near[:, :1], y + damping * near[:, 1:]
    determinant = (xx * yy - xy * xy).clamp(min=damping**2)
    found = torch.cat((yy * x - xy * y, xx * y - xy * x), 1) / determinant
    return near + (found - near).clamp(-side, side)


def _neighbours(flow: Tensor) -> list[Tensor]:
    n = NEIGHBOUR
    wide = F.pad(flow, (n, n, n, n), "replicate")
    tall, long = wide[..., n:-n], wide[..., n:-n, :]
    return [tall[:, :, : -2 * n], tall[:, :, 2 * n :], long[..., : -2 * n], long[..., 2 * n :]]


class Motion(nn.Module):
    """It has no weights. It offers several flows, and a network chooses among them."""

    def __init__(self) -> None:
        super().__init__()
        self.quarters = Binning(2)

    def forward(
        self, old: Tensor, new: Tensor, depth: Tensor, last: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """Four flows, and each one's error in bins of 4: none, the `last`, a smooth, a sharp one.

        `old` and `new` are grey light in bins of 2.
        """
        olds, news = [old], [new]
        for _ in range(4):
            olds, news = [*olds, halved(olds[-1])], [*news, halved(news[-1])]
        fine, cells, coarse, coarsest = (Level(olds[n], news[n + 1], 4 << n) for n in range(4))
        none, last = torch.zeros_like(last), carried(last, last)

        flow = coarsest.refined(halved(none, 2), 2, window=7)
        flow = doubled(coarsest.refined(coarsest.refined(flow, 2), 2))
        flow = doubled(coarse.refined(coarse.best(flow, halved(last)), 2))
        flow = cells.refined(cells.best(flow, last, none, *_neighbours(flow)), 1)
        flow = _solved(self._terms(fine, depth, flow), flow, fine.side)
        terms = self._terms(fine, depth, flow)
        smooth, sharp = (_solved(each, flow, fine.side) for each in (blurred(terms, 2, 5), terms))
        flows = [none, last, smooth, sharp]
        means = torch.cat([fine.moved(grown(each, 2), 1) for each in flows], 1)
        return flows, fine.new - root(self.quarters(means.square(), depth))

    def _terms(self, fine: Level, depth: Tensor, flow: Tensor) -> Tensor:
        """Round each cell: from its quarters where those were read, and else from its mean."""
        flow = grown(flow, 2)
        mean, slopes = torch.split(fine.moved(flow), [1, 2], 1)
        binned = self.quarters(torch.cat((mean.square(), slopes), 1), depth)
        moved = torch.cat((root(binned[:, :1]), binned[:, 1:]), 1)
        return blurred(halved(_normal_terms(moved, fine.new, flow, fine.side)))
