"""Taking a whole request back, to send it again or to restore it later."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import bpy

from ...core.errors import AxiomError
from ...core.home import folder
from ...core.report import describe_changes
from ...storage.prompts import Draft
from ...transcript.entries import Exchange
from .chat import Confirmation, chat
from .commands import command, soon
from .undo_state import is_in_scene, steps_in_scene
from .widgets import translated


def revert(number: int, then: Callable[[], None] | None = None, *, is_confirmed: bool = False) -> None:
    """Reverts this exchange and all later ones, then calls `then`. It may stop to ask the user first."""
    from ..execution import rewind

    _require_idle()
    exchange, request = chat.exchanges[number], chat.requests.get(number)
    if steps_in_scene(exchange):
        if not (request and request.steps and rewind.is_still_open(request.steps[0].before)):
            return _offer_recovery_copy(number, then)
        if not is_confirmed and (edits := rewind.edits_beside(request.steps)):
            warning = "Reverting also takes back what changed since: {edits}. Restore Request brings it all back."
            choices = {"Revert Anyway": lambda: revert(number, then, is_confirmed=True), **_without_revert(then)}
            chat.confirmation = Confirmation(translated(warning, edits=describe_changes(edits.to_json())), choices)
            return None
        if not rewind.rewind_to(request.steps[0].before):
            return _offer_recovery_copy(number, then)
        chat.last_reverted = exchange
    return then() if then else None


def can_restore(number: int) -> bool:
    exchange = chat.exchanges[number]
    if number not in chat.requests or len(steps_in_scene(exchange)) == len(exchange.changing_steps):
        return False
    title = _title_of_replay(exchange)
    return not any(later.prompt == title and steps_in_scene(later) for later in chat.exchanges[number + 1 :])


def restore(number: int) -> None:
    """Redoes the request's undone steps. Those that a later edit has put out of Redo's reach run again."""
    from ..execution import rewind

    _require_idle()
    exchange, request = chat.exchanges[number], chat.requests[number]
    known = [step for other in chat.requests.values() for step in other.steps]
    rewind.redo(request.steps, known, to_the_end=chat.last_reverted is exchange)
    chat.last_reverted = None
    if missing := [step for step in exchange.changing_steps if not is_in_scene(step, exchange)]:
        by_mark = {step.mark: step for step in request.steps}
        calls = [(step["tool"], step["args"]) for step in missing]
        seeds = [by_mark[step["mark"]].seed for step in missing]
        chat.run_steps(_title_of_replay(exchange), calls, by_mark[missing[0]["mark"]].selection, seeds)


def _title_of_replay(exchange: Exchange) -> str:
    return translated("Restore: {prompt}", prompt=exchange.prompt)


def send_again(send: Callable[[], None]) -> None:
    """Reverts the last request and calls `send`, with the first selection unless the artist has made a new one."""
    from ..execution.selection import Selection

    number, now = len(chat.exchanges) - 1, Selection.current()
    choices = [chat.selection_at_send]
    if now != chat.selection_at_end:
        choices.insert(0, now)

    def then() -> None:
        # What the request itself made is gone by now.
        wanted = next((choice for choice in choices if choice and choice.has_objects_here()), None)
        if wanted and wanted != Selection.current():
            wanted.apply()
        send()

    soon(lambda: revert(number, then))


def _require_idle() -> None:
    if chat.is_busy:
        raise AxiomError("Axiom is still working. Wait for it, or press Stop.")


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


@command("Restore Request")
def restore_request(number: int) -> None:
    """Bring back every step of this request"""
    soon(lambda: restore(number))


@command("Retry")
def retry() -> None:
    """Take this request back, and send it again"""
    exchange = chat.exchanges[-1]
    send_again(lambda: chat.submit(Draft(exchange.whole_prompt, tuple(exchange.attachments)), exchange.subject))


@command("Edit")
def edit_request(cancel: bool) -> None:
    """Edit this prompt. Sending it takes the request back first"""
    chat.queue.editing = None
    chat.editing = None if cancel else chat.exchanges[-1]
    if chat.editing:
        chat.offer(Draft(chat.editing.whole_prompt, tuple(chat.editing.attachments)))
    else:
        chat.withdraw_offer()
