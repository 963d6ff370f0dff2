"""Adding primitive objects."""

import math
from typing import Annotated, Any, Literal

import bpy

from ....core.colors import parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import Estimate, estimate_of
from ...execution.registry import tool
from ...execution.schema import Between
from ...inspection.space import placement
from ..common.arguments import Color, Vector3
from ..common.editing import in_units, new_object
from ..materials.color import paint_objects
from .primitives import DEFAULT_WIDTH, fill_mesh, primitive_faces

Primitive = Literal["CUBE", "SPHERE", "ICO_SPHERE", "CYLINDER", "CONE", "TORUS", "PLANE", "GRID", "MONKEY", "EMPTY"]


def _primitive_cost(type: str, segments: int, **_: Any) -> list[Estimate]:
    return [estimate_of("objects", 1), Estimate(primitive_faces(type, segments))]


@tool("changes", core=True, cost=_primitive_cost, rare=("segments",))
def create_object(
    type: Primitive,
    name: str | None = None,
    size: Annotated[float | Vector3 | None, "full width, default 2"] = None,
    location: Vector3 = (0, 0, 0),
    rotation: Annotated[Vector3, "degrees"] = (0, 0, 0),
    radius: Annotated[float | None, "instead of size"] = None,
    height: float | None = None,
    dimensions: Annotated[Vector3 | None, "X, Y and Z, instead of size"] = None,
    color: Color | None = None,
    segments: Annotated[int, Between(3, 512)] = 32,
) -> Json:
    """Add a primitive, centred on `location`: a box 1 m high stands on the ground at z = 0.5."""
    if sum(given is not None for given in (size, radius, dimensions)) > 1:
        raise AxiomError("create_object takes only one of size, radius and dimensions.")
    if isinstance(size, tuple):
        size, dimensions = None, size
    if dimensions and height is not None:
        raise AxiomError("create_object takes height only with size or radius; dimensions already gives it.")
    is_flat = type in ("PLANE", "GRID")
    lengths = [size, radius, height, *(dimensions or ())[: 2 if is_flat else 3]]
    if any(length is not None and length <= 0 for length in lengths):
        raise AxiomError("create_object needs size, radius, height and dimensions greater than 0.")
    if color is not None and type == "EMPTY":
        raise AxiomError("An EMPTY does not render, so it takes no color.")
    rgba = None if color is None else parse_color(color)

    if dimensions:
        width = max(dimensions[:2])
    elif radius:
        width = 2 * radius
    else:
        width = size or DEFAULT_WIDTH
    name = (name or "").strip() or type.replace("_", "").title()
    item = new_primitive(type, name, width, list(dimensions or (None, None, height)), segments)
    item.location = in_units(location)
    item.rotation_euler = [math.radians(angle) for angle in rotation]
    return placement(item) | (paint_objects([item], rgba, item.name) if rgba else {})


def new_primitive(kind: str, name: str, width: float, extents: list[float | None], segments: int = 32) -> Any:
    """Adds a primitive with these X, Y and Z `extents`, using `width` for any that is None. Both are in metres."""
    mesh = None if kind == "EMPTY" else bpy.data.meshes.new(name)
    if mesh:
        fill_mesh(mesh, kind, segments, in_units(width), [in_units(length) if length else None for length in extents])
    item = new_object(name, mesh)
    if not mesh:
        item.empty_display_size = in_units(width) / 2
    return item
