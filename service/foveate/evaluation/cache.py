"""What has been measured so far, in one SQLite file, so that nothing is measured twice."""

import hashlib
import json
import sqlite3
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foveate.arrays import Picture
from foveate.errors import FoveateError, ModelError
from foveate.observer.networks.models import Models, as_models
from foveate.observer.saccadic.gaze import Saccadic
from foveate.options import Options

type Shown = tuple[Picture, Any]
"""A picture, with its label or None."""
type Compute[T] = Callable[[Sequence[T]], Sequence[Any]]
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

    def results[T: Picture | Shown](
        self, kind: object, pictures: Sequence[T], compute: Compute[T]
    ) -> list[Any]:
        """Each picture's result of this `kind`. Those that are missing are computed and stored."""
        keys = [_digest(self._identity, kind, *_parts(each)) for each in pictures]
        texts = {key: self._get(key) for key in keys}
        if new := {k: p for k, p in zip(keys, pictures, strict=True) if not texts[k]}:
            rows = list(zip(new, map(_as_json, compute(list(new.values()))), strict=True))
            texts.update(rows)
            with suppress(sqlite3.OperationalError), self._database:  # a full disk stops no run
                self._database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)
        return [json.loads(texts[key]) for key in keys]

    def close(self) -> None:
        self._database.close()

    def _get(self, key: bytes) -> str:
        row = self._database.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else ""


class CheckedCache(ResultCache):
    """For a model that may have changed under its name, as one on a server may.

    The first batch is always computed, and its results to three decimals join the identity.
    """

    _checked = False

    def results[T: Picture | Shown](
        self, kind: object, pictures: Sequence[T], compute: Compute[T]
    ) -> list[Any]:
        if self._checked:
            return super().results(kind, pictures, compute)
        text = _as_json(compute(pictures))
        rounded = json.loads(text, parse_float=lambda number: round(float(number), 3))
        self._identity, self._checked = _digest(self._identity, rounded), True
        return list(json.loads(text))


def fingerprint(run: Options) -> bytes:
    """Changes with the run's options, the files that they name, its models and foveate's code."""
    record, models = run.record(), as_models(run.models)
    paths = [Path(name) for name in record.values() if Path(str(name)).is_file()]
    for folder in (models.folder, Models.folder):
        paths += sorted(folder.glob("*.onnx*"))
    if isinstance(run.preset, Saccadic) and (actor := run.preset.actor(models)):
        paths.append(actor)
    for plugin in (run.policy, run.preset):  # given as module:name
        module = sys.modules.get(str(plugin).rpartition(":")[0])
        paths += map(Path, filter(None, [getattr(module, "__file__", None)]))
    paths += sorted(Path(__file__).parent.parent.rglob("*.py"))
    return _digest(record, *map(Path.read_bytes, paths))


def _parts(shown: Picture | Shown) -> list[object]:
    picture, label = shown if isinstance(shown, tuple) else (shown, None)
    return [picture.shape, picture.tobytes(), *([] if label is None else [label])]


def _as_json(result: object) -> str:
    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):  # as arrays, tensors and their numbers have
            raise ModelError(f"expected an answer made of JSON values or arrays, got {value!r:.60}")
        return value.tolist()

    return json.dumps(result, default=plain)


def _digest(*parts: object) -> bytes:
    """Bytes count as they are, and anything else by its `repr`."""
    encoded = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).digest()[:16]
