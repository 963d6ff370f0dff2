"""The differences that a step made, as lines of text that the patterns in data/step_words.toml match."""

from array import array
from collections import defaultdict
from typing import Any

import bpy

from ...inspection.blend.blocks import Block
from ...inspection.blend.values import Values
from ...inspection.changes import owners_of
from ...inspection.datablocks import animated_uids, found_by_uid
from ...inspection.differences import SELECTION, Path
from ...inspection.snapshot import Snapshot

# An artist knows these by the object that has them.
_KNOWN_BY_USER = ("actions", "shape_keys")
_SLASH = "\N{DIVISION SLASH}"
_MAX_KEYS = 10
_ROUNDING = 1e-6


def facts_of(paths: set[Path], before: Snapshot, after: Snapshot) -> dict[int, set[str]]:
    """By session_uid, such as "objects/modifiers/modifiers/Bevel/+". An object has those of its data too."""
    own: dict[int, set[Path]] = defaultdict(set)
    for path in paths:
        if len(path) > 1 and path[1] != SELECTION:
            own[path[0]].add(path[1:])
    kinds = {uid: kind for kind, names in after.names.items() for uid in own.keys() & names.keys()}
    facts = {uid: _lines(kind, own[uid], before, after, uid) for uid, kind in kinds.items()}
    if any(line.startswith("scenes/frame_current") for uid in after.names["scenes"] for line in facts.get(uid, ())):
        for uid in animated_uids() & facts.keys():  # Another frame changes all that is animated.
            facts[uid] = {line for line in facts[uid] if _is_not_from_playing(line)}
    for kind in reversed(_KNOWN_BY_USER):
        items = found_by_uid(kind, facts.keys() & after.names[kind].keys())
        for item, users in bpy.data.user_map(subset=items).items() if items else ():
            _hand_over(facts, item.session_uid, {getattr(user, "user", user).session_uid for user in users})
    for uid, owners in owners_of(set(facts), before, after).items():
        _hand_over(facts, uid, owners)
    return facts


def _is_not_from_playing(line: str) -> bool:
    aspect = line.split("/")[1]
    is_keyable = aspect in ("location", "rotation", "scale", "pose", "visibility", "energy", "lens", "color")
    return not (is_keyable or "/default_value/" in line or line.endswith("/curval"))


def _hand_over(facts: dict[int, set[str]], uid: int, users: set[int]) -> None:
    lines = facts.pop(uid) if users else set()
    for user in users:
        facts[user] = facts.get(user, set()) | lines


def _lines(kind: str, paths: set[Path], before: Snapshot, after: Snapshot, uid: int) -> set[str]:
    old, new = (state.values if (state := side.datablocks.get(uid)) else {} for side in (before, after))
    marks: dict[Path, str] = {}
    whole: set[Path] = set()
    for path in sorted(paths, key=len):
        # What is inside an item that came or went says no more than the item does.
        if whole and any(path[:length] in whole for length in range(2, len(path))):
            continue
        if kind == "objects" and _is_rounding(path, old, new):
            marks["settings", *path] = ""
            continue
        first, second = old.get(path[1:]), new.get(path[1:])
        if (first is None) != (second is None):
            whole.add(path)
        marks[path] = "/+" if _size(second) > _size(first) else "/-" if _size(second) < _size(first) else ""
    # Items are known by name, so a list that both gained and lost may only have had one renamed.
    gained, lost = ({path[:-1] for path in whole if marks[path] == mark} for mark in ("/+", "/-"))
    mixed = gained & lost
    return {
        "/".join([kind, *(str(key).replace("/", _SLASH) for key in path[:_MAX_KEYS])])
        + ("" if path[:-1] in mixed or len(path) > _MAX_KEYS else mark)
        for path, mark in marks.items()
    }


def _is_rounding(path: Path, old: Values, new: Values) -> bool:
    """Setting an object's matrix alters the last digits of the parts that were to stay."""
    if path[0] not in ("location", "rotation", "scale") or len(path) != 3:
        return False
    first, second = (array("f", side[()].layout.read(side[()].content, path[1]))[path[2]] for side in (old, new))
    return bool(abs(first - second) < _ROUNDING)


def _size(value: Any) -> int:
    if type(value) is not Block:
        return -1 if value is None else 0
    return len(value.content) if isinstance(value.content, bytes) else value.content.length


def as_named(key: str) -> str:
    return key.replace(_SLASH, "/")
