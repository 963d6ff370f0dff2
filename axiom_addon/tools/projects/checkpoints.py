"""Named copies of a project's scene, and the way back to one."""

import shutil
import uuid
from itertools import takewhile
from typing import Annotated

from ....core.errors import AxiomError
from ....core.report import Json
from ....storage.project import LATEST_FILE, PLAN_FILE, PROGRESS_FILE, Progress, Project
from ....storage.records import file_in, now, writing_to
from ...execution.registry import TOOLS, free, note, tool
from ...inspection.fingerprint import fingerprint
from ...inspection.project_mark import Mark
from ..common.arguments import unknown_name_error
from .access import ProjectDir, held_project, keep_for_rollback
from .planning import describe_progress
from .scene_files import ask_to_replace_latest, restore_scene, save_scene
from .steps import checked_name

MAX_CHECKPOINTS = 1_000


def add_checkpoint(project: Project, name: str, stages_done: int, *, copies_latest: bool = False) -> Json:
    key = uuid.uuid4().hex[:8]
    record = {"id": key, "name": name, "file": f"checkpoints/{key}.blend", "time": now(), "stages_done": stages_done}
    keep_for_rollback(project.folder, file := str(record["file"]), PLAN_FILE)
    if copies_latest:
        with writing_to(target := file_in(project.folder, file)):
            shutil.copyfile(file_in(project.folder, LATEST_FILE), target)
    else:
        save_scene(project, file)
    project.checkpoints.append(record)
    project.write_plan()
    return record


def keep_latest(project: Project, name: str) -> None:
    """Keeps the project's saved scene as a checkpoint, before something other than a stage replaces it."""
    if (project.folder / LATEST_FILE).is_file():
        kept = add_checkpoint(project, name, project.progress.done, copies_latest=True)
        note(f"The scene that the project had is kept as the checkpoint {kept['id']}.")


def keep_open_scene(project: Project) -> None:
    """Keeps the open scene, with what was done to it by hand, before a saved one replaces it."""
    kept = add_checkpoint(project, "Before a rollback", _stages_done_in_scene(project))
    note(f"The scene that was open is kept as the checkpoint {kept['id']}.")


def _stages_done_in_scene(project: Project) -> int:
    mark, progress = Mark.of_scene(), project.progress
    stages = mark.stages if mark and mark.fits(project) else 0
    return progress.done if stages == progress.in_scene else stages


@tool("writes", cost=free)
def create_checkpoint(name: str = "Checkpoint", project_dir: ProjectDir = None) -> Json:
    """Save a named snapshot of a project's scene, to come back to with rollback_checkpoint. It is a copy in the
    project's folder, and the open file stays the open one."""
    with held_project(project_dir) as project:
        mark, progress = Mark.of_scene(), project.progress
        if not (mark.fits(project) if mark else fingerprint() == project.start):
            raise AxiomError(f"The open scene is not that of the project {project.name!r}. save_file saves any scene.")
        if len(project.checkpoints) >= MAX_CHECKPOINTS:
            raise AxiomError(f"The project has {MAX_CHECKPOINTS:,} checkpoints, which is the limit.")
        done = _stages_done_in_scene(project)
        stage = project.stages[done] if done < len(project.stages) else None
        if stage and stage["op"] == "create_checkpoint" and stage["id"] == progress.started:
            done += 1  # This call is that stage. Counting it keeps a rebuild from making the checkpoint again.
        record = add_checkpoint(project, checked_name(name, "A name"), done)
        return record | {"path": str(project.folder / record["file"])}


@tool("destroys")
def rollback_checkpoint(
    checkpoint: Annotated[
        str, "its id or name (the newest of that name), or latest for the scene after the last finished stage"
    ],
    confirm_restore: Annotated[bool, "must be true: it replaces everything in the open file"] = False,
    project_dir: ProjectDir = None,
) -> Json:
    """Restore a project's scene from an earlier checkpoint. The stages after it count as not done again. One undo
    takes the restoring back, and the open file's path stays as it is."""
    with held_project(project_dir) as project:
        latest: Json = {"file": LATEST_FILE, "name": "latest", "stages_done": project.progress.done}
        known = {record[key]: record for key in ("name", "id") for record in project.checkpoints} | {"latest": latest}
        if not (record := known.get(checkpoint)):
            raise unknown_name_error("checkpoint", checkpoint, known)
        if not confirm_restore:
            raise AxiomError("This replaces everything in the open file. If that is wanted, give confirm_restore.")
        ask_to_replace_latest(project)
        keep_open_scene(project)
        stages = restore_scene(project, record["file"])
        if record is not latest or stages != project.progress.in_scene:
            keep_latest(project, "Last stage before a rollback")
            keep_for_rollback(project.folder, LATEST_FILE, PROGRESS_FILE)
            save_scene(project, LATEST_FILE)
            # Stages that left the scene alone, such as renders, were done too.
            later = project.stages[stages : max(stages, record["stages_done"])]
            done = stages + len(list(takewhile(lambda stage: not _changes_scene(stage), later)))
            project.write_progress(Progress(done, stages))
        return {"restored": record["name"], "file": record["file"], **describe_progress(project)}


def _changes_scene(stage: Json) -> bool:
    return stage["op"] not in TOOLS or TOOLS[stage["op"]].changes_scene
