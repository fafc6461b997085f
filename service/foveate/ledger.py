"""The count of all that a camera has read."""

from dataclasses import dataclass

from foveate.camera.readout import Readout


@dataclass
class Ledger:
    """Running totals. A sample that is read twice counts twice."""

    pixels_read: int = 0
    glimpses: int = 0

    def record(self, readout: Readout) -> None:
        self.pixels_read += readout.cost
        self.glimpses += 1
