"""Steps that the user has kept, as buttons that run on the selection."""

import functools
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...storage.buttons import MAX_NAME_CHARACTERS, KeptButton, buttons_folder, load_buttons, save_button
from .chat import Confirmation, chat
from .commands import FINISHED, command, registered
from .step_commands import entry_at
from .tweaking import tweaking
from .widgets import Button, Pane, button, translated


@functools.lru_cache(maxsize=1)
def _loaded(folder: Path, changed: int) -> tuple[dict[Path, KeptButton], list[str]]:
    return load_buttons()


def kept() -> tuple[dict[Path, KeptButton], list[str]]:
    """The kept buttons, and the problems in reading them. They are read again whenever their folder changes."""
    folder = buttons_folder()
    return _loaded(folder, folder.stat().st_mtime_ns) if folder.is_dir() else ({}, [])


def _find(file: str) -> KeptButton:
    if not (action := load_buttons()[0].get(buttons_folder() / file)):
        raise AxiomError("That button has been deleted.")
    return action


@registered
class AXIOM_OT_keep_step(bpy.types.Operator):
    """Keep this step as a button that runs on the selection in any file, with no model"""

    bl_idname = "axiom.keep_step"
    bl_label = "Keep as Button"
    bl_options = {"INTERNAL"}
    bl_property = "title"

    key: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    title: bpy.props.StringProperty(name="Name", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        number = self.key.partition("/")[0]
        prompt = chat.exchanges[int(number)].prompt if number.isdecimal() else ""
        self.title = " ".join(prompt.split())[:MAX_NAME_CHARACTERS]
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: Any) -> set[Any]:
        with chat.reporting():
            step = entry_at(self.key).step or {}
            save_button(KeptButton(step["tool"], step["args"], self.title.strip(), step.get("subjects", [])))
            _loaded.cache_clear()
        return FINISHED


@command("Run")
def run_button(file: str) -> None:
    """Run this step on the selection, with no model"""
    from ..execution.selection import selected_names

    action, selected = _find(file), selected_names()
    chat.run_step(action.name, *action.call_for(selected))
    tweaking.pressed = (action, selected)


@command("Delete Button")
def delete_button(file: str) -> None:
    """Delete this button"""

    def delete() -> None:
        (buttons_folder() / file).unlink(missing_ok=True)
        _loaded.cache_clear()

    chat.confirmation = Confirmation(translated("Delete the button {name}?", name=_find(file).name), {"Delete": delete})


def draw_kept_buttons(pane: Pane) -> None:
    actions, problems = kept()
    for path, action in actions.items():
        run = Button("axiom.run_button", action.name, "NONE", {"file": path.name})
        if not pane.fits(action.name, 44):
            run = Button(
                run.operator, pane.elided(action.name, 44), "NONE", {"file": path.name, "tooltip": action.name}
            )
        pane.buttons(run, button("delete_button", "", "X", file=path.name))
    for problem in problems:
        pane.text(problem, "ERROR")
