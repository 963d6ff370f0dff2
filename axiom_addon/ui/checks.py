"""The Check panel: what `diagnose_render` or `check_delivery` last found, as a list with a Fix for each problem."""

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.delivery_targets import TARGET_NAMES
from ...core.errors import AxiomError
from ...core.report import Json
from .chat import chat
from .commands import command, registered, soon
from .pictures import draw_picture
from .step_commands import select_objects
from .widgets import Button, Pane, button, translated

# For each tool, the field of its result that holds the problems.
_LISTS = {"diagnose_render": "causes", "check_delivery": "problems"}
_SHOWN, _MAX_SHOWN = 8, 100
_ALL = "checks/all"
_SYMPTOMS = (
    "Too Dark",
    "Too Bright",
    "Pink",
    "Wrong Colors",
    "Something Is Missing",
    "Blurry",
    "Noisy",
    "Slow",
    "Unlike the Viewport",
)


@dataclass
class Listing:
    tool: str
    arguments: Json
    problems: list[Json]
    pictures: list[str]
    # What limits the result, such as another engine standing in.
    note: str
    target: Any
    is_stale: bool = False


listing: Listing | None = None


def on_step(step: Json) -> None:
    """Takes the list from any call of the two tools, so also from a model's."""
    global listing
    result = step["result"] if isinstance(step["result"], dict) else {}
    is_cut = any("get_cut_result" in hint for hint in step["hints"])  # Its fixes may then be incomplete.
    if isinstance(problems := result.get(_LISTS.get(step["tool"])), list) and not is_cut:
        listing = Listing(
            step["tool"],
            step["args"],
            problems,
            step.get("picture_files", []),
            result.get("note", ""),
            result.get("target", ""),
        )
    elif step["audit"]["undo_step"]:
        on_undo_or_redo()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_undo_or_redo(*_: Any) -> None:
    if listing:
        listing.is_stale = True


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def forget(*_: Any) -> None:
    global listing
    listing = None


def _problem(number: int) -> Json:
    if not listing or number >= len(listing.problems):
        raise AxiomError("That list is gone. Run the check again.")
    return listing.problems[number]


@command("Diagnose Render")
def diagnose_render(symptom: str) -> None:
    """Render a small picture as F12 would, and find what is wrong with it. This needs no model"""
    arguments = {"symptom": symptom} if symptom else {}
    soon(lambda: chat.run_step(translated("Diagnose Render"), "diagnose_render", arguments))


@registered
class AXIOM_MT_symptom(bpy.types.Menu):
    bl_label = "Symptom"
    bl_description = "Say what is wrong with the render, so that settings which may be meant are tried too"

    def draw(self, context: Any) -> None:
        for symptom in _SYMPTOMS:
            button("diagnose_render", symptom, symptom=symptom).draw(self.layout)


@command("Check Delivery")
def check_delivery(target: str) -> None:
    """Find what would go wrong there. This needs no model"""
    soon(lambda: chat.run_step(translated("Check Delivery"), "check_delivery", {"target": target}))


@registered
class AXIOM_MT_delivery(bpy.types.Menu):
    bl_label = "Check Delivery"
    bl_description = "Check the scene for a game engine, the web, a 3D printer or a render farm"

    def draw(self, context: Any) -> None:
        for target, label in TARGET_NAMES.items():
            button("check_delivery", label, target=target).draw(self.layout)


@command("Select")
def select_problem(number: int) -> None:
    """Select what this is about"""
    select_objects(_problem(number)["objects"])


@command("Fix")
def fix_problem(number: int) -> None:
    """Make this change as one undo step, and check again"""
    fix = _problem(number)["fix"]
    assert listing
    steps = [(fix["tool"], fix["arguments"]), (listing.tool, listing.arguments)]
    soon(lambda: chat.run_steps(fix["label"], steps))


def draw_checks(pane: Pane) -> None:
    column = pane.layout.column(align=True)
    column.enabled = not chat.is_busy
    row = column.row(align=True)
    button("diagnose_render", "Diagnose Render", "RENDER_STILL").draw(row)
    row.menu("AXIOM_MT_symptom", text="", icon="DOWNARROW_HLT")
    column.menu("AXIOM_MT_delivery", icon="EXPORT")
    if not listing:
        return
    if target := listing.target:
        pane.dimmed().text(translated(TARGET_NAMES.get(target, target)))
    for path in listing.pictures:
        draw_picture(pane, path, largest=8)
    if listing.is_stale:
        pane.dimmed().say("Stale: something has changed since.")
    if not listing.problems:
        pane.say("No problem was found.", "CHECKMARK")
    if listing.note:
        pane.dimmed().text(listing.note)
    shown = listing.problems[: _MAX_SHOWN if _ALL in chat.unfolded else _SHOWN]
    for number, problem in enumerate(shown):
        _draw_problem(pane.box(), problem, number)
    if (rest := len(listing.problems) - len(shown)) and _ALL in chat.unfolded:
        pane.count_of_rest(rest)
    elif rest:
        pane.link(button("fold", "Show all", "ADD", key=_ALL))


def _draw_problem(pane: Pane, problem: Json, number: int) -> None:
    icon = "ERROR" if problem["severity"] == "warning" else "INFO"
    if problem["objects"]:
        pane.link(
            Button("axiom.select_problem", problem["subject"], "RESTRICT_SELECT_OFF", {"number": number}), mark=icon
        )
        pane.paragraph_link(Button("axiom.select_problem", problem["message"], "NONE", {"number": number}))
    else:
        pane.text(problem["subject"], icon, limit=2)
        pane.text(problem["message"])
    if fix := problem["fix"]:
        row = pane.within(pane.layout.column())
        row.layout.enabled = not chat.is_busy
        label = translated("Fix: {change}", change=fix["label"])
        row.buttons(Button("axiom.fix_problem", label, "CHECKMARK", {"number": number, "tooltip": fix["label"]}))
