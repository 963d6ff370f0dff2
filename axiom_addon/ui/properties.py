"""The prompt field. Its text lives in `chat`, so it is never undone, lost with a file, or saved in one."""

from typing import Any

import bpy

from .chat import chat

_WINDOW_MANAGER: Any = bpy.types.WindowManager


def _set_draft(_: Any, text: str) -> None:
    chat.draft = text


def _on_edit_ended(_: Any, context: Any) -> None:
    # Blender ends an edit the same way for Enter and for a click elsewhere. Only an operator can see which it was.
    if not bpy.app.background:
        operators: Any = bpy.ops
        operators.axiom.send("INVOKE_DEFAULT", only_on_enter=True)


def register() -> None:
    _WINDOW_MANAGER.axiom_prompt = bpy.props.StringProperty(
        name="Prompt",
        description="What you want done. Enter sends it",
        get=lambda _: chat.draft,
        set=_set_draft,
        update=_on_edit_ended,
        options={"SKIP_SAVE"},
    )


def unregister() -> None:
    del _WINDOW_MANAGER.axiom_prompt
