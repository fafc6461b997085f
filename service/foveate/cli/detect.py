"""`foveate detect`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from foveate.camera.camera import load_scene
from foveate.cli import flags
from foveate.cli.console import print_json, progress, say, skipping, warn
from foveate.errors import ImageError, MissingExtraError, TooLargeError
from foveate.images.folders import find_images
from foveate.observer.observer import check_options
from foveate.options import OPTIONS, Options
from foveate.tasks.detecting import WINDOWS, Detection, Reading
from foveate.tasks.detectors import THRESHOLD, load_detector

_BAD_FILE = (ImageError, TooLargeError, MissingExtraError, OSError)


@flags.option_flags(without=["size"], preset=(WINDOWS.preset, OPTIONS["preset"].help))
def detect(
    inputs: Annotated[list[Path], Argument(help="Images, or folders of them.")],
    detector: Annotated[str, Option(help=flags.DETECTORS)],
    options: Options,
    threshold: flags.Threshold = THRESHOLD,
    classes: flags.DetectorClasses = None,
    detector_size: flags.DetectorSize = None,
    mean: flags.DetectorMean = None,
    std: flags.DetectorStd = None,
    as_json: flags.Json = False,
) -> None:
    """Find or read targets with your own detector, on an overview and a few windows."""
    check_options(options)
    loaded = load_detector(
        detector, size=detector_size, mean=mean, std=std, classes=classes, provider=options.provider
    )
    lines: list[dict[str, Any]] = []
    with skipping() as skip:

        def fail(path: Path, error: Exception) -> None:
            skip(f"{path}: {error}")
            lines.append({"input": str(path), "error": str(error)})

        paths = []
        for given in inputs:
            try:
                paths += find_images(given) if given.is_dir() else [given]
            except _BAD_FILE as error:
                fail(given, error)
        try:
            for path in progress(paths, "Detecting"):
                try:
                    found = _read(path, options).detect(loaded, threshold)
                except _BAD_FILE as error:
                    fail(path, error)
                    continue
                lines.append({"input": str(path), **found.record(), "options": options.record()})
                if not as_json:
                    _print(path, found)
        finally:  # if the detector fails, the results so far are still worth having
            if as_json:
                print_json(lines)


def _read(path: Path, options: Options) -> Reading:
    scene = load_scene(path, options, warn=lambda text: warn(f"{path}: {text}"))
    return Reading.of(scene, options)


def _print(path: Path, found: Detection) -> None:
    say(f"{path}: {len(found.boxes)} found, {found.pixels_read:,} pixels read ({found.share:.1%})")
    for box in found.boxes:
        what = " ".join(filter(None, [box.label, box.text and repr(box.text)])) or "target"
        edges = ", ".join(f"{edge:.0f}" for edge in box.edges)
        say(f"  {what} {box.score:.2f} at {edges}")
