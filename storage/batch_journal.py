"""Which files each batch has done, so that it can go on where it stopped, and never does one twice by accident."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import folder
from ..core.report import Json

FORMAT_VERSION = 1
_KEPT_SECONDS = 365 * 24 * 3_600
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS done (
        target BLOB, work TEXT, stamp_before TEXT, stamp_after TEXT, row TEXT, time REAL, is_copy INT,
        is_interrupted INT, PRIMARY KEY (target, work)
    );
    PRAGMA user_version = {FORMAT_VERSION};
"""


@dataclass(frozen=True)
class Done:
    # The original as it was read, and the file that was written.
    stamp_before: str
    stamp_after: str
    row: Json
    # Whether its batch has yet to reach its end.
    is_interrupted: bool


class BatchJournal:
    """A `target` is the file that was written, or else the one that was read. `work` stands for what was run."""

    def __init__(self, work: str) -> None:
        self._work, self._path = work, folder() / "batches.sqlite"
        with self._using():
            self._database = sqlite3.connect(self._path, isolation_level=None)
            if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise AxiomError(f"{self._path} was written by a newer Axiom, in format {version}. Update Axiom.")
            # A write-ahead log needs no wait for the disk after each file.
            self._database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
            self._database.execute("DELETE FROM done WHERE time < ?", [time.time() - _KEPT_SECONDS])

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = "Without it, a batch starts again from its first file."
            raise AxiomError(f"Axiom cannot use {self._path}: {error}. You can delete it. {advice}") from None

    def find(self, target: Path) -> Done | None:
        query = "SELECT stamp_before, stamp_after, row, is_interrupted FROM done WHERE target = ? AND work = ?"
        with self._using():
            found = self._database.execute(query, [bytes(target), self._work]).fetchone()
        return Done(found[0], found[1], json.loads(found[2]), bool(found[3])) if found else None

    def is_untouched_copy(self, target: Path, stamp: str) -> bool:
        """Whether any batch made the file as a copy. One that was only read, or done in place, is an original."""
        query = "SELECT 1 FROM done WHERE target = ? AND stamp_after = ? AND is_copy"
        with self._using():
            return bool(self._database.execute(query, [bytes(target), stamp]).fetchone())

    def add(self, target: Path, stamp_before: str, stamp_after: str, row: Json, *, is_copy: bool = False) -> None:
        values = [bytes(target), self._work, stamp_before, stamp_after, json.dumps(row), time.time(), is_copy]
        with self._using():
            self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?, ?, ?, ?, ?, ?, 1)", values)

    def mark_as_finished(self, targets: list[Path]) -> None:
        query = "UPDATE done SET is_interrupted = 0 WHERE target = ? AND work = ?"
        with self._using(), self._database:
            self._database.execute("BEGIN")
            self._database.executemany(query, ([bytes(target), self._work] for target in targets))

    def close(self) -> None:
        self._database.close()
