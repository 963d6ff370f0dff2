"""The argument types that tools share, and finding the objects that they name."""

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


def find_object_to_change(name: str) -> Any:
    found = find_object(name)
    if found.library:
        raise AxiomError(f"{name!r} is linked from {found.library.name}, so it cannot be changed in this file.")
    if before := current_call().before:
        before.touch_objects([found])
    return found
