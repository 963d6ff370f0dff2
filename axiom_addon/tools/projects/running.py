"""Running stages so that a crash at any moment loses only the stage that was under way.

For each stage: the progress file records its start, it runs, the scene is saved, and the progress file records its end.
The scene's `Mark` counts the stages that it holds. After a crash between the last two steps the scene is ahead of the
progress file, which is then brought up to date.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from ....core.errors import AxiomError
from ....core.report import Finding, Json
from ....safety.approval import NeedsApproval
from ....safety.credentials import without_credentials
from ....safety.policy import Stopped
from ....safety.truncation import cut_to
from ....storage.project import LATEST_FILE, MAX_STAGES, OUTPUT_FOLDER, PLAN_FILE, PROGRESS_FILE, Progress, Project
from ...execution.call import current_call
from ...execution.change_history import remaining_warnings
from ...execution.late_stop import StoppedByUser
from ...execution.own_steps import changing, own_step
from ...execution.phases import Pause, Waiting
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.fingerprint import fingerprint
from ...inspection.project_mark import Mark
from ..common.arguments import unknown_name_error
from .access import ProjectDir, held_project, keep_for_rollback
from .approved_paths import granted
from .checkpoints import keep_latest, keep_open_scene
from .planning import describe_progress
from .scene_files import ask_to_replace_latest, mark_scene, restore_scene, save_scene
from .steps import tool_of

_LISTED_RESULTS = 12
_RESULT_BYTES = 1_200
_ERROR_CHARACTERS = 1_000
_RETRY_ADVICE = "Name it in retry_stage_ids to try again, or change it with replace_stage_ids of add_generation_stages."


@tool("changes")
def run_generation_project(
    project_dir: ProjectDir = None,
    max_stages: Annotated[int | None, "default: all that are left", Between(1, MAX_STAGES)] = None,
    retry_stage_ids: Annotated[list[str] | None, "failed or interrupted stages to try again"] = None,
    confirm_scene: Annotated[
        bool, "load the project's scene over an outdated one, or take an unrelated scene as the project's"
    ] = False,
) -> Waiting[Json]:
    """Run or resume a project's stages in order, saving the scene after each. A finished stage is never repeated. It
    stops at a failed or interrupted stage until that is named in retry_stage_ids, and refuses a scene that is not the
    project's. Call it alone: then each stage is an undo step, and Blender stays usable."""
    with held_project(project_dir) as project:
        retried, ids = set(retry_stage_ids or ()), [stage["id"] for stage in project.stages]
        if unknown_ids := retried.difference(ids):
            raise unknown_name_error("stage", min(unknown_ids), ids)
        ask_to_replace_latest(project)
        keep_for_rollback(project.folder, LATEST_FILE, PROGRESS_FILE, PLAN_FILE)
        yield from _ensure_project_scene(project, is_confirmed=confirm_scene)
        call, first = current_call(), project.progress.done
        results: deque[Json] = deque(maxlen=_LISTED_RESULTS)
        notes: dict[str, str] = {}
        for index in range(first, min(first + (max_stages or MAX_STAGES), len(ids))):
            if ids[index] == project.progress.started and ids[index] not in retried:
                raise AxiomError(_why_stopped(project))
            if index > first:
                yield Pause((f"Stage {index + 1} of {len(ids)}: {ids[index]}", index / len(ids)))
            result = yield from _run_stage(project, index)
            if isinstance(result, dict) and "note" in result:
                notes[ids[index]] = result["note"]
            results.append({"id": ids[index], "result": cut_to(result, _RESULT_BYTES)})
        if len(call.own_steps) > 1:
            call.report.findings = [Finding(**warning) for warning in remaining_warnings(call.own_steps)]
        listed = {entry["id"] for entry in results}
        earlier = [{"id": key, "note": text} for key, text in notes.items() if key not in listed][:_LISTED_RESULTS]
        found = {"ran": project.progress.done - first, **describe_progress(project), "last_results": list(results)}
        return found | ({"earlier_notes": earlier} if earlier else {})


def _why_stopped(project: Project) -> str:
    progress = project.progress
    cause = f"failed: {progress.error}" if progress.error else "was interrupted. Any file that it wrote may be there."
    return f"The project stands at stage {progress.started!r}, which {cause} {_RETRY_ADVICE}"


def _ensure_project_scene(project: Project, *, is_confirmed: bool) -> Waiting[None]:
    """Makes sure that the open scene is the one that the next stage builds on, if there is a next stage."""
    mark, progress = Mark.of_scene(), project.progress
    is_own = bool(mark and mark.id == project.id)
    if mark and mark.fits(project) and mark.stages >= progress.in_scene:
        _catch_up_with_scene(project, mark.stages)
        return
    is_start = not mark and fingerprint() == project.start
    if is_start and not progress.in_scene:
        return
    if is_own or is_start:
        cause = "as after a crash or an undo" if is_own else "since it is like the one that the project began with"
        problem = f"The open scene lacks stages that the project has finished, {cause}."
        offer = "load the project's saved scene in its place; one undo brings this one back"
    else:
        problem = f"The open scene is not that of the project {project.name!r}."
        offer = "go on in this scene all the same, without the finished stages"
    advice = f"Open {project.folder / LATEST_FILE}, or give confirm_scene to {offer}."
    if not is_confirmed:
        if progress.done < len(project.stages):
            raise AxiomError(f"{problem} {advice}")
        note(f"{problem} {advice}")
    elif is_own or is_start:
        if is_own:
            keep_open_scene(project)
        _catch_up_with_scene(project, (yield from changing(lambda: restore_scene(project, LATEST_FILE))))
        note("The project's saved scene was loaded.")
    elif progress.done < len(project.stages):
        keep_latest(project, "Before another scene was taken")
        yield from changing(lambda: mark_scene(project, progress.in_scene))
        save_scene(project, LATEST_FILE)


def _catch_up_with_scene(project: Project, stages: int) -> None:
    """Saves the scene and updates the progress file, if the scene holds another number of stages than recorded."""
    if stages != project.progress.in_scene:
        save_scene(project, LATEST_FILE)
        project.write_progress(Progress(stages, stages))


@contextmanager
def _as_stage(project: Project, index: int) -> Iterator[None]:
    """Lets the request use the project's paths, and marks each change as this stage's."""
    request, folder = current_call().request, project.folder
    options, with_each_change = request.options, request.with_each_change
    request.options = replace(options, waits_for_renders=True)  # A render has to be finished before its stage is.
    request.with_each_change = partial(mark_scene, project, index + 1)
    try:
        with request.allowing_paths(
            folder, *granted(project), relative_to=folder, replaceable_folder=folder / OUTPUT_FOLDER
        ):
            yield
    finally:
        request.options, request.with_each_change = options, with_each_change


def _run_stage(project: Project, index: int) -> Waiting[Any]:
    stage, earlier = project.stages[index], project.progress
    project.write_progress(started := replace(earlier, started=stage["id"], error=""))
    try:
        entry = tool_of(stage["op"])
        known = {"seed": project.seed_of(stage), "project_dir": str(project.folder)}
        with _as_stage(project, index):
            result = yield from own_step(entry, {k: v for k, v in known.items() if entry.takes(k)} | stage["params"])
    except (NeedsApproval, GeneratorExit, StoppedByUser) as stop:  # An approval, or Stop: the stage changed nothing.
        project.write_progress(earlier)
        stop.add_note(f"Stage {stage['id']!r} is waiting. The stages before it are done.")
        raise
    except (Exception, Stopped) as failure:
        error = without_credentials(str(failure)[:_ERROR_CHARACTERS]) or type(failure).__name__
        project.write_progress(replace(started, error=error))
        if not current_call().baseline:
            failure.add_note(f"Stage {stage['id']!r} failed, and the {index} before it are done. {_RETRY_ADVICE}")
        raise
    is_in_scene = bool((mark := Mark.of_scene()) and (mark.id, mark.stages) == (project.id, index + 1))
    if is_in_scene:
        save_scene(project, LATEST_FILE)
    project.write_progress(Progress(index + 1, index + 1 if is_in_scene else earlier.in_scene))
    return result
