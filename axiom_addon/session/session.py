"""One conversation, as Blender sees it. The panel's timer and the command line both drive it with `tick`."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.errors import AxiomError
from ...core.report import Json, Report
from ...core.settings import Settings
from ...core.usage import Usage
from ...core.wire import ModelChoice, Prompt, QuestionTopic
from ...safety.policy import Policy
from ...transcript.entries import Subject
from ...transcript.step_words import progress_words
from ..execution import change_history, second_blender
from ..execution.approval_flow import ApprovalFlow
from ..execution.artist_edits import ArtistEdits
from ..execution.memory import CallerMemory
from ..execution.pipeline import end_request
from ..execution.request import MODEL_RESULT_BYTES, Request
from ..execution.second_blender import SavedScene
from ..execution.selection import Selection
from ..inspection.blend_copy import WorkingCopy
from ..inspection.context import in_viewport, user_activity
from ..inspection.instructions import all_instructions, in_force
from ..tools import catalog
from ..worker_link.connection import worker
from ..worker_link.docs import docs
from .edit_notes import merge_changes, rename_hint, with_placements
from .situation import check_prompt, situation

_TICK_SECONDS = 0.005
_JOB_POLL_SECONDS = 0.01
_ASK_MODE = "Ask. Read and explain, but change nothing."
_OTHER_MODE = "Changes are allowed again."
_STEERED = "Not run: the artist has added something, which you get next. Make the call again if it still fits."
_request_numbers = itertools.count(1)


@dataclass
class Question:
    text: str
    detail: str
    topic: QuestionTopic
    # Takes the yes or no, and what the user wrote with a no.
    on_answer: Callable[[bool, str], None]
    # Whether it is Review mode's question, and then what the step would do, if that is known.
    is_review: bool = False
    preview: Json | None = None


@dataclass
class _PendingCall(ApprovalFlow):
    # The worker's number for the call. None for a step that the user ran.
    id: int | None = None
    # Whether the call compared the whole scene, and so has already found the artist's edits.
    has_seen_scene: bool = False
    # False for a model that reads only the first prompt of a request.
    can_be_steered: bool = False


@dataclass
class Session:
    """`emit` gets each event that a user should see: context, text, reasoning, notice, prompt, step, usage, done."""

    emit: Callable[[Json], None]
    history: list[Json] = field(default_factory=list)
    request: Request | None = None
    question: Question | None = None
    # What is being waited for, and how far along it is if that is known.
    progress: tuple[str, float | None] | None = None
    request_usage: Usage = field(default_factory=Usage)
    usage: Usage = field(default_factory=Usage)
    replies: int = 0
    # The number that the worker's messages about the latest request carry.
    _request_number: int = 0
    _pending: _PendingCall | None = None
    # The user's own steps that follow the pending one.
    _queued: deque[_PendingCall] = field(default_factory=deque)
    _artist_edits: ArtistEdits = field(default_factory=ArtistEdits)
    # The mode that the model believes to be in force.
    _policy_known_to_model: Policy = Policy.NORMAL
    _memory: CallerMemory = field(default_factory=CallerMemory)
    # What else the model is to be told with the next request.
    _notes: Json = field(default_factory=dict)
    # What the user has added to the running request and the model has yet to read, each with any new selection.
    _unread: deque[tuple[Json, Selection | None]] = field(default_factory=deque)

    def send(
        self,
        text: str,
        settings: Settings,
        request: Request,
        *,
        online: bool,
        pictures: Sequence[str] = (),
        subject: Subject | None = None,
        selection: Selection | None = None,
    ) -> None:
        """`selection` is for a prompt that has waited, and is the one that it was written with."""
        self._require_idle()
        check_prompt(text)
        docs.prepare()
        fields = situation(text, subject or Subject(), selection)
        with in_viewport():
            request.selection, edits = selection or Selection.current(), self._artist_edits
            edits.catch_up()
            if request.options.rehearses and edits.known and WorkingCopy.last_good:
                second_blender.start_ahead(SavedScene.of(WorkingCopy.last_good, edits.known))
        prompt = replace(self._prompt(settings, request, online=online), **fields)
        instructions = [] if request.options.is_evaluation else all_instructions()
        prompt.pictures, prompt.history, prompt.instructions = list(pictures), self.history, in_force(instructions)
        prompt.artist_changes = self._notes | merge_changes(edits.take_changes())
        if self._policy_known_to_model is Policy.READ_ONLY and self.history and not prompt.is_read_only:
            prompt.artist_changes["chose_the_mode"] = _OTHER_MODE
        has_tools = "tools" not in request.options.without
        request.options = replace(request.options, result_limit=MODEL_RESULT_BYTES, suggests_tools=has_tools)
        request.memory, request.pictures = self._memory, tuple(pictures)
        attached = (message["pictures"] for message in reversed(self.history) if message["role"] == "user")
        self._memory.attached = request.pictures or tuple(next(filter(None, attached), self._memory.attached))
        self._start(prompt, request, "Thinking")
        request.artist_edits, self._policy_known_to_model, self._notes = edits, request.permissions.policy, {}

    def steer(self, text: str, pictures: Sequence[str], subject: Subject, selection: Selection | None) -> None:
        """Adds words to the running request. No further step starts until the model has read them.

        The `prompt` event says that it has. If the request ends first, there is none, and the words are not kept.
        """
        assert self.request
        fields = situation(text, subject, selection := selection or self.request.selection)
        fields |= {"pictures": list(pictures), "artist_changes": {}}
        worker.send_if_running({"type": "steer", "request": self._request_number, "fields": fields})
        self._unread.append((fields, selection if selection != self.request.selection else None))

    def try_model(self, settings: Settings, *, online: bool, asks_for_download: bool = False) -> None:
        """Gets the chosen model ready, downloading what that takes, and has it answer. A notice says how that went."""
        self._require_idle()
        request = Request("panel")
        prompt = self._prompt(settings, request, online=online)
        prompt.asks_for_download = asks_for_download
        self._start(prompt, request, "Connecting")

    def run_steps(self, steps: Sequence[tuple[str, Json]], request: Request) -> None:
        """Runs steps that the user started, until one fails. The model learns of them with the next request."""
        self._require_idle()
        request.memory = self._memory
        self.request, self.request_usage, self._request_number = request, Usage(), 0
        self._queued = deque(_PendingCall(tool, given) for tool, given in steps)
        self._pending, self.progress = self._queued.popleft(), ("Running", None)

    def note_adjustment(self, request: Request, values: Json) -> None:
        """Records that the user has redone the request's last step with these values, so that the model is told."""
        edits = self._artist_edits
        if edits.steps and request.source == "panel":
            edits.forget_step(edits.steps[-1])
            edits.note_step(request.steps[-1])
            self._notes = {"redid_your_last_step_with": values}

    def _require_idle(self) -> None:
        if self.request:
            raise AxiomError("Axiom is still working on the last request. Wait for it, or press Stop.")
        worker.poll()
        while worker.inbox:  # The end of a stopped request, or word that the worker died while idle.
            self._handle(worker.inbox.popleft())

    def _prompt(self, settings: Settings, request: Request, *, online: bool) -> Prompt:
        return Prompt(
            tools=catalog(),
            choice=ModelChoice.of(settings, online=online),
            step_limit=settings.step_limit,
            spending_limit_usd=settings.spending_limit_usd,
            spent_usd=self.usage.cost_usd or 0,
            token_limit=settings.token_limit,
            unpriced_tokens=self.usage.unpriced_tokens,
            sources=docs.sources(),
            waits_for_docs=request.options.waits_for_docs,
            is_read_only=request.permissions.policy is Policy.READ_ONLY,
            without=list(request.options.without),
        )

    def _start(self, prompt: Prompt, request: Request, activity: str) -> None:
        self._request_number = next(_request_numbers)
        worker.send({"type": "prompt", "request": self._request_number, "prompt": prompt.to_json()})
        self.request, self.progress, self.request_usage = request, (activity, None), Usage()

    def stop(self, reason: str = "Stopped.") -> None:
        """Takes effect at once: whatever the worker still sends for this request is never run."""
        if self.request:
            worker.send_if_running({"type": "stop"})
            self._finish("stopped", reason)

    def press_stop(self) -> None:
        """Handles the Stop button, which also takes back a step that was running when it was pressed."""
        late_stop = self.request.late_stop if self.request else None
        if late_stop and (late_stop.can_arrive or late_stop.is_pressed):
            late_stop.is_pressed = True
        else:
            self.stop()

    def switch_to(self, history: list[Json], usage: Usage) -> None:
        """Continues another conversation. `history` is then kept up to date in place."""
        self.stop()
        self.history, self._request_number, self.usage = history, 0, usage
        self._artist_edits, self._notes = ArtistEdits(), {}
        self._memory = CallerMemory()

    def answer(self, yes: bool, reply: str = "") -> None:
        if question := self.question:
            self.question = None
            question.on_answer(yes, reply)

    def allow_the_rest(self) -> None:
        """Agrees to this step, and to the request's later ones. Other questions, such as about files, still come."""
        if self.question and self.question.is_review:
            self._memory.allowed_until = math.inf
            self.answer(True)

    def tick(self, wait: float = 0) -> None:
        """Does a few milliseconds of work, or runs one step."""
        if self._unread and (call := self._pending) and call.can_be_steered and not call.started:
            call.cancel()
            self.question = self._pending = None
            self._reply(call.id, Report("blocked", hints=[_STEERED]).to_json())
        if self.request and self._pending and self.question and self.request.follow_mode():
            self.question = self._pending.question = None  # The call starts again under the new mode.
        if self._pending and not self.question:
            self._run_pending(self._pending)
            if self._pending and not self.question:
                time.sleep(min(wait, _JOB_POLL_SECONDS))
            return
        until = time.perf_counter() + _TICK_SECONDS
        if not worker.inbox:
            worker.poll(wait)
        while worker.inbox:
            self._handle(worker.inbox.popleft())
            if time.perf_counter() > until:
                return
        try:
            docs.advance()
        except AxiomError as error:
            self.emit({"type": "notice", "text": str(error)})

    def _handle(self, message: Json) -> None:
        kind = message["type"]
        if kind == "lost":
            if self.request:
                self._finish("error", message["message"], is_outage=True)
        elif message.get("request") != self._request_number:
            return
        elif kind == "message":  # After Stop too, so that the history holds what really happened.
            self.history.append(message["message"])
            if message["message"]["role"] == "assistant":
                self.replies += 1
                self._artist_edits.note_reply()
        elif kind == "history":
            self.history[:] = message["messages"]
        elif kind == "usage":
            usage = Usage(**message["usage"])
            self.usage += usage
            self.request_usage += usage
            if self.request:
                totals = {"request": vars(self.request_usage), "conversation": vars(self.usage)}
                self.emit({"type": "usage", **totals, "context": message["context"]})
        elif self.request:
            self._handle_for_request(kind, message)

    def _handle_for_request(self, kind: str, message: Json) -> None:
        assert self.request
        if kind == "progress":
            self.progress = (message["text"], message["fraction"])
        elif kind == "tool_call":
            self.request.can_see = message["can_see"]
            self._pending = _PendingCall(message["tool"], message["arguments"], id=message["id"])
            self._pending.can_be_steered = message["can_be_steered"]
            self.progress = (progress_words(message["tool"], self._pending.arguments), None)
        elif kind == "steered":
            fields, selection = self._unread.popleft()
            self.request.extend(fields["text"], fields["pictures"], selection)
            self.emit({"type": "prompt", "text": fields["text"]})
        elif kind == "review":
            self._reply(message["id"], change_history.remaining_warnings(self.request.steps))
        elif kind == "question":
            self.question = Question(
                message["text"], message["detail"], message["topic"], lambda yes, _: self._reply(message["id"], yes)
            )
        elif kind == "question_withdrawn":
            self.question = None
        elif kind == "done":
            self._finish(message["status"], message["message"], is_outage=message.get("is_outage", False))
        else:
            self.emit({key: value for key, value in message.items() if key != "request"})

    def _run_pending(self, pending: _PendingCall) -> None:
        request = self.request
        assert request
        if request.late_stop:
            request.late_stop.count_turn()
        if pending.is_rehearsing:
            self.progress = pending.progress()
            return
        if (not pending.started or request.is_stopped) and (reason := _reason_to_wait(request)):
            self.progress = (reason, None)
            return
        if not pending.started:
            known = self._artist_edits.known
            pending.attempt(request)
            if not pending.started:
                self._ask_for(pending)
                return
            pending.has_seen_scene = self._artist_edits.known is not known and not pending.started.has_job
        if pending.started.is_done():
            if report := pending.report():
                self._pending = None
                self._end_call(pending, report.to_json(), pending.started.for_panel(), request)
            else:
                self._ask_for(pending)
        elif request.late_stop and request.late_stop.is_pressed and not request.late_stop.can_arrive:
            self.stop()
        else:
            self.progress = pending.started.progress() or self.progress

    def _ask_for(self, pending: _PendingCall) -> None:
        if asked := pending.question:
            self.question = Question(
                asked.question, asked.detail, "permission", pending.answer, asked.is_review, asked.preview
            )

    def _end_call(self, call: _PendingCall, report: Json, for_panel: Json, request: Request) -> None:
        if request.artist_edits and not call.has_seen_scene:
            with in_viewport():
                request.artist_edits.catch_up()
        if report["status"] == "error" and (hint := rename_hint(self._artist_edits.renamed, call.arguments)):
            report["hints"] = [hint]  # The usual hints would take the old name for a misspelling.
        self.emit({"type": "step", "tool": call.tool, "args": call.arguments, **report, **for_panel})
        if request.is_stopped:
            if call.id is not None and report["rolled_back"]:
                self._notes = {"stopped_your_last_step": "It was taken back."}
            self.stop()
        elif call.id is not None:
            self._reply(call.id, report | self._artist_changes(request))
        elif report["status"] == "ok" and self._queued:
            self._pending = self._queued.popleft()
        else:
            self._finish("ok" if report["status"] == "ok" else "error", "")

    def _artist_changes(self, request: Request) -> Json:
        """The fields to add to a report, which say what the artist has done since the model was last told."""
        with in_viewport():
            changes = with_placements(merge_changes(self._artist_edits.take_changes()))
        if request.permissions.policy is not self._policy_known_to_model:
            self._policy_known_to_model = request.permissions.policy
            changes["chose_the_mode"] = _ASK_MODE if request.permissions.policy is Policy.READ_ONLY else _OTHER_MODE
        return {"meanwhile_the_artist": changes} if changes else {}

    def _reply(self, number: int | None, value: Any) -> None:
        if self.request:
            self.progress = ("Thinking", None)
            worker.send_if_running({"type": "reply", "id": number, "value": value})

    def _finish(self, status: str, message: str, *, is_outage: bool = False) -> None:
        """Ends the request. `is_outage` means that the model could not be reached or the worker died."""
        assert self.request
        if self._pending:
            self._pending.cancel()
        self._memory.allowed_until = 0
        self._unread.clear()
        request, usage = self.request, vars(self.request_usage)
        try:
            warnings = change_history.remaining_warnings(request.steps)
        finally:
            self.request = self.question = self.progress = self._pending = None
        end_request(request)
        request.release()
        message = " ".join([message, *request.left_by_stop]).strip()
        ending = {"status": status, "message": message, "is_outage": is_outage}
        self.emit({"type": "done", **ending, "usage": usage, "warnings": warnings})


def _reason_to_wait(request: Request) -> str | None:
    if activity := user_activity():
        return f"Waiting until you finish: {activity}"
    if not request.is_stopped and request.selection and (place := request.selection.place_left()):
        return f"Waiting until you return to {place}"
    return None
