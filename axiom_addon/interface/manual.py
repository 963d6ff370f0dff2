"""The page of Blender's manual, or of an add-on's, that is about a place."""

import fnmatch
from contextlib import suppress
from typing import Any

import bpy

from .places import Place


def _subjects(place: Place) -> list[str]:
    """What the manual may know the place as, the most exact first."""
    name = place.python.partition("(")[0]
    idname, properties = place.calls[0] if place.calls else ("", {})
    stack = next((kind for kind in ("modifier", "constraint") if f"{kind}_add" in idname), None)
    if stack and (kind := properties.get("type")):
        return [f"bpy.types.{kind.replace('_', '')}{stack}", name]
    return [name]


class Manual:
    def __init__(self) -> None:
        # By the text before the first wildcard, since trying thousands of patterns takes too long.
        self._pages: dict[str, list[tuple[int, str, str]]] = {}
        order = 0
        utilities: Any = bpy.utils
        with suppress(Exception):  # An add-on's map may be malformed.
            for address, pages in utilities.manual_map():
                for pattern, page in pages:
                    start = pattern.partition("*")[0].partition("?")[0].partition("[")[0]
                    self._pages.setdefault(start, []).append((order := order + 1, pattern, address + page))

    def page(self, place: Place) -> str | None:
        for subject in map(str.lower, _subjects(place)):
            listed = sorted(found for end in range(len(subject) + 1) for found in self._pages.get(subject[:end], ()))
            if page := next((page for _, pattern, page in listed if fnmatch.fnmatchcase(subject, pattern)), None):
                return page
        return None
