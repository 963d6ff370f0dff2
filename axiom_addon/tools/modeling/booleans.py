"""Cutting, fusing and intersecting solids."""

import math
from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.arrays import read_all
from ...inspection.meshes import positions
from ...inspection.solid import Solid, gap
from ...inspection.space import metres_per_unit, parent_space, world_matrix
from ...inspection.topology import Topology
from ..common import applying
from ..common.arguments import find_object_to_change, with_descendants
from ..common.measuring import measured, mesh_after_modifiers, solid_of
from ..common.mesh_editing import CREASE_ANGLE
from ..common.scaling import require_valid_geometry
from ..scene.objects import delete_objects
from .cleaning import sharper_than
from .modifiers import new_modifier

# The solver's check for self-intersections is slow, so larger meshes skip it.
_MAX_SELF_CHECKED_FACES = 20_000


@tool("changes")
def boolean(
    object_name: str,
    cutter_object_name: Annotated[str, "the other solid: a mesh, text or curve"],
    operation: Literal["DIFFERENCE", "UNION", "INTERSECT"] = "DIFFERENCE",
    apply: Annotated[bool, "false leaves a live modifier, so that moving the cutter moves the cut"] = True,
    remove_cutter: Annotated[bool, "delete the cutter instead of hiding it"] = False,
) -> Json:
    """Cut a hole, drill, carve or engrave by subtracting one object from another (DIFFERENCE), fuse two into one
    solid (UNION), or keep only their overlap (INTERSECT). The cutter is hidden afterwards. To cut right through,
    make it stick out on both sides."""
    item, cutter = (
        find_object_to_change(name, "MESH", *applying.CONVERTIBLE) for name in (object_name, cutter_object_name)
    )
    if item == cutter:
        raise AxiomError("An object cannot be its own cutter.")
    if remove_cutter and not apply:
        raise AxiomError("A live boolean needs its cutter. Set apply, or leave remove_cutter out.")
    if any(modifier.type == "BOOLEAN" and modifier.object == item for modifier in cutter.modifiers):
        raise AxiomError(f"{item.name!r} is itself a cutter of {cutter.name!r}. Apply that modifier first.")
    for part in (item, cutter):
        require_valid_geometry(part)
        if part.type != "MESH":
            applying.convert_to_mesh(part)
    if apply and (earlier := applying.safe_to_apply(item.modifiers)):
        note(f"Its earlier modifiers were applied too: {', '.join(applying.apply(item, earlier))}.")
    before, corners = solid_of(item), positions(item.data)
    modifier = _add_boolean(item, cutter, operation)
    _check_effect(item, cutter, operation, before)
    if not (modifier.use_hole_tolerant or _is_watertight(item)):
        _nudge_cutter(item, cutter, before)
    if apply:
        applying.apply(item, [modifier])
        _sharpen_seams(item, corners)
    result = measured(item) | {"modifiers": item.modifiers.keys(), "watertight": _is_watertight(item)}
    return result | {"cutter": _remove_or_hide(cutter, item, remove=remove_cutter, is_live=not apply)}


def _is_watertight(item: Any) -> bool:
    with mesh_after_modifiers(item) as mesh:
        return Topology(mesh).is_closed


def _nudge_cutter(item: Any, cutter: Any, before: Solid) -> None:
    """Moves the cutter by a tiny distance, if that makes the result watertight.

    Blender loses faces when a cut almost runs along existing edges, as a cut through the middle of a vase does.
    """
    distance = max(1e-5 * (before.high - before.low).max(), 1e-6 * np.abs([before.low, before.high]).max())
    start = cutter.location.copy()
    cutter.location += parent_space(cutter).to_3x3().inverted_safe() @ Vector((1, 0.7, 0.4)) * float(distance)
    if _is_watertight(item):
        note(f"{cutter.name} was moved by {distance * metres_per_unit():.1g} m, since the cut left holes where it was.")
    else:
        cutter.location = start
        note("The result is not watertight, though both solids were. Move the cutter a little and try again.")


def _add_boolean(item: Any, cutter: Any, operation: str) -> Any:
    has_holes = has_pieces = False
    faces = 0
    for part in (item, cutter):
        with mesh_after_modifiers(part) as mesh:
            if not mesh.polygons:
                raise AxiomError(f"{part.name!r} has no faces, so there is nothing to cut or to cut with.")
            topology, faces = Topology(mesh), faces + len(mesh.polygons)
            has_holes |= not topology.is_closed
            has_pieces |= bool(topology.islands.any())
    modifier = new_modifier(item, "BOOLEAN", None)
    modifier.object, modifier.operation, modifier.solver = cutter, operation, "EXACT"
    modifier.use_hole_tolerant = has_holes
    modifier.use_self = has_pieces and faces <= _MAX_SELF_CHECKED_FACES
    if operation == "UNION" and cutter.active_material:
        modifier.material_mode = "TRANSFER"
    return modifier


def _check_effect(item: Any, cutter: Any, operation: str, before: Solid) -> None:
    after, other = solid_of(item), solid_of(cutter)
    apart = gap(before, other) * metres_per_unit()
    if operation == "UNION":
        if apart > 1e-5 * float((before.high - before.low).max()) * metres_per_unit():
            note(f"{cutter.name} is {apart:.3g} m away, so the two are one object but separate pieces.")
        return
    if apart > 0:
        raise AxiomError(f"{cutter.name!r} misses {item.name!r} by {apart:.3g} m. Move it until they overlap.")
    if not len(after.faces):
        raise AxiomError(f"Nothing of {item.name!r} would be left. Move or resize {cutter.name!r}.")
    pairs = zip(before.area_and_volume, after.area_and_volume, strict=True)
    if all(math.isclose(old, new, rel_tol=1e-7) for old, new in pairs):
        cause = "only touches it, so move it further in" if operation == "DIFFERENCE" else "encloses all of it"
        raise AxiomError(f"{item.name!r} would not change: {cutter.name!r} {cause}.")
    is_within = (other.low > before.low).all() and (other.high < before.high).all()
    if operation == "DIFFERENCE" and is_within and not before.tree.overlap(other.tree):
        note(f"{cutter.name} is wholly inside, so it left a cavity that cannot be seen from outside.")


def _sharpen_seams(item: Any, old_points: Any) -> None:
    """Marks the cut's new corners sharp, since smooth shading would smear across them."""
    mesh = item.data
    if not read_all(mesh.polygons, "use_smooth", "?").any():
        return
    known = set(map(tuple, old_points.tolist()))
    is_new = np.array([tuple(point) not in known for point in positions(mesh).tolist()])
    seams = is_new[Topology(mesh).edges].all(axis=1) & sharper_than(item, CREASE_ANGLE / 2)
    mesh.edges.foreach_set("use_edge_sharp", seams | read_all(mesh.edges, "use_edge_sharp", "?").ravel())
    mesh.update()


def _remove_or_hide(cutter: Any, item: Any, *, remove: bool, is_live: bool) -> str:
    """Removes or hides the cutter, and returns which was done, for the tool's result."""
    if remove:
        users: Any = bpy.data.user_map(subset=[cutter], value_types={"OBJECT"})[cutter]
        dependents = [
            user.name for user in users for entry in user.modifiers if getattr(entry, "object", None) == cutter
        ]
        if not dependents:
            delete_objects([cutter.name])
            return "removed"
        note(f"{cutter.name} was kept, since a modifier on {min(dependents)} uses it.")
    cutter.hide_render, cutter.display_type = True, "WIRE"
    if is_live and not cutter.parent and item not in with_descendants([cutter]):
        cutter.parent, cutter.matrix_parent_inverse = item, world_matrix(item).inverted_safe()
        note(f"{cutter.name} is now a child of {item.name}, so that the cut moves with it.")
    if not is_live and cutter.visible_get():
        cutter.hide_set(True)
    return "hidden from renders" if is_live else "hidden"
