"""Size-limited JSON files, safe paths and a lock, for folders that people move, copy and share."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.report import Json
from ..core.versioned_json import parse_versioned, reading

MAX_RECORD_BYTES = 32 * 2**20
LOCK_FILE = "project.lock"
# Long enough for another Blender's `is_locked` to finish.
_LOCK_WAIT_SECONDS = 0.05


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_record(path: Path, version: int, shape: Json) -> Json:
    """Returns the fields that `shape` names. `parse_versioned` describes shapes."""
    with reading(path):
        if (size := path.stat().st_size) > MAX_RECORD_BYTES:
            raise AxiomError(f"{path} has {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}.")
        content = parse_versioned(path.read_bytes(), version, shape)
    return {key: content[key] for key in shape}


def write_record(path: Path, version: int, content: Json) -> None:
    text = json.dumps({"version": version, **content}, indent=1, ensure_ascii=False)
    if len(text.encode()) > MAX_RECORD_BYTES:
        raise AxiomError(f"{path.name} would grow past its limit of {MAX_RECORD_BYTES:,} bytes, so it was not changed.")
    with writing_to(path):
        write_atomically(path, text)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # Blender's operators raise RuntimeError.
        raise AxiomError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def file_in(folder: Path, name: str) -> Path:
    """Resolves `name` inside `folder`. A name or a symbolic link in someone else's folder must not lead outside it."""
    if "\0" in name or not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
        raise AxiomError(f"{name[:100]!r} leads out of {folder}, so it was not used.")
    return path


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the folder's lock, which the system frees if the process dies.

    SQLite is the only portable lock in Blender's Python.
    """
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(file_in(folder, LOCK_FILE), timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
    except sqlite3.Error as error:
        raise AxiomError(f"Cannot lock {folder}: {error}.") from None
    with closing(connection):
        try:
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                message = f"Another Blender or request is working on {folder}. Try again when it is done."
                raise AxiomError(message) from None
            raise AxiomError(f"Cannot lock {folder}: {error}.") from None
        yield


def is_locked(folder: Path) -> bool:
    """Whether a process holds the folder's lock. The check writes nothing, so it works in a read-only folder."""
    try:
        with closing(sqlite3.connect(f"{(folder / LOCK_FILE).as_uri()}?mode=ro", timeout=0, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
