"""Which files a command may replace, and which results it need not make again.

A file may be replaced if the user named it, or if the same source gave it and it is unchanged. To
know that, each file whose name we chose has a receipt in the hidden folder `.foveate` beside it.
The receipt maps the digest of the file's content to that of its source's path. It is written just
before the file, and covers the old content too, so a run may be killed at any moment.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import foveate
from foveate import files
from foveate.errors import OptionError
from foveate.ledger import Totals
from foveate.observer.networks.models import MANIFEST, Models, as_models
from foveate.options import Options


@dataclass(frozen=True)
class Outputs:
    """One job's files: those whose names we have `chosen`, and those that the user `named`.

    `source` is the file or folder that they are made from. A simulation has none.
    """

    source: Path | None = None
    chosen: Sequence[Path] = ()
    named: Sequence[Path] = ()
    overwrite: bool = False

    def obstacle(self, path: Path) -> str | None:
        """Why this output may be replaced only with `--overwrite`."""
        if self.overwrite or not os.path.lexists(path):
            return None
        if path not in self.named and origin(path) != fingerprint(self.source):
            return f"{path} exists, and is not an unchanged result of {self.source or 'this job'}"
        if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            return f"{path} is read-only"
        return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Inside this context, a chosen file gets its receipt when `files` writes it."""
        chosen = {path.resolve(): path for path in self.chosen}

        def sign(draft: Path, path: Path) -> None:
            if path in chosen:
                _refuse([self.obstacle(chosen[path])])  # a file may have appeared during the work
                origins = {_content(path): origin(path), _content(draft): fingerprint(self.source)}
                _write_receipt(path, {"origins": origins})

        with files.before_replacing.set(sign):
            yield

    def reuse_or_make(self, recipe: str | None, make: Callable[[], Totals]) -> tuple[Totals, bool]:
        """Call `make`, unless an earlier run made these files from the same source and recipe.

        Returns the job's totals, and whether the files were reused.
        """
        if not (recipe and self.source and self.source.is_file()):  # a pipe can be read only once
            return make(), False
        given, first = (recipe, _content(self.source)), self.chosen[0]

        def state() -> str:
            return _digest((given, [_content(path) for path in self.chosen]))

        receipt = _read_receipt(first)
        if receipt.get("state") == state() and origin(first) == fingerprint(self.source):
            return Totals(**receipt["totals"]), True
        totals = make()
        _write_receipt(first, _read_receipt(first) | {"state": state(), "totals": asdict(totals)})
        return totals, False


def protect(inputs: Iterable[Path], *jobs: Outputs) -> None:
    """Before any work, refuse outputs that cannot be written or would lose a file."""
    outputs = [(job, path) for job in jobs for path in (*job.chosen, *job.named)]
    taken = {_identity(path): f"the input {path}" for path in inputs}
    for _, path in outputs:
        if other := taken.get(_identity(path)) or taken.get(path.resolve()):
            raise OptionError(f"writing {path} would overwrite {other}; choose another output")
        taken[path.resolve()] = "another result"
        _check_place(path)
    _refuse(job.obstacle(path) for job, path in outputs)
    files.discard_drafts(path for _, path in outputs)


def origin(path: Path) -> str | None:
    """The fingerprint of the file's source, if a command wrote the file and it is unchanged."""
    origins = _read_receipt(path).get("origins")
    return origins.get(_content(path)) if origins else None


def fingerprint(source: Path | None) -> str:
    """A digest, so that results can be shared without showing where their sources lie."""
    return _digest(source and str(source.resolve()))


def recipe_of(options: Options) -> str:
    """A digest of all that decides a result, apart from its input."""
    paths = (*named_files(options), *_model_files(as_models(options.models)))
    return _digest((foveate.__version__, options.record(), [_content(path) for path in paths]))


def named_files(options: Options) -> list[Path]:
    """The files that options name, with a policy's external weights or its loaded module."""
    paths = [Path(value) for value in options.record().values() if isinstance(value, str)]
    if isinstance(options.policy, str):
        module = sys.modules.get(options.policy.partition(":")[0])
        paths += [Path(f"{options.policy}.data"), Path(getattr(module, "__file__", None) or "")]
    return [path for path in paths if path.is_file()]


def option_inputs(options: Options) -> list[Path]:
    """The files that a run with these options must not replace, besides its images."""
    models = as_models(options.models)
    return [*named_files(options), *_model_files(models), *models.folder.glob("*")]


def _model_files(models: Models) -> list[Path]:
    """The manifest, the models that it lists, and their external weights, as in NAME.onnx.data."""
    listed = [models.file(name) for name in models.manifest]
    weights = (found for path in listed for found in path.parent.glob("*.onnx*"))
    return sorted({models.folder / MANIFEST, *listed, *weights})


def _identity(path: Path) -> object:
    """The same for all names of a file, whether by links or by upper and lower case."""
    return ((status := path.stat()).st_dev, status.st_ino) if path.exists() else path.resolve()


def _check_place(path: Path) -> None:
    if path.is_dir():
        raise OptionError(f"cannot write {path}: it is a folder; choose another output")
    if path.is_file() or not path.exists():
        folder = next(filter(Path.exists, path.resolve().parents))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OptionError(f"cannot write {path}: {folder} is not a writable folder")


def _refuse(obstacles: Iterable[str | None]) -> None:
    if found := list(filter(None, obstacles)):
        more = f" ({len(found)} files are in the way)" if len(found) > 1 else ""
        raise OptionError(f"{found[0]}{more}; choose another output, or pass --overwrite")


def _receipt(path: Path) -> Path:
    real = path.resolve()
    return real.parent / ".foveate" / files.mark(real)


def _read_receipt(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(_receipt(path).read_bytes()))
    except OSError, ValueError, TypeError:  # a lost or damaged receipt proves nothing
        return {}


def _write_receipt(path: Path, receipt: dict[str, Any]) -> None:
    files.write(_receipt(path), json.dumps(receipt))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _content(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
