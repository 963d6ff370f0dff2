"""Making collision meshes and levels of detail. Each is a child of its model, so that it follows it."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any, Literal

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import MAX_LISTED_CHANGES, Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.arrays import box_around, corners_of
from ...inspection.context import borrowed
from ...inspection.meshes import WITH_SURFACE, evaluated
from ...inspection.solid import Solid
from ...inspection.visibility import temporarily_visible
from ...jobs.files.companions import (
    MAX_MODEL_NAME_BYTES,
    Engine,
    collider_name,
    engine_of,
    level_name,
    level_of,
    model_of,
)
from ...jobs.files.contents import rigs_of, shape_keys_of
from ..common.applying import instances_realised
from ..common.arguments import find_object, named_or_selected
from ..common.editing import new_object
from ..common.replacing import retire_objects, seal
from ..common.scaling import require_valid_geometry
from ..rigging.weights import keep_strongest
from .hulls import convex_parts, hull_of

# Marks what these tools made, and may therefore replace.
_MARK = "axiom_companion"
_MAX_LEVELS = 7
_INFLUENCES = 4


@tool("changes")
def add_collider(
    engine: Engine,
    object_names: list[str] | None = None,
    shape: Literal["HULL", "BOX"] = "HULL",
    max_parts: Annotated[int, "more than 1 follows hollows, as under an arch or a table", Between(1, 32)] = 1,
    max_vertices: Annotated[int, "of each hull", Between(8, 128)] = 32,
) -> Json:
    """Make simple convex collision meshes (colliders) for game models, named as the engine wants: UCX_ for Unreal,
    -convcolonly for Godot. They are wireframe children that do not render, and export_file takes them along. Calling
    it again replaces its own. With no names, it takes the selection."""
    reports = []
    for item in _models(object_names, *WITH_SURFACE, "EMPTY"):
        solid = Solid.of(item, Matrix())
        if not solid.has_faces or not solid.is_whole or not (solid.high - solid.low).any():
            raise AxiomError(f"{item.name!r} has no faces to fit a collider to, or too many instances.")
        _remove_own(item, engine_of)
        names = (collider_name(engine, item.name, number) for number in itertools.count())
        made, vertices = [], 0
        for part in convex_parts(solid.points[solid.faces], max_parts):
            hull = hull_of(corners_of(*box_around(part.reshape(-1, 3))) if shape == "BOX" else part, max_vertices)
            mesh: Any = bpy.data.meshes.new(name := next(name for name in names if name not in bpy.data.objects))
            mesh.from_pydata(hull.points.tolist(), [], hull.faces.tolist())
            collider = _add_companion(item, name, mesh)
            collider.display_type = "WIRE"
            seal(collider)
            made.append(name)
            vertices += len(hull.points)
        reports.append({"name": item.name, "colliders": made, "vertices": vertices})
    if engine == "UNITY":
        note("Unity knows no collider by name. There, give each a convex Mesh Collider and remove its Mesh Renderer.")
    return {"objects": reports[:MAX_LISTED_CHANGES], "count": len(reports)}


@tool("changes")
def add_levels_of_detail(
    object_names: list[str] | None = None,
    ratios: Annotated[
        list[Annotated[float, Between(0.001, 0.99)]] | None,
        "each level's share of the triangles; default 0.5, 0.25, 0.1",
    ] = None,
) -> Json:
    """Make lower-poly levels of detail (LODs) of meshes, with their modifiers, UVs, materials and bone weights. They
    are hidden children named _LOD1, _LOD2 and so on, which export_file writes to FBX as the LOD group that Unity and
    Unreal read. Godot makes its own. Call it again after editing the model. With no names, it takes the selection."""
    ratios = ratios or [0.5, 0.25, 0.1]
    if len(ratios) > _MAX_LEVELS or any(first <= second for first, second in itertools.pairwise(ratios)):
        raise AxiomError(f"Give at most {_MAX_LEVELS} ratios, each smaller than the one before.")
    reports = []
    for item in _models(object_names, "MESH"):
        _remove_own(item, level_of)
        if shape_keys_of(item):
            note(f"The levels of {item.name} have its basis shape, and no shape keys.")
        full, *reduced = _reduced_meshes(item, [1, *ratios])
        triangles = {item.name: len(full.loop_triangles)}
        bpy.data.meshes.remove(full)
        for number, mesh in enumerate(reduced, 1):
            if (name := level_name(item.name, number)) in bpy.data.objects:
                raise AxiomError(f"{name!r} exists, and Axiom did not make it for {item.name!r}. Rename or delete it.")
            if not mesh.polygons:
                raise AxiomError(
                    f"A ratio of {ratios[number - 1]:g} leaves no face of {item.name!r}. Give larger ones."
                )
            mesh.name = name
            _follow_rigs(level := _add_companion(item, name, mesh), item)
            level.hide_viewport = True
            triangles[name] = len(mesh.loop_triangles)
            seal(level)
        reports.append({"name": item.name, "triangles": triangles})
    return {"objects": reports[:MAX_LISTED_CHANGES], "count": len(reports)}


def _models(names: list[str] | None, *types: str) -> list[Any]:
    """A collider or a level stands for its model, since a selection often has both."""
    items = list(dict.fromkeys(model_of(item) or item for item in named_or_selected(names)))
    for item in items:
        require_valid_geometry(find_object(item.name, *types))
        if len(item.name.encode()) > MAX_MODEL_NAME_BYTES:
            raise AxiomError(f"The name {item.name!r} leaves no room for what an engine needs in it. Shorten it.")
    return items


def _remove_own(model: Any, is_of_kind: Callable[[Any], object]) -> None:
    retire_objects(child for child in model.children if child.get(_MARK) and is_of_kind(child))


def _add_companion(model: Any, name: str, mesh: Any) -> Any:
    item = new_object(name, mesh, beside=model)
    item.parent, item.hide_render, item[_MARK] = model, True, True
    return item


def _reduced_meshes(item: Any, ratios: list[float]) -> list[Any]:
    """What the object draws at rest, decimated to each ratio. The work is done on a copy."""
    context: Any = bpy.context
    copy, meshes = item.copy(), []
    with ExitStack() as stack:
        stack.callback(bpy.data.objects.remove, copy)
        context.scene.collection.objects.link(copy)
        stack.enter_context(temporarily_visible([copy]))
        stack.enter_context(borrowed(context.scene.render, use_simplify=False))
        copy.show_only_shape_key, copy.active_shape_key_index = True, 0
        for entry in [entry for entry in copy.modifiers if entry.type == "ARMATURE"]:
            copy.modifiers.remove(entry)
        stack.enter_context(instances_realised(copy))
        decimate = copy.modifiers.new("Level", "DECIMATE")
        for decimate.ratio in ratios:
            graph = context.evaluated_depsgraph_get()
            meshes.append(
                mesh := bpy.data.meshes.new_from_object(
                    shown := evaluated(copy), preserve_all_data_layers=True, depsgraph=graph
                )
            )
            for number, slot in enumerate(shown.material_slots[: len(mesh.materials)]):
                mesh.materials[number] = slot.material and slot.material.original
    return meshes


def _follow_rigs(level: Any, model: Any) -> None:
    for rig in rigs_of(model):
        level.modifiers.new("Armature", "ARMATURE").object = rig
    if rigs_of(model):  # Merged vertices have the bones of both.
        keep_strongest(level, _INFLUENCES)
