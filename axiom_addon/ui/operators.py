"""Sending, stopping, answering, and showing the tab."""

from typing import Any

import bpy

from ...storage.prompts import Draft
from . import explaining, reverting, subjects
from .chat import chat
from .commands import FINISHED, command, registered, soon
from .questions import take_reply
from .sidebars import areas, redraw, reveal_tab, show_tab, sidebars

_ENTER_KEYS = ("RET", "NUMPAD_ENTER")


@registered
class AXIOM_OT_send(bpy.types.Operator):
    """Send the prompt to the model. While Axiom is working, the prompt waits its turn"""

    bl_idname = "axiom.send"
    bl_label = "Send"
    bl_options = {"INTERNAL"}

    only_on_enter: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if self.only_on_enter and event.type not in _ENTER_KEYS:
            return {"CANCELLED"}
        if self.only_on_enter and event.shift:
            add_line()
            return FINISHED
        return self.execute(context)

    def execute(self, context: Any) -> set[Any]:
        subject = subjects.take_subject() if chat.draft.strip() else None
        if chat.editing and subject:
            reverting.send_again(lambda: chat.send(subject))
        else:
            chat.send(subject)
        return FINISHED


@registered
class AXIOM_OT_send_quick_prompt(bpy.types.Operator):
    """Send what was typed in the pop-up. The sidebar's draft stays as it is"""

    bl_idname = "axiom.send_quick_prompt"
    bl_label = "Send"
    bl_options = {"INTERNAL"}

    text: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    is_about_button: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        is_enter = event.type in _ENTER_KEYS
        if is_enter:
            reveal_tab(context.area)  # The reply must be seen.
        with chat.reporting():
            if is_enter and self.is_about_button:
                explaining.ask_about_button(self.text.strip())
                return FINISHED
            if is_enter and not event.shift:
                chat.submit(Draft(self.text.strip()), subjects.take_subject())
                return FINISHED
        if is_enter and event.shift:  # More lines are to follow, in the sidebar.
            chat.offer(Draft())
            chat.write(f"{self.text}\n")
        else:
            chat.keep(Draft(self.text))
        return FINISHED


@command("Add a Line")
def add_line() -> None:
    """Add a line to the prompt. Shift+Enter does that too"""
    if chat.draft.strip():
        chat.write(chat.draft.rstrip("\n") + "\n")
    redraw()


@command("Leave Out")
def leave_out(label: str) -> None:
    """Leave the selection out of the prompt, or take it in again"""
    subjects.toggle(label)


@command("Stop")
def stop() -> None:
    """Stop this request. A running step is taken back. Finished steps stay, and each can be undone"""
    if chat.session:
        chat.session.press_stop()


@registered
class AXIOM_OT_stop_step(bpy.types.Operator):
    """Stop the request, and take back the step that is running"""

    bl_idname = "axiom.stop_step"
    bl_label = "Stop Axiom's Step"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        """Esc means many things in Blender, so it is Axiom's only just after a step has blocked the window."""
        return _step_has_blocked_window()

    def execute(self, context: Any) -> set[Any]:
        stop()
        return FINISHED


@registered
class AXIOM_OT_release_button(bpy.types.Operator):
    """Let a click that was made during a step reach Stop"""

    # Blender gives buttons only the last of the mouse moves that were queued during a step. If the pointer had been on
    # another button, that move merely leaves it, and the click on Stop hits nothing. Starting a modal operator makes
    # Blender release that other button first.
    bl_idname = "axiom.release_button"
    bl_label = "Let a Click Reach Axiom's Stop"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _step_has_blocked_window() and context.region in sidebars()

    def invoke(self, context: Any, event: Any) -> set[Any]:
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        return {"CANCELLED", "PASS_THROUGH"}


def _step_has_blocked_window() -> bool:
    request = chat.session and chat.session.request
    return bool(request and request.late_stop and request.late_stop.can_arrive)


@command("Answer")
def answer(yes: bool, to_the_rest: bool = False) -> None:
    """Answer Axiom's question"""
    reply = take_reply()
    if chat.session and to_the_rest:
        chat.session.allow_the_rest()
    elif chat.session:
        chat.session.answer(yes, reply)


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

        def show() -> None:
            preferences.view.show_splash, preferences.is_dirty = shows_splash, was_dirty
            for area in areas():
                if area.type == "VIEW_3D":
                    show_tab(area)

        bpy.app.timers.register(show, first_interval=0.1)
        return FINISHED
