"""The state of the open file at one moment, read from a saved copy, since only Blender's own file is complete.

docs/safety.md says what is compared, and must stay in step with this.
"""

import functools
from pathlib import Path
from typing import Any

import bpy

from . import step_marks
from .arrays import read_all
from .blend.blocks import Stored, read_datablocks
from .blend.values import Values, values_of
from .blend_copy import WorkingCopy
from .datablocks import all_kinds, found_by_uid, session_uids
from .layout import type_codes

# By its library's name and its own, the first session_uid of each linked datablock. Undo can link it anew.
_linked_uids: dict[tuple[str, str], int] = {}


class Datablock:
    """One state of one datablock. Snapshots share it for as long as its bytes stay the same."""

    def __init__(self, stored: Stored, uids: dict[int, int]) -> None:
        self.stored, self._uids = stored, uids

    @functools.cached_property
    def values(self) -> Values:
        return values_of(self.stored, self._uids)

    @functools.cached_property
    def data(self) -> int | None:
        """For an object: the session_uid of its mesh, its light or the like."""
        return self._uids.get(int.from_bytes(self.stored.own_field("data"), "little"))


class Snapshot:
    """Every datablock is known by its session_uid."""

    # The next snapshot reads only what differs from this one.
    _latest: "Snapshot | None" = None
    # At the end of a step: the images with unsaved paint, which no copy holds. See `PixelBackup.left_unsaved`.
    paint: dict[int, int | None] | None = None

    def __init__(self, path: Path) -> None:
        """`path` is a copy that holds the same datablocks as the open file."""
        self.step_marks = step_marks.in_file()
        # For each kind, such as "objects", the name of each datablock.
        self.names: dict[str, dict[int, str]] = {}
        # For each linked datablock, its library's name.
        self.linked: dict[int, str] = {}
        # By the address that each datablock has in the file.
        self.uids: dict[int, int] = {}
        self._stored: dict[int, Stored] = {}
        # Where each of the file's own datablocks is in it.
        self.spans: dict[int, slice] = {}
        # Linked datablocks are not in the file, and so not here.
        self.datablocks: dict[int, Datablock] = {}
        self._read(path, self._read_names())
        Snapshot._latest = self

    @classmethod
    def of_part(
        cls, names: dict[str, dict[int, str]], uids: dict[int, int], datablocks: dict[int, Datablock]
    ) -> "Snapshot":
        """Some of a file's datablocks, which is enough for `differences`. `uids` has all that they point to."""
        part = cls.__new__(cls)
        part.names, part.linked, part.uids, part.datablocks = names, {}, uids, datablocks
        return part

    def _read_names(self) -> dict[tuple[str, str], int]:
        """Returns each session_uid under the names that the file has for the datablock's library and for itself."""
        found: dict[tuple[str, str], int] = {}
        for kind in all_kinds():
            items = getattr(bpy.data, kind)
            uids, names = session_uids(items), items.keys()
            code = code_of(items[0].id_type) if names else ""
            keys = [("", code + name) for name in names]
            for index, library in enumerate(item.library for item in items) if bpy.data.libraries else ():
                if library:
                    keys[index] = (library.name, keys[index][1])
                    uids[index] = _linked_uids.setdefault(keys[index], uids[index])
                    self.linked[uids[index]] = library.name
            self.names[kind] = dict(zip(uids, names, strict=True))
            found.update(zip(keys, uids, strict=True))
        types = read_all(bpy.data.objects, "type", "i4").ravel().tolist()
        self._object_types = dict(zip(self.names["objects"], types, strict=True))
        return found

    def _read(self, path: Path, uids_by_name: dict[tuple[str, str], int]) -> None:
        latest = Snapshot._latest
        known, uids, datablocks = latest.datablocks if latest else {}, self.uids, self.datablocks
        for library, stored, span in read_datablocks(path, latest._stored if latest else {}):
            self._stored[stored.address] = stored
            if uid := uids_by_name.get((library, stored.name)):
                uids[stored.address] = uid
                if not library:
                    earlier, self.spans[uid] = known.get(uid), span
                    datablocks[uid] = earlier if earlier and earlier.stored is stored else Datablock(stored, uids)
        if latest and not known.keys().isdisjoint(datablocks):
            for uid in self._users_of_reused_addresses(latest) & datablocks.keys():
                datablocks[uid] = Datablock(datablocks[uid].stored, uids)

    def _users_of_reused_addresses(self, earlier: "Snapshot") -> set[int]:
        """A new datablock can get the address of a removed one. Its users then have the same bytes as before."""
        reused = self.at_reused_addresses(earlier)
        items = [item for kind in self.names for item in found_by_uid(kind, reused)]
        users = bpy.data.user_map(subset=items).values() if items else ()
        return {user.session_uid for group in users for user in group}

    def at_reused_addresses(self, other: "Snapshot") -> set[int]:
        """The datablocks whose address is that of another datablock in the other snapshot."""
        if self.uids == other.uids:
            return set()
        return {uid for address, uid in self.uids.items() if other.uids.get(address, uid) != uid}

    def code_at(self, address: int) -> str:
        """The two letters for the kind of the datablock at this address."""
        return self._stored[address].name[:2]

    def kind_of(self, uid: int) -> str | None:
        return next((kind for kind, names in self.names.items() if uid in names), None)

    def object_type(self, uid: int) -> str:
        return next(name for name, code in type_codes().items() if code == self._object_types[uid])


def uid_of(item: Any) -> int:
    """What snapshots know the datablock by."""
    if not item.library:
        return int(item.session_uid)
    return _linked_uids.setdefault((item.library.name, code_of(item.id_type) + item.name), item.session_uid)


def take_snapshot(*, is_good: bool = False) -> Snapshot:
    """With `is_good`, this is the state that a crash would come back to."""
    copy = WorkingCopy(is_recoverable=is_good)
    return Snapshot((copy.mark_as_good() if is_good else copy).path)


@functools.cache
def code_of(id_type: str) -> str:
    """The two letters that start the stored name of each datablock of this type."""
    prop: Any = bpy.types.ID.bl_rna.properties["id_type"]
    return int(prop.enum_items[id_type].value).to_bytes(2, "little").decode()
