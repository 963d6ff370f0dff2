"""Which of a conversation's steps the scene holds, after Ctrl+Z, Redo, a revert or opening the file again."""

import bpy

from ...core.report import Json
from ...transcript.entries import Exchange
from ..inspection import step_marks
from .chat import chat


def is_in_scene(step: Json, exchange: Exchange | None = None) -> bool:
    if (is_held := step_marks.holds(step.get("mark", ""))) is not None:
        return is_held
    return not (step.get("is_undone") or (exchange and exchange.is_reverted))


def steps_in_scene(exchange: Exchange) -> list[Json]:
    return [step for step in exchange.changing_steps if is_in_scene(step, exchange)]


def record_undone_steps() -> None:
    """Stores in the conversation what has been undone or redone, for exports.

    A step that the file lacked when it was opened was never saved, and the artist may well want to export it.
    """
    chat.seen_marks |= step_marks.in_file()
    for exchange in chat.loaded_conversation.exchanges if chat.loaded_conversation else ():
        steps = [step for step in exchange.changing_steps if step.get("mark") in chat.seen_marks]
        if flipped := [step for step in steps if step.get("is_undone", False) == is_in_scene(step)]:
            for step in flipped:
                step["is_undone"] = not step.get("is_undone")
            exchange.is_reverted = all(step.get("is_undone") for step in exchange.changing_steps)
            chat.save(exchange)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_undo_or_redo(*_: object) -> None:
    """Runs both before and after an undo or redo, so that it has seen the marks that the undo removes."""
    if chat.loaded_conversation and chat.loaded_conversation.exchanges:
        from ..execution.call import is_call_running

        if not is_call_running():  # A step goes back and forth in the history itself.
            record_undone_steps()
