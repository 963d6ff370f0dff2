"""Writing models for other programs."""

import filecmp
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.modes import flush_edit_mode
from ...execution.registry import free, tool
from ...inspection.description import some_names
from ...inspection.meshes import WITH_SURFACE
from ...inspection.space import metres_per_unit
from ...jobs.files.exporting import RESULT_FOLDER, export_objects
from ...jobs.files.formats import METRES_IN, Unit, format_of
from ...jobs.job import Job
from ..common.arguments import find_object, with_descendants
from ..common.paths import file_to_write

_SECONDS = 3_600
_COMPANIONS = {".obj": ".mtl", ".gltf": ".bin"}


@tool("writes", cost=free)
def export_file(
    path: Annotated[str, "its ending sets the format; a relative path starts at the open file's folder"],
    object_names: Annotated[list[str] | None, "with their children and rigs; default all visible models"] = None,
    unit: Annotated[Unit | None, "for STL, OBJ and PLY; default MM for STL, as slicers expect, else M"] = None,
    animation: bool = True,
) -> Job:
    """Save models in another program's format, with modifiers applied and at their real size: GLB or glTF for the web
    and Godot, FBX for Unity and Unreal, STL for a 3D printer's slicer, OBJ, PLY or USD. The scene does not change."""
    entry = format_of(path)
    if not entry.exporter:
        raise AxiomError("save_file writes .blend files.")
    if unit not in (None, "M") and not entry.usual_unit:
        raise AxiomError(f"{entry.name} files state their own unit, so leave unit out.")
    unit = unit or entry.usual_unit or "M"
    flush_edit_mode()
    items = _objects_to_export(object_names)
    if not any(item.type in WITH_SURFACE or item.is_instancer for item in items) and (entry.usual_unit or not items):
        raise AxiomError("There is nothing with a surface to export. Name the objects in object_names.")
    target = file_to_write(path)
    replaceable = {target}
    if (suffix := _COMPANIONS.get(target.suffix.lower())) and target.with_suffix(suffix).exists():
        replaceable.add(file_to_write(str(target.with_suffix(suffix))))
    described = {"format": entry.name, "unit": unit, "objects": some_names(items), "count": len(items)}
    names, factor = [item.name for item in items], metres_per_unit() / METRES_IN[unit]
    task = partial(export_objects, file_name=target.name, names=names, factor=factor, animation=animation)
    return Job(task, lambda answer, folder: _deliver(answer, folder, target, replaceable) | described, _SECONDS)


def _objects_to_export(names: list[str] | None) -> list[Any]:
    layer: Any = bpy.context.view_layer
    if names:
        named = list(map(find_object, names))
        # Hidden children, such as a Boolean's cutter, are left out.
        items = [item for item in with_descendants(named) if item in named or not item.hide_render]
    else:
        layer.update()
        visible = bpy.context.visible_objects or ()
        items = [item for item in visible if not item.hide_render and item.type not in ("CAMERA", "LIGHT")]
    rigs = [entry.object for item in items for entry in item.modifiers if entry.type == "ARMATURE" and entry.object]
    return list(dict.fromkeys([*items, *rigs]))


def _deliver(answer: Json, folder: Path, target: Path, replaceable: set[Path]) -> Json:
    """Moves the exported files from the job's folder to beside `target`, and describes them."""
    made = folder / RESULT_FOLDER
    files = {target.parent / path.relative_to(made): path for path in made.rglob("*") if path.is_file()}
    # Some exporters write the ending in lower case.
    files = {
        target if str(destination).casefold() == str(target).casefold() else destination: path
        for destination, path in files.items()
    }
    if target not in files:
        raise AxiomError("Blender's exporter wrote no file.")
    for destination, path in files.items():
        if (
            destination.exists()
            and destination not in replaceable
            and not filecmp.cmp(destination, path, shallow=False)
        ):
            raise AxiomError(f"That would replace {destination} with a different file. Export to another folder.")
    for destination, path in files.items():
        destination.parent.mkdir(exist_ok=True)
        # Moved to a temporary name first, so that a full disk cannot leave half a file in place of a whole one.
        Path(shutil.move(path, destination.with_name(f".{folder.name}"))).replace(destination)
    result: Json = {"path": str(target), "bytes": target.stat().st_size}
    if others := [destination.name for destination in files if destination != target]:
        result["other_files"] = others[:20]
    if answer["notes"]:
        result["note"] = " ".join(answer["notes"])
    return result
