"""The flags that several commands share."""

from collections.abc import Callable, Collection, Iterable
from inspect import Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from foveate.arrays import Colour
from foveate.errors import OptionError
from foveate.ledger import Link
from foveate.observer.presets import PRESETS
from foveate.options import OPTIONS, Options, Part, takes_options

_VARIABLES = {"models": "FOVEATE_MODELS", "provider": "FOVEATE_PROVIDER"}


def _flag(name: str, text: str | None) -> Any:
    option = OPTIONS[name]
    known = f" Ours are {', '.join(PRESETS)}." if name == "preset" else ""
    flag = Option(
        f"--{name.replace('_', '-')}", help=text or option.help + known, envvar=_VARIABLES.get(name)
    )
    return Annotated[option.kind | None if option.default is None else option.kind, flag]


def option_flags(
    parts: Part = Part.LOOP, without: Collection[str] = (), **own: tuple[Any, str]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command a flag for each option of these parts, in place of its `options`.

    `own` adds further options, each with this command's default and help: budget=(0.1, "...").
    """
    defaults = {name: default for name, (default, _) in own.items()}
    texts = {name: text for name, (_, text) in own.items()}
    add_flags: Any = takes_options(
        *own, parts=parts, without=without, annotate=lambda name: _flag(name, texts.get(name))
    )

    def decorate(command: Any) -> Any:
        command = add_flags(command)
        parameters = command.__signature__.parameters.values()
        command.__signature__ = Signature(
            [each.replace(default=defaults.get(each.name, each.default)) for each in parameters]
        )
        return command

    return decorate


def simulated(text: str, *names: str) -> Any:
    """A flag of the paper's simulations. The help lists these apart."""
    return Option(*names, help=text, rich_help_panel="The paper's simulation")


def one_of(names: Iterable[str]) -> Any:
    return simulated(f"One of {', '.join(names)}.")


def experiment(names: str) -> Any:
    return simulated(f"Write a table and a plot: {names}. May repeat.", "--experiment")


def allow_only(context: Context, names: Collection[str], mode: str) -> None:
    """Refuse a flag that this mode of the command would ignore."""
    allowed = {*names, "as_json", "overwrite"}
    for flag in context.command.params:
        source = context.get_parameter_source(flag.name or "")
        if source and source.name == "COMMANDLINE" and flag.name not in allowed:
            raise OptionError(f"{flag.opts[0]} does not apply to {mode}")


def link_of(rate: float | None, exposure: float | None, options: Options) -> Link | None:
    """The sensor's link, if a flag or a profile describes one."""
    if (rate, exposure, options.profile) == (None, None, None):
        return None
    return Link(Link.rate if rate is None else rate, exposure or 0, options.camera)


Rate = Annotated[
    float | None, Option(help="The sensor's pixels a second.", show_default=f"{Link.rate:,}")
]
Exposure = Annotated[float | None, Option(help="The seconds for each glimpse.", show_default="0")]
Runs = Annotated[int, simulated("Runs of each case.")]
Seed = Annotated[int, Option(min=0, help=OPTIONS["seed"].help)]
Classifier = Annotated[
    str,
    Option(
        help="A timm or Hugging Face name, a torch model's module:name, an ONNX file or "
        "http://HOST/v2/models/NAME."
    ),
]
Squash = Annotated[
    bool | None, Option(help="The classifier takes the whole image, out of proportion.")
]
Bgr = Annotated[bool | None, Option("--bgr/--rgb", help="The order of the classifier's channels.")]
Half = Annotated[bool, Option("--half", help="Run a torch classifier in bfloat16.")]
DETECTORS = "An ONNX file, a Hugging Face name, module:name or http://HOST/v2/models/NAME."
Threshold = Annotated[float, Option(min=0, max=1, help="The lowest score of a box that is kept.")]
DetectorClasses = Annotated[Path | None, Option(help="The detector's class names, one a line.")]
DetectorSize = Annotated[
    int | None, Option(help="The longest side of the pictures that the detector is given.")
]
DetectorMean = Annotated[Colour | None, Option(help="The detector's mean, on a scale of 0 to 1.")]
DetectorStd = Annotated[Colour | None, Option(help="Its standard deviation, on that scale.")]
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
