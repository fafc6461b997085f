"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from foveate.observer.presets import PRESETS

Budget = Annotated[
    float | None,
    Option(help="The share of pixels to read, 0.02 to 1; by default the preset's own."),
]
Preset = Annotated[str, Option(help=f"One of {', '.join(PRESETS)}.")]
Seed = Annotated[int, Option(min=0, help="Seeds every random draw.")]
ModelFolder = Annotated[
    Path | None,
    Option(envvar="FOVEATE_MODELS", help="A folder of your own models, from foveate train."),
]
Provider = Annotated[
    str, Option(envvar="FOVEATE_PROVIDER", help="ONNX Runtime's execution provider.")
]
Noise = Annotated[float, Option(help="Read noise on every sample, in grey levels.")]
Shake = Annotated[int, Option(help="Camera shake between glimpses, in pixels.")]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Ray cluster, whose workers see the same files."),
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace files that are in the way. An input is never replaced."),
]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
