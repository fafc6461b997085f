"""`foveate track` on a video."""

import json
import pkgutil
from contextlib import ExitStack
from pathlib import Path

import typer

from foveate import files
from foveate.cli.console import progress, say
from foveate.cli.receipts import Outputs, protect
from foveate.errors import OptionError
from foveate.images.clips import open_clip
from foveate.images.video.writer import write_clip
from foveate.ledger import Totals
from foveate.targeting.video import Detector, annotate, track_video


def track_clip(
    video: Path,
    folder: Path,
    budget: float,
    preset: str,
    detector: str | None,
    annotated: bool,
    noise: float,
    seed: int,
    as_json: bool,
    overwrite: bool = False,
) -> None:
    text, drawn = (folder / f"{video.stem}.tracks{suffix}" for suffix in (".txt", ".mp4"))
    outputs = Outputs(video, [text, drawn] if annotated else [text], overwrite=overwrite)
    protect([video], outputs)
    chosen = _load_detector(detector) if detector else None
    totals, ids = Totals(), set[int]()
    with outputs.writing(), ExitStack() as held:
        clip = held.enter_context(open_clip(video))
        lines = held.enter_context(held.enter_context(files.replacing(text)).open("w"))
        append = held.enter_context(write_clip(drawn, clip)) if annotated else None
        for tracked in progress(
            track_video(clip.frames, budget, preset, chosen, noise, seed), "Tracking"
        ):
            lines.write(tracked.mot())
            totals += Totals.of([tracked.glimpse])
            ids.update(each.id for each in tracked.sightings)
            if append:
                append(annotate(clip.latest, tracked))
    report = {
        "frames": totals.frames,
        "tracks": len(ids),
        "pixels_read": totals.pixels_read,
        "share": totals.share,
        "mot": str(text),
        "video": str(drawn) if annotated else None,
    }
    line = "{tracks} tracks in {frames} frames, {pixels_read:,} pixels read ({share:.1%}): {mot}"
    line += ", {video}" * annotated
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        say(line.format_map(report))


def _load_detector(name: str) -> Detector:
    """A function, or a class to make one from. The module may lie in the working folder."""
    try:
        found = pkgutil.resolve_name(name)
        detector: Detector = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise OptionError(f"cannot load the detector {name}: {error}") from error
    if not callable(detector):
        raise OptionError(f"the detector {name} is not callable; expected MODULE:NAME")
    return detector
