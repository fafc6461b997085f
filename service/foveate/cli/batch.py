"""Planning a batch for `foveate reconstruct`: which input is written to which output."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foveate.cli.inputs import stem_of
from foveate.cli.receipts import Outputs, fingerprint, origin
from foveate.errors import ImageError, OptionError
from foveate.images import clips
from foveate.images.feeds import Feed
from foveate.images.folders import find_images
from foveate.images.video.writer import WRITTEN_SUFFIXES
from foveate.images.writer import SUFFIXES

FOLDER = Path("foveated")
_FILE_SUFFIXES = (*SUFFIXES, *WRITTEN_SUFFIXES)


@dataclass(frozen=True)
class Job:
    """One input and its result. `target_is_named` if the user gave the result's name."""

    source: Path | Feed
    target: Path
    with_panel: bool
    overwrite: bool
    target_is_named: bool = False

    @property
    def is_clip(self) -> bool:
        return self.target.suffix.lower() in WRITTEN_SUFFIXES

    @property
    def panel(self) -> Path:
        return self.target.with_suffix(".panel.png")

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def outputs(self) -> Outputs:
        panels = [self.panel] if self.with_panel else []
        if self.target_is_named:
            return Outputs(self.path, panels, [self.target], self.overwrite)
        return Outputs(self.path, [self.target, *panels], [], self.overwrite)


def plan_jobs(
    given: Sequence[Path | Feed], output: Path, with_panels: bool, overwrite: bool
) -> tuple[list[Job], dict[Path, str]]:
    """The jobs, and what is wrong with each input folder that gives none.

    One input goes to `output`, if that names a file. All else goes into it as a folder.
    """
    inputs = [each for each in given if isinstance(each, Path)]
    if len(inputs) < len(given) > 1:
        raise OptionError("a feed may never end, so it must be the only input")
    if _names_file(output, given):
        return [Job(given[0], output, with_panels, overwrite, target_is_named=True)], {}
    if not inputs:
        return [Job(given[0], output / f"{stem_of(given[0])}.mp4", with_panels, overwrite)], {}

    sources: dict[Path, Path] = {}
    faults = {}
    for place, name in _names(inputs).items():
        try:
            found = _originals(place, output) if place.is_dir() else [place]
        except (ImageError, OSError) as error:
            faults[place] = str(error)
        else:
            sources |= {name / path.relative_to(place): path for path in found}

    jobs = {}
    for name, source in sources.items():
        target = output / name.with_suffix(".mp4" if _is_video(source) else ".png")
        jobs[name] = Job(source, target, with_panels, overwrite)
    return _with_distinct_targets(jobs), faults


def _names_file(output: Path, inputs: Sequence[Path | Feed]) -> bool:
    """Whether `output` is the one input's result. A folder into a video is a folder of frames."""
    if not (suffix := output.suffix.lower()) or output.is_dir():
        return False
    first = inputs[0]
    is_folder = isinstance(first, Path) and first.is_dir()
    if len(inputs) > 1 or (is_folder and suffix not in WRITTEN_SUFFIXES):
        if suffix in _FILE_SUFFIXES:
            raise OptionError(
                f"{output} names one file, but there are several inputs; name a folder"
            )
        return False
    kinds = WRITTEN_SUFFIXES if isinstance(first, Feed) or _is_video(first) else _FILE_SUFFIXES
    if suffix not in kinds:
        raise OptionError(f"cannot write {output}; expected a folder or one of {', '.join(kinds)}")
    return True


def _names(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Each input's place in the output folder: its name, or more of its path if two share one."""
    if len(inputs) == 1 and inputs[0].is_dir():
        return {inputs[0]: Path()}
    places = {
        given: given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        for given in inputs
    }
    distinct = set(places.values())
    if len({place.name for place in distinct}) == len(distinct):
        return {given: Path(place.name) for given, place in places.items()}
    common = os.path.commonpath([place.parent for place in distinct])
    return {given: place.relative_to(common) for given, place in places.items()}


def _originals(folder: Path, output: Path) -> list[Path]:
    """The folder's images and videos, without the results that earlier runs have put among them."""
    found = find_images(folder, also=clips.SUFFIXES)
    sources, inner = set(map(fingerprint, found)), output.resolve()
    nested = folder.resolve() in inner.parents

    def is_result(path: Path) -> bool:
        source = origin(path)
        return source in sources or bool(source and nested and inner in path.resolve().parents)

    if originals := [path for path in found if not is_result(path)]:
        return originals
    raise ImageError(f"{folder} holds no images but earlier results")


def _with_distinct_targets(jobs: dict[Path, Job]) -> list[Job]:
    """cat.jpg and cat.webp would both be cat.png, so those keep their suffixes."""
    while True:
        uses = Counter(path for job in jobs.values() for path in job.outputs.chosen)
        longer = {
            name: replace(job, target=job.target.with_stem(name.name))
            for name, job in jobs.items()
            if job.target.stem != name.name and any(uses[path] > 1 for path in job.outputs.chosen)
        }
        if not longer:
            return list(jobs.values())
        jobs = jobs | longer


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in clips.SUFFIXES
