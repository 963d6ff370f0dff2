"""What a step changed, kept on the disk as it was before and after. From that, the step can be taken back or redone."""

import shutil
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import bpy

from ...core.errors import AxiomError
from ...core.home import home
from ...core.report import Json
from ...core.versioned_json import reading
from ...storage.records import read_record, write_record
from ...storage.rotation import Rotation
from ..inspection import differences
from ..inspection.differences import SELECTION, holder_of, is_undoable
from ..inspection.pixels import Pixels
from ..inspection.snapshot import Snapshot
from .excerpts import Entry, Excerpt, save_excerpt, used_by, whole_with, with_contents
from .identities import follow_open_file, key_of

FORMAT_VERSION = 1
KEPT_STEPS = 200
# All steps together may take this many times the limit for one.
_ROOM_IN_LIMITS = 4
_LARGE_BYTES = 2_000_000
Moment = Literal["before", "after"]

_rotation = Rotation("steps", limit=KEPT_STEPS)


@dataclass(frozen=True)
class State:
    """One moment of the open file."""

    copy: Path
    snapshot: Snapshot
    frame: int
    # By session_uid, the active object first.
    selected: list[int]
    # By session_uid, unsaved pixels, which the copy lacks.
    paint: Mapping[int, Pixels]


@dataclass(frozen=True)
class SavedStep:
    mark: str
    # The keys of the datablocks that it added, removed or modified.
    changed: frozenset[str]
    excerpts: dict[Moment, Excerpt]
    frames: dict[Moment, int]
    selections: dict[Moment, list[str]]
    # Files of `Pixels`, each of which has its image's key for a name.
    paint: dict[Moment, list[Path]]


def _folder_of(mark: str, *, is_lasting: bool) -> Path:
    return (home() if is_lasting else Path(bpy.app.tempdir)) / "steps" / mark


def save_step(
    mark: str, before: State, after: State, paths: set[differences.Path], limit_mb: int, *, is_lasting: bool
) -> None:
    """`paths` are from `all_differences`. A step that is not `is_lasting` ends with this Blender.

    Raises AxiomError if the step cannot be saved.
    """
    follow_open_file()
    old, new = before.snapshot, after.snapshot
    changed = {holder_of(path) for path in paths if path[1:2] != (SELECTION,) and is_undoable(path, old, new)}
    # What the step let go of may have no user now, and then the next save drops it.
    dropped = with_contents(old, used_by(old, changed) - used_by(new, changed))
    wholes: dict[Moment, set[int]] = {
        "before": whole_with(old, (changed | dropped) & old.datablocks.keys()),
        "after": whole_with(new, changed & new.datablocks.keys()),
    }
    states: dict[Moment, State] = {"before": before, "after": after}
    spans = (states[moment].snapshot.spans[uid] for moment, uids in wholes.items() for uid in uids)
    # An image that is only modified keeps its pixels.
    modified = changed & old.datablocks.keys() & new.datablocks.keys()
    paint = {
        (m, uid): states[m].paint[uid] for m, uids in wholes.items() for uid in (uids - modified) & {*states[m].paint}
    }
    size = sum(span.stop - span.start for span in spans) + sum(pixels.stored_bytes for pixels in paint.values())
    if size > limit_mb * 1e6:
        raise AxiomError(
            f"what it changed is {size / 1e6:,.1f} MB, and the limit in Axiom's preferences is {limit_mb} MB."
        )
    folder = _folder_of(mark, is_lasting=is_lasting)
    if is_lasting:
        _rotation.keep(mark)
    else:
        for old_folder in sorted(folder.parent.glob("*"))[: 1 - KEPT_STEPS]:
            shutil.rmtree(old_folder, ignore_errors=True)
    try:
        folder.mkdir(parents=True, mode=0o700)
        record: Json = {"blender": bpy.app.version[:2], "changed": sorted(map(key_of, changed))}
        for moment, state in states.items():
            target = folder / f"{moment}.blend"
            excerpt = save_excerpt(state.copy, state.snapshot, wholes[moment], target, key_of, changed)
            record[moment] = {"frame": state.frame, "entries": excerpt.entries, "checksum": _checksum(target)}
            record[moment]["selected"] = list(map(key_of, state.selected))
        for (moment, uid), pixels in paint.items():
            pixels.save(folder / f"{moment}-{uid}.npz", key_of(uid), FORMAT_VERSION)
        write_record(folder / "step.json", FORMAT_VERSION, record)
        if size > _LARGE_BYTES:
            _make_room(folder.parent, _ROOM_IN_LIMITS * limit_mb * 1e6)
    except (OSError, UnicodeError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise AxiomError(str(error)) from None


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _make_room(steps: Path, room: float) -> None:
    for folder in sorted(steps.iterdir(), reverse=True):
        with suppress(OSError):  # Another Axiom is removing it.
            room -= sum(file.stat().st_size for file in folder.iterdir())
        if room < 0:
            shutil.rmtree(folder, ignore_errors=True)


def _record_of(mark: str) -> Path | None:
    records = (_folder_of(mark, is_lasting=is_lasting) / "step.json" for is_lasting in (True, False))
    return next(filter(Path.is_file, records), None) if mark.isalnum() else None


def is_saved(mark: str) -> bool:
    return _record_of(mark) is not None


def load_step(mark: str) -> SavedStep:
    follow_open_file()
    if not (path := _record_of(mark)):
        raise AxiomError("Axiom no longer has its saved copy of that step.")
    side = {"frame": int, "entries": [list], "checksum": int, "selected": [str]}
    record = read_record(path, FORMAT_VERSION, {"blender": [int], "changed": [str], "before": side, "after": side})
    if tuple(record["blender"]) != bpy.app.version[:2]:
        raise AxiomError(
            "That step was made in Blender {}.{}, and only that can take it back.".format(*record["blender"])
        )
    moments: tuple[Moment, ...] = ("before", "after")
    excerpts = {}
    for moment in moments:
        with reading(blend := path.with_name(f"{moment}.blend")):
            if _checksum(blend) != record[moment]["checksum"]:  # Blender can crash on a damaged file.
                raise ValueError("it has changed since it was written")
            excerpts[moment] = Excerpt(blend, [Entry(*entry) for entry in record[moment]["entries"]])
    frames, selections = ({moment: record[moment][name] for moment in moments} for name in ("frame", "selected"))
    paint = {moment: list(path.parent.glob(f"{moment}-*.npz")) for moment in moments}
    return SavedStep(mark, frozenset(record["changed"]), excerpts, frames, selections, paint)
