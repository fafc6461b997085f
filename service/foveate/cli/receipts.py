"""How an interrupted batch goes on from where it stopped.

Each finished job leaves a receipt in a hidden folder, which goes once the batch has run to its end.
A receipt is named by the digest of all that made the job's outputs, and holds theirs. So a changed
option, model or input finds none, and a changed output does not match its own.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import foveate
from foveate import files
from foveate.cli.jobs import Job
from foveate.ledger import Totals

VERSION = 1


@dataclass(frozen=True)
class Receipts:
    """`recipe` is the digest of all but the input that has a say in an output."""

    folder: Path
    recipe: str

    def once(self, job: Job, do: Callable[[Job], Totals]) -> tuple[Totals, bool]:
        """The job's totals, and whether an earlier run had done it."""
        if not job.source.is_file():  # a pipe can be read only once
            return do(job), False
        places = [path.resolve() for path in job.outputs]
        path = self.folder / _digest((self.recipe, _contents([job.source]), places))
        with suppress(OSError, ValueError):  # no receipt, or no output, means that it is undone
            receipt = json.loads(path.read_bytes())
            if receipt["outputs"] == _contents(job.outputs):
                return Totals(**receipt["totals"]), True
        totals = do(job)
        files.write(path, json.dumps({"outputs": _contents(job.outputs), "totals": asdict(totals)}))
        return totals, False


@contextmanager
def resuming(
    inputs: Sequence[Path], output: Path, options: object, models: Iterable[Path]
) -> Iterator[Receipts]:
    """The receipts of the batch that turns these inputs into this folder, kept if it is cut off."""
    folder = output / f".foveate-{_digest([path.resolve() for path in inputs])[:16]}"
    yield Receipts(folder, _digest((VERSION, foveate.__version__, options, _contents(models))))
    shutil.rmtree(folder, ignore_errors=True)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _contents(paths: Iterable[Path]) -> list[str]:
    digests = []
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
