"""Taking a whole request back, to send it again or to restore it later."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ...core.errors import AxiomError
from ...core.home import folder
from ...core.report import Json, summarize
from ...core.settings import load_settings
from ...storage.prompts import Draft
from ...transcript.entries import marks_taken_back
from .chat import Confirmation, chat
from .commands import command, soon
from .undo_state import is_in_scene, record_undone_steps, steps_in_scene
from .widgets import translated

if TYPE_CHECKING:
    from ..merging.saved_steps import Moment

_WORTH_SAYING = ("not_taken_back", "not_undoable")


def revert(number: int, then: Callable[[], None] | None = None) -> None:
    """Takes back this exchange alone, then calls `then`. It may stop to ask the user first."""
    from ..merging.saved_steps import is_saved

    _require_idle()
    if not (steps := steps_in_scene(chat.exchanges[number])):
        return then() if then else None
    if not all("marks" in step and all(map(is_saved, step["marks"])) for step in steps):
        return _offer_recovery_copy(number, then)
    return _replay(steps, "before", then)


def _steps_to_restore(number: int) -> list[Json]:
    """Not those that the model itself took back."""
    exchange = chat.exchanges[number]
    missing = [step for step in exchange.changing_steps if "marks" in step and not is_in_scene(step, exchange)]
    wrong = marks_taken_back(chat.exchanges[number:]) if missing else set()
    return [step for step in missing if wrong.isdisjoint(step["marks"])]


def can_restore(number: int) -> bool:
    return bool(_steps_to_restore(number))


def restore(number: int) -> None:
    _require_idle()
    if steps := _steps_to_restore(number):
        _replay(steps, "after", None)


def _replay(steps: list[Json], to: "Moment", then: Callable[[], None] | None) -> None:
    from ..execution.approval_flow import ApprovalFlow
    from ..execution.pipeline import end_request
    from ..execution.request import Request
    from ..execution.taking_back import replaying

    flow = ApprovalFlow(replaying([mark for step in steps for mark in step["marks"]], to), {})

    def attempt() -> None:
        _require_idle()
        request = Request.from_settings("button", load_settings(), obeys_mode=False)
        request.options = replace(request.options, marks_steps=True)
        record_undone_steps()
        flow.attempt(request, waits=True)
        report = flow.report() if flow.started else None
        end_request(request)
        if asked := flow.question:
            choices = {"Revert Anyway" if to == "before" else "Restore Anyway": agree, **_without_revert(then)}
            chat.confirmation = Confirmation(translated(asked.question), choices, asked.detail)
            return
        assert report
        if report.status != "ok":
            raise AxiomError(summarize(report.to_json()))
        record_undone_steps()
        chat.problem = " ".join(found.message for found in report.findings if found.code in _WORTH_SAYING)
        if then:
            then()

    def agree() -> None:
        flow.answer(True)
        attempt()

    attempt()


def send_again(send: Callable[[], None]) -> None:
    """Reverts the last request and calls `send`, with the first selection unless the artist has made a new one."""
    from ..execution.selection import Selection

    number, now = len(chat.exchanges) - 1, Selection.current()
    choices = [chat.selection_at_send]
    if now != chat.selection_at_end:
        choices.insert(0, now)

    def then() -> None:
        # What the request itself made is gone by now.
        present = (choice.after_replays() for choice in choices if choice)
        wanted = next((choice for choice in present if choice.has_objects_here()), None)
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
    text, choices = translated("Axiom no longer has what it needs to take that request back."), _without_revert(then)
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
    """Take back this request alone. Your later edits and later requests stay"""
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
