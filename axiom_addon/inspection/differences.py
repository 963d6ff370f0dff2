"""Exactly which values differ between two snapshots, to tell whether two sets of changes touch the same one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .changes import changed_columns
from .snapshot import OBJECT_OUTLINE, Snapshot, outline_names

# A datablock's `session_uid`, then the keys that lead to one of its values. The uid alone means the whole datablock.
Path = tuple[Any, ...]
_DATA_INDEX = OBJECT_OUTLINE.index("data")


def differences(before: Snapshot, after: Snapshot, *, with_lost_data: bool = False) -> set[Path]:
    """The paths of the values that differ, the selection aside.

    With `with_lost_data`, an object's data, such as its mesh, counts as changed when the object stops using it.
    """
    paths: set[Path] = set()
    for kind, old in before.outlines.items():
        new = after.outlines[kind]
        paths |= {(uid,) for uid in old.keys() ^ new.keys()}
        for uid in old.keys() & new.keys():
            if old[uid] != new[uid]:
                paths |= {
                    (uid, name) for name, a, b in zip(outline_names(kind), old[uid], new[uid], strict=True) if a != b
                }
    for uid in before.details.keys() & after.details.keys():
        old_detail, new_detail = before.details[uid], after.details[uid]
        if old_detail != new_detail:
            for name in (old_detail.keys() & new_detail.keys()) - {"selection"}:
                paths.update(_within(old_detail[name], new_detail[name], (uid, name)))
    rows = {uid: row for row, uid in enumerate(after.object_uids)}
    for name, uid, value in changed_columns(before, after):
        paths |= {(uid, name, int(axis)) for axis in np.flatnonzero(value != after.columns[name][rows[uid]])}
    for owner in before.members.keys() | after.members.keys():
        moved = before.members.get(owner, frozenset()) ^ after.members.get(owner, frozenset())
        paths |= {(uid, "collections") for uid in moved}
    if before.layer == after.layer:
        paths |= {(uid, "hidden") for uid in before.hidden ^ after.hidden}
    if with_lost_data:
        for uid, outline in before.outlines["objects"].items():
            if outline[_DATA_INDEX] and paths & {(uid,), (uid, "data")}:
                paths.add((outline[_DATA_INDEX],))
    return paths


def _within(old: Any, new: Any, path: Path) -> Iterator[Path]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() | new.keys():
            yield from _within(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _within(*pair, (*path, index))
    else:
        yield path


def overlap(first: set[Path], second: set[Path]) -> set[int]:
    """The datablocks in which the two sets touch the same value, or one touches a part of the other's."""
    return {
        path[0]
        for paths, others in ((first, second), (second, first))
        for path in paths
        if any(path[:length] in others for length in range(1, len(path) + 1))
    }
