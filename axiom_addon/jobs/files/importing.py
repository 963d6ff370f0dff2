"""The job that reads a file, and leaves what was in it in a .blend to append."""

from pathlib import Path
from typing import Any

import bmesh
import bpy
from mathutils import Matrix

from ....core import text_formats
from ....core.errors import AxiomError, nearest
from ....core.report import Json
from ....safety.workload import Estimate
from ...inspection.arrays import read_all
from ...inspection.meshes import face_count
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
        factor *= _append(source, names)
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
    bmesh.ops.remove_doubles(shape, verts=[vertex for vertex in shape.verts if vertex.is_boundary], dist=1e-6)
    if len(shape.faces) == len(mesh.polygons):  # Otherwise merging removed faces that lay on each other.
        shape.to_mesh(mesh)
        mesh.normals_split_custom_set(read_all(mesh.attributes["kept"].data, "vector", "f4", 3))
    shape.free()
    mesh.attributes.remove(mesh.attributes["kept"])


def _append(source: Path, names: list[str] | None) -> float:
    """Appends a .blend file's objects, or only those named. Returns the metres in that file's unit."""
    libraries: Any = bpy.data.libraries
    scene: Any = bpy.context.scene
    try:
        with libraries.load(str(source)) as (available, wanted):
            known, wanted.objects, wanted.scenes = list(available.objects), available.objects, available.scenes[:1]
    except OSError as error:
        raise AxiomError(str(error)) from None
    by_name = {name: item for name, item in zip(known, wanted.objects, strict=True) if item}
    if missing := [name[:100] for name in names or () if name not in by_name]:
        similar = ", ".join(map(repr, nearest(missing[0], by_name) or known[:10]))
        raise AxiomError(f"It has no object named {missing[0]!r}. The nearest names: {similar}.")
    asked = [by_name[name] for name in names] if names else []
    chosen = {*asked, *(child for item in asked for child in item.children_recursive)} or set(by_name.values())
    for item in list(chosen):  # An object needs its parents to keep its place.
        while item := item.parent:
            chosen.add(item)
    for item in chosen:
        scene.collection.objects.link(item)
    units = wanted.scenes[0].unit_settings if wanted.scenes else None
    return float(units.scale_length) if units and units.system != "NONE" else 1.0


def _check(items: list[Any]) -> None:
    if not items:
        raise AxiomError("It holds no objects. It may be damaged, or of another format than its name says.")
    if len(items) > _MAX_OBJECTS:
        raise AxiomError(f"It holds {len(items):,} objects, and the limit is {_MAX_OBJECTS:,}.")
    faces = Estimate(sum(len(mesh.polygons) for mesh in {item.data for item in items if item.type == "MESH"}))
    if faces.is_excessive:
        raise AxiomError(faces.describe("It is too heavy") + ".")
