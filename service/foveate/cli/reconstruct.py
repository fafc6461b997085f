"""`foveate reconstruct`."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate.cli import flags
from foveate.cli.jobs import plan_jobs
from foveate.cli.output import complain, progress, protect
from foveate.cli.work import Work
from foveate.errors import OptionError
from foveate.images.framing import MAX_SIZE
from foveate.integrations.ray_data import cluster_map
from foveate.ledger import Link, recording
from foveate.observer.models import as_models
from foveate.observer.presets import find_preset
from foveate.observer.runtime import CPU, default_workers
from foveate.options import check_budget


def reconstruct(
    inputs: Annotated[list[Path], Argument(help="Images, videos, or folders of images.")],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file for one input, else a folder.", show_default="foveated/"
        ),
    ] = None,
    budget: flags.Budget = None,
    preset: flags.Preset = "default",
    size: Annotated[
        int | None,
        Option(
            min=1, max=MAX_SIZE, help="First resize and crop to this side, as a classifier would."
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
    seed: flags.Seed = 0,
    noise: flags.Noise = 0,
    shake: flags.Shake = 0,
    models: flags.ModelFolder = None,
    provider: flags.Provider = CPU,
    ray: flags.Ray = None,
    as_json: flags.Json = False,
) -> None:
    """Rebuild images and videos from a share of their pixels."""
    check_budget(find_preset(preset).budget if budget is None else budget)
    if ray and record:
        raise OptionError("--record is written by one process, so it cannot be used with --ray")
    jobs = plan_jobs(inputs, output)
    targets = [job.target for job in jobs] + [job.panel for job in jobs if panel]
    protect((job.source for job in jobs), [*targets, *filter(None, [record])])
    chosen = as_models(models, provider).checked()
    with recording(record, Link(rate, exposure)) if record else nullcontext() as rows:
        work = Work(budget, preset, seed, chosen, noise, shake, size, panel, rows)
        # A record's rows need their order, and only the main thread hears an interrupt in a clip.
        alone = record or any(job.is_clip for job in jobs)
        pool = ThreadPoolExecutor(default_workers())
        try:
            spread: Any = cluster_map(ray) if ray else map if alone else pool.map
            lines = list(progress(spread(work, jobs), "Reconstructing", len(jobs)))
        finally:
            pool.shutdown(cancel_futures=True)
    _report(lines, as_json)


def _report(lines: list[dict[str, Any]], as_json: bool) -> None:
    for line in lines:
        if "error" in line:
            complain("{input}: {error}".format_map(line))
        elif not as_json:
            text = "{input} -> {output}: {pixels_read:,} pixels read ({share:.1%})"
            typer.echo(text.format_map(line))
    if as_json:
        typer.echo(json.dumps(lines, indent=2))
    if any("error" in line for line in lines):
        raise typer.Exit(1)
