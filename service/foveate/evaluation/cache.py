"""What has been measured so far, in one SQLite file, so that nothing is measured twice."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from foveate.arrays import Picture
from foveate.errors import FoveateError
from foveate.observer.networks.models import Models, as_models
from foveate.observer.saccadic.gaze import Saccadic
from foveate.options import Options

type Compute = Callable[[Sequence[Picture]], Sequence[Any]]
"""Gives a JSON value for each picture of a batch."""


class ResultCache:
    """One task's results, by picture. Several processes and tasks may share the file.

    `identity` must differ wherever the task's answers may: a model's name, or its file's bytes.
    """

    def __init__(self, path: Path, *identity: object) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._identity = _digest(*identity)
        self._database = sqlite3.connect(path, timeout=60)
        try:
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS notes (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID"
            )
        except sqlite3.DatabaseError as error:
            self.close()
            raise FoveateError(f"cannot keep measurements in {path}: {error}") from error

    def results(self, kind: object, pictures: Sequence[Picture], compute: Compute) -> list[Any]:
        """Each picture's result of this `kind`. Those that are missing are computed and stored."""
        keys = [_digest(self._identity, kind, each.shape, each.tobytes()) for each in pictures]
        if new := {k: p for k, p in zip(keys, pictures, strict=True) if self._get(k) is None}:
            rows = zip(new, map(json.dumps, compute(list(new.values()))), strict=True)
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)
        return [self._get(key) for key in keys]

    def close(self) -> None:
        self._database.close()

    def _get(self, key: bytes) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])


def fingerprint(run: Options) -> bytes:
    """Changes with the run's options, the files that they name, its models and foveate's code."""
    record, models = run.record(), as_models(run.models)
    paths = [Path(name) for name in record.values() if Path(str(name)).is_file()]
    for folder in (models.folder, Models.folder):
        paths += sorted(folder.glob("*.onnx*"))
    if isinstance(run.preset, Saccadic) and (actor := run.preset.actor(models)):
        paths.append(actor)
    paths += sorted(Path(__file__).parent.parent.rglob("*.py"))
    return _digest(record, *map(Path.read_bytes, paths))


def _digest(*parts: object) -> bytes:
    """Bytes count as they are, and anything else by its `repr`."""
    encoded = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).digest()[:16]
