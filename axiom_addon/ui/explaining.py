"""Asking about Blender itself: the error that it has just shown, and any button or setting."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy

from ...storage.prompts import Draft
from ...transcript.entries import Subject
from .chat import chat
from .commands import FINISHED, command, registered
from .scripts import ask_for_fix, text_that_failed
from .sidebars import areas, is_showing, redraw, sidebars
from .widgets import Button, Pane, button, translated

if TYPE_CHECKING:
    from ..inspection.reports import BlenderReport

_QUOTED_CHARACTERS = 300
# The message that the panel offers to explain.
_offered: "BlenderReport | None" = None
# The button whose menu Ask Axiom was last chosen from.
asked_button = Subject()


def _look_for_problem() -> None:
    global _offered
    text_editors = [area for area in areas() if area.type == "TEXT_EDITOR"]
    if text_editors or any(map(is_showing, sidebars())):
        from ..inspection.reports import recent_problem

        if (problem := recent_problem()) != _offered:
            _offered = problem
            redraw()
            for area in text_editors:
                area.tag_redraw()


def watch_for_problem(*_: object) -> None:
    """Blender has no handler for reports, but it redraws the status bar for each. So that calls this."""
    if not bpy.app.timers.is_registered(_look_for_problem):
        bpy.app.timers.register(_look_for_problem)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_opening(*_: object) -> None:
    from ..inspection.reports import start_afresh

    start_afresh()


def shut_down() -> None:
    if bpy.app.timers.is_registered(_look_for_problem):
        bpy.app.timers.unregister(_look_for_problem)


def _gist(report: "BlenderReport") -> str:
    """A traceback's last line says what went wrong."""
    text = report.text.strip()
    return (text.rpartition("\n")[2] if "Traceback (most recent" in text else text)[:_QUOTED_CHARACTERS]


def draw_problem(pane: Pane) -> None:
    watch_for_problem()  # The status bar may be hidden.
    if _offered:
        box = pane.box()
        box.text(_gist(_offered), "CANCEL" if _offered.kind == "error" else "ERROR", limit=4)
        fix = [_fix_button()] if text_that_failed(_offered.text) else []
        box.buttons(*fix, button("explain_problem", "Explain", "QUESTION"), button("dismiss_problem", "", "X"))


def _fix_button() -> Button:
    return button("fix_failed_script", "Fix with Axiom")


def draw_in_text_header(header: Any, context: Any) -> None:
    if _offered and context.space_data.text and text_that_failed(_offered.text) == context.space_data.text:
        _fix_button().draw(header.layout)


@command("Fix with Axiom")
def fix_failed_script() -> None:
    """Send the error and the script to the model, which mends it and tries it on a copy of the file"""
    if _offered and (text := text_that_failed(_offered.text)):
        ask_for_fix(text, _offered.text)
        dismiss_problem()


@command("Explain")
def explain_problem() -> None:
    """Ask the model what this message from Blender means, and what to do about it. Nothing is changed"""
    if _offered:
        quoted = json.dumps(" ".join(_gist(_offered).split()), ensure_ascii=False)
        prompt = translated("Blender says {message}. Why, and what should I do?", message=quoted)
        chat.submit(Draft(prompt), Subject(is_only_explained=True))
        dismiss_problem()


@command("Dismiss")
def dismiss_problem() -> None:
    """Hide this message"""
    global _offered
    from ..inspection.reports import note_dealt_with

    if _offered:
        note_dealt_with(_offered)
        _offered = None


def draw_in_button_menu(menu: Any, context: Any) -> None:
    if getattr(context, "button_prop", None) or getattr(context, "button_operator", None):
        menu.layout.separator()
        menu.layout.operator("axiom.ask_about_button", icon="QUESTION")


@registered
class AXIOM_OT_ask_about_button(bpy.types.Operator):
    """Ask Axiom what this does, or to do something with it"""

    bl_idname = "axiom.ask_about_button"
    bl_label = "Ask Axiom"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        global asked_button
        from ..inspection.buttons import describe_button

        asked_button = Subject(*describe_button(context))
        bpy.ops.wm.call_panel("INVOKE_DEFAULT", name="AXIOM_PT_button_prompt", keep_open=False)
        return FINISHED


def ask_about_button(question: str) -> None:
    """With no question, it asks for an explanation."""
    name = json.dumps(asked_button.label, ensure_ascii=False)
    prompt = question or translated("What does {name} do, and when would I use it?", name=name)
    chat.submit(Draft(prompt), replace(asked_button, is_only_explained=not question))
