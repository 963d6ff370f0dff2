"""Makes some values of one datablock the same as those of another."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import bpy

from ..inspection.arrays import read_all
from ..inspection.mesh_digest import LAYOUTS
from .properties import (
    CONTENT,
    HIDDEN,
    MEMBERSHIPS,
    ORDER,
    TOPOLOGY,
    Custom,
    Item,
    Path,
    Reader,
    Table,
    ends_of,
    is_datablock,
)

# What Blender raises for a value that it does not take, or for a path that leads nowhere.
_REFUSALS = (AttributeError, TypeError, ValueError, LookupError, RuntimeError)
# Setting one value can reset another, or be what lets it be set.
_PASSES = 3
# For each collection to which an item like another can be added: how.
_ADDERS: dict[str, Callable[[Any, Any], Any]] = {
    "modifiers": lambda items, like: items.new(like.name, like.type),
    "constraints": lambda items, like: items.new(like.type),
    "nodes": lambda items, like: items.new(like.bl_idname),
    "timeline_markers": lambda items, like: items.new(like.name),
    "view_layers": lambda items, like: items.new(like.name),
    "aovs": lambda items, like: items.add(),
}


class Writer(Reader):
    def __init__(self, name_of: Callable[[Any], str], counterpart: Callable[[Any], Any]) -> None:
        """`counterpart` gives what the target is to point to, where the source points to a datablock."""
        super().__init__(name_of)
        self._counterpart = counterpart

    def write(self, source: Any, wanted: Table, target: Any, paths: list[Path]) -> list[Path]:
        """`wanted` is the source's table. Returns the paths that Python cannot write."""
        for _ in range(_PASSES):
            if not paths:
                break
            for path in paths:
                with suppress(*_REFUSALS):
                    self._write_value(source, target, path, is_removal=path not in wanted)
            target.id_data.update_tag()
            table = self.read(target)
            failed = [path for path in paths if not _is_same(path, table, wanted)]
            if failed == paths:
                break
            paths = failed
        return paths

    def point_anew(self, item: Any, paths: list[Path]) -> None:
        """Makes the pointers at these paths lead to the counterparts of what they lead to now."""
        for path in paths:
            self._write_value(item, item, path, is_removal=False)

    def _follow(self, struct: Any, path: Iterable[Any]) -> Any:
        for part in path:
            struct = self.keyed(struct)[part.key] if type(part) is Item else getattr(struct, part)
        return struct

    def _translated(self, value: Any) -> Any:
        if is_datablock(value):
            return self._counterpart(value)
        if hasattr(value, "to_dict"):
            return {name: self._translated(inner) for name, inner in value.items()}
        return list(map(self._translated, value)) if isinstance(value, list) else value

    def _write_value(self, source: Any, target: Any, path: Path, *, is_removal: bool) -> None:
        match path:
            case _ if path == CONTENT:
                set_content(target, source.as_string())
            case ("attributes", Item(name)) if isinstance(target, bpy.types.Mesh):
                _write_attribute(source, target, name)
            case ("material_slots", int(index)):
                slot = target.material_slots[index]
                slot.link = "OBJECT"
                slot.material = None if is_removal else self._translated(source.material_slots[index].material)
                slot.link = "DATA" if is_removal else "OBJECT"
            case (*at, Custom(name)):
                self._write_custom(None if is_removal else self._follow(source, at), self._follow(target, at), name)
            case (*at, str(name), Item(key)):
                giver = None if is_removal else self._follow(source, at)
                self._write_item(giver, self._follow(target, at), name, key)
            case (*at, str(name)) if name == ORDER:
                if not is_removal:
                    _reorder(self._follow(target, at), self._follow(source, at).keys())
            case (*at, int(axis)):
                self._follow(target, at)[axis] = self._follow(source, at)[axis]
            case (*at, name) if not is_removal:
                self._write_property(self._follow(source, at), self._follow(target, at), name)

    def _write_property(self, giver: Any, taker: Any, name: str) -> None:
        value = getattr(giver, name)
        if name == "materials":
            _write_materials(taker.materials, list(map(self._translated, value)))
        elif name == "animation_data":
            taker.animation_data_create() if value else taker.animation_data_clear()
        elif isinstance(taker, bpy.types.PropertyGroup) and not giver.is_property_set(name):
            taker.property_unset(name)
        elif name == "parent" and isinstance(taker, bpy.types.Object):
            set_parent(taker, self._translated(value), like=taker)
        elif isinstance(value, bpy.types.Node):
            setattr(taker, name, taker.id_data.nodes[value.name])
        else:
            setattr(taker, name, self._translated(value))

    def _write_custom(self, giver: Any, taker: Any, name: str) -> None:
        if giver is None:
            del taker[name]
            return
        taker[name] = self._translated(giver[name])
        with suppress(TypeError):  # A group has no limits or description.
            taker.id_properties_ui(name).update_from(giver.id_properties_ui(name))

    def _write_item(self, giver: Any, taker: Any, name: str, key: str) -> None:
        """With no `giver`, the item is removed."""
        if name == HIDDEN:
            self.keyed(taker.objects)[key].hide_set(giver is not None, view_layer=taker)
            return
        items = getattr(taker, name)
        like, present = giver and self.keyed(getattr(giver, name))[key], self.keyed(items).get(key)
        if isinstance(taker, bpy.types.Collection) and name in MEMBERSHIPS:
            items.link(self._counterpart(like)) if like else items.unlink(present)
            return
        if present and (not like or name in _ADDERS):  # In the latter case it is of another type.
            items.remove(present)
        if like and name == "links":
            ends = ends_of(like)
            outputs, inputs = taker.nodes[ends[0]].outputs, taker.nodes[ends[2]].inputs
            items.new(self.keyed(outputs)[ends[1]], self.keyed(inputs)[ends[3]]).is_muted = like.is_muted
        elif like:
            _ADDERS[name](items, like).name = like.name


def set_content(text: Any, content: str) -> None:
    """The cursor stays on its line."""
    line = text.current_line_index
    text.from_string(content)
    text.cursor_set(min(line, len(text.lines) - 1))


def set_parent(item: Any, parent: Any, *, like: Any) -> None:
    """Setting a parent resets how the object hangs on it, which is taken from `like`."""
    manner = like.parent_type, like.parent_bone, like.matrix_parent_inverse.copy()
    item.parent = parent
    if parent:
        item.parent_type, item.parent_bone = manner[:2]
    item.matrix_parent_inverse = manner[2]


def _is_same(path: Path, table: Table, wanted: Table) -> bool:
    if path[-1] == ORDER:  # Either can have items that the other lacks.
        first, second = table.get(path, []), wanted.get(path, [])
        return [key for key in first if key in second] == [key for key in second if key in first]
    return bool(table.get(path) == wanted.get(path))


def _reorder(items: Any, names: list[str]) -> None:
    """Puts the named items in this order, in the places that they have among the others."""
    ordered = iter([name for name in names if name in items])
    for place, name in enumerate([next(ordered) if name in names else name for name in items.keys()]):  # noqa: SIM118
        items.move(items.find(name), place)


def _write_materials(slots: Any, materials: list[Any]) -> None:
    while len(slots) > len(materials):
        slots.pop()
    for index, material in enumerate(materials):
        if index < len(slots):
            slots[index] = material
        else:
            slots.append(material)


def _write_attribute(source: Any, target: Any, name: str) -> None:
    given, present = source.attributes.get(name), target.attributes.get(name)
    if present and not (given and (given.domain, given.data_type) == (present.domain, present.data_type)):
        target.attributes.remove(present)
    if given:
        values, field = read_all(given.data, *LAYOUTS[given.data_type]), LAYOUTS[given.data_type][0]
        present = target.attributes.get(name) or target.attributes.new(name, given.data_type, given.domain)
        if (values == values[:1]).all():  # Such as smooth shading, which suits a mesh of any size.
            values = values[:1].repeat(len(present.data), axis=0)
        if name == "position" and isinstance(target, bpy.types.Mesh):
            # Written as an attribute, it leaves Blender 4 with the old bounds and normals.
            target.vertices.foreach_set("co", values.ravel())
        else:
            present.data.foreach_set(field, values.ravel())
    target.update()


def fits(path: Path, source: Any, wanted: Table, present: Table) -> bool:
    """Whether the value means the same in the target. A mesh's values for each element need the same elements."""
    if path[0] != "attributes" or wanted.get(TOPOLOGY) == present.get(TOPOLOGY) or path not in wanted:
        return True
    attribute = source.attributes[path[1].key]
    values = read_all(attribute.data, *LAYOUTS[attribute.data_type])
    return bool((values == values[:1]).all())
