"""Replacing what a tool made before. Only what is still as the tool left it is deleted."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...builds.parts import outside_key
from ...execution.registry import note
from ...inspection import build_marks
from ...inspection.framing import EFFECT
from ...merging.properties import Custom, Path, Reader, print_of
from .arguments import to_change
from .editing import is_shared

_SEAL = "axiom_made"
_KEPT = "Kept ("
# These change when the artist only looks at it, or works on its parent.
_NO_EDITS = ("hide_viewport", "parent", "matrix_parent_inverse", Custom(_SEAL), Custom(build_marks.PROPERTY))


def seal(item: Any) -> None:
    """Call this when the object, world or node group is finished. A copy gets the seal too, but has another name."""
    item[_SEAL] = {"version": 1, "name": item.name, "checksum": _checksum(item)}


def has_its_name(item: Any) -> bool:
    return bool(item.get(_SEAL, {}).get("name") == item.name)


def retire_data(data: Any) -> None:
    """For a world or a node group that a new one has replaced."""
    if data.library:
        return
    if data.users:  # It is the artist's from now on.
        to_change(data).pop(_SEAL, None)
    elif _is_untouched(data):
        bpy.data.batch_remove([data])
    else:
        to_change(data).use_fake_user = True
        note(f"The earlier {data.bl_rna.name.lower()} is kept as {data.name!r}.")


def retire_objects(items: Iterable[Any], usual_name: str = "") -> None:
    """Makes way for new ones. What an older Axiom made has no seal, and is told from its copies by `usual_name`."""
    for item in list(items):
        name = item.name
        if name.startswith(_KEPT):
            continue
        if item.get(_SEAL, {}).get("name", usual_name or name) != name:
            note(f"{name} is a copy or was renamed, so it stays as it is.")
        elif _is_untouched(item) and not item.children:
            bpy.data.batch_remove([to_change(item), *(data for data in _data_of(item) if not is_shared(data))])
        else:
            seal(to_change(item))
            # Engines know a collider or a level by the start or the end of its name.
            item.name, item.hide_render, item.hide_viewport = f"{_KEPT}{name})", True, True
            note(f"The earlier {name} may have been edited, so it is hidden and kept as {item.name!r}.")


def _is_untouched(item: Any) -> bool:
    return has_its_name(item) and item[_SEAL].get("checksum") == _checksum(item)


def _data_of(item: Any) -> list[Any]:
    """A level of detail has its model's materials, and an effect has its own."""
    owned = (getattr(item, "data", None), item.active_material if EFFECT in item else None)
    return [data for data in owned if data]


def _checksum(item: Any) -> str:
    tables = map(Reader(outside_key).read, (item, *_data_of(item)))
    entries = [entry for table in tables for entry in table.items() if _is_content(entry[0])]
    if isinstance(mesh := getattr(item, "data", None), bpy.types.Mesh):  # The tables lack these.
        vertices = mesh.vertices if item.vertex_groups else ()
        weights = [[(entry.group, entry.weight) for entry in vertex.groups] for vertex in vertices]
        entries.append((("deformation",), (weights, bool(mesh.shape_keys))))
    return f"{sum(print_of(*entry) for entry in entries):x}"


def _is_content(path: Path) -> bool:
    # Nodes get their places after the tool has ended.
    return path[0] not in _NO_EDITS and not ("nodes" in path and "location" in path)
