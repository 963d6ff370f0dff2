"""Parts that are built once, measured, and placed many times. The scene keeps the list, so undo and saving cover it."""

import math
from typing import Annotated, Any

import bpy
from mathutils import Euler, Matrix, Vector

from ....core.colors import parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.registry import free, tool
from ...execution.schema import Between, check
from ...inspection.geometry import has_geometry
from ...inspection.meshes import WITH_SURFACE
from ...inspection.space import evaluate, extent, metres_per_unit, placement, rounded, world_matrix
from ..common.arguments import Color, Vector3, find_object, to_change, unknown_name_error, with_descendants
from ..common.copying import copy_family
from ..common.costs import cost_of_copies
from ..common.editing import bounds, in_units
from ..materials.color import paint_objects

_COMPONENTS = "axiom_components"
_INSTANCE = "axiom_instance"
_FORMAT_VERSION = 1
_MAX_ID_BYTES = 60  # Blender's limit for the name of a custom property is 63.
_MAX_ANCHORS = 100
# Each anchor's position in the bounding box, from 0 to 1 along X, Y and Z.
_BOX_ANCHORS = {
    "bottom": (0.5, 0.5, 0),
    "top": (0.5, 0.5, 1),
    "center": (0.5, 0.5, 0.5),
    "left": (0, 0.5, 0.5),
    "right": (1, 0.5, 0.5),
    "front": (0.5, 0, 0.5),
    "back": (0.5, 1, 0.5),
}
Anchor = Annotated[str, "bottom, top, center, left, right, front, back, origin, or one that was registered"]
AnchorPlace = Annotated[Vector3, "where its anchor goes, in metres; with a target, from the target's anchor"]


def _checked_id(given: str, what: str) -> str:
    if not 0 < len(given.strip().encode()) <= _MAX_ID_BYTES:
        raise AxiomError(f"{what} needs 1 to {_MAX_ID_BYTES} bytes.")
    return given.strip()


def _components() -> Any:
    scene: Any = bpy.context.scene
    return scene[_COMPONENTS]["by_id"] if _COMPONENTS in scene else {}


def _own_axes(item: Any) -> Any:
    """The object's world matrix without its scale, which counts as a part of its size."""
    location, rotation, _ = world_matrix(item).decompose()
    return Matrix.LocRotScale(location, rotation, None)


def _box(item: Any) -> tuple[Any, Any]:
    """The bounding box of the object and its children, in the object's own axes."""
    if not (parts := list(filter(has_geometry, with_descendants([item])))):
        raise AxiomError(f"{item.name!r} has no surface, so it has no size.")
    return bounds(parts, _own_axes(item).inverted())


def _anchor(item: Any, name: str, named: Any) -> Any:
    """The position of an anchor, in the object's own axes."""
    if name in named:
        return in_units(named[name][:])
    if name.lower() == "origin":
        return Vector()
    if name.lower() not in _BOX_ANCHORS:
        raise unknown_name_error("anchor", name, [*named.keys(), *_BOX_ANCHORS, "origin"])
    low, high = _box(item)
    return low + (high - low) * Vector(_BOX_ANCHORS[name.lower()])


def _check_size(item: Any, stated: Any, tolerance: float) -> list[Any]:
    low, high = _box(item)
    measured: list[Any] = rounded(high - low, metres_per_unit())
    if any(abs(real - side) > tolerance * side + 1e-4 for real, side in zip(measured, stated, strict=True)):
        raise AxiomError(
            f"{item.name!r} measures {measured} m along its own axes, not {rounded(stated)}. "
            "Correct the object, or register the component with its real size."
        )
    return measured


@tool("changes", cost=free)
def register_component(
    component_id: str,
    object_name: Annotated[str, "with its children"],
    dimensions_m: Annotated[Vector3, "the size that it is meant to have, along its own axes"],
    anchors: Annotated[dict[str, Any] | None, "named points, each [x, y, z] in metres from its origin"] = None,
    tolerance: Annotated[float, "as a share of each side", Between(0, 1)] = 0.02,
) -> Json:
    """Make an object a reusable, modular part of a kit, such as a brick, a chair or a wall panel. Its stated size is
    checked against its real mesh. instantiate_component then places copies of it."""
    item, key = find_object(object_name), _checked_id(component_id, "component_id")
    if key in _components() and _components()[key].get("object") not in (None, item):
        raise AxiomError(f"The id {key!r} is taken by {_components()[key]['object'].name!r}.")
    if len(anchors or ()) > _MAX_ANCHORS:
        raise AxiomError(f"A component takes up to {_MAX_ANCHORS} anchors.")
    points = {
        _checked_id(check(name, str, "anchors"), "An anchor's name"): check(point, Vector3, f"anchors: {name[:60]}")
        for name, point in (anchors or {}).items()
    }
    measured, scene = _check_size(item, dimensions_m, tolerance), to_change(bpy.context.scene)
    if _COMPONENTS not in scene:
        scene[_COMPONENTS] = {"version": _FORMAT_VERSION, "by_id": {}}
    _components()[key] = {"object": item, "dimensions": dimensions_m, "tolerance": tolerance, "anchors": points}
    return {"component_id": key, "object": item.name, "dimensions": measured, "anchors": [*points, *_BOX_ANCHORS]}


def _anchors_of(item: Any) -> Any:
    """The registered anchors of the component that the object is, or is a copy of."""
    for key, component in _components().items():
        if component.get("object") == item or item.get(_INSTANCE) == key:
            return component["anchors"]
    return {}


@tool("changes")
def instantiate_component(
    component_id: str,
    instance_id: Annotated[str, "the new object's name, which no object may have yet"],
    location: AnchorPlace = (0, 0, 0),
    anchor: Anchor = "bottom",
    target_object_name: Annotated[str | None, "an object or an instance to snap to"] = None,
    target_anchor: Anchor = "top",
    rotation: Annotated[Vector3, "degrees"] = (0, 0, 0),
    color: Annotated[Color | None, "for this one alone"] = None,
) -> Json:
    """Place a copy of a registered component, snapped by an anchor to a point or to another object's anchor. It shares
    the component's mesh, so it costs little, and it can have a colour of its own. Finish the component's material
    first: a later change is to one object only."""
    if not (component := _components().get(component_id)):
        raise unknown_name_error("component", component_id, _components().keys())
    if not (source := component.get("object")):
        raise AxiomError(f"The object of the component {component_id!r} has been deleted. Register it again.")
    if (name := _checked_id(instance_id, "instance_id")) in bpy.data.objects:
        raise AxiomError(f"The id {name!r} is taken by an object. Each instance needs its own.")
    rgba = None if color is None else parse_color(color)
    _check_size(source, component["dimensions"][:], component["tolerance"])
    for estimate in cost_of_copies(source, 1):
        current_call().budget.spend(estimate, "instantiate_component")
    point = in_units(location)
    if target_object_name is not None:
        target = find_object(target_object_name)
        point += _own_axes(target) @ _anchor(target, target_anchor, _anchors_of(target))
    euler, local_anchor = (
        Euler([math.radians(angle) for angle in rotation]),
        _anchor(source, anchor, component["anchors"]),
    )
    [item] = copy_family(with_descendants([source]), 1, linked=True)
    item.name, item.parent, item[_INSTANCE] = name, None, component_id
    item.matrix_basis = Matrix.LocRotScale(
        point - euler.to_matrix() @ local_anchor, euler, world_matrix(source).to_scale()
    )
    family = with_descendants([item])
    if anchor.lower() in ("bottom", "top") and anchor not in component["anchors"] and any(rotation[:2]):
        evaluate()  # A tilted copy is placed by its lowest or highest point in the world.
        low, high = bounds(family)
        item.location += point - low - (high - low) * Vector(_BOX_ANCHORS[anchor.lower()])
    if source.hide_render:  # A kit is often kept out of sight.
        for part in family:
            part.hide_render = part.hide_viewport = False
    if rgba:
        paint_objects([part for part in family if part.type in WITH_SURFACE], rgba, name)
    snapped = {"component_id": component_id, "anchor_at": rounded(point, metres_per_unit())}
    return placement(item) | extent(*bounds(family)) | snapped
