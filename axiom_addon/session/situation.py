"""What a model is told along with the artist's words: the scene, what "this" means, and what Blender just reported."""

from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.wire import MAX_PROMPT_CHARACTERS
from ...transcript.entries import Subject
from ..execution.newer_files import warnings_for_open_file
from ..execution.selection import Selection, SelectionSwap
from ..inspection.context import in_viewport
from ..inspection.reports import latest_reports, recent_problem
from ..inspection.summary import describe_scene
from ..tools.scene.briefing import briefing
from .mentions import describe_mentions

_REPORTS = 8


def check_prompt(text: str) -> None:
    if not text.strip():
        raise AxiomError("The prompt is empty. Say what you want, such as: add a red sphere.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise AxiomError(f"The prompt has {len(text):,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}.")


def situation(text: str, subject: Subject, selection: Selection | None) -> Json:
    """The fields of a `Prompt` that belong to these words. `selection` is the one they were sent with, if not now."""
    swap = SelectionSwap(selection)
    swap.swap_in(enters_mode=True)
    try:
        with in_viewport():
            scene, outline, mentioned = describe_scene(about=text), _outline(), describe_mentions(text)
            layer: Any = bpy.context.view_layer
            chosen = layer.objects.selected[:]
            # In another editor, "this" is something else than the selected objects.
            read_ahead = briefing(text, [] if subject.details else chosen, chosen if subject.is_left_out else [])
    finally:
        swap.swap_out()
    if newer := warnings_for_open_file():
        scene["warnings"] = [finding.message for finding in newer.values()]
    if subject.is_left_out:
        scene = {key: value for key, value in scene.items() if not key.startswith("select")}
        scene |= {"active": None, "selected": []}
    is_about_problem = subject.is_only_explained and not subject.details
    reports = reversed(latest_reports(_REPORTS) if is_about_problem or recent_problem() else [])
    return {
        "text": text,
        "scene": scene,
        "outline": outline,
        "mentioned": mentioned,
        "briefing": {key: read for key, read in read_ahead.items() if key.removeprefix("object ") not in mentioned},
        "subject": subject.details,
        "leaves_out_selection": subject.is_left_out,
        "reports": [{report.kind: report.text} for report in reports],
    }


def _outline() -> dict[str, str]:
    scene: Any = bpy.context.scene
    return {item.name: item.type for item in scene.objects}
