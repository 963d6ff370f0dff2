"""The Instructions panel, and the card that asks about instructions which came with a file."""

import functools
import time
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...storage.instructions import FOLDER_FILE, MAX_CHARACTERS, Instructions, store_own, store_verdict
from ..inspection.instructions import TEXT_NAME, file_instructions, folder_instructions, own_instructions
from .chat import chat
from .commands import FINISHED, command, registered
from .widgets import ICON_WIDTH, Pane, button, translated

_TITLES = {"user": "Yours, in every file", "folder": FOLDER_FILE, "file": "This file's"}
_QUESTIONS = {
    "folder": "The AGENTS.md beside this file has instructions for the model. Send them with every request?",
    "file": "This file has instructions for the model. Send them with every request?",
}
_REREAD_SECONDS = 2
_FOLDED_ROWS = 8


@functools.lru_cache(maxsize=1)
def _in_folder(blend: str, _moment: int) -> Instructions:
    """The folder may be on a slow network, so it is not read at every redraw."""
    return folder_instructions(blend)


def _arrived() -> list[Instructions]:
    return [_in_folder(bpy.data.filepath, int(time.monotonic() / _REREAD_SECONDS)), file_instructions()]


def _verdict_button(found: Instructions, text: str, icon: str = "NONE", *, accept: bool) -> Any:
    return button("judge_instructions", text, icon, digest=found.digest, accept=accept)


def draw_new_instructions(pane: Pane) -> None:
    for found in _arrived():
        if found.problem:
            pane.text(found.problem, "ERROR")
        elif found.is_accepted is None:
            box, key = pane.box(), f"instructions/{found.digest}"
            box.say(_QUESTIONS[found.source], "QUESTION")
            # Accept appears only once every word is on show.
            is_cut = box.box().text(found.text, limit=None if key in chat.unfolded else _FOLDED_ROWS)
            first = button("fold", "Read All", key=key) if is_cut else _verdict_button(found, "Accept", accept=True)
            box.buttons(first, _verdict_button(found, "Ignore", accept=False))


@command("Choose")
def judge_instructions(digest: str, accept: bool) -> None:
    """Decide whether these instructions go to the model. They can never allow what Axiom's guard or mode refuses"""
    if not (shown := [found for found in _arrived() if found.digest == digest]):
        raise AxiomError("Those instructions have just changed. Read them again.")
    store_verdict(shown[0], is_accepted=accept)


def draw_instructions(pane: Pane) -> None:
    for found in (own_instructions(), *_arrived()):
        if found.source == "folder" and not (found.text or found.problem):
            continue
        pane.dimmed().say(_TITLES[found.source])
        if found.problem:
            pane.text(found.problem, "ERROR")
        elif (is_accepted := found.is_accepted) is None:
            pane.say("Waiting for your answer, above.")
        elif found.source == "folder" or not is_accepted:
            (pane if is_accepted else pane.dimmed()).box().text(found.text)
            words = "Ignore" if is_accepted else "Accept"
            pane.buttons(_verdict_button(found, words, accept=not is_accepted))
        else:
            _draw_editable(pane, found)


def _draw_editable(pane: Pane, found: Instructions) -> None:
    column = pane.within(pane.layout.column(align=True))
    for number, line in enumerate(found.text.splitlines()):
        if line:
            box = column.box()
            row = box.layout.row(align=True)
            box.within(row, ICON_WIDTH).text(line)
            button("edit_instruction", "", "GREASEPENCIL", source=found.source, number=number).draw(row, emboss=False)
    column.buttons(button("edit_instruction", "Add an Instruction", "ADD", source=found.source, number=-1))


@registered
class AXIOM_OT_edit_instruction(bpy.types.Operator):
    """Write something that the model is told with every request. To remove an instruction, empty it"""

    bl_idname = "axiom.edit_instruction"
    bl_label = "Instruction"
    bl_options = {"INTERNAL"}
    bl_property = "text"

    source: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    # The line's number, or -1 for a new one.
    number: bpy.props.IntProperty(options={"HIDDEN", "SKIP_SAVE"})
    text: bpy.props.StringProperty(name="Instruction", options={"SKIP_SAVE"})

    def _present(self) -> Instructions:
        return own_instructions() if self.source == "user" else file_instructions()

    def invoke(self, context: Any, event: Any) -> Any:
        self.text = "".join(self._present().text.splitlines()[self.number :][:1]) if self.number >= 0 else ""
        return context.window_manager.invoke_props_dialog(self, width=600)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(self, "text", text="", placeholder=translated("Always centimetres. Meshes end in _GEO"))

    def execute(self, context: Any) -> set[Any]:
        with chat.reporting():
            present = self._present()
            if present.problem or not present.is_accepted:
                raise AxiomError(present.problem or "Accept this file's instructions before you edit them.")
            lines = present.text.splitlines()
            place = self.number if self.number >= 0 else len(lines)
            lines[place : place + 1] = [self.text] if self.text.strip() else []
            if len(text := "\n".join(lines)) > MAX_CHARACTERS:
                raise AxiomError(f"Instructions can have at most {MAX_CHARACTERS:,} characters.")
            (store_own if self.source == "user" else _store_in_file)(text)
        return FINISHED


def _store_in_file(text: str) -> None:
    texts: Any = bpy.data.texts
    (texts.get((TEXT_NAME, None)) or texts.new(TEXT_NAME)).from_string(text)
    store_verdict(file_instructions(), is_accepted=True)
    bpy.ops.ed.undo_push(message="Edit Instructions")  # Otherwise undoing something earlier would silently drop it.
