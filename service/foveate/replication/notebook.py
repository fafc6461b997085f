"""What has been measured so far, in one SQLite file, so that nothing is measured twice."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foveate.errors import FoveateError

VERSION = 1
"""Part of every key, so entries of another version are never found."""


def digest(*parts: object) -> bytes:
    """A key. Bytes count as they are, and anything else by its `repr`."""
    summary = hashlib.sha256()
    for part in (VERSION, *parts):
        summary.update(
            hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest()
        )
    return summary.digest()[:16]


class Notebook:
    """JSON values by key. Several processes may share the file."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=60)
        try:
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS notes (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID"
            )
        except sqlite3.DatabaseError as error:
            self.close()
            raise FoveateError(f"cannot keep measurements in {path}: {error}") from error

    def get(self, key: bytes) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def update(self, notes: Mapping[bytes, Any]) -> None:
        rows = ((key, json.dumps(value)) for key, value in notes.items())
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)

    def close(self) -> None:
        self._database.close()
