"""The front ends that the accuracy study compares, each named `KIND BUDGET`."""

import zlib
from pathlib import Path

import foveate
from benchmarks.binned import binned_canvas
from foveate.arrays import Picture
from foveate.observer import policies


def look(name: str, scene: Picture, binned: Path | None = None) -> foveate.Result:
    """`binned` is the folder that `benchmarks.binned` wrote."""
    kind, budget = name.split()
    kind, _, fault = kind.partition("+")
    seed = zlib.crc32(scene.tobytes())
    rivals = {
        "random": policies.scattered(seed),
        "centre": policies.centre,
        "edges": policies.edges,
    }
    result = foveate.reconstruct(
        scene,
        float(budget),
        "uniform" if kind == "uniform" else "default",
        seed,
        policy=rivals.get(kind),
        noise=2 * (fault == "noise"),
        shake=int(fault == "shake"),
    )
    if fault != "network":
        return result
    if binned is None:
        raise ValueError(f"{name} needs the folder of the binned reconstructor")
    return foveate.Result(foveate.Models(binned).picture(binned_canvas(result)), result.glimpses)
