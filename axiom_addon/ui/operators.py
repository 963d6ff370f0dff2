"""Sending, stopping, answering, and showing the tab."""

from typing import Any

import bpy

from . import reverting
from .chat import chat, redraw, sidebars
from .commands import FINISHED, command, registered, soon

CATEGORY = "Axiom"
_MAX_TRIES_TO_SHOW = 50


def reveal_sidebar() -> None:
    if not any(region.active_panel_category == CATEGORY and region.width > 1 for region in sidebars()):
        operators: Any = bpy.ops
        operators.axiom.show_sidebar()


@registered
class AXIOM_OT_send(bpy.types.Operator):
    """Send the prompt to the model"""

    bl_idname = "axiom.send"
    bl_label = "Send"
    bl_options = {"INTERNAL"}

    only_on_enter: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if self.only_on_enter and event.type not in ("RET", "NUMPAD_ENTER"):
            return {"CANCELLED"}
        if self.only_on_enter and event.shift:
            add_line()
            return FINISHED
        reveal_sidebar()  # It may have been sent from the pop-up, and the reply must be seen.
        return self.execute(context)

    def execute(self, context: Any) -> set[Any]:
        if chat.editing and chat.draft.strip():
            number = len(chat.exchanges) - 1
            soon(lambda: reverting.revert(number, then=chat.send))
        else:
            chat.send()
        return FINISHED


@command("Add a Line")
def add_line() -> None:
    """Add a line to the prompt. Shift+Enter does that too"""
    chat.draft = chat.draft.rstrip("\n") + "\n" * bool(chat.draft.strip())
    redraw()


@command("Stop")
def stop() -> None:
    """Stop this request. Finished steps stay, and each can be undone"""
    chat.stop()


@command("Answer")
def answer(yes: bool) -> None:
    """Answer Axiom's question"""
    if chat.session:
        chat.session.answer(yes)


@command("Choose")
def choose(choice: str) -> None:
    """Answer Axiom's question"""
    asked, chat.confirmation = chat.confirmation, None
    if asked and choice in asked.choices:
        soon(asked.choices[choice])


@command("Show or Hide")
def fold(key: str) -> None:
    """Show or hide the details"""
    chat.unfolded ^= {key}


@registered
class AXIOM_OT_show_sidebar(bpy.types.Operator):
    """Open the 3D view's sidebar at the Axiom tab"""

    bl_idname = "axiom.show_sidebar"
    bl_label = "Show Axiom"

    def execute(self, context: Any) -> set[Any]:
        # Blender decides on its splash screen just after start-up scripts, and the splash would cover the tab.
        preferences = context.preferences
        shows_splash, was_dirty = preferences.view.show_splash, preferences.is_dirty
        preferences.view.show_splash = False
        tries = iter(range(_MAX_TRIES_TO_SHOW))

        def show() -> float | None:
            preferences.view.show_splash, preferences.is_dirty = shows_splash, was_dirty
            return None if _show_tab() or next(tries, None) is None else 0.1

        bpy.app.timers.register(show, first_interval=0.1)
        return FINISHED


def _show_tab() -> bool:
    """A sidebar knows its tabs only once it has been drawn, so this may need another try."""
    for window in bpy.data.window_managers[0].windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                space: Any = area.spaces.active
                if not space.show_region_ui:
                    space.show_region_ui = True
    try:
        for region in sidebars():
            region.active_panel_category = CATEGORY
    except (TypeError, AttributeError):
        return False
    redraw()
    return True
