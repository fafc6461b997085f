"""`foveate reconstruct`."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate.cli import flags
from foveate.cli.jobs import FOLDER, Job, plan_jobs
from foveate.cli.output import complain, progress, say
from foveate.cli.receipts import Outputs, protect, recipe_of
from foveate.cli.work import Work, failure
from foveate.errors import OptionError
from foveate.integrations.ray_cluster import cluster_map
from foveate.ledger import Link, recording
from foveate.observer.networks.models import as_models
from foveate.observer.networks.runtime import default_workers
from foveate.observer.observer import check_options
from foveate.observer.presets import BUILT_IN
from foveate.options import Options


@flags.option_flags()
def reconstruct(
    inputs: Annotated[list[Path], Argument(help="Images, videos, or folders of them.")],
    options: Options,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file for one input, else a folder.", show_default="foveated/"
        ),
    ] = None,
    panel: Annotated[
        bool,
        Option(
            "--panel", help="Also draw the scene, each glimpse and the result, as NAME.panel.png."
        ),
    ] = False,
    record: Annotated[
        Path | None, Option(help="Write the ledger here as CSV, a row a glimpse.")
    ] = None,
    rate: Annotated[
        float, Option(help="The record's sensor link, in pixels a second.")
    ] = Link.rate,
    exposure: Annotated[
        float, Option(help="The record's time for each glimpse, in seconds.")
    ] = Link.exposure,
    ray: flags.Ray = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Rebuild images and videos from a share of their pixels."""
    check_options(options)
    if ray and record:
        raise OptionError("--record is written by one process, so it cannot be used with --ray")
    jobs, faults = plan_jobs(inputs, output or FOLDER, panel, overwrite)
    table = Outputs(named=[record] if record else [], overwrite=overwrite)
    protect((job.source for job in jobs), *(job.outputs for job in jobs), table)
    with ExitStack() as held:
        rows = recipe = None
        if record:  # it holds every read of the batch, so all are made again
            rows = held.enter_context(recording(record, Link(rate, exposure)))
        elif len(jobs) > 1 and options.preset in BUILT_IN and not options.policy:
            # A user's own code may have changed since the last run, so its results are not reused.
            networks = sorted(as_models(options.models).folder.glob("*.onnx*"))
            recipe = recipe_of(options.record(), networks)
        lines = _carry_out(Work(options, rows, recipe), jobs, ray)
    _report([failure(*fault) for fault in faults.items()] + lines, as_json)


def _carry_out(work: Work, jobs: Sequence[Job], ray: str | None) -> list[dict[str, Any]]:
    pool = ThreadPoolExecutor(default_workers())
    try:
        if ray and jobs:
            lines = cluster_map(ray)(work, jobs)
        elif work.record:  # its rows need their order
            lines = map(work, jobs)
        else:  # only the main thread hears an interrupt in a clip
            stills = pool.map(work, [job for job in jobs if not job.is_clip])
            lines = (work(job) if job.is_clip else next(stills) for job in jobs)
        return list(progress(lines, "Reconstructing", len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)


def _report(lines: list[dict[str, Any]], as_json: bool) -> None:
    for line in lines:
        if "error" in line:
            complain("{input}: {error}".format_map(line))
        elif not as_json:
            text = "{input} -> {output}: {pixels_read:,} pixels read ({share:.1%})"
            say(text.format_map(line) + (", by an earlier run" if line["reused"] else ""))
    if as_json:
        typer.echo(json.dumps(lines, indent=2))
    if any("error" in line for line in lines):
        raise typer.Exit(1)
