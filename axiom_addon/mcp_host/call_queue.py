"""Outside clients' calls, from their arrival to their reports.

They run one at a time, in the order of their arrival. One that waits for the user's approval holds up only its own
client's later calls, and one that waits for a second Blender holds up none.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.serving import WAIT_SECONDS, failure
from ...core.settings import load_settings
from ...mcp_endpoint.calls import Order, OutsideCall
from ...safety.policy import Policy
from ...transcript.entries import Entry, Exchange
from .. import tools  # noqa: F401 - importing it registers the tools.
from ..execution import second_blender
from ..execution.approval_flow import ApprovalFlow
from ..execution.memory import CallerMemory
from ..execution.pipeline import end_request
from ..execution.recovery import RecoveryCopy
from ..execution.request import MODEL_RESULT_BYTES, PROGRAM_RESULT_BYTES, Request
from ..execution.written_files import WrittenFiles
from ..inspection.context import user_activity
from ..session.mentions import with_subjects
from ..worker_link.connection import worker
from ..worker_link.docs import docs

_SHOWN_CALLS = 20
_APPROVAL_SECONDS = 600
_ALLOWED_SECONDS = 600
# Clients do not group their calls into requests, so the calls of a few minutes share one recovery copy.
_RECOVERY_SECONDS = 300
# Likewise, a client may replace the files that it wrote until it has made no call for this long.
_OWN_FILES_SECONDS = 600
# Clients do not say when they leave, so past this number the one that has been idle the longest is forgotten.
_REMEMBERED_CLIENTS = 32
_WITHDRAWN = "Its client withdrew this call or stopped asking for it, so it was not run, and never will be."


@dataclass
class QueuedCall:
    number: int
    call: OutsideCall
    flow: ApprovalFlow
    # What the client was last told that the call is doing.
    state: str = ""
    # The request of the latest attempt, whose mode decided whether the user is asked.
    request: Request | None = None
    order: Order = "run"


@dataclass(frozen=True)
class ShownCall:
    number: int
    client_name: str
    entry: Entry


class CallQueue:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.records: deque[ShownCall] = deque(maxlen=_SHOWN_CALLS)
        # A command sets the permissions and options for every call here. Otherwise they come from the user's settings.
        self.template: Request | None = None
        self._on_change = on_change
        self._calls: dict[int, QueuedCall] = {}
        self._memories: dict[tuple[bool, str], CallerMemory] = {}
        self._recovery: tuple[RecoveryCopy | None, str, float] = (None, "", 0)
        worker.handlers["outside"] = self._handle

    def asking(self) -> QueuedCall | None:
        return next((queued for queued in self._calls.values() if queued.flow.question), None)

    @property
    def is_rehearsing(self) -> bool:
        return any(queued.flow.rehearsal and not queued.flow.question for queued in self._calls.values())

    def has_work(self) -> bool:
        return any(not queued.state for queued in self._calls.values()) or docs.is_writing

    def _handle(self, message: Json) -> None:
        """Notes what a client wants. This runs nothing, since a message can arrive in the middle of a step."""
        if "call" in message:
            call = OutsideCall(**message["call"])
            flow = ApprovalFlow(call.tool, call.arguments, can_ask=not bpy.app.background)
            self._calls[message["id"]] = QueuedCall(message["id"], call, flow)
        elif "order" in message:
            if queued := self._calls.get(message["id"]):
                queued.order = message["order"]
        elif queued := self._calls.pop(message["id"], None):
            self._dismiss(queued)

    def clear(self) -> None:
        while self._calls:
            self._dismiss(self._calls.popitem()[1])

    def close(self) -> None:
        self.clear()
        second_blender.close()

    def allow_the_rest(self, queued: QueuedCall) -> None:
        """Clients do not say when a job ends, so this holds for their next few minutes."""
        if queued.request and queued.flow.question and queued.flow.question.is_review:
            queued.request.memory.allowed_until = time.monotonic() + _ALLOWED_SECONDS
            queued.flow.answer(True)

    def _dismiss(self, queued: QueuedCall) -> None:
        queued.flow.cancel()
        if queued.flow.question:
            self._on_change()

    def advance(self) -> bool:
        """Starts at most one call, so that the window stays alive. Returns whether anything happened."""
        for queued in list(self._calls.values()):  # First, since a rehearsal holds up the loop below.
            if queued.order == "withdraw" and not queued.flow.started and queued.number in self._calls:
                queued.flow.cancel()
                self._finish(queued, failure(_WITHDRAWN, "blocked"))
        clients_asking: set[str] = set()
        for queued in list(self._calls.values()):
            if queued.number not in self._calls:
                continue
            if queued.flow.question and queued.request and queued.request.follow_mode():
                queued.flow.question = None  # The call starts again, and meets the new mode.
                self._on_change()
            if queued.flow.started:
                if queued.flow.started.is_done():
                    self._finish_or_ask(queued)
                elif progress := queued.flow.started.progress():
                    text, fraction = progress
                    self._report_state(queued, f"{text} ({fraction:.0%})" if fraction else text, is_started=True)
            elif queued.flow.is_rehearsing:
                return True  # Later calls wait, since they may build on this one.
            elif time.time() > queued.call.expires_at:
                cause = "The user did not answer" if queued.flow.question else f"Blender was busy for {WAIT_SECONDS} s"
                self._finish(queued, failure(f"{cause}, so this was not run, and never will be.", "timeout"))
            elif queued.flow.question:
                clients_asking.add(queued.call.client_key)
            elif queued.order != "run":
                self._report_state(queued, "Waiting for its client to come back")
            elif queued.call.client_key in clients_asking:
                self._report_state(queued, "Waiting for an earlier call's approval")
            elif activity := user_activity():
                self._report_state(queued, f"Waiting until the user finishes: {activity}")
            else:
                self._start(queued)
                return True
        try:
            docs.advance()
        except AxiomError:  # The next search says so.
            docs.cancel()
        return docs.is_writing

    def _start(self, queued: QueuedCall) -> None:
        self._report_state(queued, "Running", is_started=True)
        if queued.number not in self._calls or queued.order != "run":  # Sending the state also received messages.
            return
        call = queued.call
        try:
            queued.request = request = self._request_for(call)
        except AxiomError as error:
            self._finish(queued, failure(str(error)))
            return
        if not second_blender.is_waiting():  # Clients mostly look at the scene before their first script.
            second_blender.start_ahead()
        queued.flow.attempt(request)
        self._keep_recovery(request)
        if queued.flow.question or ((started := queued.flow.started) and started.is_done()):
            self._finish_or_ask(queued)
        elif queued.number not in self._calls:
            queued.flow.cancel()
        elif not started:  # The rehearsal's time does not count as waiting.
            call.expires_at = time.time() + request.permissions.timeout + _APPROVAL_SECONDS

    def _finish_or_ask(self, queued: QueuedCall) -> None:
        if queued.flow.started and (report := queued.flow.report()):
            self._finish(queued, report.to_json())
        else:
            queued.call.expires_at = time.time() + _APPROVAL_SECONDS
            self._report_state(queued, "Waiting for the user's approval in Blender")
            self._on_change()

    def _request_for(self, call: OutsideCall) -> Request:
        """A client can ask for read-only access, but never for more than the user allows."""
        template = self.template or Request.from_settings("", load_settings())
        permissions = template.permissions
        if call.is_read_only:
            permissions = replace(permissions, policy=Policy.READ_ONLY, mode="ASK")
        is_model = call.protocol == "mcp"
        options = replace(
            template.options,
            reads_instructions=is_model,
            marks_steps=not bpy.app.background,
            result_limit=MODEL_RESULT_BYTES if is_model else PROGRAM_RESULT_BYTES,
            output_limit=template.options.output_limit if is_model else PROGRAM_RESULT_BYTES,
            prefills_result=call.protocol.startswith("lab"),
            needs_json_result=call.protocol == "lab_strict",
            suggests_tools=is_model,
        )
        memory = self._memory_of((is_model, call.client_key))
        if time.monotonic() > memory.written_until:
            memory.written = WrittenFiles()
        memory.written_until = time.monotonic() + _OWN_FILES_SECONDS
        request = Request(
            f"{'mcp' if is_model else 'bridge'}: {call.client_name}",
            permissions,
            options,
            memory=memory,
            recovery=self._recent_recovery(),
        )
        request.written = memory.written
        return request

    def _recent_recovery(self) -> RecoveryCopy | None:
        recovery, path, made_at = self._recovery
        is_recent = path == bpy.data.filepath and time.monotonic() < made_at + _RECOVERY_SECONDS
        is_deleted = recovery and recovery.path and not recovery.path.exists()
        return recovery if is_recent and not is_deleted else None

    def _memory_of(self, client: tuple[bool, str]) -> CallerMemory:
        self._memories[client] = self._memories.pop(client, CallerMemory())
        if len(self._memories) > _REMEMBERED_CLIENTS:
            del self._memories[next(iter(self._memories))]
        return self._memories[client]

    def _keep_recovery(self, request: Request) -> None:
        end_request(request)
        if request.recovery is not self._recovery[0]:
            self._recovery = (request.recovery, bpy.data.filepath, time.monotonic())

    def _report_state(self, queued: QueuedCall, state: str, *, is_started: bool = False) -> None:
        if state != queued.state:
            queued.state = state
            worker.send_if_running({"type": "outside", "id": queued.number, "state": state, "is_started": is_started})

    def _finish(self, queued: QueuedCall, report: Json) -> None:
        self._calls.pop(queued.number, None)
        worker.send_if_running({"type": "outside", "id": queued.number, "report": report})
        if not bpy.app.background:
            step = {"tool": queued.call.tool[:100], "args": queued.flow.arguments, **report}
            step |= queued.flow.started.for_panel() if queued.flow.started else {}
            entry = Exchange("").entry_for(with_subjects(step) if report["audit"]["undo_step"] else step)
            self.records.appendleft(
                ShownCall(self.records[0].number + 1 if self.records else 0, queued.call.client_name, entry)
            )
            self._on_change()
