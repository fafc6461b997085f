"""Which input is written to which output."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import ImageError, OptionError
from foveate.images import clips
from foveate.images.clip_writer import WRITTEN_SUFFIXES
from foveate.images.folders import find_images
from foveate.images.writer import SUFFIXES

FOLDER = Path("foveated")
_FILE_SUFFIXES = (*SUFFIXES, *WRITTEN_SUFFIXES)


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    with_panel: bool

    @property
    def is_clip(self) -> bool:
        return self.target.suffix.lower() in WRITTEN_SUFFIXES

    @property
    def panel(self) -> Path:
        return self.target.with_suffix(".panel.png")

    @property
    def outputs(self) -> list[Path]:
        return [self.target, self.panel] if self.with_panel else [self.target]


def plan_jobs(
    inputs: Sequence[Path], output: Path, with_panels: bool
) -> tuple[list[Job], dict[Path, str]]:
    """The jobs, and what is wrong with each input folder that gives none.

    One file goes to `output`, if that names a file. All else goes into it as a folder.
    """
    if output.suffix and not output.is_dir():
        if len(inputs) == 1 and not inputs[0].is_dir():
            kinds = WRITTEN_SUFFIXES if _is_video(inputs[0]) else _FILE_SUFFIXES
            if output.suffix.lower() not in kinds:
                raise OptionError(
                    f"cannot write {output}; expected a folder or one of {', '.join(kinds)}"
                )
            return [Job(inputs[0], output, with_panels)], {}
        if output.suffix.lower() in _FILE_SUFFIXES:
            raise OptionError(
                f"{output} names one file, but there are several inputs; name a folder"
            )

    names: dict[Path, Path] = {}
    faults = {}
    for source in inputs:
        try:
            names |= _names(source, output, alone=len(inputs) == 1)
        except (ImageError, OSError) as error:
            faults[source] = str(error)

    # cat.jpg and cat.webp would both be cat.png, so those keep their suffixes.
    uses = Counter(name.with_suffix("") for name in names.values())
    jobs = []
    for source, name in names.items():
        stem = name if uses[name.with_suffix("")] > 1 else name.with_suffix("")
        target = output / f"{stem}{'.mp4' if _is_video(source) else '.png'}"
        jobs.append(Job(source, target, with_panels))
    return jobs, faults


def _names(source: Path, output: Path, alone: bool) -> dict[Path, Path]:
    """The files of one input, each with its place in the output folder."""
    if not source.is_dir():
        return {source: Path(source.name)}
    # A second run must not take the first one's results as input.
    nested = source.resolve() in output.resolve().parents
    under = Path() if alone else Path(source.resolve().name)
    return {
        path: under / path.relative_to(source)
        for path in find_images(source)
        if not (nested and path.resolve().is_relative_to(output.resolve()))
    }


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in clips.SUFFIXES
