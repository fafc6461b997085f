"""Glimpses: all that ever leaves the camera. In bytes:

    frame u32 | noise f32 | readout length u32 | readout | samples, N×channels u8

Version 2 gives the coding in two bits that version 1 never set, so version 1 reads as it did: as
means of coded values. The sign of `noise` is set for means of light. The top bit of `frame` is set
where the camera did not say.
"""

import math
import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foveate.arrays import Picture, Samples
from foveate.camera.readout import Colours, Readout
from foveate.errors import ReadoutError
from foveate.light import CURVES, Coding, demosaic, to_bytes

_HEADER = struct.Struct("<IfI")
_UNDECLARED = 1 << 31


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One exposure. `noise` is the error that the camera expects of a sample, in grey levels.

    `coding` says what its binned samples are means of. Without it, the observer finds out.
    """

    readout: Readout
    samples: Samples
    frame: int = 0
    noise: float = 0.0
    coding: Coding | None = None

    def __post_init__(self) -> None:
        count, channels = expected = self.readout.count, self.readout.channels
        if self.samples.shape != expected or self.samples.dtype != np.uint8:
            raise ReadoutError(
                f"the readout takes {count}×{channels} uint8 samples, "
                f"got {'×'.join(map(str, self.samples.shape))} {self.samples.dtype}"
            )
        if self.coding not in (None, *CURVES):
            raise ReadoutError(f"coding must be 'light', 'coded' or None, got {self.coding!r}")
        if not (math.isfinite(self.noise) and 0 <= self.noise <= 255):
            raise ReadoutError(f"noise must be 0 to 255 grey levels, got {self.noise}")
        # Held as the bytes hold it, so that a glimpse means the same on both sides of a network.
        object.__setattr__(self, "noise", float(np.float32(self.noise)))

    def in_rgb(self) -> Glimpse:
        """The same glimpse with three values a sample: grey is repeated, and a mosaic filled in."""
        readout, samples = self.readout, self.samples
        if readout.colours == Colours.RGB:
            return self
        if readout.colours == Colours.MOSAIC and readout.grids:
            filled = (demosaic(grid[..., 0]).reshape(-1, 3) for grid in readout.on_grids(samples))
            samples = to_bytes(np.concatenate([*filled]))
        elif readout.channels == 1:
            samples = samples.repeat(3, 1)
        return replace(self, readout=replace(readout, colours=Colours.RGB), samples=samples)

    def draw(self) -> Picture:
        """The samples where they were taken, on black."""
        return self.readout.draw(self.in_rgb().samples)

    def to_bytes(self) -> bytes:
        readout = self.readout.to_bytes()
        frame = self.frame | (0 if self.coding else _UNDECLARED)
        noise = math.copysign(self.noise, -1 if self.coding == "light" else 1)
        return _HEADER.pack(frame, noise, len(readout)) + readout + self.samples.tobytes()

    @staticmethod
    def from_bytes(data: bytes, size: tuple[int, int] | None = None) -> Glimpse:
        if len(data) < _HEADER.size:
            raise ReadoutError(f"the glimpse is cut short at {len(data)} bytes")
        frame, noise, length = _HEADER.unpack_from(data)
        readout = Readout.from_bytes(data[_HEADER.size :][:length], size)
        samples = unpack_samples(data[_HEADER.size + length :], readout)
        coding: Coding = "light" if math.copysign(1, noise) < 0 else "coded"
        undeclared, frame = divmod(frame, _UNDECLARED)
        return Glimpse(readout, samples, frame, abs(noise), None if undeclared else coding)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"coding": "coded"} | state)  # a pickle of version 1 has no coding

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Glimpse) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())


def unpack_samples(data: bytes, readout: Readout) -> Samples:
    """The samples that answer a readout, from their bytes."""
    if len(data) != (expected := readout.channels * readout.count):
        raise ReadoutError(f"the readout takes {expected} bytes of samples, got {len(data)}")
    return np.frombuffer(data, np.uint8).reshape(-1, readout.channels)
