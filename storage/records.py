"""The versioned JSON files of a folder that people move, copy and share, and the lock on such a folder."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.report import Json

MAX_RECORD_BYTES = 32 * 2**20
LOCK_FILE = "project.lock"
# Long enough to outlast another Blender's look at the lock.
_LOCK_WAIT_SECONDS = 0.05


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_record(path: Path, version: int, shape: Json) -> Json:
    """`shape` gives a type for each key, or a shape, or a list that holds the shape of each item."""
    try:
        if (size := path.stat().st_size) > MAX_RECORD_BYTES:
            raise AxiomError(f"{path} has {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}.")
        content = json.loads(path.read_bytes())
        _expect(content, {"version": int}, path.name)
        if content["version"] != version:
            raise AxiomError(f"{path} has format {content['version']}, and this Axiom reads {version}. Update Axiom.")
        _expect(content, shape, path.name)
    except OSError as error:
        raise AxiomError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise AxiomError(f"{path} is damaged, and was left as it is: {error}") from None
    return {key: content[key] for key in shape}


def _expect(value: Any, shape: Any, name: str) -> None:
    kind: Any = type(shape) if isinstance(shape, list | dict) else shape
    if not isinstance(value, kind):
        raise ValueError(f"{name} is missing, or of the wrong type.")
    if isinstance(shape, list):
        for item in value:
            _expect(item, shape[0], name)
    elif isinstance(shape, dict):
        for key, inner in shape.items():
            _expect(value.get(key, ...), inner, key)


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
    except (OSError, RuntimeError) as error:  # Blender's operators raise the second.
        raise AxiomError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def file_in(folder: Path, name: str) -> Path:
    """A record or a link from somebody else must not lead to other files."""
    if "\0" in name or not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
        raise AxiomError(f"{name[:100]!r} leads out of {folder}, so it was not used.")
    return path


class Busy(AxiomError):
    pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies. SQLite is the one portable lock that Blender's Python has."""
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
                raise Busy(f"Another Blender or request is working on {folder}. Try again when it is done.") from None
            raise AxiomError(f"Cannot lock {folder}: {error}.") from None
        yield


def is_locked(folder: Path) -> bool:
    """It writes nothing, so it works in a folder that is read-only."""
    try:
        with closing(sqlite3.connect(f"{(folder / LOCK_FILE).as_uri()}?mode=ro", timeout=0, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
