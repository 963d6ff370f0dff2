"""The sidebar and the preferences. Enabling the add-on loads only this; the rest loads with the first prompt."""

import bpy

from . import folders, operators, panel, preferences, properties
from .chat import chat
from .model_setup import model_setup

_CLASSES = (*preferences.CLASSES, *folders.CLASSES, *operators.CLASSES, panel.AXIOM_PT_chat)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _on_load(*_: object) -> None:
    chat.stop("Stopped, because another file was opened.")


def register() -> None:
    for entry in _CLASSES:
        bpy.utils.register_class(entry)
    properties.register()
    bpy.app.handlers.load_pre.append(_on_load)


def unregister() -> None:
    chat.shut_down()
    model_setup.shut_down()
    bpy.app.handlers.load_pre.remove(_on_load)
    properties.unregister()
    for entry in reversed(_CLASSES):
        bpy.utils.unregister_class(entry)
