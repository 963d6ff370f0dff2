"""Making one mesh of several objects."""

from contextlib import nullcontext
from typing import Annotated, Any

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.preserving import Preserved
from ...execution.registry import note, tool
from ...inspection.context import borrowed
from ...inspection.description import some_names
from ...inspection.digest import fields
from ...inspection.meshes import WITH_SURFACE, evaluated
from ...inspection.space import evaluate, placement, world_matrix
from ...inspection.visibility import RenderSwitches, temporarily_visible
from ..common.applying import TIME_DEPENDENT, apply, instances_realised
from ..common.arguments import find_object, objects_to_change, refuse_instances, to_change
from ..common.editing import new_object, operating_on, own_data
from ..common.measuring import measured
from ..common.moving import ancestors, children_of, families, outermost, require_real_scale
from ..common.rebasing import staying_in_place

_REMEDY = (
    "Parts that move apart cannot be one mesh. To make one follow another, use set_parent and then join them. "
    "If a modifier below an Armature is the cause, use apply_modifier on it first."
)


def _parts(object_names: list[str] | None) -> list[Any]:
    """The objects to join. The first is the one that remains."""
    given = objects_to_change(object_names, *WITH_SURFACE, "EMPTY")
    grouped = [part for group in families(outermost(i for i in given if i.type == "EMPTY")) for part in group]
    refuse_instances(given)
    parts = [to_change(part) for part in dict.fromkeys([*given, *grouped]) if part.type in WITH_SURFACE]
    if len(parts) < 2:
        raise AxiomError("join_objects needs at least two meshes, curves or texts.")
    active = not object_names and bpy.context.object

    def has_most_to_lose(part: Any) -> tuple[bool, ...]:
        keys = getattr(part.data, "shape_keys", None)
        return bool(_skin(part)), bool(keys and keys.animation_data), bool(part.animation_data), part == active

    host = max(parts, key=has_most_to_lose)
    return [host, *(part for part in parts if part != host)]


def _preserved(object_names: list[str] | None, **_: Any) -> Preserved:
    return Preserved(_parts(object_names), merges=True, remedy=_REMEDY)


@tool("destroys", preserves=_preserved)
def join_objects(
    object_names: Annotated[list[str] | None, "the first gives the origin; an empty stands for all under it"] = None,
    name: str | None = None,
) -> Json:
    """Merge or combine several objects into a single mesh that looks and moves as they did. Materials, shape keys and
    the rig are kept; other modifiers, text and curves become real geometry. Overlapping parts are not fused: boolean
    does that. With no names, it takes the selection."""
    parts = _parts(object_names)
    require_real_scale(parts[0])
    _require_rendered_alike(parts)
    if object_names and object_names[0] != parts[0].name and find_object(object_names[0]) in parts:
        note(f"{parts[0].name} has the rig or animation, so it gives the origin.")
    name, rig = (name or "").strip() or parts[0].name, _rig_of(parts)
    with borrowed(rig.data, pose_position="REST") if rig else nullcontext():
        kept = _common_tail(parts)
        meshes = [_as_mesh(part, kept) for part in parts]
        if rig:
            _bind(meshes, rig)
        joined = _join(parts, meshes)
    if name != joined.name and name in bpy.data.objects:
        raise AxiomError(f"The name {name!r} is taken by an object of type {find_object(name).type}.")
    joined.name = name
    evaluate()
    materials = [slot.material.name for slot in joined.material_slots[:20] if slot.material]
    return placement(joined) | measured(joined) | {"joined": len(parts), "materials": materials}


def _require_rendered_alike(parts: list[Any]) -> None:
    switches = RenderSwitches()
    hidden = [(part.name, reason) for part in parts if (reason := switches.reason_against(part))]
    if 0 < len(hidden) < len(parts):
        name, reason = hidden[0]
        raise AxiomError(
            f"{name!r} does not render, since {reason}, and other parts do. One mesh cannot be both. "
            "Leave it out, or make it render first."
        )


def _skin(part: Any) -> Any:
    return next((entry for entry in part.modifiers if entry.type == "ARMATURE" and entry.object), None)


def _carrying_bone(part: Any) -> tuple[Any, str] | None:
    """The rig and the name of the bone that the part, or a parent of it, is parented to."""
    links = (item for item in (part, *ancestors(part)) if item.parent and item.parent_type == "BONE")
    return next(((item.parent, item.parent_bone) for item in links), None)


def _rig_of(parts: list[Any]) -> Any:
    """The rig that must deform the joined mesh. None if the parts have none, or all ride on one bone."""
    bones = {_carrying_bone(part) for part in parts if not _skin(part)}
    rigs = {_skin(part).object for part in parts if _skin(part)}
    if rigs or len(bones) > 1:
        rigs |= {bone[0] for bone in bones if bone}
    if len(rigs) > 1:
        listing = " and ".join(sorted(rig.name for rig in rigs)[:2])
        raise AxiomError(f"The parts follow different rigs, {listing}, so they cannot be one mesh.")
    return rigs.pop() if rigs else None


def _common_tail(parts: list[Any]) -> int:
    """How many modifiers follow the Armature, if every part ends with just the same. Those can stay unapplied."""
    if not (skin := _skin(parts[0])):
        return 0
    count = len(parts[0].modifiers) - parts[0].modifiers.find(skin.name) - 1
    unlike = frozenset(("name", "persistent_uid"))
    tails = [[(entry.type, fields(entry, unlike)) for entry in part.modifiers[:][-count:]] for part in parts]
    return count if all(tail == tails[0] for tail in tails) else 0


def _as_mesh(part: Any, kept: int) -> Any:
    """Returns the part as a mesh object, with all applied but its Armature and its last `kept` modifiers.

    Joining would drop the modifiers of all but the first object, and put the first object's on the whole result.
    """
    stack = [entry for entry in part.modifiers[: len(part.modifiers) - kept] if entry.type != "ARMATURE"]
    for entry in stack:
        if entry.type in TIME_DEPENDENT or (entry.show_render and not entry.show_viewport):
            kind = "a simulation" if entry.type in TIME_DEPENDENT else "on only in renders"
            raise AxiomError(f"{entry.name!r} on {part.name!r} is {kind}, and would be lost. Remove or apply it first.")
    shown = [entry for entry in stack if entry.show_viewport]
    if shown or part.type != "MESH":
        note("Modifiers, curves and text were made into real geometry.")
    if part.type == "MESH":
        if shown:
            apply(part, shown)
        return part
    with temporarily_visible([part]), instances_realised(part):
        graph = bpy.context.evaluated_depsgraph_get()
        mesh = bpy.data.meshes.new_from_object(evaluated(part), preserve_all_data_layers=True, depsgraph=graph)
    made = new_object(part.name, mesh, beside=part)
    for setting in ("parent", "parent_type", "parent_bone", "matrix_parent_inverse", "matrix_basis"):
        setattr(made, setting, getattr(part, setting))
    return made


def _bind(meshes: list[Any], rig: Any) -> None:
    """Weights what rode on a bone wholly to that bone. The rig must be at rest."""
    loose = [item for item in meshes if not _skin(item)]
    for item, bone in [(item, _carrying_bone(item)) for item in loose]:
        if bone:
            own_data(item)
            item.vertex_groups.clear()
            item.vertex_groups.new(name=bone[1]).add(range(len(item.data.vertices)), 1, "REPLACE")
    if unweighted := [item for item in loose if not item.vertex_groups]:
        note(f"No bone moves {', '.join(some_names(unweighted, 3))}, as before. assign_vertex_weights changes that.")
    if not _skin(host := meshes[0]):
        host.modifiers.new("Armature", "ARMATURE").object = rig
        with staying_in_place([host]):
            host.parent, host.parent_type = rig, "OBJECT"


def _join(parts: list[Any], meshes: list[Any]) -> Any:
    joined, removed = meshes[0], {*parts, *meshes} - {meshes[0]}
    if joined.parent in removed:
        link = next(item for item in (joined, *ancestors(joined)) if item.parent not in removed)
        with staying_in_place([joined]):
            joined.parent, joined.parent_type, joined.parent_bone = link.parent, link.parent_type, link.parent_bone
    # A child of a part that rode on a bone now rides on that bone itself, if the joined mesh does not.
    orphans = [item for item in children_of(removed) if item not in removed]
    with staying_in_place(orphans):
        for item, bone in [(item, _skin(joined) and _carrying_bone(item)) for item in orphans]:
            item.parent = bone[0] if bone else joined
            item.parent_type, item.parent_bone = ("BONE", bone[1]) if bone else ("OBJECT", "")
    with staying_in_place(meshes[1:]):
        for item in meshes[1:]:
            item.parent, item.parent_type = joined, "OBJECT"
    bpy.data.batch_remove([part for part in parts if part.type != "MESH"])
    _prepare_for(joined, meshes)
    with operating_on(meshes):
        if "FINISHED" not in bpy.ops.object.join():
            raise AxiomError("Blender could not join these objects.")
    return joined


def _prepare_for(joined: Any, meshes: list[Any]) -> None:
    own_data(joined)
    uv_name = next((item.data.uv_layers.active.name for item in meshes if item.data.uv_layers.active), None)
    has_materials = any(item.material_slots for item in meshes)
    for item in meshes:
        if has_materials and not item.material_slots:
            own_data(item).materials.append(None)  # Otherwise its faces would take the first material.
        if (uv_map := item.data.uv_layers.active) and uv_name not in item.data.uv_layers:
            own_data(item).uv_layers[uv_map.name].name = uv_name  # Maps are matched by name.
        if item != joined and world_matrix(item).is_negative != world_matrix(joined).is_negative:
            own_data(item).transform(Matrix.Diagonal((-1, 1, 1, 1)), shape_keys=True)
            item.data.flip_normals()  # Otherwise a mirrored part would be inside out once joined.
            with staying_in_place(children_of([item])):
                item.scale.x *= -1
