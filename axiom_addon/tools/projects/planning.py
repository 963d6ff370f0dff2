"""Starting a project, planning its stages, and reading its status."""

import os
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from ....core.errors import AxiomError
from ....core.report import Json
from ....storage.project import LATEST_FILE, MAX_STAGES, PLAN_FILE, PROGRESS_FILE, Progress, Project
from ....storage.records import LOCK_FILE, is_locked
from ....storage.reviews import Reviews
from ...execution.call import current_call
from ...execution.registry import find_tool, note, tool
from ...execution.schema import Between
from ...inspection.fingerprint import fingerprint
from ...inspection.project_mark import Mark
from ..common.arguments import unknown_name_error
from .access import ProjectDir, held_project, holding_lock, keep_for_rollback, permitted_folder, project_folder
from .approved_paths import grant
from .scene_files import mark_scene, save_scene
from .steps import checked_name, paths_in, prefixing_errors, storable

_LISTED_CHECKPOINTS = 20


class Stage(TypedDict):
    id: str
    detail_level: NotRequired[Annotated[Literal["macro", "meso", "micro"], "large forms, parts, or surface"]]
    op: Annotated[str, "a tool's name"]
    params: NotRequired[Annotated[dict[str, Any], "its arguments; a relative path starts at the project's folder"]]


def describe_progress(project: Project, *, is_running: bool = False) -> Json:
    progress, total = project.progress, len(project.stages)
    found: Json = {"project_dir": str(project.folder), "stages_done": progress.done, "stages_total": total}
    found["finished"] = progress.done == total
    if progress.done < total:
        state = project.state_of(progress.done, is_running=is_running)
        found["next_stage"] = {"id": project.stages[progress.done]["id"], "state": state}
        if state == "failed":
            found["next_stage"]["error"] = progress.error
    return found


@tool("changes")
def create_generation_project(
    project_dir: Annotated[str, "a folder that holds no project yet"],
    name: Annotated[str | None, "default: the folder's"] = None,
    seed: Annotated[int, "for the stages that take one and are given none"] = 0,
) -> Json:
    """Start a project for a long build in many stages, which can be resumed after a crash or on another day. It begins
    with the open scene, which then belongs to it. Go on with add_generation_stages."""
    if ((folder := permitted_folder(project_dir, writing=False)) / PLAN_FILE).exists():
        raise AxiomError(f"{folder} holds a project already. open_generation_project reads it.")
    if taken := [file for file in (PROGRESS_FILE, LATEST_FILE) if _is_foreign_file(folder, file)]:
        raise AxiomError(f"{folder / taken[0]} would be overwritten. Choose another folder.")
    project = Project(folder, uuid.uuid4().hex, checked_name(name or folder.name, "A name"), seed, fingerprint())
    if Mark.of_scene():
        note("The scene belonged to another project, and is this one's now.")
    with holding_lock(folder):
        keep_for_rollback(folder, LATEST_FILE, PROGRESS_FILE, PLAN_FILE)
        mark_scene(project, 0)
        project.write_progress(Progress())
        save_scene(project, LATEST_FILE)
        project.write_plan()  # Last, so that a folder with a plan is whole.
    current_call().beyond_undo.add(f"the folder {folder}")
    return {"name": project.name, "seed": seed, "project_dir": str(folder)}


def _is_foreign_file(folder: Path, file: str) -> bool:
    """Whether the file exists and is not left over from a crashed attempt at a project, which leaves a lock file."""
    return (folder / file).exists() and not (folder / LOCK_FILE).exists()


@tool("writes")
def add_generation_stages(
    stages: list[Stage],
    project_dir: ProjectDir = None,
    replace_stage_ids: Annotated[
        list[str] | None,
        "unfinished stages to drop; a new one with the same id takes that place, behind those listed before it",
    ] = None,
) -> Json:
    """Plan stages at the end of a project, from large forms to fine detail. Each is one catalog tool with its
    arguments, never raw code. They are checked and stored, all or none, and run_generation_project runs them."""
    with held_project(project_dir) as project:
        dropped = _unfinished(project, replace_stage_ids or [])
        if not (stages or dropped):
            raise AxiomError("Give at least one stage.")
        if (total := len(project.stages) - len(dropped) + len(stages)) > MAX_STAGES:
            raise AxiomError(f"That would make {total:,} stages, and the limit is {MAX_STAGES:,}.")
        taken = {stage["id"] for stage in project.stages} - dropped
        outside: set[Path] = set()
        in_place_of: dict[str, list[Json]] = {key: [] for key in dropped}
        unplaced: list[Json] = []
        for number, given in enumerate(stages, 1):
            with prefixing_errors(f"Stage {number}"):
                stage = storable({"id": "", "detail_level": "macro", "op": "", "params": {}, **given})
                if checked_name(stage["id"], "An id") in taken:
                    raise AxiomError(f"The id {stage['id']!r} is taken. To change that stage, see replace_stage_ids.")
                outside |= make_portable(stage, project.folder)
            taken.add(stage["id"])
            unplaced.append(stage)
            if stage["id"] in dropped:
                in_place_of[stage["id"]], unplaced = unplaced, []
        grant(project, outside)
        keep_for_rollback(project.folder, PLAN_FILE, PROGRESS_FILE)
        project.stages = [new for old in project.stages for new in in_place_of.get(old["id"], [old])] + unplaced
        project.write_plan()
        if project.progress.started in dropped:
            project.write_progress(replace(project.progress, started="", error=""))
        return {"added": len(stages), **describe_progress(project)}


def _unfinished(project: Project, ids: list[str]) -> set[str]:
    places = {stage["id"]: index for index, stage in enumerate(project.stages)}
    for given in ids:
        if given not in places:
            raise unknown_name_error("stage", given, places)
        if places[given] < project.progress.done:
            raise AxiomError(f"{given!r} is finished. Add a stage that corrects it, or use rollback_checkpoint.")
    return set(ids)


def make_portable(stage: Json, folder: Path) -> set[Path]:
    """Makes a stage's paths inside the project relative. Returns its other paths, once the user has allowed them."""
    outside, is_writing = set(), find_tool(stage["op"]).effect == "writes"
    for key, path in paths_in(stage["params"]).items():
        if (real := Path(os.path.realpath(path))).is_relative_to(folder):
            stage["params"][key] = real.relative_to(folder).as_posix()
        else:
            outside.add(current_call().permitted_path(str(path), writing=is_writing and not real.exists()))
    return outside


@tool("reads")
def open_generation_project(
    project_dir: ProjectDir = None,
    offset: Annotated[int | None, "the first stage to list; default: just before the next", Between(0, 1e6)] = None,
    limit: Annotated[int, Between(1, MAX_STAGES)] = 20,
) -> Json:
    """Read a project's status, to resume it: its stages and which are done, failed or interrupted, its checkpoints and
    its latest review. It neither loads nor changes a scene."""
    project = Project.read(folder := project_folder(project_dir))
    is_running, mark, total = is_locked(folder), Mark.of_scene(), len(project.stages)
    first = max(0, min(project.progress.done - 2, total - limit)) if offset is None else offset
    listed = range(first, min(first + limit, total))
    found = {
        "name": project.name,
        "seed": project.seed,
        **describe_progress(project, is_running=is_running),
        "scene_is_up_to_date": bool(mark and (mark.id, mark.stages) == (project.id, project.progress.in_scene)),
        "stages": [project.stages[n] | {"state": project.state_of(n, is_running=is_running)} for n in listed],
        "checkpoints": project.checkpoints[-_LISTED_CHECKPOINTS:],
        "latest_scene_file": str(folder / LATEST_FILE),
    }
    if bundle := (reviews := Reviews.read(folder)).latest_reviewed():
        found["latest_review"] = reviews.describe(bundle, fingerprint())
    return found | ({"offset": first, "more": "Give offset for other stages."} if len(listed) < total else {})
