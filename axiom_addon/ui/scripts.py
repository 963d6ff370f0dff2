"""The artist's scripts: checking one with no model, and Fix with Axiom."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...storage.prompts import Draft
from ...transcript.entries import Subject
from .chat import chat
from .commands import command, registered
from .sidebars import CATEGORY, reveal_tab
from .widgets import Button, Pane, button, translated

if TYPE_CHECKING:
    from ..bpy_api.check import Mistake

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_SHOWN, _MAX_SHOWN = 12, 200
_ALL = "script/all"


@dataclass(frozen=True)
class _Checked:
    name: str
    content: str
    mistakes: "list[Mistake]"


_checked: _Checked | None = None


def text_that_failed(traceback: str) -> Any:
    """The text block that is innermost in a traceback. Blender names one as if it were a file inside the .blend."""
    for path, _ in reversed(_FRAME.findall(traceback)):
        for text in bpy.data.texts:
            is_its_file = text.filepath and os.path.normpath(bpy.path.abspath(text.filepath)) == os.path.normpath(path)
            if is_its_file or path in (f"{bpy.data.filepath}{os.sep}{text.name}", text.name):
                return text
    return None


def ask_for_fix(text: Any, traceback: str = "") -> None:
    from ...core.replacing import page_of
    from ..bpy_api.hints import hints_for_message
    from ..tools.scripting.outcomes import to_change_in

    content = text.as_string()
    details = {
        "editor": "TEXT_EDITOR",
        "text": text.name,
        **page_of(content, 1),
        **to_change_in(content),
    }
    if traceback:
        hints = hints_for_message(traceback.strip().rpartition("\n")[2])
        details |= {"traceback_of_run_script": traceback, "hints": hints}
    # The text's name is not in the prompt, where a path would count as one that the user has named.
    prompt = (
        "Fix this script. It fails when I run it." if traceback else "Bring this script up to date for this Blender."
    )
    chat.submit(Draft(translated(prompt)), Subject(text.name, details))
    reveal_tab(bpy.context.area)


def _text(name: str) -> Any:
    if not (text := bpy.data.texts.get(name)):
        raise AxiomError("That text is gone.")
    return text


@command("Check Script")
def check_script(name: str) -> None:
    """List what this script must change to work in this Blender. It is not run, and this needs no model"""
    global _checked
    from ..bpy_api.porting.review import review

    content = _text(name).as_string()
    _checked = _Checked(name, content, review(content))


@command("Fix with Axiom")
def fix_script(name: str) -> None:
    """Ask the model to make these changes, and to try the script on a copy of the file"""
    ask_for_fix(_text(name))


@command("Go to Line")
def go_to_line(line: int) -> None:
    """Show this line"""
    operators: Any = bpy.ops
    operators.text.jump(line=line)


@registered
class AXIOM_PT_script(bpy.types.Panel):
    bl_space_type = "TEXT_EDITOR"
    bl_region_type = "UI"
    bl_category = CATEGORY
    bl_label = "Check"
    bl_order = 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.space_data.text)

    def draw(self, context: Any) -> None:
        pane, text = Pane.of(self.layout), context.space_data.text
        # No icons, since this editor's sidebar starts out narrow.
        pane.buttons(button("check_script", "Check Script", name=text.name))
        if not (_checked and _checked.name == text.name):
            return
        if is_stale := _checked.content != text.as_string():
            pane.dimmed().say("Stale: something has changed since.")
        if not _checked.mistakes:
            pane.say("Nothing outdated was found. The script was not run.", "CHECKMARK")
        elif not is_stale:
            pane.buttons(button("fix_script", "Fix with Axiom", name=text.name))
        shown = _checked.mistakes[: _MAX_SHOWN if _ALL in chat.unfolded else _SHOWN]
        for found in shown:
            box = (pane.dimmed() if is_stale else pane).box()
            title = translated("Line {line}", line=found.line)
            box.link(Button("axiom.go_to_line", title, "ERROR", {"line": found.line}))
            box.text(f"{found.fault}. {found.remedy}", limit=8)
        if (rest := len(_checked.mistakes) - len(shown)) and _ALL in chat.unfolded:
            pane.count_of_rest(rest)
        elif rest:
            pane.link(button("fold", "Show all", "ADD", key=_ALL))
