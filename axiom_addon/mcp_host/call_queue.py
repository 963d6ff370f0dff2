"""Outside clients' calls, from their arrival to their reports.

They run one at a time, in the order of their arrival. One that waits for the user's approval holds up only its own
client's later calls, and one that waits for a second Blender holds up none.
"""

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.serving import WAIT_SECONDS, failure
from ...core.settings import load_settings
from ...mcp_endpoint.calls import OutsideCall
from ...safety.approval import Approval, NeedsApproval
from ...safety.policy import Policy
from ...transcript.entries import Entry, Exchange
from ..execution.call import MODEL_RESULT_BYTES, Request
from ..execution.memory import CallerMemory
from ..execution.pipeline import StartedCall, end_request
from ..execution.recovery import RecoveryCopy
from ..inspection.context import user_activity
from ..session.mentions import with_subjects
from ..worker_link.connection import worker
from ..worker_link.docs import docs

if TYPE_CHECKING:
    from .host import Endpoint

_SHOWN_CALLS = 20
_APPROVAL_SECONDS = 600
# Outside calls come in no requests, so those of a few minutes share a recovery copy.
_RECOVERY_SECONDS = 300
_PROGRAM_LIMIT = 2**20
# Clients leave without a word, so the one that has been silent the longest is forgotten.
_REMEMBERED_CLIENTS = 32


@dataclass
class Visit:
    number: int
    call: OutsideCall
    question: Approval | None = None
    approved: frozenset[Approval] = frozenset()
    can_ask: bool = not bpy.app.background
    state: str = ""
    # The terms under which the question was asked.
    request: Request | None = None
    started: StartedCall | None = None

    def answer(self, yes: bool) -> None:
        self.approved |= {self.question} if yes and self.question else set()
        self.question, self.can_ask = None, yes


@dataclass(frozen=True)
class Record:
    number: int
    client_name: str
    entry: Entry


class WaitingRoom:
    def __init__(self, endpoint: "Endpoint") -> None:
        self.records: deque[Record] = deque(maxlen=_SHOWN_CALLS)
        self._endpoint = endpoint
        self._visits: dict[int, Visit] = {}
        self._memories: dict[tuple[bool, str], CallerMemory] = {}
        self._recovery: tuple[RecoveryCopy | None, str, float] = (None, "", 0)
        worker.handlers["outside"] = self._handle

    def asking(self) -> Visit | None:
        return next((visit for visit in self._visits.values() if visit.question), None)

    def has_work(self) -> bool:
        return any(not visit.state for visit in self._visits.values()) or docs.is_writing

    def _handle(self, message: Json) -> None:
        """It may come in the middle of a step, so it runs nothing."""
        if "call" in message:
            self._visits[message["id"]] = Visit(message["id"], OutsideCall(**message["call"]))
        elif visit := self._visits.pop(message["id"], None):
            self._dismiss(visit)

    def clear(self) -> None:
        while self._visits:
            self._dismiss(self._visits.popitem()[1])

    def _dismiss(self, visit: Visit) -> None:
        if visit.started:
            visit.started.cancel()
        if visit.question:
            self._endpoint.on_change()

    def advance(self) -> bool:
        """Starts at most one call, so that the window stays alive. Returns whether anything happened."""
        held: set[str] = set()
        for visit in list(self._visits.values()):
            if visit.number not in self._visits:
                continue
            if visit.question and visit.request and visit.request.follow_mode():
                visit.question = None  # The call starts again, and meets the new mode.
                self._endpoint.on_change()
            if visit.started:
                if visit.started.is_done():
                    self._finish(visit, visit.started.result().to_json())
                elif progress := visit.started.progress():
                    self._tell(visit, progress[0] + (f" ({progress[1]:.0%})" if progress[1] else ""), is_started=True)
            elif time.time() > visit.call.expires_at:
                cause = "The user did not answer" if visit.question else f"Blender was busy for {WAIT_SECONDS} s"
                self._finish(visit, failure(f"{cause}, so this was not run, and never will be.", "timeout"))
            elif visit.question:
                held.add(visit.call.client_key)
            elif visit.call.client_key in held:
                self._tell(visit, "Waiting for an earlier call's approval")
            elif activity := user_activity():
                self._tell(visit, f"Waiting until the user finishes: {activity}")
            else:
                self._start(visit)
                return True
        try:
            docs.advance()
        except AxiomError:  # The next search says so.
            docs.cancel()
        return docs.is_writing

    def _start(self, visit: Visit) -> None:
        self._tell(visit, "Running", is_started=True)
        if visit.number not in self._visits:  # Telling also listens, and it was cancelled at the last moment.
            return
        call = visit.call
        try:
            visit.request = request = self._request_for(call)
            started = StartedCall(call.tool, call.arguments, request, approved=visit.approved, can_ask=visit.can_ask)
        except NeedsApproval as need:
            self._keep_recovery(request)
            visit.question, call.expires_at = need.approval, time.time() + _APPROVAL_SECONDS
            self._tell(visit, "Waiting for the user's approval in Blender")
            self._endpoint.on_change()
        except AxiomError as error:
            self._finish(visit, failure(str(error)))
        else:
            self._keep_recovery(request)
            visit.started = started
            if started.is_done():
                self._finish(visit, started.result().to_json())
            elif visit.number not in self._visits:
                started.cancel()

    def _request_for(self, call: OutsideCall) -> Request:
        """Of its own terms a client can only give some up."""
        terms = self._endpoint.terms or Request.from_settings("", load_settings())
        recovery, path, made_at = self._recovery
        is_recent = path == bpy.data.filepath and time.monotonic() < made_at + _RECOVERY_SECONDS
        if recovery and recovery.path and not recovery.path.exists():
            is_recent = False
        is_model = call.protocol == "mcp"
        memory = self._memory_of((is_model, call.client_key))
        return replace(
            terms,
            source=f"{'mcp' if is_model else 'bridge'}: {call.client_name}",
            policy=Policy.READ_ONLY if call.is_read_only else terms.policy,
            mode="ASK" if call.is_read_only else terms.mode,
            marks_steps=not bpy.app.background,
            result_limit=MODEL_RESULT_BYTES if is_model else _PROGRAM_LIMIT,
            output_limit=terms.output_limit if is_model else _PROGRAM_LIMIT,
            prefills_result=call.protocol.startswith("lab"),
            needs_json_result=call.protocol == "lab_strict",
            habits=memory.habits if is_model else None,
            memory=memory,
            recovery=recovery if is_recent else None,
            steps=[],
        )

    def _memory_of(self, client: tuple[bool, str]) -> CallerMemory:
        self._memories[client] = self._memories.pop(client, CallerMemory())
        if len(self._memories) > _REMEMBERED_CLIENTS:
            del self._memories[next(iter(self._memories))]
        return self._memories[client]

    def _keep_recovery(self, request: Request) -> None:
        end_request(request)
        if request.recovery is not self._recovery[0]:
            self._recovery = (request.recovery, bpy.data.filepath, time.monotonic())

    def _tell(self, visit: Visit, state: str, *, is_started: bool = False) -> None:
        if state != visit.state:
            visit.state = state
            worker.tell({"type": "outside", "id": visit.number, "state": state, "is_started": is_started})

    def _finish(self, visit: Visit, report: Json) -> None:
        self._visits.pop(visit.number, None)
        worker.tell({"type": "outside", "id": visit.number, "report": report})
        if not bpy.app.background:
            step = {"tool": visit.call.tool[:100], "args": visit.call.arguments, **report}
            step |= visit.started.for_panel() if visit.started else {}
            entry = Exchange("").entry_for(with_subjects(step) if report["audit"]["undo_step"] else step)
            self.records.appendleft(
                Record(self.records[0].number + 1 if self.records else 0, visit.call.client_name, entry)
            )
            self._endpoint.on_change()
