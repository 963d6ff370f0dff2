"""Bringing in models from other files."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ....core.text_formats import clean_gltf
from ....safety.workload import estimate_of
from ...execution.call import current_call
from ...execution.own_steps import changing
from ...execution.phases import Waiting
from ...execution.registry import note, tool
from ...inspection.credits import give_credit
from ...inspection.description import some_names
from ...inspection.meshes import face_count
from ...inspection.rest_pose import rest_extent
from ...inspection.space import evaluate, extent, metres_per_unit
from ...jobs.files.clips import find_clips, frame_range, frames_per_second, keyed_rate
from ...jobs.files.contents import listed, listed_clips, shape_keys_of
from ...jobs.files.formats import FORMATS, METRES_IN, Unit, format_of, is_built_in
from ...jobs.files.importing import RESULT_FILE, import_to_blend
from ...jobs.files.textures import materials_of
from ...jobs.job import Job
from ..common.arguments import Vector3
from ..common.editing import bounds, in_units, usable_collection
from ..common.moving import move
from ..common.paths import PathArgument, file_to_read

_MAX_BYTES = 2**30
_LEAST_SECONDS = 120


@tool("reads")
def list_file_formats() -> Json:
    """Which file types this Blender can import and export, and what each can hold, to choose one for a game engine,
    the web or a 3D printer."""
    return {
        "formats": [
            {
                "name": entry.name,
                "extensions": list(entry.suffixes),
                "import": is_built_in(entry),
                "export": is_built_in(entry) and bool(entry.exporter),
                "holds": entry.holds,
            }
            for entry in FORMATS
        ]
    }


@tool("changes")
def import_file(
    path: PathArgument,
    unit: Annotated[Unit | None, "what 1 in the file means; default MM for STL, and M for OBJ and PLY"] = None,
    object_names: Annotated[list[str] | None, "of a .blend: only these, with their children"] = None,
    location: Annotated[Vector3, "where the file's origin goes, in metres"] = (0, 0, 0),
) -> Waiting[Json]:
    """Load a 3D model from a file into the scene: glTF, GLB, OBJ, STL, PLY, FBX or USD, or append objects from another
    .blend. It arrives at its real size, and the reply gives the new objects' names and dimensions."""
    entry = format_of(path)
    if object_names and entry.name != "Blender":
        raise AxiomError("object_names chooses from a .blend file only. Other formats are imported whole.")
    source = file_to_read(path, _MAX_BYTES)
    call = current_call()
    call.budget.spend(estimate_of("import_mb", source.stat().st_size / 1e6), source.name)
    unit = unit or entry.usual_unit
    try:
        result = yield from import_model(source, METRES_IN[unit or "M"], location, names=object_names)
    finally:  # The warning comes last, since the step that adds the objects replaces the findings.
        call.warn_if_newer(source)
    if entry.usual_unit:
        note(f"{entry.name} files state no unit, so this was read as {unit}. If the size is wrong, give another unit.")
    return result


def import_model(
    source: Path, metres: float, location: Vector3, *, names: list[str] | None = None, asset: Json | None = None
) -> Waiting[Json]:
    """Reads a file in a second Blender, then adds its objects to the scene as one step.

    `metres` is the length of the file's unit. `asset` is the source and licence to credit.
    """
    scene: Any = bpy.context.scene
    task = partial(import_to_blend, factor=metres / metres_per_unit(), names=names, fps=scene.render.fps)
    seconds = max(current_call().request.permissions.timeout, _LEAST_SECONDS)
    with tempfile.TemporaryDirectory(prefix="axiom-import-") as kept:

        def keep(answer: Json, folder: Path) -> Json:
            shutil.move(folder / RESULT_FILE, kept)
            return answer

        try:
            task = partial(
                task, path=str(clean_gltf(source, Path(kept)) if source.suffix.lower() == ".gltf" else source)
            )
            activity = f"Importing {source.name}"
            answer = yield Job(task, keep, seconds, copies_file=False, activity=activity)
        except AxiomError as error:
            cause = str(error).strip().rpartition("\n")[2]  # An add-on's error is a whole traceback.
            raise AxiomError(f"{source.name} cannot be imported as {format_of(source.name).name}. {cause}") from None

        def add_imported_objects() -> Json:
            for name in ("objects", "faces"):
                current_call().budget.spend(estimate_of(name, answer[name]), source.name)
            items = _append(answer, Path(kept))
            for item in (item for item in items if any(location) and not item.parent):
                move(item, Matrix.Translation(in_units(location)))
            evaluate()
            measured = {"faces": sum(map(face_count, items)), **extent(*bounds(items)), **rest_extent(items)}
            # Materials too, since they outlast an object that is joined to another.
            credit = {"credit": give_credit([*items, *materials_of(items)], asset)} if asset else {}
            return {"objects": some_names(items), "count": len(items), **measured, **_extras(items), **credit}

        result: Json = yield from changing(add_imported_objects)
        return result


def _extras(items: list[Any]) -> Json:
    """The materials, rigs, shape keys and clips that came with the objects, for each kind of which there are any."""
    keys = [name for item in items if (block := shape_keys_of(item)) for name in block.key_blocks.keys()[1:]]
    clips = find_clips(items)
    ranges = {name: frame_range(uses) for name, uses in clips.items()}
    if (rate := keyed_rate(clips)) != frames_per_second():
        note(
            f"The clips were made at {rate:g} fps and the scene has {frames_per_second():g}. They play at their own "
            "speed, with keys between frames. That needs no fix: exports use the clips' own rate."
        )
    found = {
        "materials": listed([material.name for material in materials_of(items)]),
        "rigs": listed([item.name for item in items if item.type == "ARMATURE"]),
        "shape_keys": listed(keys),
        "clips": listed_clips({name: (end - start) / frames_per_second() for name, (start, end) in ranges.items()}),
    }
    return {kind: listing for kind, listing in found.items() if listing["count"]}


def _append(answer: Json, folder: Path) -> list[Any]:
    libraries: Any = bpy.data.libraries
    known = set(libraries)
    with libraries.load(str(folder / RESULT_FILE)) as (_, wanted):
        wanted.objects = answer["names"]
    collection = usable_collection()
    for item in wanted.objects:
        item.use_fake_user = False
        collection.objects.link(item)
        if item.animation_data:  # Or it would keep the pose that it had in the job, like a change with no keyframe.
            item.update_tag(refresh={"TIME"})
    for library in [library for library in libraries if library not in known and not library.users_id]:
        libraries.remove(library)
    for sentence in answer["notes"]:
        note(sentence)
    return list(wanted.objects)
