"""The video network: it carries a picture along the motion, fuses it with samples, and plans.

    picture = prior + change · (samples + trust · (prior − binned prior) + correction − prior)

The prior is the last picture, moved, or the background where that fits better. The network gives
`change`, `trust` and `correction` for each pixel. Every side must be a multiple of 32 pixels.

Each gate, and the forecast, is a plain rule plus what the network adds to it. So training starts
from something that works.
"""

from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foveate.camera.superpixels import CELL
from foveate.light import BAYER_SHARES
from foveate.observer.networks.models import VIDEO
from foveate_training.video.motion import (
    Motion,
    blur_of,
    blurred,
    carried,
    carried_sharply,
    doubled,
    inside,
    is_fixed,
)
from foveate_training.video.sensor import BANDS, QUARTER, Binning, grown, halved, root
from foveate_training.video.smoothing import Smoothing
from foveate_training.weights import Network

HIDDEN, STEERING, FINE, COARSE, OUTLOOK = 16, 24, 32, 48, 24
"""Channels: of the recurrent state, the choice of flow, the fusing at bins 4 and 8, the plan."""
CELL_CHANNELS = (2, HIDDEN, 1, BANDS, BANDS)
"""Of the parts of `Memory` that have one value for each cell."""
FLOWS = 4
GAIN = 10.0
"""Brings differences between pictures to about 1."""
LEVEL = 1 / 255
STILL = 0.02
"""A flow of fewer pixels is none. Even the least shift blurs a little, frame after frame."""
CALM = 1.8 * LEVEL
"""Under a fixed camera, a cell whose mean changes by less is left exactly as it is. Otherwise the
network's small errors would add up over hundreds of frames."""
AGEING = 0.997
"""The share of what is known that lasts a frame, so that every cell is read again in time."""
LASTING = 14
"""The frames for which a detail is expected to serve, in a cell that has long been calm."""
DEEPER, DEEPER_AT_REST = 0.8, 1.15
"""A band's worth is scaled by these for each halving. Coarser reads reveal part of it, but a cell
at rest is best read finely at once, since each finer read pays again for the coarser ones."""
DISCOUNT = 0.9
"""What an error in the next frame counts, against the same error in this one."""


class Reading(NamedTuple):
    """One frame's glimpse."""

    samples: Tensor
    """N×3×H×W: each sample, over all of its superpixel."""
    depth: Tensor
    """N×2×rows×columns."""
    noise: Tensor
    """N×2×1×1: the noise of one pixel, which binning averages, and that of any sample."""
    grey: Tensor
    """N×1×1×1: 1 if each sample sums all the colours of a Bayer filter."""


class Memory(NamedTuple):
    """What passes from frame to frame. All of it is zero before the first."""

    picture: Tensor
    background: Tensor
    """The scene without what passes by. It never moves, so it serves only a fixed camera."""
    flow: Tensor
    hidden: Tensor
    rest: Tensor
    """How calm each cell has lately been, from 0 to 1."""
    known: Tensor
    """For each band of each cell of the picture, 1 if it was just read. It fades from there."""
    known_behind: Tensor
    """The same for the background."""

    @classmethod
    def empty(cls, like: Tensor) -> Memory:
        count, _, height, width = like.shape
        cells = (height // CELL, width // CELL)
        planes = (like.new_zeros(count, n, *cells) for n in CELL_CHANNELS)
        return cls(torch.zeros_like(like), torch.zeros_like(like), *planes)


class Prior(NamedTuple):
    """The memory, carried to this frame. `flow` and `behind` are in bins of 4."""

    picture: Tensor
    flow: Tensor
    behind: Tensor
    """1 where the picture comes from the background."""
    hidden: Tensor
    known: Tensor
    context: Tensor
    stirring: Tensor
    """The magnitude of the change since the last frame, if nothing is moved."""
    fixed: Tensor
    """N×1×1×1: 1 if the camera has not moved."""


class Fusion(NamedTuple):
    """The picture, and planes with one value for each cell."""

    picture: Tensor
    change: Tensor
    calm: Tensor
    features: Tensor
    contrast: Tensor
    """The log of the squared difference between neighbouring cells, in grey levels."""
    unrest: Tensor
    """The log of the prior's squared error in the cells' means, less `contrast`."""


class Forecast(NamedTuple):
    """For each band of each cell, of the frame that is planned."""

    log_error: Tensor
    """Of the squared error of one coefficient, in grey levels, if the band is not read."""
    persistence: Tensor
    """The share of an error that is still there a frame later."""


def _conv(inputs: int, outputs: int, side: int = 3, dilation: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, side, 1, dilation * (side // 2), dilation)
    nn.init.kaiming_normal_(conv.weight, a=1)
    return conv


def _head(inputs: int, *biases: tuple[int, float]) -> nn.Conv2d:
    """A last layer that starts by giving these (channels, value) pairs."""
    values = torch.cat([torch.full((count,), value) for count, value in biases])
    conv = nn.Conv2d(inputs, len(values), 1)
    conv.weight.data *= 0.05
    conv.bias = nn.Parameter(values)
    return conv


def _gate(logits: Tensor) -> Tensor:
    """Unlike a sigmoid it reaches 0 and 1, so that what is remembered can stay exactly as it is."""
    return (1.06 * logits.sigmoid() - 0.03).clamp(0, 1)


def _magnitude(squares: Tensor) -> Tensor:
    """A logarithm, which runs from −1 for no difference to about 1.5 for a large one."""
    return (squares * LEVEL**-2 + 0.1).log() * 0.25 - 0.42


def _log_variance(differences: Tensor, least: float) -> Tensor:
    """Round each place, in squared grey levels."""
    return (blurred(differences.square().mean(1, keepdim=True)) * LEVEL**-2 + least).log()


def _compressed(flow: Tensor) -> Tensor:
    return flow / (flow.abs() + 0.5).sqrt() * 0.5


def _blend(start: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    return start + weight * (end - start)


def noise_of(noise: Tensor, depth: Tensor) -> Tensor:
    """The variance of a sample at this depth."""
    return noise[:, :1].square() * 2 ** (depth.sum(1, keepdim=True) - 6) + noise[:, 1:].square()


class VideoNet(Network):
    role = VIDEO
    purpose = (
        "The network for video: from its memory and one glimpse, the picture, and what each "
        "bin of each cell would be worth in the next frame."
    )
    half_from = 2**31  # the ONNX file holds the same weights, and the network is small
    shares: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.motion, self.binning, self.smoothing = Motion(), Binning(), Smoothing()
        self.register_buffer("shares", torch.tensor(BAYER_SHARES), persistent=False)

        self.steer = nn.Sequential(
            _conv(HIDDEN + 24, STEERING),
            nn.ReLU(),
            _conv(STEERING, STEERING, dilation=2),
            nn.ReLU(),
        )
        self.choice = _head(STEERING, (3, 0.0), (1, 1.0), (2, 0.0), (4, -2.5))

        self.stems = nn.ModuleList(nn.Conv2d(3, FINE, QUARTER, QUARTER, bias=False) for _ in "abc")
        self.fine_clues = _conv(16, FINE, 1)
        self.fine_in = _conv(FINE, FINE)
        self.down = nn.Conv2d(FINE, COARSE, 2, 2)
        self.coarse_clues = _conv(HIDDEN + BANDS + STEERING + 8, COARSE, 1)
        self.coarse = nn.ModuleList(_conv(COARSE, COARSE, dilation=n) for n in (1, 2))
        self.up = nn.ConvTranspose2d(COARSE, FINE, 2, 2)
        self.fine_out = _conv(FINE, FINE)
        self.correction = _head(FINE, (3 * QUARTER**2, 0.0))
        self.gates = _head(FINE, (QUARTER**2, -0.2), (QUARTER**2, 4.0))
        self.cells = _head(COARSE, (2 * HIDDEN, 0.0), (BANDS, 0.5), (1, -2.0))

        self.outlook = _conv(COARSE, OUTLOOK - 2, 1)
        self.planner = nn.Sequential(
            _conv(OUTLOOK + BANDS + 3, OUTLOOK),
            nn.ReLU(),
            _conv(OUTLOOK, 2 * OUTLOOK, 1),
            nn.ReLU(),
            _head(2 * OUTLOOK, (2 * BANDS, 0.0)),
        )

    def carry(self, memory: Memory, reading: Reading) -> Prior:
        """Find the motion, and move the memory along it."""
        with torch.no_grad():
            new = halved(reading.samples.square())
            old = self._grey(halved(memory.picture.square()))
            flows, errors = self.motion(old, self._grey(new), reading.depth, memory.flow)
            behind = self._as_read(halved(memory.background.square(), 2), reading)
            unlike = root(halved(new)) - root(self.motion.quarters(behind, reading.depth))
            unlike = unlike.square().mean(1, keepdim=True)
            costs = halved(torch.cat((errors.square(), unlike), 1))
            near = _magnitude(blurred(costs))
            smooth, sharp = flows[2:]
            fixed = is_fixed(sharp, root(self._grey(halved(new, 2))))
            moves = 1 - fixed * (halved(errors[:, :1]).abs() < CALM)
            clues = [_magnitude(costs), near, F.pixel_unshuffle(_magnitude(unlike), 2)]
            clues += map(_compressed, (sharp, sharp - smooth, sharp - flows[1]))
            clues += [_magnitude(noise_of(reading.noise, reading.depth))]
            clues += [reading.depth.mean(1, keepdim=True) / 2]
        known, hidden_away = (each.mean(1, keepdim=True) for each in memory[-2:])
        context = self.steer(
            torch.cat([carried(memory.hidden, sharp), *clues, known, hidden_away], 1)
        )
        logits, nudge, restore = self.choice(context).split((FLOWS, 2, 4), 1)
        weights = (2 * logits - 8 * near[:, :FLOWS]).softmax(1).split(1, 1)
        flow = nudge * (1 - weights[0])
        for weight, each in zip(weights[1:], flows[1:], strict=True):
            flow = flow + weight * each
        flow = flow * moves * (flow.abs().amax(1, keepdim=True) > STILL)

        fits = near[:, :FLOWS].amin(1, keepdim=True) - near[:, FLOWS:]
        restore = restore + 8 * fits + 8 * (hidden_away - known)
        may_restore = torch.maximum(moves, (hidden_away > known + 0.1).float())
        behind = _gate(F.pixel_shuffle(restore, 2)) * grown(may_restore, 2)
        fine_flow = doubled(flow) * grown(moves, 2)
        moved = carried_sharply(memory.picture, fine_flow)
        states = carried(torch.cat((memory.hidden, memory.known), 1), flow) * inside(flow, CELL)
        hidden, known = torch.split(states, [HIDDEN, BANDS], 1)
        picture = _blend(moved, memory.background, grown(behind, QUARTER))
        known = _blend(known, memory.known_behind, halved(behind))
        return Prior(picture, fine_flow, behind, hidden, known, context, near[:, :1], fixed)

    def fuse(self, prior: Prior, reading: Reading) -> Fusion:
        samples, depth = reading.samples, reading.depth
        binned = root(self.binning(self._as_read(prior.picture.square(), reading), depth))
        surprise, detail = samples - binned, prior.picture - binned
        quarters, noise = halved(samples, 2), noise_of(reading.noise, depth)
        means, misfit = halved(quarters), halved(surprise.square(), 2).mean(1, keepdim=True)
        contrast = _log_variance(means - blurred(means), 1)
        drift = halved(surprise.detach(), 3)
        unrest = _log_variance(drift, 0.02) - contrast
        calm = prior.fixed * (drift.square().mean(1, keepdim=True) < CALM**2)
        settings = (depth / 2, _magnitude(noise), reading.grey.expand_as(noise))
        clues = [
            GAIN * (quarters - doubled(means)),
            4 * quarters - 2,
            _magnitude(misfit),
            4 * blur_of(prior.flow),
            prior.behind,
            inside(prior.flow, QUARTER),
            grown(torch.cat((*settings, prior.known.mean(1, keepdim=True)), 1), 2),
        ]
        fine = self.fine_clues(torch.cat(clues, 1))
        for stem, planes in zip(
            self.stems, (samples, surprise.clamp(-0.2, 0.2), detail), strict=True
        ):
            kernel = cast(Tensor, stem.weight)
            if planes is samples:  # their brightness would drown their differences
                kernel = kernel - kernel.mean((2, 3), keepdim=True)
            fine = fine + F.conv2d(planes, 2 * GAIN * kernel, stride=QUARTER)
        fine = fine + self.fine_in(fine.relu()).relu()

        speed = _compressed(halved(prior.flow.detach()))
        clues = [prior.hidden, prior.known, prior.context, *settings, speed, speed.abs()]
        coarse = self.down(fine) + self.coarse_clues(torch.cat(clues, 1))
        for conv in self.coarse:
            coarse = coarse + conv(coarse.relu()) / 2
        fine = fine + self.up(coarse.relu())
        fine = fine + self.fine_out(fine.relu()).relu()

        trust, change = self.gates(fine).split(QUARTER**2, 1)
        trust = _gate(trust - doubled(unrest).clamp(min=-3.5))
        change = _gate(change + 8 * _magnitude(blurred(misfit.detach())).clamp(max=-0.15))
        change = change * grown(1 - calm * (halved(misfit) < CALM**2), 2)
        changed = halved(change.mean(1, keepdim=True))
        trusted = trust.detach().mean(1, keepdim=True)
        ramps = self.smoothing(quarters, halved(binned.detach(), 2), trusted, depth)
        busy = doubled((contrast - 2).sigmoid())  # on a plain surface a correction would show
        parts = self.correction(fine) * busy / (2 * GAIN) + ramps, trust, change
        correction, trust, change = (F.pixel_shuffle(each, QUARTER) for each in parts)
        inexact = 1 - self.binning.bands_read(depth)[:, -1:] * (noise == 0) * (1 - reading.grey)
        wanted = surprise + (trust - 1) * detail + correction
        picture = _blend(samples, prior.picture + change * wanted, grown(inexact, CELL))
        return Fusion(picture.clamp(0, 1), changed, calm, coarse.relu(), contrast, unrest)

    def remember(self, memory: Memory, prior: Prior, reading: Reading) -> tuple[Memory, Tensor]:
        """The memory after this frame, and what the planner needs."""
        picture, change, calm, features, contrast, unrest = self.fuse(prior, reading)
        fresh, update, fade, store = self.cells(features).split((HIDDEN, HIDDEN, BANDS, 1), 1)
        hidden = _blend(prior.hidden, fresh.tanh(), update.sigmoid())
        known = AGEING * prior.known * (1 - change * (fade + unrest).sigmoid())
        known = torch.maximum(known, self.binning.bands_read(reading.depth))
        better = (known - memory.known_behind).mean(1, keepdim=True)
        store, flow = _gate(store - 5 * prior.stirring + 8 * better), halved(prior.flow.detach())
        background = _blend(memory.background, picture.detach(), grown(store, CELL))
        behind = _blend(AGEING * memory.known_behind, known, store)
        outlook = torch.cat((self.outlook(features), _compressed(flow), known, contrast, unrest), 1)
        rest = _blend(memory.rest, calm, 0.25)
        return Memory(picture, background, flow, hidden, rest, known, behind), outlook

    def forecast(self, outlook: Tensor, flow: Tensor) -> Forecast:
        """For the frame that lies this `flow` ahead."""
        features, known, contrast, unrest = torch.split(
            carried(outlook, flow), [OUTLOOK, BANDS, 1, 1], 1
        )
        seen = inside(flow, CELL)
        clues = torch.cat((features, known, seen, contrast / 4 - 0.5, unrest / 4), 1)
        error, persistence = self.planner(clues).split(BANDS, 1)
        doubt = (1.02 - known * seen + unrest.clamp(max=0).exp()).log()
        usual = 3.5 - self.binning.band_depths.sum(0) + contrast + doubt
        return Forecast((usual + 2 * error).clamp(-6, 14), (persistence - 0.5 * unrest).sigmoid())

    def worth(self, forecast: Forecast, memory: Memory, noise: Tensor, pending: Tensor) -> Tensor:
        """For each band of each cell, the squared error that reading it would remove.

        The error counts for as long as it would persist. `pending` is the depth of the readouts
        that will take effect first, which remove most of the error that persists.
        """
        depths, lasting = self.binning.band_depths, forecast.persistence.square()
        coming = self.binning.bands_read(pending)
        error = forecast.log_error.exp() * (1 - lasting * coming)
        unknown, halvings = (1 - memory.known) * (1 - coming), depths.sum(0)
        frames = LASTING * DEEPER_AT_REST**halvings * (memory.rest * unknown).square()
        frames = frames + DEEPER**halvings / (1 - DISCOUNT * lasting)
        areas = 2 ** (6 - halvings)
        variance = (noise[:, :1].square() + areas * noise[:, 1:].square()) * LEVEL**-2
        coefficients = 2 ** (depths - 1).clamp(min=0).sum(0)
        return coefficients * frames * error * error / (error + variance)

    def _grey(self, light: Tensor) -> Tensor:
        return (light * self.shares[:, None, None]).sum(1, keepdim=True)

    def _as_read(self, light: Tensor, reading: Reading) -> Tensor:
        """The light in the samples' own colours."""
        mixing = _blend(torch.eye(3, device=light.device), self.shares, reading.grey[:, 0])
        return (mixing @ light.flatten(2)).reshape(light.shape)
