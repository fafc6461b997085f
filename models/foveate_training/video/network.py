"""The video network: it fuses a prior with samples, in each cell's Haar coefficients.

    picture = prior + gain · surprise − fade · prior + guess

The surprise changes the bands that were read. In the others, the prior fades, and a guess is made
from the cell's and its neighbours' samples. The guess is linear in those: the network sets only
the strength of each of its terms, so it adds nothing to a plain surface.

Tensors are N × rows × columns × values, as the product holds its cells.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import CELL
from foveate.light import Floats
from foveate.observer.networks.models import VIDEO
from foveate.observer.video.fusion import CLUES
from foveate.observer.video.layers import COLOUR_SIDE, colour_basis, grey_basis
from foveate.observer.video.planning import BANDS, DEPTHS
from foveate_training.weights import Network

WIDTH, GREY_TERMS, COLOUR_TERMS = 32, 32, 24
LEVEL = 1 / 255
AGEING = 0.997
"""The share of what is known that lasts a frame, so that every cell is read again in time."""
LOG_UNIT = 4
"""The network takes and gives logarithms of squared grey levels in this unit."""


class Outputs(NamedTuple):
    grey: Tensor
    colour: Tensor
    state: Tensor
    """For each band, the logarithm of its squared error; then how well it is known."""
    forecast: Tensor


class Fixed(nn.Module):
    """A matrix that is not trained."""

    matrix: Tensor

    def __init__(self, matrix: Floats) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.tensor(matrix.T.copy()).float(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return values @ self.matrix


class Conv(nn.Conv2d):
    """A convolution with its channels last. `start` makes it a head that first gives that value."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        side: int = 1,
        dilation: int = 1,
        bias: bool = True,
        start: float | None = None,
    ) -> None:
        super().__init__(inputs, outputs, side, 1, dilation * (side // 2), dilation, bias=bias)
        nn.init.normal_(self.weight, std=(1 if start is None else 0.06) / (side * inputs**0.5))
        if self.bias is not None:
            nn.init.constant_(self.bias, start or 0)

    def forward(self, input: Tensor) -> Tensor:
        if self.kernel_size == (1, 1):  # ONNX Runtime would reorder a convolution's values twice
            return F.linear(input, self.weight.flatten(1), self.bias)
        return super().forward(input.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _joined(*values: Tensor) -> Tensor:
    return torch.cat(values, -1)


def _slopes(values: Tensor) -> tuple[Tensor, Tensor]:
    below = torch.cat((values[:, 1:], values[:, -1:]), 1)
    beside = torch.cat((values[:, :, 1:], values[:, :, -1:]), 2)
    return below - values, beside - values


def _logarithm(squares: Tensor) -> Tensor:
    return (squares + 1).log() / LOG_UNIT


class Layer(nn.Module):
    """Grey or colour. `basis` has `side`² coefficients for each of its planes."""

    is_detail: Tensor

    def __init__(self, basis: Floats, side: int, signals: int, terms: int) -> None:
        super().__init__()
        planes, levels = len(basis) // side**2, np.array([n.bit_length() for n in range(side)])
        bands = np.tile(np.add.outer(DEPTHS * levels, levels).ravel(), planes)
        members = np.eye(BANDS, dtype=np.float32)[bands]
        self.analysed, self.synthesised, self.spread = map(Fixed, (basis, basis.T, members))
        self.by_band = Fixed((CELL / side / LEVEL) ** 2 * (members / members.sum(0).clip(1)).T)
        self.means = Fixed(np.eye(len(basis), dtype=np.float32)[bands == 0])
        self.register_buffer("is_detail", torch.tensor(bands > 0).float(), persistent=False)

        self.around = Conv(4 * planes + signals, terms, 3, bias=False)
        self.within = Conv(len(basis), terms, bias=False)
        self.strength = Conv(WIDTH, terms, start=1)
        self.guess = Conv(terms, len(basis), bias=False, start=0)
        self.fade, self.distrust = Conv(WIDTH, BANDS, start=-2), Conv(WIDTH, BANDS, start=-2)

    def terms(self, prior: Tensor, surprise: Tensor, *signals: Tensor) -> Tensor:
        """Linear in the surprise, in the cells' means and in any other `signals`.

        Means enter only as slopes, so a plain surface gives none, also when it changes.
        """
        change = self.means(surprise)
        slopes = _slopes(_joined(change, self.means(prior) + change))
        details = F.linear(surprise, self.within.weight.flatten(1) * self.is_detail)
        terms: Tensor = self.around(_joined(*slopes, *signals)) + details
        return terms

    def change(
        self,
        prior: Tensor,
        surprise: Tensor,
        terms: Tensor,
        features: Tensor,
        free: Tensor,
        noisy: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """What to add to the cells' values, and the share of each band that has faded."""
        fade = self.fade(features).sigmoid() * free
        gain = 1 - self.distrust(features).sigmoid() * noisy
        guess = self.guess(terms * self.strength(features)) * self.spread(free)
        change = surprise * self.spread(gain) - prior * self.spread(fade) + guess
        return self.synthesised(change), fade


class VideoNet(Network):
    role = VIDEO
    purpose = (
        "The network for video: from the moved picture and one glimpse, the new picture, and the "
        "error that each bin of each cell would remove in the next frame."
    )
    half_from = 2**31  # the ONNX file holds the same weights, and the network is small

    def __init__(self) -> None:
        super().__init__()
        self.grey = Layer(grey_basis(), CELL, 8, GREY_TERMS)
        self.colour = Layer(colour_basis(), COLOUR_SIDE, 0, COLOUR_TERMS)
        self.quarters = Fixed(np.eye(CELL**2, dtype=np.float32)[[1, CELL, CELL + 1]])
        self.quarter_bands = Fixed(np.eye(BANDS, dtype=np.float32)[[1, DEPTHS, DEPTHS + 1]])
        self.stem = Conv(6 * BANDS + CLUES + GREY_TERMS + 1, WIDTH)
        self.trunk = nn.ModuleList(Conv(WIDTH, WIDTH, *each) for each in ((3, 1), (3, 2), (1, 1)))
        self.doubt = Conv(WIDTH + 4 * BANDS, BANDS, start=0)
        self.outlook = Conv(WIDTH + 3 * BANDS, WIDTH)
        self.error = Conv(WIDTH + 2 * BANDS, BANDS, start=1)
        self.lasting = Conv(WIDTH, BANDS, start=0.5)

    def forward(self, *inputs: Tensor) -> Outputs:
        """It takes the fields of `fusion.Inputs`."""
        grey, colour, state, grey_surprise, colour_surprise, read, free, clues = inputs
        old_grey, old_colour = self.grey.analysed(grey), self.colour.analysed(colour)
        change = self.quarters(grey_surprise)
        quarters = self.quarters(old_grey) + change
        signals = change, quarters, (quarters * self.quarter_bands(read))[..., :2]
        grey_terms = self.grey.terms(old_grey, grey_surprise, *signals)
        colour_terms = self.colour.terms(old_colour, colour_surprise)

        detail = _logarithm(self.grey.by_band(old_grey * old_grey))
        misfit = _logarithm(self.grey.by_band(grey_surprise * grey_surprise))
        tint = _logarithm(self.colour.by_band(colour_surprise * colour_surprise))
        contrast = (grey_terms * grey_terms).mean(-1, keepdim=True) + LEVEL**2
        shape = grey_terms * contrast.rsqrt(), contrast.log() / LOG_UNIT + 2
        features = self.stem(_joined(detail, misfit, tint, state, read, clues, *shape)).relu()
        for conv in self.trunk:
            features = (features + conv(features)).relu()

        rest = features, free, clues[..., :1]
        new_grey, fade = self.grey.change(old_grey, grey_surprise, grey_terms, *rest)
        new_colour, _ = self.colour.change(old_colour, colour_surprise, colour_terms, *rest)

        doubt, known = torch.split(state, BANDS, -1)
        fresh = self.doubt(_joined(features, detail, state, read))
        doubt = doubt + (fresh - doubt) * (read + free)
        known = torch.maximum(known * (1 - fade) * AGEING, read)
        outlook = self.outlook(_joined(features, detail, doubt, known)).relu()
        error = (LOG_UNIT * self.error(_joined(outlook, detail, doubt))).clamp(-6, 14).exp()
        lasting = self.lasting(outlook).sigmoid()
        cells = (grey + new_grey).clamp(0, 1), (colour + new_colour).clamp(-1, 1)
        return Outputs(*cells, _joined(doubt, known), _joined(error, lasting * lasting))
