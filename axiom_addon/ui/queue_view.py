"""Draws the prompts that wait, and has their buttons."""

from ...storage.prompts import unsent_drafts
from .chat import chat
from .commands import command
from .prompt_queue import Waiting
from .widgets import Pane, button

_ROWS = 3


def draw_queue(pane: Pane) -> None:
    for waiting in chat.queue.prompts:
        box = pane.box()
        box.text(waiting.draft.text, "SORTTIME", limit=_ROWS)
        if waiting.subject.label:
            box.dimmed().one_line(waiting.subject.label, "BLANK1")
        _draw_buttons(box, waiting)


def _draw_buttons(box: Pane, waiting: Waiting) -> None:
    number = waiting.number
    if waiting.state == "steering":
        box.dimmed().say("The model gets this before its next step.")
    elif waiting is chat.queue.editing:
        box.dimmed().say("Edit it in the field above.")
        box.buttons(button("edit_waiting", "Cancel", number=number))
    else:
        sending = [button("send_now", "Send Now", "PLAY", number=number)] if chat.can_send_now(waiting) else []
        editing = button("edit_waiting", "" if sending else "Edit", "GREASEPENCIL", number=number)
        box.buttons(*sending, editing, button("remove_waiting", "", "X", number=number))


@command("Send Now")
def send_now(number: int) -> None:
    """Do not wait. The model gets this before its next step"""
    chat.send_now(chat.queue.find(number))


@command("Edit")
def edit_waiting(number: int) -> None:
    """Edit this prompt. It keeps its place"""
    waiting = chat.queue.find(number)
    chat.edit_waiting(None if waiting is chat.queue.editing else waiting)


@command("Remove")
def remove_waiting(number: int) -> None:
    """Do not send this prompt"""
    chat.queue.prompts.remove(waiting := chat.queue.find(number))
    unsent_drafts.remove(waiting.draft.text)
