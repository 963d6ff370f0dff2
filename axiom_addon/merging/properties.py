"""A datablock as a flat table of values, which can be compared and written one at a time."""

import functools
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..inspection import step_marks
from ..inspection.digest import checksum, datablocks_known_by, digest_collection, plain_value, plan_for
from ..inspection.mesh_digest import ELEMENT_VIEWS, LAYOUTS


class Item(NamedTuple):
    """In a path: the member of a collection that has this key."""

    key: str


class Custom(NamedTuple):
    """In a path: the custom property of this name."""

    name: str
    # Or it would equal the Item of the same name.
    is_custom: bool = True


# Names of properties, indices of axes, Items and Customs.
Path = tuple[Any, ...]
Table = dict[Path, Any]
# The last part of a path whose value is the keys of a collection, in their order.
ORDER = "order of items"
HIDDEN = "hidden objects"
TOPOLOGY = ("topology",)
CONTENT = ("content of the text",)
POSITIONS = ("attributes", Item("position"))
# An edit to one axis leaves room for an edit to another.
_BY_AXIS = frozenset(("location", "rotation_euler", "scale"))
# What only shows another property in another form, or belongs to another datablock.
_SKIPPED_WORDS = "active_material material_slots vertex_groups action_slot asset_data shape_keys library"
# Reading a Grease Pencil material's gradient makes one.
_SKIPPED = frozenset((*_SKIPPED_WORDS.split(), "gradient"))
_OF_TOPOLOGY = (".edge_verts", ".corner_vert", ".corner_edge")
_ORDERED = ("modifiers", "constraints")
# In these, the order says nothing and a datablock is there or not.
MEMBERSHIPS = ("objects", "children")
_SKIPPED_BY_TYPE = {
    bpy.types.Mesh: _SKIPPED | ELEMENT_VIEWS | {"skin_vertices"},
    bpy.types.Collection: _SKIPPED.union(MEMBERSHIPS, ["collection_children"]),
}


class Reader:
    def __init__(self, name_of: Callable[[Any], str]) -> None:
        """`name_of` gives the value that stands for a pointer to a datablock."""
        self.name_of = name_of

    def read(self, item: Any) -> Table:
        table: Table = {}
        with datablocks_known_by(self.name_of):
            self._read_struct(item, (), table, set())
        if isinstance(item, bpy.types.Mesh):
            table |= _mesh_table(item)
        if isinstance(item, bpy.types.Text):
            table[CONTENT] = item.as_string()
        if isinstance(item, bpy.types.Object):
            for index, slot in enumerate(item.material_slots):
                if slot.link == "OBJECT":
                    table["material_slots", index] = slot.material and self.name_of(slot.material)
        return table

    def _read_struct(self, struct: Any, at: Path, table: Table, seen: set[Any]) -> None:
        if (identity := (type(struct), struct.as_pointer())) in seen and identity[1]:
            return
        seen.add(identity)
        plan = plan_for(struct)
        skipped = _SKIPPED_BY_TYPE.get(type(struct), _SKIPPED)
        for name in plan.values:
            if name not in skipped:
                value = getattr(struct, name, None)
                table[*at, name] = sorted(value) if type(value) is set else value if value == value else "nan"
        for name in plan.arrays:
            self._read_array(getattr(struct, name, ()), (*at, name), table)
        for name in plan.links:
            if name not in skipped:
                table[*at, name] = (target := getattr(struct, name, None)) and getattr(target, "name", True)
        for name in plan.owned:
            if name not in skipped:
                self._read_member(getattr(struct, name, None), (*at, name), table, seen)
        for name in plan.collections:
            if name not in skipped:
                self._read_collection(getattr(struct, name, ()), (*at, name), table, seen)
        if isinstance(struct, bpy.types.Collection):
            table |= {(*at, name, Item(self.name_of(m))): True for name in MEMBERSHIPS for m in getattr(struct, name)}
        elif isinstance(struct, bpy.types.ViewLayer):
            hidden = (item for item in struct.objects if item and item.hide_get(view_layer=struct))
            table |= {(*at, HIDDEN, Item(self.name_of(item))): True for item in hidden}
        if plan.has_custom_properties:
            table |= {(*at, Custom(name)): repr(plain_value(struct[name])) for name in _custom_names(struct)}

    @staticmethod
    def _read_array(values: Any, at: Path, table: Table) -> None:
        if (values := values[:]) and hasattr(values[0], "__len__"):
            values = np.array(values).ravel().tolist()
        numbers = [value + 0.0 for value in values]  # Adding 0 turns -0 into 0.
        if at[-1] in _BY_AXIS:
            table |= {(*at, axis): number for axis, number in enumerate(numbers)}
        else:
            table[at] = numbers

    def _read_member(self, member: Any, at: Path, table: Table, seen: set[Any]) -> None:
        if member is None:
            table[at] = None
        elif is_datablock(member):
            table[at] = self.name_of(member)
        else:
            table[at] = type(member).__name__
            self._read_struct(member, at, table, seen)

    def _read_collection(self, items: Any, at: Path, table: Table, seen: set[Any]) -> None:
        if at[-1] == "materials":
            table[at] = [material and self.name_of(material) for material in items]
        elif at[-1] == "links":
            table |= {(*at, Item(key)): link.is_muted for key, link in self.keyed(items).items()}
        elif (keyed := self.keyed(items)) or not items:
            for key, item in keyed.items():
                self._read_member(item, (*at, Item(key)), table, seen)
            if at[-1] in _ORDERED and len(keyed) > 1:
                table[*at, ORDER] = list(keyed)
        else:
            table[at] = zlib.crc32(repr(digest_collection(items, seen)).encode(errors="replace"))

    def keyed(self, items: Any) -> dict[str, Any]:
        """A collection's items by their keys. Empty if they have none that tell them apart."""
        if not items or not (key_of := self._key_for(items[0])):
            return {}
        found = {key_of(item): item for item in items}
        return found if len(found) == len(items) else {}

    def _key_for(self, item: Any) -> Callable[[Any], str] | None:
        if isinstance(item, bpy.types.NodeLink):
            return lambda link: repr(ends_of(link))
        if isinstance(item, bpy.types.NodeSocket):
            return lambda socket: socket.identifier
        if isinstance(item, bpy.types.LayerCollection):
            return lambda layer: self.name_of(layer.collection)
        if is_datablock(item):
            return self.name_of
        return (lambda named: named.name) if hasattr(item, "name") else None


def is_datablock(value: Any) -> bool:
    return isinstance(value, bpy.types.ID) and not value.is_embedded_data


def ends_of(link: Any) -> tuple[str, str, str, str]:
    return link.from_node.name, link.from_socket.identifier, link.to_node.name, link.to_socket.identifier


def _custom_names(struct: Any) -> Iterable[str]:
    try:
        names = struct.keys()
    except TypeError:  # This version keeps none on this type.
        return ()
    # Blender 4 lists add-ons' own properties here too.
    return (name for name in names if name not in struct.bl_rna.properties and name != step_marks.PROPERTY)


def _mesh_table(mesh: Any) -> Table:
    sums = {
        attribute.name: (attribute.domain, attribute.data_type, checksum(attribute.data, *layout))
        for attribute in mesh.attributes
        if (layout := LAYOUTS.get(attribute.data_type))
        and (attribute.name in _OF_TOPOLOGY or not attribute.name.startswith("."))
    }
    topology = [len(mesh.vertices), checksum(mesh.polygons, "loop_start", "i4")]
    topology += [sums.pop(name, (0,))[-1] for name in _OF_TOPOLOGY]
    return {TOPOLOGY: topology} | {("attributes", Item(name)): found for name, found in sums.items()}


def print_of(path: Path, value: Any) -> int:
    """A set of these says whether a table had a value, in a small part of the room that the table takes."""
    return zlib.crc32(repr(value).encode(errors="replace"), _print_of_path(path))


@functools.lru_cache(maxsize=8_192)
def _print_of_path(path: Path) -> int:
    """Builds store prints, so this must not depend on what the classes of a path's parts are called."""
    return zlib.crc32(repr([part[:] if isinstance(part, tuple) else part for part in path]).encode(errors="replace"))


def prints_of(table: Table) -> frozenset[int]:
    return frozenset(print_of(*entry) for entry in table.items())


def changed_in(table: Table, other: Table, base: frozenset[int]) -> list[Path]:
    """Where the two tables differ because the first has left `base`, which has the prints of what both came from."""
    absent = object()
    own = [path for path, value in table.items() if other.get(path, absent) != value]
    dropped = [path for path, value in other.items() if path not in table and print_of(path, value) in base]
    return dropped + [path for path in own if print_of(path, table[path]) not in base]
