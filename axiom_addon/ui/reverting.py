"""Taking a whole request back, also to send it again."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import bpy

from ...core.errors import AxiomError
from ...core.home import folder
from ...core.report import describe_changes
from .chat import Confirmation, chat
from .commands import command, soon
from .widgets import translated


def revert(number: int, then: Callable[[], None] | None = None, *, is_confirmed: bool = False) -> None:
    """Takes back the exchange of that number, and so all after it. It may only get as far as asking the user."""
    from ..execution import rewind

    if chat.is_busy:
        raise AxiomError("Axiom is still working. Wait for it, or press Stop.")
    exchange, request = chat.exchanges[number], chat.requests.get(number)
    if exchange.changing_steps and not exchange.is_reverted:
        if not (request and request.steps and rewind.is_still_open(request.steps[0].before)):
            return _offer_recovery_copy(number, then)
        if rewind.edits_since(request.steps[0].before):  # Otherwise Ctrl+Z has already done it.
            if not is_confirmed and (edits := rewind.edits_beside(request.steps)):
                warning = "Reverting also takes back what changed since: {edits}. Redo brings it all back."
                choices = {"Revert Anyway": lambda: revert(number, then, is_confirmed=True), **_without_revert(then)}
                chat.confirmation = Confirmation(translated(warning, edits=describe_changes(edits.to_json())), choices)
                return None
            if not rewind.rewind_to(request.steps[0].before):
                return _offer_recovery_copy(number, then)
        for later in chat.exchanges[number:]:
            if later.changing_steps and not later.is_reverted:
                later.is_reverted = True
                chat.save(later)
    return then() if then else None


def _without_revert(then: Callable[[], None] | None) -> dict[str, Callable[[], None]]:
    return {"Send Without Reverting": then} if then else {}


def _offer_recovery_copy(number: int, then: Callable[[], None] | None) -> None:
    text, choices = translated("Blender's undo history no longer reaches that request."), _without_revert(then)
    copy = chat.exchanges[number].changing_steps[0]["audit"]["recovery_copy"]
    if copy and Path(copy).is_file():
        offer = "A copy of the file from before it can be opened in a second Blender. This one stays as it is."
        choices = {"Open Recovery Copy": lambda: _open_beside(Path(copy)), **choices}
    else:
        offer = "No recovery copy from before it is kept."
    chat.confirmation = Confirmation(f"{text} {translated(offer)}", choices)


def _open_beside(copy: Path) -> None:
    # Old recovery copies are deleted, and the artist may well go on working in this one.
    kept = folder("output", "recovered", copy.parent.name) / copy.name
    if not kept.exists():
        shutil.copyfile(copy, kept)
    subprocess.Popen([bpy.app.binary_path, str(kept)], stdin=subprocess.DEVNULL, start_new_session=True)


@command("Revert Request")
def revert_request(number: int) -> None:
    """Take back every step of this request"""
    soon(lambda: revert(number))


@command("Retry")
def retry() -> None:
    """Take this request back, and send it again"""
    number, exchange = len(chat.exchanges) - 1, chat.exchanges[-1]

    def send() -> None:
        chat.send_prompt(exchange.prompt, exchange.attachments)
        if chat.draft == exchange.prompt:  # A failure had put it back there.
            chat.draft, chat.attachments, chat.editing = "", [], None

    soon(lambda: revert(number, then=send))


@command("Edit")
def edit_request(cancel: bool) -> None:
    """Edit this prompt. Sending it takes the request back first"""
    chat.editing = None if cancel else chat.exchanges[-1]
    if chat.editing:
        chat.draft, chat.attachments = chat.editing.prompt, list(chat.editing.attachments)
