"""Glimpses: all that ever leaves the camera. In bytes:

frame u32 | noise f32 | readout length u32 | readout | samples, N×3 u8
"""

import math
import struct
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Picture, Samples
from foveate.camera.readout import Readout
from foveate.errors import ReadoutError

_HEADER = struct.Struct("<IfI")


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One exposure. `noise` is the error that the camera expects of a sample, in grey levels."""

    readout: Readout
    samples: Samples
    frame: int = 0
    noise: float = 0.0

    def __post_init__(self) -> None:
        if self.samples.shape != (self.readout.count, 3) or self.samples.dtype != np.uint8:
            raise ReadoutError(
                f"the readout takes {self.readout.count}×3 uint8 samples, "
                f"got {'×'.join(map(str, self.samples.shape))} {self.samples.dtype}"
            )
        if not (math.isfinite(self.noise) and 0 <= self.noise <= 255):
            raise ReadoutError(f"noise must be 0 to 255 grey levels, got {self.noise}")
        # Held as the bytes hold it, so that a glimpse means the same on both sides of a network.
        object.__setattr__(self, "noise", float(np.float32(self.noise)))

    def draw(self) -> Picture:
        """The samples where they were taken, on black."""
        return self.readout.draw(self.samples)

    def to_bytes(self) -> bytes:
        readout = self.readout.to_bytes()
        return _HEADER.pack(self.frame, self.noise, len(readout)) + readout + self.samples.tobytes()

    @staticmethod
    def from_bytes(data: bytes, size: tuple[int, int] | None = None) -> Glimpse:
        if len(data) < _HEADER.size:
            raise ReadoutError(f"the glimpse is cut short at {len(data)} bytes")
        frame, noise, length = _HEADER.unpack_from(data)
        readout = Readout.from_bytes(data[_HEADER.size :][:length], size)
        return Glimpse(
            readout, unpack_samples(data[_HEADER.size + length :], readout), frame, noise
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Glimpse) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())


def unpack_samples(data: bytes, readout: Readout) -> Samples:
    """The samples that answer a readout, from their bytes."""
    if len(data) != 3 * readout.count:
        raise ReadoutError(
            f"the readout takes {3 * readout.count} bytes of samples, got {len(data)}"
        )
    return np.frombuffer(data, np.uint8).reshape(-1, 3)
