"""The panel's buttons. None has the UNDO option: only a step's own change belongs in the history."""

from typing import Any

import bpy

from .chat import chat, redraw, sidebars
from .panel import CATEGORY

_FINISHED: set[Any] = {"FINISHED"}
_MAX_TRIES_TO_SHOW = 50


class AXIOM_OT_send(bpy.types.Operator):
    """Send the prompt to the model"""

    bl_idname = "axiom.send"
    bl_label = "Send"
    bl_options = {"INTERNAL"}

    only_on_enter: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if self.only_on_enter and event.type not in ("RET", "NUMPAD_ENTER"):
            return {"CANCELLED"}
        return self.execute(context)

    def execute(self, context: Any) -> set[Any]:
        chat.send()
        return _FINISHED


class AXIOM_OT_stop(bpy.types.Operator):
    """Stop this request. Finished steps stay, and each can be undone"""

    bl_idname = "axiom.stop"
    bl_label = "Stop"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        chat.stop()
        return _FINISHED


class AXIOM_OT_answer(bpy.types.Operator):
    """Answer Axiom's question"""

    bl_idname = "axiom.answer"
    bl_label = "Answer"
    bl_options = {"INTERNAL"}

    yes: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def execute(self, context: Any) -> set[Any]:
        if chat.session:
            chat.session.answer(self.yes)
        redraw()
        return _FINISHED


class AXIOM_OT_new_conversation(bpy.types.Operator):
    """Clear the conversation. The scene stays as it is"""

    bl_idname = "axiom.new_conversation"
    bl_label = "New Conversation"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        chat.start_afresh()
        return _FINISHED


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
        return _FINISHED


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


CLASSES = (AXIOM_OT_send, AXIOM_OT_stop, AXIOM_OT_answer, AXIOM_OT_new_conversation, AXIOM_OT_show_sidebar)
