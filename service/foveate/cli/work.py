"""Carrying out one job of `foveate reconstruct`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from foveate import files
from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.cli.jobs import Job
from foveate.cli.output import warn
from foveate.cli.panel import draw_panel
from foveate.episode import Result, reconstruct, reconstruct_video
from foveate.errors import FoveateError
from foveate.images.clip_writer import write_clip
from foveate.images.clips import open_clip
from foveate.images.writer import SUFFIXES, encode
from foveate.ledger import Record, Totals
from foveate.options import Options


@dataclass(frozen=True)
class Work:
    """Calling it does a job, and gives its line of the report.

    With a `recipe`, results that were made by the same one are reused.
    """

    options: Options
    record: Record | None = None
    recipe: str | None = None

    def __call__(self, job: Job) -> dict[str, Any]:
        do = partial(self._clip if job.is_clip else self._still, job)
        try:
            with job.outputs.writing():
                totals, reused = job.outputs.once(self.recipe, do) if self.recipe else (do(), False)
        except (FoveateError, OSError) as error:
            return failure(job.source, str(error))
        return {
            "input": str(job.source),
            "output": str(job.target),
            "reused": reused,
            "share": totals.share,
            **asdict(totals),
            "options": self.options.record(),
        }

    def _still(self, job: Job) -> Totals:
        scene = load_scene(
            job.source, self.options, warn=lambda text: warn(f"{job.source}: {text}")
        )
        result = reconstruct(scene, options=self.options)
        files.write(job.target, encode(result.image, SUFFIXES[job.target.suffix.lower()]))
        self._draw(job, scene, result)
        return self._count(job, result)

    def _clip(self, job: Job) -> Totals:
        totals = Totals()
        with open_clip(job.source) as clip, write_clip(job.target, clip) as append:
            for result in reconstruct_video(clip.frames, options=self.options):
                append(result.image)
                totals += self._count(job, result)
        self._draw(job, load_scene(clip.latest, self.options), result)
        return totals

    def _draw(self, job: Job, scene: Picture, result: Result) -> None:
        if job.with_panel:
            files.write(job.panel, encode(draw_panel(scene, result)))

    def _count(self, job: Job, result: Result) -> Totals:
        if self.record:
            self.record.write(result.glimpses, str(job.source))
        return Totals.of(result.glimpses)


def failure(source: Path, error: str) -> dict[str, Any]:
    """The report's line for an input that could not be done."""
    return {"input": str(source), "error": error}
