"""`foveate reconstruct`."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate import files
from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.cancellation import cancel_when
from foveate.cli import flags
from foveate.cli.batch import FOLDER, Job, plan_jobs
from foveate.cli.console import complain, link_text, print_json, progress, say, warn
from foveate.cli.inputs import FEEDS, Live, drops_text, open_input, source_of
from foveate.cli.panel import draw_panel
from foveate.cli.receipts import Outputs, option_inputs, protect, recipe_of
from foveate.cores import default_workers
from foveate.episode import Result, pair, reconstruct_video, run
from foveate.errors import FoveateError, OptionError
from foveate.images.feeds import Feed
from foveate.images.video.writer import write_clip
from foveate.images.writer import SUFFIXES, encode
from foveate.integrations.ray_cluster import cluster_map
from foveate.ledger import Link, Record, Totals, recording
from foveate.observer.observer import Observer, check_options
from foveate.observer.presets import BUILT_IN
from foveate.options import Options


@flags.option_flags()
def reconstruct(
    inputs: Annotated[list[str], Argument(help=f"Images, videos or folders; or {FEEDS}.")],
    options: Options,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file for one input, else a folder.", show_default="foveated/"
        ),
    ] = None,
    panel: Annotated[
        bool,
        Option("--panel", help="Also draw the scene, glimpses and result, as NAME.panel.png."),
    ] = False,
    record: Annotated[
        Path | None, Option(help="Write the ledger here as CSV, a row a glimpse.")
    ] = None,
    rate: flags.Rate = None,
    exposure: flags.Exposure = None,
    live: Live = None,
    ray: flags.Ray = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Rebuild images and videos from a share of their pixels."""
    check_options(options)
    link = flags.link_of(rate, exposure, options)
    if ray and record:
        raise OptionError("--record is written by one process, so it cannot be used with --ray")
    given = [source_of(text, live) for text in inputs]
    if ray and isinstance(given[0], Feed):
        raise OptionError("a feed is read by one process, so it cannot be used with --ray")
    jobs, faults = plan_jobs(given, output or FOLDER, panel, overwrite)
    table = Outputs(named=[record] if record else [], overwrite=overwrite)
    sources = [*(job.path for job in jobs if job.path), *option_inputs(options)]
    protect(sources, *(job.outputs for job in jobs), table)
    with ExitStack() as held:
        rows = recipe = None
        if record:  # it holds every read of the batch, so all are made again
            rows = held.enter_context(recording(record, link))
        elif len(jobs) > 1 and options.preset in BUILT_IN and not options.policy:
            # A user's own code may have changed since the last run, so its results are not reused.
            recipe = recipe_of(options)
        lines = _run_all(JobRunner(options, link, rows, recipe), jobs, ray)
    _report([_failure(*fault) for fault in faults.items()] + lines, as_json)


def _run_all(runner: JobRunner, jobs: Sequence[Job], ray: str | None) -> list[dict[str, Any]]:
    over = threading.Event()
    pool = ThreadPoolExecutor(default_workers(), initializer=partial(cancel_when, over.is_set))
    try:
        if ray and jobs:
            lines = cluster_map(ray)(runner, jobs)
        elif runner.record or len(jobs) == 1:  # rows go in order; one scene may use every core
            lines = map(runner, jobs)
        else:  # clips run in the main thread, which alone can be interrupted
            stills = pool.map(runner, [job for job in jobs if not job.is_clip])
            lines = (runner(job) if job.is_clip else next(stills) for job in jobs)
        return list(progress(lines, "Reconstructing", len(jobs)))
    finally:
        over.set()
        pool.shutdown(cancel_futures=True)


def _report(lines: list[dict[str, Any]], as_json: bool) -> None:
    for line in lines:
        if "error" in line:
            complain("{input}: {error}".format_map(line))
        elif not as_json:
            text = "{input} -> {output}: {pixels_read:,} pixels read ({share:.1%})"
            reused = ", by an earlier run" if line["reused"] else ""
            say(text.format_map(line) + reused + drops_text(line) + link_text(line))
    if as_json:
        print_json(lines)
    if any("error" in line for line in lines):
        raise typer.Exit(1)


@dataclass(frozen=True)
class JobRunner:
    """Called with a job, it writes the job's files and returns its line of the report.

    With a `recipe` from `recipe_of`, it reuses earlier results that have the same recipe.
    """

    options: Options
    link: Link | None = None
    record: Record | None = None
    recipe: str | None = None

    def __call__(self, job: Job) -> dict[str, Any]:
        drops, outputs = dict[str, int](), job.outputs
        make = partial(self._clip, job, drops) if job.is_clip else partial(self._still, job)
        try:
            with outputs.writing():
                totals, reused = outputs.reuse_or_make(self.recipe, make)
        except (FoveateError, OSError) as error:
            return _failure(job.source, str(error))
        return {
            "input": str(job.source),
            "output": str(job.target),
            "reused": reused,
            "share": totals.share,
            **asdict(totals),
            **drops,
            **(self.link.report(totals) if self.link else {}),
            "options": self.options.record(),
        }

    def _still(self, job: Job) -> Totals:
        assert job.path
        scene = load_scene(job.path, self.options, warn=_warner(job))
        result = run(*pair(scene, Observer, self.options))
        files.write(job.target, encode(result.image, SUFFIXES[job.target.suffix.lower()]))
        self._draw(job, scene, result)
        return self._count(job, result)

    def _clip(self, job: Job, drops: dict[str, int]) -> Totals:
        """A live feed's counts of drops and reconnections are put into `drops`."""
        totals = Totals()
        with (
            open_input(job.source, self.options, _warner(job)) as video,
            write_clip(job.target, clip := video.clip) as append,
        ):
            for result in video.results(reconstruct_video(clip.frames, options=self.options)):
                append(result.image)
                totals += self._count(job, result)
        drops |= video.report()
        self._draw(job, load_scene(clip.latest, self.options), result)
        return totals

    def _draw(self, job: Job, scene: Picture, result: Result) -> None:
        if job.with_panel:
            files.write(job.panel, encode(draw_panel(scene, result)))

    def _count(self, job: Job, result: Result) -> Totals:
        if self.record:
            self.record.write(result.glimpses, str(job.source))
        return result.totals


def _failure(source: Path | Feed, error: str) -> dict[str, Any]:
    """The report's line for an input that could not be done."""
    return {"input": str(source), "error": error}


def _warner(job: Job) -> Callable[[str], None]:
    return lambda text: warn(f"{job.source}: {text}")
