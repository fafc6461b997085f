"""`foveate track`."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from foveate import files
from foveate.cli import flags
from foveate.cli.console import link_text, print_json, print_report, progress, warn
from foveate.cli.experiments import plan_experiments, run_experiments, show, varied_by_all
from foveate.cli.inputs import FEEDS, Live, drops_text, open_input, source_of, stem_of
from foveate.cli.receipts import Outputs, named_files, protect
from foveate.errors import OptionError, check_range
from foveate.images.feeds import Feed
from foveate.images.video.writer import write_clip
from foveate.ledger import Totals
from foveate.options import CPU, OPTIONS, Options, Part
from foveate.papers.tracking.cameras import MODELS, CameraModel
from foveate.papers.tracking.paths import MAX_TARGETS
from foveate.papers.tracking.planner import plan
from foveate.papers.tracking.simulation import SCHEDULERS, Simulation
from foveate.targeting.sightings import BUDGET, EVERY, THRESHOLD
from foveate.tasks.detectors import load_detector

if TYPE_CHECKING:
    from foveate.targeting.video.followers import AnyDetector

_REAL = {*OPTIONS, "videos", "output", "detector", "annotate", "live"}
_MODEL = {"every", "labels", "threshold", "classes", "detector_size", "mean", "std"}
_PLANNED = {"targets", "agility", "variance", "exponent"}
_SIMULATED = {*_PLANNED, "model", "df", "rate", "radius", "scheduler", "runs", "seed"}
_VARIED = {  # the flags that each experiment sets for itself
    "rate": {"rate", "targets"},
    "bandwidth": {"df", "rate", "variance", "exponent"},
    "schedulers": {"model", "scheduler", "targets", "agility"},
    "plans": {"model", "df", "rate", "exponent", "radius"},
}


@flags.option_flags(
    Part.CAMERA,
    ["size", "shake"],
    budget=(BUDGET, "The share of each frame to read, 0.001 to 1."),
    preset=("default", "default, or uniform for even bins."),
    provider=(CPU, "The ONNX Runtime provider for the detector."),
)
def track(
    context: typer.Context,
    options: Options,
    # A list, because the parser's own refusal of a second address would show its password.
    videos: Annotated[
        list[str] | None, Argument(metavar="[VIDEO]", help=f"A video, a folder of frames, {FEEDS}.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder for results.", show_default=".")
    ] = None,
    detector: Annotated[
        str | None, Option(help=flags.DETECTORS, show_default="background subtraction")
    ] = None,
    every: Annotated[int, Option(help="Run the detector once in this many frames.")] = EVERY,
    labels: Annotated[
        list[str] | None, Option("--label", help="Follow only this class. May repeat.")
    ] = None,
    threshold: flags.Threshold = THRESHOLD,
    classes: flags.DetectorClasses = None,
    detector_size: flags.DetectorSize = None,
    mean: flags.DetectorMean = None,
    std: flags.DetectorStd = None,
    annotate: Annotated[bool, Option(help="Also write a video of the tracks and foveae.")] = True,
    live: Live = None,
    experiments: Annotated[
        list[str] | None, flags.experiment("rate, bandwidth, schedulers or plans")
    ] = None,
    bandwidth: Annotated[
        float | None,
        flags.simulated("Find the best DF and rate for this many pixels a second.", "--plan"),
    ] = None,
    targets: Annotated[int, flags.simulated("The number of targets.")] = 4,
    agility: Annotated[
        list[float] | None,
        flags.simulated("A target's random acceleration. Repeat for each; the rest have 1."),
    ] = None,
    model: Annotated[str, flags.simulated(f"The camera: {', '.join(MODELS)}.")] = CameraModel.model,
    df: Annotated[float, flags.simulated("The periphery's downsampling factor.")] = CameraModel.df,
    rate: Annotated[float, flags.simulated("Frames a second.")] = CameraModel.rate,
    variance: Annotated[
        float, flags.simulated("A foveal observation's variance, in pixels².")
    ] = CameraModel.variance,
    exponent: Annotated[
        int, flags.simulated("Variance grows as DF to this power: 1 or 2.")
    ] = CameraModel.exponent,
    radius: Annotated[
        float, flags.simulated("The extended model's half-power radius.")
    ] = CameraModel.radius,
    scheduler: Annotated[str, flags.one_of(SCHEDULERS)] = Simulation.scheduler,
    runs: flags.Runs = Simulation.runs,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Follow what moves in a video. With none, follow simulated targets."""
    folder = output or Path()
    if videos:
        if len(videos) > 1:
            raise OptionError(f"track takes one video, got {len(videos)}")
        video = source_of(videos[0], live)
        flags.allow_only(context, _REAL | _MODEL, "a video")
        chosen: AnyDetector | None = None
        if detector:
            from foveate.targeting.video.followers import Model, takes_view  # OpenCV is optional

            found = load_detector(
                detector,
                size=detector_size,
                mean=mean,
                std=std,
                classes=classes,
                provider=options.provider,
            )
            chosen = found if takes_view(found) else Model(found, every, threshold, labels or ())
            if chosen is found:
                flags.allow_only(context, _REAL, "a detector of views")
        else:
            flags.allow_only(context, _REAL, "background subtraction")
        report = track_clip(video, folder, options, chosen, annotate, overwrite)
        line = "{tracks} tracks in {frames} frames, {pixels_read:,} pixels read ({share:.1%}): "
        line += "{mot}, {video}" if annotate else "{mot}"
        return print_report(report, line + drops_text(report) + link_text(report), as_json)
    agilities = _agilities(targets, agility or [])
    if bandwidth is not None:
        flags.allow_only(context, {*_PLANNED, "bandwidth"}, "a plan")
        best = asdict(plan(bandwidth, agilities, variance, exponent))
        line = "DF {df} at {rate:.1f} Hz: {bandwidth:,.0f} pixels a second, error {mean_error:.3f}"
        return print_report(best, line, as_json)
    camera = CameraModel(model, df, rate, variance, exponent, radius)
    simulation = Simulation(camera, agilities, scheduler, runs, seed=options.seed)
    if experiments:
        from foveate.papers.tracking.experiments import EXPERIMENTS

        free = _SIMULATED - varied_by_all(experiments, _VARIED)
        flags.allow_only(context, {*free, "experiments", "output"}, "this experiment")
        tables = plan_experiments(experiments, folder / "track", overwrite)
        return run_experiments(tables, EXPERIMENTS, lambda _: simulation, as_json)
    flags.allow_only(context, _SIMULATED, "the headline case")
    if model != "extended":
        flags.allow_only(context, _SIMULATED - {"radius"}, f"the {model} model")
    return _headline(simulation, as_json)


def track_clip(
    source: Path | Feed,
    folder: Path,
    options: Options,
    detector: AnyDetector | None = None,
    annotated: bool = True,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a video's tracks into `folder`, and return the report."""
    from foveate.targeting.video import annotate, track_video  # OpenCV is optional

    stem, path = stem_of(source), source if isinstance(source, Path) else None
    text, drawn = (folder / f"{stem}.tracks{suffix}" for suffix in (".txt", ".mp4"))
    outputs = Outputs(path, [text, drawn] if annotated else [text], overwrite=overwrite)
    protect([*filter(None, [path]), *named_files(options)], outputs)
    totals, ids = Totals(), set[int]()
    with outputs.writing(), ExitStack() as held:
        video = held.enter_context(open_input(source, options, warn))
        clip = video.clip
        lines = held.enter_context(held.enter_context(files.replacing(text)).open("w"))
        append = held.enter_context(write_clip(drawn, clip)) if annotated else None
        frames = track_video(clip.frames, detector=detector, options=options)
        for tracked in progress(video.results(frames), "Tracking"):
            lines.write(tracked.mot())
            totals += Totals.of([tracked.glimpse])
            ids.update(each.id for each in tracked.sightings)
            if append:
                append(annotate(clip.latest, tracked))
    link = flags.link_of(None, None, options)
    return {
        "frames": totals.frames,
        "tracks": len(ids),
        "pixels_read": totals.pixels_read,
        "share": totals.share,
        **video.report(),
        **(link.report(totals) if link else {}),
        "mot": str(text),
        "video": str(drawn) if annotated else None,
        "options": options.record(),
    }


def _agilities(targets: int, given: list[float]) -> tuple[float, ...]:
    check_range("targets", targets, 1, MAX_TARGETS)
    if len(given) > targets:
        raise OptionError(f"--agility is given {len(given)} times, for {targets} targets")
    return (*given, *[1.0] * (targets - len(given)))


def _headline(simulation: Simulation, as_json: bool) -> None:
    from foveate.evaluation.tables import flattened
    from foveate.papers.tracking.experiments import headline

    rows, targets = headline(simulation), len(simulation.agility)
    if not as_json:
        title = f"{targets} targets, {simulation.runs} runs: error in pixels, with 95% intervals"
        return show(title, rows)
    ours, uniform, binned = records = [flattened(row) for row in rows]
    report = {
        "targets": targets,
        "scheduler": simulation.scheduler,
        "runs": simulation.runs,
        "seed": simulation.seed,
        "mean_error": ours["mean_error"],
        "uniform_mean_error": uniform["mean_error"],
        "binned_mean_error": binned["mean_error"],
        "relative_bandwidth": ours["relative_bandwidth"],
        "cameras": records,
    }
    return print_json(report)
