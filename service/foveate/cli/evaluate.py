"""`foveate evaluate`."""

import hashlib
import pkgutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from foveate import files
from foveate.arrays import Colour
from foveate.cli import flags
from foveate.cli.console import progress, say, skipping, warn
from foveate.cli.receipts import Outputs, option_inputs, protect
from foveate.errors import FoveateError, ModelError, OptionError, needs
from foveate.integrations.ray_cluster import cluster_map
from foveate.observer.observer import check_options
from foveate.options import MAX_SIZE, Options, Part
from foveate.tasks.detectors import THRESHOLD
from foveate.tasks.protocol import Task

if TYPE_CHECKING:
    from foveate.evaluation import Classifier, Report

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
LOG_SECONDS = 15
"""How often a stage's progress is printed where there is no terminal to draw it in."""

_INPUT_FLAGS = {"size", "mean", "std", "classes"}
_MODEL_FLAGS = {
    "classifier": {*_INPUT_FLAGS, "crop", "squash", "bgr", "half"},
    "detector": {*_INPUT_FLAGS, "threshold", "any_class"},
    "reader": {*_INPUT_FLAGS, "threshold"},
    "task": set(),
}


def _model_flag(name: str, help: str, **limits: Any) -> Any:
    """A flag that also has the longer name that `foveate serve` gives it."""
    return Option(f"--{name}", f"--classifier-{name}", help=f"The model's {help}.", **limits)


@flags.option_flags(Part.ALL, without=["budget", "preset"])
def evaluate(
    context: typer.Context,
    folder: Annotated[
        Path,
        Argument(help="Images with or without labels, videos, or an earlier report's JSON file."),
    ],
    options: Options,
    classifier: Annotated[
        str | None, Option(help="A model's name, an ONNX file or http://HOST/v2/models/NAME.")
    ] = None,
    detector: Annotated[
        str | None, Option(help="The same, or module:name, for a model that gives boxes.")
    ] = None,
    reader: Annotated[str | None, Option(help="The same, for a reader of texts or codes.")] = None,
    task: Annotated[str | None, Option(help="A Task of your own, as module:name.")] = None,
    page: Annotated[
        Path | None,
        Option("--report", help="Write an HTML page: the fewest pixels that keep 95% and 99%."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(help="Search for the fewest pixels that keep this share of the score, as in 0.95."),
    ] = None,
    budgets: Annotated[
        list[str] | None,
        Option(
            "--budgets",
            "--budget",
            help="Shares of the pixels, separated by commas.",
            show_default="each preset's own",
        ),
    ] = None,
    presets: Annotated[
        list[str] | None,
        Option(
            "--presets",
            "--preset",
            help="Presets, separated by commas. binned and uniform are always measured.",
            show_default="the first that the camera can run; in a search, all",
        ),
    ] = None,
    exact: Annotated[
        bool, Option("--exact", help="Measure the pixel savings on every image, not on a sample.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the JSON here.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw the score against pixels: .png, .svg or .pdf.")
    ] = None,
    limit: Annotated[
        int | None,
        Option(min=1, help="The number of images, spread over the folder, or of a video's frames."),
    ] = None,
    unlabelled: Annotated[
        bool,
        Option("--unlabelled", help="Ignore labels, and measure agreement with the originals."),
    ] = False,
    video: Annotated[
        bool, Option("--video", help="Each folder's images are the frames of a video.")
    ] = False,
    classes: Annotated[Path | None, Option(help="The model's class names, one a line.")] = None,
    size: Annotated[int | None, _model_flag("size", "input side", min=1, max=MAX_SIZE)] = None,
    crop: Annotated[float | None, _model_flag("crop", "share of the short side")] = None,
    mean: Annotated[Colour | None, _model_flag("mean", "mean, from 0 to 1")] = None,
    std: Annotated[Colour | None, _model_flag("std", "standard deviation")] = None,
    squash: flags.Squash = None,
    bgr: flags.Bgr = None,
    threshold: Annotated[
        float, Option(min=0, max=1, help="Without labels, the lowest score of a true box or text.")
    ] = THRESHOLD,
    any_class: Annotated[
        bool, Option("--any-class", help="A detector's box counts whatever its class.")
    ] = False,
    half: flags.Half = False,
    rate: flags.Rate = None,
    exposure: flags.Exposure = None,
    ray: flags.Ray = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Measure what foveation costs your model, beside the evenly binned camera.

    Give the same command again to resume.
    """
    from foveate import evaluation
    from foveate.evaluation.page import KEEP
    from foveate.evaluation.sweep import digest_of

    outputs = Outputs(named=list(filter(None, (output, plot, page))), overwrite=overwrite)
    if plot:
        _check_plot(plot)
    if folder.suffix.lower() == ".json" and not folder.is_dir():
        flags.allow_only(context, ["folder", "page", "output", "plot"], "a stored report")
        protect([folder], outputs)
        _publish(evaluation.Report.load(folder), output, plot, page, as_json)
        return
    name, settings = _named_model(context)
    shares = _numbers(budgets, "budgets", "0.05,0.1") if budgets else None
    kept = [*_numbers(keep or [], "keep", "0.95"), *(KEEP if page else ())]
    link = flags.link_of(rate, exposure, options)
    check_options(replace(options, preset="uniform"))  # the one that any camera can run
    read = [*_model_files(name), *filter(None, [classes]), *option_inputs(options)]
    protect([*_scenes_and_labels(folder, output), *filter(Path.is_file, read)], outputs)
    mapper = cluster_map(ray) if ray else map
    if task:
        model: Task | Classifier = _load_task(task)
    elif classifier:
        model = evaluation.load_classifier(
            classifier,
            size,
            mean,
            std,
            half,
            options.provider,
            crop=crop,
            classes=classes,
            squash=squash,
            bgr=bgr,
        )
    else:
        finder = evaluation.load_detector(
            name, size=size, mean=mean, std=std, classes=classes, provider=options.provider
        )
        model = (
            evaluation.ReaderTask(finder, threshold)
            if reader or finder.reads
            else evaluation.DetectorTask(finder, threshold, any_class)
        )
    model_files = _model_files(name)  # a module is known only once it has been imported
    protect(model_files, outputs)
    with _resumable(None if ray else (folder, name, *model_files)) as cache:
        report = evaluation.evaluate(
            folder,
            model,
            shares,
            _split(presets) if presets else None,
            options=options,
            keep=kept,
            exact=exact,
            limit=limit,
            unlabelled=unlabelled,
            video=video,
            link=link,
            cache=cache,
            mapper=mapper,
            progress=_progress,
        )
        digests = {path.name: digest_of(path) for path in model_files}
        report = replace(report, task={**report.task, "flags": settings, "sha256": digests})
        _publish(report, output, plot, page, as_json)
    for note in report.notes:
        say(f"note: {note}", err=True)
    with skipping() as skip:
        for failure in report.failures:
            skip(failure)


def _named_model(context: typer.Context) -> tuple[str, dict[str, object]]:
    """The one model that was named, and its flags. A flag for another kind of model is refused."""
    kinds = [kind for kind in _MODEL_FLAGS if context.params[kind]]
    if len(kinds) != 1:
        raise OptionError("name one model, with --classifier, --detector, --reader or --task")
    others = set[str]().union(*_MODEL_FLAGS.values()) - _MODEL_FLAGS[kind := kinds[0]]
    flags.allow_only(context, context.params.keys() - others, f"a {kind}")
    settings = {flag: context.params[flag] for flag in sorted(_MODEL_FLAGS[kind])}
    return context.params[kind], {flag: value for flag, value in settings.items() if value}


def _publish(
    report: Report, output: Path | None, plot: Path | None, page: Path | None, as_json: bool
) -> None:
    from rich.console import Console

    if as_json:
        typer.echo(report.to_json())
    else:
        Console(width=1000).print(*report.tables())  # so that no cell is wrapped
    if output:
        files.write(output, report.to_json())
    if plot:
        report.plot(plot)
    if page:
        report.page(page)


def _load_task(name: str) -> Task:
    try:
        found = pkgutil.resolve_name(name)
        task = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ModelError(f"cannot load the task {name!r} as module:name: {error}") from error
    if not isinstance(task, Task):
        raise ModelError(f"expected {name} to be a foveate.evaluation.Task, got {task!r:.60}")
    return task


def _model_files(name: str) -> list[Path]:
    """The file with its external weights, the folder's files, or the module of `module:name`."""
    module = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
    paths = [Path(module or name), Path(f"{name}.data"), *Path(name).glob("*")]
    return sorted(filter(Path.is_file, paths))


def _scenes_and_labels(source: Path, output: Path | None) -> list[Path]:
    """An earlier report may lie among them, and may be replaced."""
    from foveate.evaluation import Report
    from foveate.evaluation.videos import find_inputs

    found = find_inputs(source)
    if output and output.is_file():
        with suppress(FoveateError):
            Report.load(output)
            return [path for path in found if path.resolve() != output.resolve()]
    return found


@contextmanager
def _resumable(study: tuple[object, ...] | None) -> Iterator[Path | None]:
    """A file in the user's cache folder for what has been measured. Success removes it."""
    from platformdirs import user_cache_path

    path = None
    if study:
        names = (_stamp(part) if isinstance(part, Path) else part for part in study)
        digest = hashlib.sha256(ascii(list(names)).encode()).hexdigest()[:16]
        path = user_cache_path("foveate") / f"evaluation-{digest}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                say(f"resuming from {path}", err=True)
            path.touch(0o600)  # answers may be private, as number plates are
        except OSError as error:
            warn(f"an interrupted run will start again, since {path} cannot be written: {error}")
            path = None
    yield path
    if path:
        path.unlink(missing_ok=True)


def _stamp(path: Path) -> object:
    """A model that was saved again must not resume from the old one's answers."""
    return str(path.resolve()), path.is_file() and path.stat().st_mtime_ns


def _progress(batches: Iterable[Any], title: str, total: int | None) -> Iterator[Any]:
    if sys.stderr.isatty():
        from rich.markup import escape

        yield from progress(batches, escape(f"Measuring {title}"), total)
        return
    say(f"measuring {title}", err=True)
    said = time.monotonic()
    for count, batch in enumerate(batches, 1):
        yield batch
        if time.monotonic() - said > LOG_SECONDS and count != total:
            say(f"  {count / total:.0%}" if total else f"  {count:,} batches", err=True)
            said = time.monotonic()


def _split(values: list[str]) -> list[str]:
    return " ".join(values).replace(",", " ").split()


def _numbers(values: list[str], name: str, example: str) -> list[float]:
    try:
        return [float(word) for word in _split(values)]
    except ValueError as error:
        raise OptionError(f"{name} must be numbers, such as {example}: {error}") from error


def _check_plot(path: Path) -> None:
    """Fail before the long run, not after it."""
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise OptionError(f"cannot draw {path}; expected one of {', '.join(PLOT_SUFFIXES)}")
    with needs("train", "A plot"):
        import matplotlib  # noqa: F401
