"""Putting the artist's edits into words for the model."""

import json
from typing import Any

import bpy

from ...core.report import Json
from ...safety.truncation import cut_to
from ..inspection.space import placement

_MAX_BYTES = 3_000
_MAX_PLACEMENTS = 5
_PLACEMENT_ASPECTS = {"location", "rotation", "scale", "geometry", "parent"}


def merge_changes(changes: list[Json]) -> Json:
    """The artist's first set of changes, with any later sets under `then`."""
    if not changes:
        return {}
    if len(changes) == 1:
        return changes[0]
    whole: Json = cut_to(changes[0] | {"then": changes[1:]}, _MAX_BYTES)
    return whole


def with_placements(changes: Json) -> Json:
    """Adds where the moved objects are now, since the model gets no new summary of the scene during a request."""
    modified = changes.get("modified", {})
    moved = [
        name for name, aspects in modified.items() if name in bpy.data.objects and _PLACEMENT_ASPECTS & set(aspects)
    ]
    placements = [placement(bpy.data.objects[name]) for name in moved[:_MAX_PLACEMENTS]]
    return changes | {"now": placements} if placements else changes


def rename_hint(renamed: dict[str, str], arguments: Any) -> str | None:
    """The hint for a failed call that uses a name which the artist has changed, or None."""
    text = json.dumps(arguments, ensure_ascii=False) if renamed else ""
    used = [f"{old!r} to {new!r}" for old, new in renamed.items() if json.dumps(old, ensure_ascii=False)[1:-1] in text]
    return f"The artist renamed {', '.join(used[:_MAX_PLACEMENTS])} meanwhile. Use the new name." if used else None
