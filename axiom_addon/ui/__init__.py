"""The sidebar and the preferences. Enabling the add-on loads only this; the rest loads with the first prompt."""

import tomllib
from typing import Any

import bpy

from ...core.home import PACKAGE_NAME, PACKAGE_ROOT
from . import (
    checks,
    clients,
    commands,
    composer,
    conversations,
    explaining,
    field_widgets,
    folders,
    large_view,
    operators,
    panel,
    pictures,
    preferences,
    project_panels,
    questions,
    reverting,
    step_commands,
    tweaking,
    undo_state,
)
from .build_fields import build_fields
from .chat import chat
from .model_setup import model_setup
from .sidebars import EDITORS

__all__ = ["large_view", "operators", "panel", "register", "reverting", "unregister"]

_CLASSES = (*preferences.CLASSES, *folders.CLASSES, *commands.CLASSES)
_HANDLERS = (
    ("load_pre", conversations.before_opening),
    ("load_pre", explaining.before_opening),
    ("load_post", conversations.after_opening),
    ("load_post", checks.forget),
    ("save_pre", conversations.before_saving),
    ("save_post", conversations.after_saving),
    ("depsgraph_update_post", tweaking.on_scene_change),
    ("undo_post", tweaking.on_undo_or_redo),
    ("redo_post", tweaking.on_undo_or_redo),
    *((name, checks.on_undo_or_redo) for name in ("undo_post", "redo_post")),
    *((name, undo_state.on_undo_or_redo) for name in ("undo_pre", "undo_post", "redo_post")),
    *((name, project_panels.on_change) for name in ("load_post", "depsgraph_update_post", "undo_post", "redo_post")),
)
# What Axiom adds to Blender's own headers and menus, and whether that goes before or after their content.
_ADDITIONS = (
    ("TEXT_HT_header", "prepend", step_commands.draw_in_text_header),
    ("TEXT_HT_header", "prepend", explaining.draw_in_text_header),
    ("STATUSBAR_HT_header", "append", explaining.watch_for_problem),
    ("UI_MT_button_context_menu", "append", explaining.draw_in_button_menu),
)
_shortcuts: list[tuple[Any, Any]] = []


def _properties() -> dict[str, Any]:
    parts = (composer, clients, conversations, field_widgets, questions)
    return {name: prop for part in parts for name, prop in part.window_manager_properties().items()}


def _translations() -> dict[str, Any]:
    return {
        path.stem: {
            (context, english): words
            for english, words in tomllib.loads(path.read_text(encoding="utf-8")).items()
            for context in ("*", "Operator")
        }
        for path in (PACKAGE_ROOT / "data/translations").glob("*.toml")
    }


def _add_shortcuts() -> None:
    manager: Any = bpy.context.window_manager
    if configuration := manager.keyconfigs.addon:
        for editor, name in EDITORS.items():
            keymap = configuration.keymaps.new(name=name, space_type=editor)
            shortcut = keymap.keymap_items.new("wm.call_panel", "A", "PRESS", ctrl=True, shift=True)
            shortcut.properties.name, shortcut.properties.keep_open = "AXIOM_PT_quick_prompt", False
            _shortcuts.append((keymap, shortcut))
        keymap = configuration.keymaps.new(name="Window")
        _shortcuts.append((keymap, keymap.keymap_items.new("axiom.stop_step", "ESC", "PRESS")))
        _shortcuts.append((keymap, keymap.keymap_items.new("axiom.release_button", "INBETWEEN_MOUSEMOVE", "ANY")))


def _on_step(step: dict[str, Any]) -> None:
    checks.on_step(step)
    if step["audit"]["undo_step"]:  # It may have taken earlier ones back.
        undo_state.record_undone_steps()


def register() -> None:
    for entry in _CLASSES:
        bpy.utils.register_class(entry)
    for name, definition in _properties().items():
        setattr(bpy.types.WindowManager, name, definition)
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).append(handler)
    for name, place, draw in _ADDITIONS:
        getattr(getattr(bpy.types, name), place)(draw)
    bpy.app.translations.register(PACKAGE_NAME, _translations())
    _add_shortcuts()
    chat.bring_back_unsent()
    clients.register()
    chat.on_done, chat.on_step = tweaking.tweaking.offer, _on_step


def unregister() -> None:
    chat.shut_down()
    clients.unregister()
    tweaking.tweaking.shut_down()
    build_fields.shut_down()
    model_setup.shut_down()
    project_panels.shut_down()
    explaining.shut_down()
    checks.forget()
    pictures.forget_previews()
    while _shortcuts:
        keymap, shortcut = _shortcuts.pop()
        keymap.keymap_items.remove(shortcut)
    bpy.app.translations.unregister(PACKAGE_NAME)
    for name, _, draw in _ADDITIONS:
        getattr(bpy.types, name).remove(draw)
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).remove(handler)
    for name in _properties():
        delattr(bpy.types.WindowManager, name)
    for entry in reversed(_CLASSES):
        bpy.utils.unregister_class(entry)
