"""Making one mesh of several objects."""

from typing import Annotated, Any

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.meshes import WITH_SURFACE, evaluated
from ...inspection.space import evaluate, placement, world_matrix
from ...inspection.visibility import temporarily_visible
from ..common.arguments import find_object, objects_to_change, to_change
from ..common.editing import new_object, operating_on, own_data
from ..common.moving import ancestors, children_of, families, outermost, require_real_scale, staying_in_place


@tool("destroys")
def join_objects(
    object_names: Annotated[list[str] | None, "the first gives the origin; an empty stands for all under it"] = None,
    name: str | None = None,
) -> Json:
    """Merge or combine several objects into a single mesh that looks as they did. Materials are kept; modifiers, text
    and curves become real geometry. Overlapping parts are not fused: boolean does that. With no names, it takes the
    selection."""
    given = objects_to_change(object_names, *WITH_SURFACE, "EMPTY")
    grouped = [part for group in families(outermost(i for i in given if i.type == "EMPTY")) for part in group]
    parts = [to_change(part) for part in dict.fromkeys([*given, *grouped]) if part.type in WITH_SURFACE]
    if len(parts) < 2:
        raise AxiomError("join_objects needs at least two meshes, curves or texts.")
    if not object_names and bpy.context.object in parts:
        parts.insert(0, parts.pop(parts.index(bpy.context.object)))
    require_real_scale(parts[0])
    name = (name or "").strip() or parts[0].name
    meshes = _as_plain_meshes(parts)
    joined, removed = meshes[0], {*parts, *meshes} - {meshes[0]}
    with staying_in_place([joined]):
        joined.parent = next((item for item in ancestors(joined) if item not in removed), None)
    orphans = [item for item in children_of(removed) if item not in removed]
    with staying_in_place(orphans):
        for item in orphans:
            item.parent = joined
    bpy.data.batch_remove([part for part in parts if part.type != "MESH"])
    _prepare_for(joined, meshes)
    with operating_on(meshes):
        if "FINISHED" not in bpy.ops.object.join():
            raise AxiomError("Blender could not join these objects.")
    if name != joined.name and name in bpy.data.objects:
        raise AxiomError(f"The name {name!r} is taken by an object of type {find_object(name).type}.")
    joined.name = name
    evaluate()
    materials = [slot.material.name for slot in joined.material_slots[:20] if slot.material]
    return placement(joined) | {"joined": len(parts), "faces": len(joined.data.polygons), "materials": materials}


def _as_plain_meshes(parts: list[Any]) -> list[Any]:
    """Returns the parts as mesh objects with their modifiers applied, unless all share the same armature.

    Joining would drop the modifiers of all but the first object, and put the first object's on the whole result.
    """
    rigs = {tuple((entry.type, getattr(entry, "object", None)) for entry in part.modifiers) for part in parts}
    share_a_rig = len(rigs) == 1 and all(kind == "ARMATURE" for kind, _ in next(iter(rigs)))
    baked = [part for part in parts if part.type != "MESH" or (part.modifiers and not share_a_rig)]
    with temporarily_visible(baked):
        evaluate()
        graph = bpy.context.evaluated_depsgraph_get()
        made: dict[Any, Any] = {
            part: bpy.data.meshes.new_from_object(evaluated(part), preserve_all_data_layers=True, depsgraph=graph)
            for part in baked
        }
    for part, mesh in made.items():
        note("Modifiers, curves and text were made into real geometry.")
        if part.type == "MESH":
            part.modifiers.clear()
            part.data = mesh
        else:
            made[part] = new_object(part.name, mesh, beside=part)
            made[part].matrix_basis = world_matrix(part)
    return [made[part] if part.type != "MESH" else part for part in parts]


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
