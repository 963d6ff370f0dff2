"""Lessons and recipes that the user and their team keep. The worker reads and writes the files."""

import json
from typing import Annotated, Any

import bpy

from ...core.errors import AxiomError
from ...core.markdown import fenced, unfenced
from ...core.report import Json
from ...core.services import Services
from ...core.settings import load_settings
from ...safety.policy import Blocked, Policy
from ..execution.call import current_call
from ..execution.registry import tool
from ..execution.schema import Between
from ..execution.script import check_script
from ..inspection.summary import describe_scene
from ..worker_link.connection import worker

Tags = Annotated[list[str] | None, "words to find it by"]
Folder = Annotated[str, "user, or a writable team folder's name"]
_MAX_CALL_CHARACTERS = 800


def _team_folders() -> list[Json]:
    return load_settings().team_folders


def _save(subfolder: str, title: str, body: str, tags: list[str] | None, folder: str) -> Json:
    return worker.ask(
        Services.save_lesson,
        subfolder=subfolder,
        title=title,
        body=body,
        tags=tags or [],
        folder=folder,
        team_folders=_team_folders(),
    )


@tool("reads")
def search_lessons(query: str, limit: Annotated[int, Between(1, 20)] = 5) -> Any:
    """Search the lessons, recipes, skills and studio conventions that the user and their team have saved."""
    return worker.ask(Services.search_lessons, query=query, limit=limit, team_folders=_team_folders())


@tool("reads")
def read_lesson(id: Annotated[str, "from search_lessons"]) -> Any:
    """Read the whole of a saved lesson, recipe or skill."""
    return worker.ask(Services.read_lesson, name=id, team_folders=_team_folders())


@tool("writes")
def save_lesson(title: str, text: Annotated[str, "Markdown"], tags: Tags = None, folder: Folder = "user") -> Any:
    """Remember something for later conversations: a pitfall and its fix, or a convention that the user stated."""
    return _save("lessons", title, text, tags, folder)


@tool("writes")
def save_recipe(title: str, code: str, description: str = "", tags: Tags = None, folder: Folder = "user") -> Any:
    """Save a script that has worked, to be found and reused later. It is checked as execute_code would, but not run."""
    if not (code := unfenced(code)).strip():
        raise AxiomError("A recipe needs code.")
    try:
        check_script(code, Policy.NORMAL)
    except Blocked as refusal:
        raise AxiomError(f"That script would be refused, so it was not saved. {refusal}") from None
    body = f"{description}\n\nWritten for Blender {bpy.app.version_string}.\n\n{fenced(code)}"
    return _save("recipes", title, body, tags, folder)


@tool("writes")
def capture_workflow_snapshot(title: str, notes: str = "", tags: Tags = None, folder: Folder = "user") -> Any:
    """Save how the scene was just built: the latest steps that changed it, with a summary of the scene as it stands."""
    calls = current_call().request.memory.changing_calls
    steps = [f"{call['tool']} {call['arguments']}"[:_MAX_CALL_CHARACTERS] for call in calls]
    scene = json.dumps(describe_scene(), ensure_ascii=False)
    body = "\n\n".join((notes, "## Steps", fenced("\n".join(steps), "text"), "## Scene", fenced(scene, "json")))
    return _save("snapshots", title, body, tags, folder)


@tool("reads")
def knowledge_stats() -> Any:
    """Count the saved lessons, recipes and drafts, list their folders, and name the commonest errors."""
    return worker.ask(Services.lesson_stats, team_folders=_team_folders())
