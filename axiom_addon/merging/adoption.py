"""Making an opened excerpt's datablocks part of the open file."""

from collections.abc import Callable, Container, Iterable
from typing import Any

import bpy

from ..inspection.datablocks import kind_of
from .excerpts import Entry


class Adoption:
    def __init__(self, loaded: dict[Any, Entry], find: Callable[[str], Any], left_out: Container[str] = ()) -> None:
        """`find` gives the open file's datablock for a key, if any. What is `left_out` is never copied."""
        self._loaded, self._find, self._left_out = loaded, find, left_out
        # By key, the copies that have been made.
        self.copies: dict[str, Any] = {}
        # And the key of each copy.
        self.keys: dict[Any, str] = {}
        self._unnamed: dict[Any, str] = {}

    def counterpart(self, item: Any) -> Any:
        """What the open file has in place of this datablock. If nothing, a copy, or None for a placeholder."""
        if not (entry := self._loaded.get(item)):
            return item
        found = self.copies.get(entry.key) or self._find(entry.key)
        return found or (self.adopt(item) if entry.is_whole and entry.key not in self._left_out else None)

    def adopt(self, item: Any) -> Any:
        entry = self._loaded[item]
        if entry.kind == "shape_keys":
            return self.counterpart(item.user).shape_keys
        copy = self.copies[entry.key] = item.copy()
        self.keys[copy] = entry.key
        copy.use_fake_user, self._unnamed[copy] = item.use_fake_user, entry.name
        if entry.kind == "images":  # Copying respells a relative path.
            copy.filepath_raw = item.filepath_raw
        if item.asset_data:
            copy.asset_mark()
            copy.asset_data = item.asset_data
        if keys := getattr(item, "shape_keys", None):
            self.copies[self._loaded[keys].key], self._unnamed[copy.shape_keys] = copy.shape_keys, keys.name
        # `finish` would do this too, but at the cost of a look at the whole file for each object.
        if entry.kind == "objects" and item.data and (data := self.counterpart(item.data)):
            copy.data = data
        return copy

    def finish(self) -> None:
        """Makes the copies point to the open file's datablocks. Call it before the excerpt is closed."""
        done: set[Any] = set()
        while self.copies and (used := [item for item in _used_by_own_data(self._loaded) if item not in done]):
            done.update(used)
            for item in used:
                if found := self.counterpart(item):
                    item.user_remap(found)

    def keeps_name(self, copy: Any) -> None:
        """For a copy that gets its name from the datablock that it replaces."""
        del self._unnamed[copy]
        self._unnamed.pop(getattr(copy, "shape_keys", None), None)

    def take_names(self) -> None:
        """Call it once the datablocks that had those names are gone."""
        for copy, name in self._unnamed.items():
            name_if_free(copy, name)
        self._unnamed.clear()


def _used_by_own_data(items: Iterable[Any]) -> list[Any]:
    users = bpy.data.user_map(subset=list(items))
    return [item for item, group in users.items() if any(not user.library for user in group)]


def name_if_free(item: Any, name: str) -> None:
    """Blender 4 would take the name away from a datablock that has it."""
    if item.name != name and not getattr(bpy.data, kind_of(item)).get((name, None)):
        item.name = name
