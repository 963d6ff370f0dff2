"""Adding, removing and applying modifiers."""

from typing import Annotated, Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.policy import Blocked
from ....safety.workload import Estimate, estimate_setting
from ...execution.preserving import Preserved
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.meshes import face_count, positions
from ..common.applying import CONVERTIBLE, apply, convert_to_mesh, safe_to_apply
from ..common.arguments import Settings, find_in, find_object, find_object_to_change, unknown_name_error
from ..common.costs import cost_of_levels
from ..common.editing import own_data
from ..common.measuring import measured, mesh_after_modifiers
from ..common.scaling import NEEDING_EVEN_SCALE, bake_scale, is_uniform, require_valid_geometry, rotation_and_stretch
from .modifier_setup import InputGeometry, set_up

_ALIASES = {"SUBDIVISION": "SUBSURF", "SUBDIV": "SUBSURF", "SUBDIVIDE": "SUBSURF", "DISPLACEMENT": "DISPLACE"}
_WRITES_TO_MESH = ("MULTIRES", "SKIN")


def _modifier_cost(object_name: str, type: str, settings: Json | None, **_: Any) -> list[Estimate] | None:
    item, kind = find_object(object_name), modifier_type(type)
    numbers = {name: value for name, value in (settings or {}).items() if isinstance(value, int | float)}
    if kind == "SUBSURF":
        return cost_of_levels(item, max(numbers.get("levels", 2), numbers.get("render_levels", 0)))
    if kind == "ARRAY" and "count" in numbers:
        faces = face_count(item)
        if whole := estimate_setting(kind, "count", numbers["count"], faces):
            return [Estimate(whole.amount - faces) if whole.unit == "faces" else whole]
    return None


@tool("changes", cost=_modifier_cost)
def add_modifier(
    object_name: str,
    type: Annotated[
        str,
        "any of Blender's, such as SUBSURF, BEVEL, MIRROR, ARRAY, SOLIDIFY, DISPLACE, DECIMATE, REMESH, "
        "SIMPLE_DEFORM, WIREFRAME, SHRINKWRAP or CURVE",
    ],
    settings: Settings | None = None,
    name: str | None = None,
    index: Annotated[int | None, "its place in the stack, from 0; default last", Between(0, 1000)] = None,
) -> Json:
    """Add a modifier that stays adjustable: smooth with subdivision (SUBSURF: levels), round edges (BEVEL: width,
    segments), make symmetrical (MIRROR: use_axis), repeat (ARRAY: count, constant_offset_displace), thicken
    (SOLIDIFY: thickness), reduce polygons (DECIMATE: ratio), roughen into terrain or rock (DISPLACE: strength), or
    twist, bend and taper (SIMPLE_DEFORM: deform_method, deform_axis, angle). Lengths are world metres whatever the
    object's scale, axes are the object's own, and other objects are given by name. Deforming moves only the
    vertices that exist, so subdivide first."""
    item, kind = find_object_to_change(object_name), modifier_type(type)
    require_valid_geometry(item)
    if index is not None and index > len(item.modifiers):
        raise AxiomError(f"index must be from 0 to {len(item.modifiers)}, the number of modifiers on {item.name!r}.")
    if kind in NEEDING_EVEN_SCALE and not is_uniform(rotation_and_stretch(item)[1]):
        if bake_scale(item):
            note(f"The uneven scale of {item.name} was applied to its mesh, or the result would be uneven too.")
        else:
            note(f"{item.name} has an uneven scale, so lengths hold only on average. apply_transforms evens it.")
    if kind in _WRITES_TO_MESH and item.type == "MESH":
        own_data(item)
    source = _input_of(item)
    modifier = new_modifier(item, kind, name)
    if index is not None:
        _move(item, modifier, index)
    try:
        values = set_up(modifier, settings or {}, source)
    except (AxiomError, Blocked):
        # The rollback evaluates the scene, so a modifier that was refused as too heavy must be gone by then.
        item.modifiers.remove(modifier)
        raise
    return measured(item) | {"modifier": modifier.name, "settings": values, "modifiers": item.modifiers.keys()}


def modifier_type(word: str) -> str:
    kinds: Any = bpy.types.Modifier.bl_rna.properties["type"]
    # Grease Pencil's modifiers repeat the labels of others, and come later in the list.
    names = {kind.name.upper().replace(" ", "_"): kind.identifier for kind in list(kinds.enum_items)[::-1]}
    names |= _ALIASES | {kind.identifier: kind.identifier for kind in kinds.enum_items}
    if not (found := names.get(word.strip().upper().replace(" ", "_"))):
        raise unknown_name_error("modifier type", word, names)
    return str(found)


def _input_of(item: Any) -> InputGeometry:
    scale = np.linalg.norm(rotation_and_stretch(item)[1], axis=0)
    with mesh_after_modifiers(item) as mesh:
        if not (mesh and mesh.vertices):
            return InputGeometry(scale, np.zeros(3), 0, 0)
        return InputGeometry(scale, np.ptp(positions(mesh), axis=0), len(mesh.polygons), len(mesh.edges))


def new_modifier(item: Any, kind: str, name: str | None) -> Any:
    try:
        modifier = item.modifiers.new((name or "").strip(), kind)
    except (RuntimeError, TypeError):
        modifier = None
    if modifier is None:
        if any(other.type == kind for other in item.modifiers):
            raise AxiomError(f"{item.name!r} has a {kind} modifier already, and can have only one.")
        remedy = " apply_modifier turns it into a mesh." if item.type in CONVERTIBLE else ""
        raise AxiomError(f"{item.name!r} is of type {item.type}, which takes no {kind} modifier.{remedy}")
    return modifier


def _move(item: Any, modifier: Any, index: int) -> None:
    try:
        item.modifiers.move(item.modifiers.find(modifier.name), index)
    except RuntimeError as error:
        raise AxiomError(f"The modifier cannot be at index {index}: {str(error).strip()}") from None


def _find_modifier(item: Any, name: str) -> Any:
    """Finds a modifier by name, or by type if only one has that type. Names vary with the interface language."""
    alike = [modifier for modifier in item.modifiers if modifier.type == name.upper()]
    if name not in item.modifiers and len(alike) == 1:
        return alike[0]
    return find_in(item.modifiers, name, f"modifier on {item.name!r}")


@tool("changes")
def remove_modifier(
    object_name: str, modifier_name: Annotated[str | None, "its name or type; default all of them"] = None
) -> Json:
    """Remove a modifier from an object, or clear them all, discarding the effect. To keep it, use apply_modifier."""
    item = find_object_to_change(object_name)
    to_remove = list(item.modifiers) if modifier_name is None else [_find_modifier(item, modifier_name)]
    if not to_remove:
        raise AxiomError(f"{item.name!r} has no modifiers.")
    names = [modifier.name for modifier in to_remove]
    for modifier in to_remove:
        if modifier.type in _WRITES_TO_MESH:
            own_data(item)
        if modifier.type == "BOOLEAN" and modifier.object and modifier.object.hide_render:
            note(f"Its cutter {modifier.object.name} is still there, hidden from renders.")
        try:
            item.modifiers.remove(modifier)
        except RuntimeError as error:
            raise AxiomError(f"{modifier.name!r} cannot be removed: {str(error).strip()}") from None
    return measured(item) | {"removed": names, "modifiers": item.modifiers.keys()}


def _look_is_kept(object_name: str, **_: Any) -> Preserved:
    """Applying freezes what a modifier does over time, which may be the purpose."""
    return Preserved([find_object(object_name)], now="warn", at_other_frames="warn")


@tool("changes", preserves=_look_is_kept)
def apply_modifier(
    object_name: str,
    modifier_name: Annotated[str | None, "its name or type; default all but rigs and simulations"] = None,
    include_earlier: Annotated[bool, "also apply those above it in the stack, so that the look is kept"] = True,
) -> Json:
    """Apply modifiers: bake or collapse their effect into real, editable geometry, as the viewport shows it. It also
    converts text or a curve to a mesh. Shape keys are kept, and objects that shared the mesh do not change."""
    item = find_object_to_change(object_name, "MESH", *CONVERTIBLE)
    stack = list(item.modifiers)
    named = None if modifier_name is None else _find_modifier(item, modifier_name)
    if item.type != "MESH":
        if named and len(stack) > 1 and not (include_earlier and named == stack[-1]):
            raise AxiomError(f"{item.name!r} becomes a mesh with all its modifiers at once. Leave modifier_name out.")
        names = [modifier.name for modifier in stack if modifier.show_viewport]
        convert_to_mesh(item)
        return measured(item) | {"applied": names, "modifiers": item.modifiers.keys()}
    if named is None:
        chosen = safe_to_apply(stack)
    else:
        earlier = stack[: stack.index(named)]
        chosen = [*(safe_to_apply(earlier) if include_earlier else ()), named]
        if earlier and not include_earlier:
            note("It was applied ahead of the modifiers above it, which can change the look.")
    if not chosen:
        others = f" Name one of {', '.join(item.modifiers.keys())} to apply it all the same." if stack else ""
        raise AxiomError(f"{item.name!r} has no modifier to apply.{others}")
    if named and named.type in ("COLLISION", "PARTICLE_SYSTEM", "SURFACE"):
        raise AxiomError(f"A {named.type} modifier makes no geometry to apply. remove_modifier removes it.")
    names = apply(item, chosen)
    return measured(item) | {"applied": names, "modifiers": item.modifiers.keys()}
