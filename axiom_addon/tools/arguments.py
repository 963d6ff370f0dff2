"""The argument types that tools share, and finding the objects that they name."""

from collections import defaultdict
from typing import Annotated, Any

import bpy

from ...core.errors import AxiomError, nearest
from ..execution.call import current_call

Vector3 = tuple[float, float, float]
Color = Annotated[str | list[float], "a CSS name, #rrggbb, or 3 or 4 linear floats"]


def find_object(name: str) -> Any:
    if found := bpy.data.objects.get(name):
        return found
    names = bpy.data.objects.keys()
    similar = nearest(name[:100], names) or names[:10]
    listing = f"The nearest names: {', '.join(map(repr, similar))}." if similar else "The file has no objects."
    raise AxiomError(f"There is no object named {name[:100]!r}. {listing}")


def named_or_selected(names: list[str] | None) -> list[Any]:
    layer: Any = bpy.context.view_layer
    if not (items := list(dict.fromkeys(map(find_object, names))) if names else list(layer.objects.selected)):
        raise AxiomError("Nothing is selected, so name the objects in object_names.")
    return items


def with_descendants(items: list[Any]) -> list[Any]:
    """In one pass: Blender searches the whole file for each object's children."""
    children = defaultdict(list)
    for item in bpy.data.objects:
        children[item.parent].append(item)
    family = dict.fromkeys(pending := list(items))
    for item in pending:
        pending += (found := [child for child in children[item] if child not in family])
        family.update(dict.fromkeys(found))
    return list(family)


def find_object_to_change(name: str) -> Any:
    found = find_object(name)
    if found.library:
        raise AxiomError(f"{name!r} is linked from {found.library.name}, so it cannot be changed in this file.")
    if before := current_call().before:
        before.touch_objects([found])
    return found
