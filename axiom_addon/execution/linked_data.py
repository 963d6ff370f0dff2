"""Notices a script's edits to linked data, which neither a saved file nor undo holds."""

from contextlib import suppress
from typing import Any

import bpy

from ...core.report import Changes
from ..inspection.datablocks import found_by_uid, kind_of, label_of
from ..inspection.digest import fields
from ..inspection.mesh_digest import mesh_fields
from ..inspection.snapshot import Snapshot

_NODE_OWNERS = ("materials", "worlds", "lights", "textures", "scenes")


class LinkedData:
    def __init__(self) -> None:
        # By kind and session_uid: the properties of each linked datablock, from before the script could edit it.
        self._earlier: dict[tuple[str, int], dict[str, Any]] = {}
        self._noted: set[int] = set()
        # The names of the libraries from which the step removed something.
        self._emptied: set[str] = set()

    def note(self, datablock: Any) -> None:
        if (uid := datablock.session_uid) in self._noted:
            return
        self._noted.add(uid)
        if not datablock.is_embedded_data:
            self._earlier[kind_of(datablock), uid] = _properties_of(datablock)
            return
        for owner in (item for kind in _NODE_OWNERS for item in getattr(bpy.data, kind)):
            if getattr(owner, "node_tree", None) == datablock:
                self.note(owner)

    def note_removals(self, before: Snapshot, after: Snapshot) -> None:
        """Undo does not put a removed datablock back into the linked ones that used it."""
        lost = before.linked.keys() - after.linked.keys() - before.names["brushes"].keys()
        self._emptied |= {before.linked[uid] for uid in lost}

    def edited(self) -> dict[Any, list[str]]:
        """Each datablock that differs, with the names of the properties that do."""
        found = {}
        for kind in {kind for kind, _ in self._earlier}:
            for item in found_by_uid(kind, self._noted):
                earlier, now = self._earlier[kind, item.session_uid], _properties_of(item)
                if item.library and (names := sorted(name for name in now if earlier.get(name) != now[name])):
                    found[item] = names
        return found

    def added_to(self, changes: Changes) -> Changes:
        for item, names in self.edited().items():
            changes.modified.setdefault(label_of(kind_of(item), item.name), []).extend(names)
        return changes

    def restore(self) -> None:
        """Reads each library again that has edits or losses."""
        names, self._emptied = self._emptied | {item.library.name for item in self.edited()}, set()
        for library in [library for library in bpy.data.libraries if library.name in names]:
            with suppress(RuntimeError):  # Its file is gone. The comparison then says what differs.
                library.reload()


def _properties_of(item: Any) -> dict[str, Any]:
    return mesh_fields(item, with_weights=False) if isinstance(item, bpy.types.Mesh) else fields(item)
