"""The flags that several commands share."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from foveate.observer.presets import PRESETS
from foveate.options import OPTIONS, Part, takes_options

_VARIABLES = {"models": "FOVEATE_MODELS", "provider": "FOVEATE_PROVIDER"}


def _flag(name: str) -> Any:
    option = OPTIONS[name]
    known = f" Ours are {', '.join(PRESETS)}." if name == "preset" else ""
    flag = Option(
        f"--{name.replace('_', '-')}", help=option.help + known, envvar=_VARIABLES.get(name)
    )
    return Annotated[option.kind | None if option.default is None else option.kind, flag]


def option_flags(parts: Part = Part.LOOP, without: Collection[str] = ()) -> Any:
    """Gives a command a flag for each option of these parts, in place of its `options`."""
    return takes_options(parts=parts, without=without, annotate=_flag)


Seed = Annotated[int, Option(min=0, help=OPTIONS["seed"].help)]
Noise = Annotated[float, Option()]
Shake = Annotated[int, Option()]
ModelFolder = Annotated[Path | None, Option(envvar="FOVEATE_MODELS")]
Provider = Annotated[str, Option(envvar="FOVEATE_PROVIDER")]
Classifier = Annotated[str, Option(help="A timm name, an ONNX file or http://HOST/v2/models/NAME.")]
Half = Annotated[bool, Option("--half", help="Run a timm classifier in bfloat16.")]
Limit = Annotated[int | None, Option(min=1, help="The number of images, spread over the folder.")]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Ray cluster, whose workers see the same files."),
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace files that are in the way. An input is never replaced."),
]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
