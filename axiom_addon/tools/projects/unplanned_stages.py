"""Work that is done directly, and joins the project's plan as finished stages, so that a rebuild repeats it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ....core.errors import AxiomError
from ....core.report import Json
from ....storage.project import LATEST_FILE, MAX_STAGES, PLAN_FILE, PROGRESS_FILE
from ...execution.call import current_call
from ...execution.registry import note
from ...inspection.project_mark import Mark
from .access import held_project, keep_for_rollback
from .approved_paths import grant
from .planning import make_portable
from .scene_files import ask_to_replace_latest, mark_scene, save_scene
from .steps import storable


@contextmanager
def recording_as_stages(folder: Path, label: str, steps: list[Json]) -> Iterator[None]:
    """Adds `steps`, each an `op` with its `params`, to the plan as finished stages once the block has run them.

    If `folder` holds no project, the block just runs.
    """
    if not (folder / PLAN_FILE).exists():
        yield
        return
    with held_project(str(folder)) as project:
        mark, progress = Mark.of_scene(), project.progress
        if not (mark and mark.fits(project) and mark.stages == progress.in_scene):
            note("This scene is not the project's latest, so the project does not keep these changes.")
            yield
            return
        if len(project.stages) + len(steps) > MAX_STAGES:
            raise AxiomError(f"The project would have more than {MAX_STAGES:,} stages, which is the limit.")
        ask_to_replace_latest(project)
        stages = [
            storable({"id": f"{label} {uuid.uuid4().hex[:6]}", "detail_level": "micro", **step}) for step in steps
        ]
        outside = {path for stage in stages for path in make_portable(stage, folder)}
        with current_call().request.allowing_paths(folder, relative_to=folder):
            yield
        # In this order, a crash leaves either pending stages or a scene that is ahead of the progress file.
        grant(project, outside)
        keep_for_rollback(folder, LATEST_FILE, PROGRESS_FILE, PLAN_FILE)
        project.stages[progress.done : progress.done] = stages
        project.write_plan()
        mark_scene(project, done := progress.done + len(stages))
        save_scene(project, LATEST_FILE)
        project.write_progress(replace(progress, done=done, in_scene=done))
