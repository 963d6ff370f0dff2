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
        """Reads each library again that has edits."""
        _reload({item.library for item in self.edited()})


def restore_removed_links(wanted: Snapshot, now: Snapshot) -> bool:
    """Undo does not bring back what was removed from a linked collection. Returns whether anything was missing."""
    lost = {
        library for uid, library in wanted.linked.items() if uid not in now.linked and wanted.kind_of(uid) != "brushes"
    }
    _reload({library for library in bpy.data.libraries if library.name in lost})
    return bool(lost)


def _reload(libraries: set[Any]) -> None:
    for library in libraries:
        with suppress(RuntimeError):  # Its file is gone. The comparison then says what differs.
            library.reload()


def _properties_of(item: Any) -> dict[str, Any]:
    return mesh_fields(item, with_weights=False) if isinstance(item, bpy.types.Mesh) else fields(item)
