"""Writing models for other programs."""

import filecmp
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.modes import flush_edit_mode
from ...execution.registry import free, tool
from ...execution.written_files import WrittenFiles, check_untouched, stamp_of
from ...inspection.description import MAX_NAMES, some_names
from ...inspection.meshes import WITH_SURFACE
from ...inspection.space import metres_per_unit
from ...jobs.files.exporting import RESULT_FOLDER, export_objects
from ...jobs.files.formats import METRES_IN, Unit, format_of
from ...jobs.files.poses import shown_pose
from ...jobs.job import Job
from ..common.paths import file_to_write
from .export_choice import choose_objects

_SECONDS = 3_600
_COMPANIONS = {".obj": ".mtl", ".gltf": ".bin"}


@tool("writes", cost=free)
def export_file(
    path: Annotated[str, "its ending sets the format; a relative path starts at the open file's folder"],
    object_names: Annotated[list[str] | None, "with their children and rigs; default all visible models"] = None,
    unit: Annotated[Unit | None, "for STL, OBJ and PLY; default MM for STL, as slicers expect, else M"] = None,
    animation: bool = True,
    colliders: Annotated[bool, "false for the web, where they would be drawn"] = True,
) -> Job:
    """Save models in another program's format, with modifiers applied and at their real size: GLB or glTF for the web
    and Godot, FBX for Unity and Unreal, STL for a 3D printer's slicer, OBJ, PLY or USD. The scene does not change.
    The reply says what the file holds and what was left out."""
    entry = format_of(path)
    if not entry.exporter:
        raise AxiomError("save_file writes .blend files.")
    if unit not in (None, "M") and not entry.usual_unit:
        raise AxiomError(f"{entry.name} files state their own unit, so leave unit out.")
    unit = unit or entry.usual_unit or "M"
    flush_edit_mode()
    choice = choose_objects(object_names, entry, with_colliders=colliders)
    items = choice.items
    if not any(item.type in WITH_SURFACE or item.is_instancer for item in items) and (entry.usual_unit or not items):
        raise AxiomError("There is nothing with a surface to export. Name the objects in object_names.")
    target = file_to_write(path)
    allowed = [target]
    if (suffix := _COMPANIONS.get(target.suffix.lower())) and target.with_suffix(suffix).exists():
        allowed.append(file_to_write(str(target.with_suffix(suffix))))
    stamps, written = {path: stamp_of(path) for path in allowed}, current_call().request.written
    names, notes = [item.name for item in items], []
    if choice.companions:
        notes.append(f"Meshes that engines know by name went in too: {', '.join(some_names(choice.companions))}.")

    def finish(answer: Json, folder: Path) -> Json:
        others = _deliver(folder, target, stamps, written)
        missing = set(answer["missing"])
        kept = [name for number, name in enumerate(names) if number not in missing]
        shown = kept if len(kept) <= MAX_NAMES else [*kept[:MAX_NAMES], f"... and {len(kept) - MAX_NAMES} more"]
        result: Json = {"path": str(target), "bytes": target.stat().st_size, "format": entry.name, "unit": unit}
        result |= {"objects": shown, "count": len(kept), "holds": answer.get("holds"), "left_out": answer["left_out"]}
        if stamps[target]:
            notes.append("It replaced the earlier file of that name.")
        if others:
            result["other_files"] = others[:MAX_NAMES]
        if "unread" in answer:
            notes.append(f"The file could not be read back, so it may be damaged or lack more: {answer['unread']}")
        return result | ({"note": " ".join(said)} if (said := [*notes, *answer["notes"]]) else {})

    task = partial(
        export_objects,
        file_name=target.name,
        keys=[(item.name, item.library and item.library.name) for item in items],
        skipped=choice.skipped,
        unit=unit,
        factor=metres_per_unit() / METRES_IN[unit],
        animation=animation,
        pose=shown_pose(items),
    )
    return Job(task, finish, _SECONDS)


def _deliver(folder: Path, target: Path, allowed: dict[Path, str | None], written: WrittenFiles) -> list[str]:
    """Moves the exported files from the job's folder to beside `target`. Returns the names of its companions.

    `allowed` has the files that may be replaced, each with the stamp that it had when that was allowed.
    """
    made = folder / RESULT_FOLDER
    files = {target.parent / path.relative_to(made): path for path in made.rglob("*") if path.is_file()}
    # Some exporters write the ending in lower case.
    files = {
        target if str(destination).casefold() == str(target).casefold() else destination: path
        for destination, path in files.items()
    }
    if target not in files:
        raise AxiomError("Blender's exporter wrote no file.")
    others = [destination.name for destination in files if destination != target]
    for destination, path in list(files.items()):
        if destination in allowed:
            check_untouched(destination, allowed[destination])
        elif destination.exists() and destination not in written:
            if not filecmp.cmp(destination, path, shallow=False):
                raise AxiomError(f"That would replace {destination} with a different file. Export to another folder.")
            del files[destination]  # It may be the artist's own texture, which must not become the request's.
    for destination, path in files.items():
        destination.parent.mkdir(exist_ok=True)
        # Moved to a temporary name first, so that a full disk cannot leave half a file in place of a whole one.
        Path(shutil.move(path, destination.with_name(f".{folder.name}"))).replace(destination)
        written.add(destination)
    return others
