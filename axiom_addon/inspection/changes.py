"""What differs between two snapshots, in the names that an artist knows."""

from collections import defaultdict
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.report import Changes
from .snapshot import OBJECT_COLUMNS, OBJECT_OUTLINE, Snapshot, outline_names, rows_that_differ

SELECTION = "Selection"

_ASPECT_NAMES = {
    "animation_data": "animation",
    "face sizes": "geometry",
    "material_slots": "materials",
    "node_tree": "nodes",
    "parent_type": "parent",
    "parent_bone": "parent",
    "rotation_axis_angle": "rotation",
}
_DATA_INDEX = OBJECT_OUTLINE.index("data")


def compare(before: Snapshot, after: Snapshot, known: dict[int, set[str]] | None = None) -> Changes:
    """What changed between the snapshots. `known` is the result of `modified_aspects`, if the caller has it."""
    found = modified_aspects(before, after) if known is None else known
    aspects = defaultdict(set, {uid: set(names) for uid, names in found.items()})
    selection_changed = before.layer == after.layer and before.selection != after.selection
    # An object's mesh, light or camera is reported as part of the object.
    users = _users_of_changed_data(before, after, aspects)
    for uid in list(aspects):
        selection_changed |= "selection" in aspects[uid]
        aspects[uid].discard("selection")
        if uid in users:
            own = {"data name" if aspect == "name" else aspect for aspect in aspects.pop(uid)}
            for user in users[uid]:
                aspects[user] |= own

    changes = Changes()
    for kind in sorted(after.outlines, key=lambda kind: kind != "objects"):
        old, new = before.outlines[kind], after.outlines[kind]
        for uid in new.keys() - old.keys():
            if uid not in users:
                changes.added.append(_label(kind, new[uid]))
        for uid in old.keys() - new.keys():
            if uid not in users:
                changes.removed.append(_label(kind, old[uid]))
        for uid in sorted(aspects.keys() & old.keys() & new.keys()):
            if aspects[uid]:
                changes.modified[_label(kind, new[uid])] = sorted(aspects[uid])
    changes.added.sort(key=_objects_first)
    changes.removed.sort(key=_objects_first)
    # Most edits move the selection too, which is worth a mention only on its own.
    if selection_changed and not changes:
        changes.modified[SELECTION] = ["selection"]
    return changes


def with_owners(before: Snapshot, after: Snapshot, aspects: dict[int, set[str]]) -> dict[int, set[str]]:
    """`aspects`, with each change to a mesh, a light or the like also counted for the objects that have it."""
    spread = dict(aspects)
    for uid, users in _users_of_changed_data(before, after, aspects).items():
        for user in users if uid in aspects else ():
            spread[user] = spread.get(user, set()) | aspects[uid]
    return spread


def _users_of_changed_data(before: Snapshot, after: Snapshot, aspects: dict[int, set[str]]) -> dict[int, list[int]]:
    changed = set(aspects).union(*(old.keys() ^ after.outlines[kind].keys() for kind, old in before.outlines.items()))
    users = defaultdict(list)
    for uid, outline in (before.outlines["objects"] | after.outlines["objects"]).items() if changed else ():
        if outline[_DATA_INDEX] in changed:
            users[outline[_DATA_INDEX]].append(uid)
    return users


def _objects_first(label: str) -> tuple[bool, str]:
    return ": " in label, label


def _label(kind: str, outline: tuple[Any, ...]) -> str:
    if kind == "objects":
        return str(outline[0])
    prop: Any = bpy.types.BlendData.bl_rna.properties[kind]
    return f"{prop.fixed_type.name}: {outline[0]}"


def modified_aspects(before: Snapshot, after: Snapshot) -> dict[int, set[str]]:
    aspects: dict[int, set[str]] = defaultdict(set)
    for kind, old in before.outlines.items():
        names, new = outline_names(kind), after.outlines[kind]
        for uid, outline in old.items() if old != new else ():
            if (now := new.get(uid, outline)) != outline:
                aspects[uid].update(_aspect(name) for name, a, b in zip(names, outline, now, strict=True) if a != b)
    for uid in before.details.keys() & after.details.keys():
        old_detail, new_detail = before.details[uid], after.details[uid]
        if old_detail != new_detail:
            names = tuple(old_detail.keys() & new_detail.keys())
            aspects[uid].update(_aspect(name) for name in names if old_detail[name] != new_detail[name])
    for name, uid, _ in changed_columns(before, after):
        aspects[uid].add(OBJECT_COLUMNS[name][0])
    for owner in before.members.keys() | after.members.keys():
        for uid in before.members.get(owner, frozenset()) ^ after.members.get(owner, frozenset()):
            aspects[uid].add("collections")
    if before.layer == after.layer:
        for uid in before.hidden ^ after.hidden:
            aspects[uid].add("visibility")
    return aspects


def _aspect(name: str) -> str:
    return _ASPECT_NAMES.get(name, name)


def changed_columns(before: Snapshot, after: Snapshot) -> list[tuple[str, int, NDArray[Any]]]:
    """Each (property, object, earlier value) among the properties that are read for all objects at once."""
    uids, old_rows, new_rows = np.intersect1d(before.object_uids, after.object_uids, True, return_indices=True)
    return [
        (name, int(uids[row]), old[old_rows[row]])
        for name, old in before.columns.items()
        for row in rows_that_differ(old[old_rows], after.columns[name][new_rows])
    ]
