"""A key for each datablock that outlasts renaming, being replaced by a saved copy, and closing the file.

Blender's `session_uid` outlasts only the first. So each save notes which name each key has in the saved file.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.home import home
from ...storage.records import read_record, write_record
from ...storage.rotation import PROCESS
from ..inspection.datablocks import data_kinds
from ..inspection.snapshot import uid_of

FORMAT_VERSION = 1
_OWN = f"{PROCESS[:8]}-"
_KEPT_FILES = 100

# By session_uid, the keys that datablocks have taken over. Any other datablock's key is made from its session_uid.
_inherited: dict[int, str] = {}
# For a key from a step that the last save did not know of: the key that the same datablock has now.
_synonyms: dict[str, str] = {}
# By kind and name, what the file had when it was opened, and had no key for.
_unknown: dict[tuple[str, str], int] = {}
# The keys that the opened file came with.
_known: set[str] = set()
# Each key that has been given out since the file was opened is this high, or higher.
_first_uid = 0


def key_of(uid: int) -> str:
    return _inherited.get(uid) or f"{_OWN}{uid}"


def current(key: str) -> str:
    return _synonyms.get(key, key)


def inherit(uid: int, key: str) -> None:
    _inherited[uid] = current(key)


def recognise(key: str, kind: str, name: str) -> None:
    """Falls back on the name for a key from before the file was opened, as after a crash or a move."""
    is_since_opening = key.startswith(_OWN) and int(key.removeprefix(_OWN)) >= _first_uid
    if (
        _unknown
        and not (is_since_opening or key in _synonyms or key in _known)
        and (uid := _unknown.pop((kind, name), 0))
    ):
        _synonyms[key] = key_of(uid)


def _in_file() -> dict[tuple[str, str], int]:
    return {(kind, item.name_full): uid_of(item) for kind in data_kinds() for item in getattr(bpy.data, kind)}


def key_for(item: Any) -> str:
    return key_of(uid_of(item))


def by_key() -> dict[str, Any]:
    return {key_for(item): item for kind in data_kinds() for item in getattr(bpy.data, kind)}


def _path_for(blend: str) -> Path:
    return home() / "step-names" / f"{hashlib.sha256(blend.encode(errors='replace')).hexdigest()[:32]}.json"


def note_saved(blend: str) -> None:
    follow_open_file()
    names = [[kind, name, key_of(uid)] for (kind, name), uid in _in_file().items()]
    with suppress(AxiomError, OSError, UnicodeError):  # Then the names alone have to do.
        write_record(path := _path_for(blend), FORMAT_VERSION, {"names": names, "synonyms": _synonyms})
        for old in sorted(path.parent.glob("*.json"), key=lambda other: other.stat().st_mtime)[:-_KEPT_FILES]:
            old.unlink()


def follow_open_file() -> None:
    """For when Axiom was not there as the file was opened."""
    if not _first_uid:
        note_opened()


def note_opened() -> None:
    global _first_uid
    for table in (_inherited, _synonyms, _unknown, _known):
        table.clear()
    _unknown.update(_in_file())
    _first_uid = min(item.session_uid for kind in data_kinds() for item in getattr(bpy.data, kind))
    with suppress(AxiomError, ValueError):
        stored = read_record(_path_for(bpy.data.filepath), FORMAT_VERSION, {"names": [[str]], "synonyms": dict})
        _synonyms.update(stored["synonyms"])
        for kind, name, key in stored["names"]:
            if uid := _unknown.pop((kind, name), 0):
                _inherited[uid] = key
        _known.update(_inherited.values())
