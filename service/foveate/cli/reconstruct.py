"""`foveate reconstruct`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from foveate import episode, files
from foveate.cli import flags
from foveate.cli.jobs import Job, plan_jobs
from foveate.cli.output import complain, progress, protect
from foveate.errors import FoveateError
from foveate.images import read_scene
from foveate.images.framing import MAX_SIZE, frame
from foveate.images.writer import SUFFIXES, encode
from foveate.observer.models import as_models
from foveate.observer.presets import find_preset
from foveate.observer.runtime import CPU, default_workers
from foveate.options import check_budget
from foveate.panel import draw_panel


def reconstruct(
    inputs: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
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
    seed: flags.Seed = 0,
    noise: flags.Noise = 0,
    shake: flags.Shake = 0,
    models: flags.ModelFolder = None,
    provider: flags.Provider = CPU,
    as_json: flags.Json = False,
) -> None:
    """Rebuild images from a share of their pixels."""
    check_budget(find_preset(preset).budget if budget is None else budget)
    jobs = plan_jobs(inputs, output)
    targets = [job.target for job in jobs] + [job.panel for job in jobs if panel]
    protect((job.source for job in jobs), targets)
    chosen = as_models(models, provider).checked()

    def work(job: Job) -> dict[str, Any]:
        try:
            scene = read_scene(job.source)
            scene = frame(scene, size) if size else scene
            result = episode.reconstruct(
                scene, budget, preset, seed, models=chosen, noise=noise, shake=shake
            )
            files.write(job.target, encode(result.image, SUFFIXES[job.target.suffix.lower()]))
            if panel:
                files.write(job.panel, encode(draw_panel(scene, result)))
        except (FoveateError, OSError) as error:
            return {"input": str(job.source), "error": str(error)}
        return {
            "input": str(job.source),
            "output": str(job.target),
            "pixels_read": result.pixels_read,
            "share": result.share,
            "glimpses": len(result.glimpses),
        }

    pool = ThreadPoolExecutor(default_workers())
    try:
        records = list(progress(pool.map(work, jobs), "Reconstructing", len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)
    _report(records, as_json)


def _report(records: list[dict[str, Any]], as_json: bool) -> None:
    for record in records:
        if "error" in record:
            complain("{input}: {error}".format_map(record))
        elif not as_json:
            line = "{input} -> {output}: {pixels_read:,} pixels read ({share:.1%}), glimpses: {glimpses}"
            typer.echo(line.format_map(record))
    if as_json:
        typer.echo(json.dumps(records, indent=2))
    if any("error" in record for record in records):
        raise typer.Exit(1)
