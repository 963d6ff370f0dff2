"""The job that reads a file, and leaves what was in it in a .blend to append."""

from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ....core import text_formats
from ....core.errors import AxiomError, nearest
from ....core.report import Json
from ....safety.workload import Estimate
from ...inspection.arrays import read_all
from ...inspection.description import some_names
from ...inspection.mesh_digest import LAYOUTS
from ...inspection.meshes import face_count
from ...inspection.visibility import in_collections_without
from .clips import stash_takes
from .formats import Format, format_of, operator, scale_all

RESULT_FILE = "imported.blend"
_MAX_OBJECTS = 20_000


def import_to_blend(folder: Path, path: str, factor: float, names: list[str] | None, fps: int) -> Json:
    """Imports a file, and writes its objects to a .blend in the job's folder.

    `factor` converts the file's unit, or metres if the format states its own unit, to the unit of the user's scene.
    """
    scene: Any = bpy.context.scene
    scene.render.fps = fps  # Formats time their animation in seconds.
    entry, source = format_of(path), Path(path)
    notes: list[str] = []
    if entry.name == "Blender":
        factor *= _append(source, names, notes)
    else:
        _import(entry, source, folder, notes)
    bpy.context.evaluated_depsgraph_get()
    items = list(scene.objects)
    if entry.usual_unit:
        items = [item for item in items if item.type != "MESH" or item.data.vertices]
    _check(items)
    if entry.name == "FBX":
        stash_takes(items, fps)
    if entry.usual_unit:
        for item in items:  # The unit and up axis go into the mesh, so the object's transform stays neutral.
            item.data.transform(Matrix.Scale(factor, 4) @ item.matrix_basis)
            item.matrix_basis = Matrix()
    elif abs(factor - 1) > 1e-6:
        items.append(scale_all(items, factor, source.stem))
    bpy.data.libraries.write(str(folder / RESULT_FILE), set(items), path_remap="ABSOLUTE")
    counts = {"objects": len(items), "faces": sum(map(face_count, items))}
    return {"names": [item.name for item in items], "notes": notes, **counts}


def _import(entry: Format, source: Path, folder: Path, notes: list[str]) -> None:
    (scratch := folder / "clean").mkdir()
    if entry.name == "OBJ":
        source = text_formats.clean_obj(source, scratch, notes)
    elif entry.name == "STL":
        source = text_formats.clean_stl(source, scratch)
    importer = operator(entry.importer)
    if entry.name == "USD" and "apply_unit_conversion_scale" not in importer.get_rna_type().properties:
        notes.append("This Blender ignores a USD file's unit. If the size is wrong, import it again with unit.")
    # The glTF importer would add a sphere to the file, only to draw the bones with.
    importer(filepath=str(source), **({"disable_bone_shape": True} if entry.name == "glTF" else {}))
    objects: Any = bpy.data.objects
    for item in objects:
        if all(abs(part - 0.8) < 1e-3 for part in item.color[:3]):
            item.color = (1, 1, 1, 1)  # USD's default grey would be reported as a colour that does not render.
    if entry.name == "glTF":
        for mesh in bpy.data.meshes:
            _weld(mesh)
    if entry.name == "OBJ":
        listed, read = text_formats.count_obj_faces(source), sum(len(mesh.polygons) for mesh in bpy.data.meshes)
        if read < listed:
            notes.append(
                f"{listed - read:,} of its {listed:,} faces repeat or name missing vertices, and were left out."
            )


def _weld(mesh: Any) -> None:
    """Merges the vertices that glTF splits along every seam and sharp edge, and keeps the shading."""
    if mesh.shape_keys:  # Vertices that lie together may part in a key, as lips do.
        return
    normals = read_all(mesh.corner_normals, "vector", "f4", 3)
    mesh.attributes.new("kept", "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals.ravel())
    shape: Any = bmesh.new()
    shape.from_mesh(mesh)
    bmesh.ops.weld_verts(shape, targetmap=_twins(mesh, shape))
    if len(shape.faces) == len(mesh.polygons):  # Otherwise merging removed faces that lay on each other.
        shape.to_mesh(mesh)
        mesh.normals_split_custom_set(read_all(mesh.attributes["kept"].data, "vector", "f4", 3))
    shape.free()
    mesh.attributes.remove(mesh.attributes["kept"])


def _twins(mesh: Any, shape: Any) -> dict[Any, Any]:
    """Maps each vertex on a rim to the first that has the same place, weights and attributes."""
    columns = [
        read_all(layer.data, *LAYOUTS[layer.data_type]).astype("f8").round(6)
        for layer in mesh.attributes
        if layer.domain == "POINT" and layer.data_type in LAYOUTS and not layer.name.startswith((".", "custom_normal"))
    ]
    rows, weights = np.hstack(columns).tolist() if columns else [], shape.verts.layers.deform.active
    first: dict[Any, Any] = {}
    twins = {
        vertex: first.setdefault((*row, frozenset(vertex[weights].items() if weights else ())), vertex)
        for vertex, row in zip(shape.verts, rows, strict=True)
        if vertex.is_boundary
    }
    return {vertex: twin for vertex, twin in twins.items() if vertex != twin}


def _append(source: Path, names: list[str] | None, notes: list[str]) -> float:
    """Appends a .blend file's objects, or only those named. Returns the metres in that file's unit."""
    libraries: Any = bpy.data.libraries
    scene: Any = bpy.context.scene
    try:
        with libraries.load(str(source)) as (available, wanted):
            known, wanted.objects, wanted.scenes = list(available.objects), available.objects, available.scenes
    except OSError as error:
        raise AxiomError(str(error)) from None
    by_name = {name: item for name, item in zip(known, wanted.objects, strict=True) if item}
    if missing := [name[:100] for name in names or () if name not in by_name]:
        similar = ", ".join(map(repr, nearest(missing[0], by_name) or known[:10]))
        raise AxiomError(f"It has no object named {missing[0]!r}. The nearest names: {similar}.")
    asked = [by_name[name] for name in names] if names else []
    chosen = {*asked, *(child for item in asked for child in item.children_recursive)} or set(by_name.values())
    chosen -= _hide_as_before(chosen.difference(asked), wanted.scenes, notes)
    for item in list(chosen):  # An object needs its parents to keep its place.
        while item := item.parent:
            chosen.add(item)
    for item in chosen:
        scene.collection.objects.link(item)
    units = wanted.scenes[0].unit_settings if wanted.scenes else None
    return float(units.scale_length) if units and units.system != "NONE" else 1.0


def _hide_as_before(items: set[Any], scenes: list[Any], notes: list[str]) -> set[Any]:
    """Collections do not come along, so what they hid is hidden by itself. Returns the objects to leave out instead."""
    roots = [layer.layer_collection for scene in scenes for layer in scene.view_layers]
    placed = items & {item for scene in scenes for item in scene.collection.all_objects}
    # Hiding an object of an instanced collection would hide its instances too.
    users = bpy.data.user_map(subset=list(bpy.data.collections)).items()
    used = (group for group, its in users if any(user.id_type in ("OBJECT", "NODETREE") for user in its))
    instanced = {item for group in used for item in group.all_objects}  # type: ignore[attr-defined]
    hidden: set[Any] = set()
    for switch in ("hide_render", "hide_viewport"):
        hidden |= (off := placed.difference(*(in_collections_without(switch, root) for root in roots)))
        for item in off - instanced:
            setattr(item, switch, True)
    for group, outcome in ((hidden - instanced, "are hidden here too"), (hidden & instanced, "come only as instances")):
        if group:
            listed = ", ".join(some_names(sorted(group, key=lambda item: item.name)))
            notes.append(f"Their collections hid these, so they {outcome}: {listed}.")
    return hidden & instanced


def _check(items: list[Any]) -> None:
    if not items:
        raise AxiomError("It holds no objects. It may be damaged, or of another format than its name says.")
    if len(items) > _MAX_OBJECTS:
        raise AxiomError(f"It holds {len(items):,} objects, and the limit is {_MAX_OBJECTS:,}.")
    faces = Estimate(sum(len(mesh.polygons) for mesh in {item.data for item in items if item.type == "MESH"}))
    if faces.is_excessive:
        raise AxiomError(faces.describe("It is too heavy") + ".")
