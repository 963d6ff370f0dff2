"""Putting the artist's edits into words for the model."""

import json
from typing import Any

import bpy

from ...core.report import Json
from ...safety.truncation import cut_to
from ..inspection.space import placement

_MAX_BYTES = 3_000
_MAX_PLACEMENTS = 5
_PLACING = {"location", "rotation", "scale", "geometry", "parent"}


def merged(news: list[Json]) -> Json:
    """The first news, with any later under `then`."""
    if len(news) < 2:
        return dict(*news)
    whole: Json = cut_to(news[0] | {"then": news[1:]}, _MAX_BYTES)
    return whole


def with_placements(news: Json) -> Json:
    """In the middle of a request there is no new summary of the scene, so this says where moved things are now."""
    modified = news.get("modified", {})
    moved = [name for name, aspects in modified.items() if name in bpy.data.objects and _PLACING & set(aspects)]
    placements = [placement(bpy.data.objects[name]) for name in moved[:_MAX_PLACEMENTS]]
    return news | {"now": placements} if placements else news


def rename_hint(renamed: dict[str, str], arguments: Any) -> str | None:
    """For a failed call that uses a name which the artist has changed."""
    text = json.dumps(arguments, ensure_ascii=False) if renamed else ""
    used = [f"{old!r} to {new!r}" for old, new in renamed.items() if json.dumps(old, ensure_ascii=False)[1:-1] in text]
    return f"The artist renamed {', '.join(used[:_MAX_PLACEMENTS])} meanwhile. Use the new name." if used else None
