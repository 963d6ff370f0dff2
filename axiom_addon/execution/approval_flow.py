"""Making a call again after it has stopped, with the scene unchanged, for its rehearsal or for the user's approval.

After a yes it starts again with that approval, and may ask for another. After a no it starts once more with no right to
ask, which turns the need into a `blocked` report.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...core.errors import AxiomError
from ...core.pending import Progress
from ...core.report import Json, Report
from ...core.text_arguments import typed_arguments
from ...safety.approval import Approval, NeedsApproval
from .pipeline import StartedCall
from .preparation import AwaitsReview
from .registry import SCHEMAS, Tool
from .rehearsal import Rehearsal, StillRehearsing
from .request import Request


def _schema_of(tool: str) -> Json:
    try:
        return SCHEMAS[tool]
    except AxiomError:  # Running the call says that there is no such tool.
        return {"type": "object"}


@dataclass
class ApprovalFlow:
    """One call, from its first attempt until it has started. For callers that must not block meanwhile."""

    tool: str | Tool
    arguments: Any
    can_ask: bool = True
    approved: frozenset[Approval] = frozenset()
    # After `attempt`, one of these two is set, or else the call `is_rehearsing`.
    question: Approval | None = None
    started: StartedCall | None = None
    rehearsal: Rehearsal | None = None
    # What the user wrote with their no.
    _reply: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.tool, str):
            with suppress(RecursionError):  # The tool's own check refuses such arguments.
                self.arguments = typed_arguments(self.arguments, _schema_of(self.tool), _schema_of)

    @property
    def is_rehearsing(self) -> bool:
        return bool(self.rehearsal and not self.rehearsal.is_done())

    def attempt(self, request: Request, *, waits: bool = False) -> None:
        try:
            self.started = StartedCall(
                self.tool,
                self.arguments,
                request,
                approved=self.approved,
                can_ask=self.can_ask,
                waits=waits,
                rehearsal=self.rehearsal,
            )
            self.question = self.rehearsal = None
        except StillRehearsing as waiting:
            self.rehearsal = waiting.rehearsal
        except NeedsApproval as need:
            self.question = need.approval
            self.rehearsal = need.rehearsal if isinstance(need, AwaitsReview) else self.rehearsal

    def report(self) -> Report | None:
        """Waits for the started call. None if it has come to a question instead, with the scene unchanged."""
        assert self.started
        try:
            report = self.started.result()
        except NeedsApproval as need:
            self.question, self.started = need.approval, None
            return None
        if self._reply and report.status == "blocked":
            report.hints.append(f"The user said no, and replied: {self._reply}")
        return report

    def answer(self, yes: bool, reply: str = "") -> None:
        if yes and self.question:
            self.approved |= {self.question}
        self.question, self.can_ask, self._reply = None, yes, "" if yes else reply.strip()

    def progress(self) -> Progress | None:
        pending = self.started or self.rehearsal
        return pending.progress() if pending else None

    def cancel(self) -> None:
        if pending := self.started or self.rehearsal:
            pending.cancel()


def call_with_approvals(tool: str | Tool, arguments: Any, request: Request, ask: Callable[[Approval], bool]) -> Report:
    """Makes a call and waits for its report. `ask` returns whether the user agrees."""
    flow = ApprovalFlow(tool, arguments)
    while True:
        flow.attempt(request, waits=True)
        if flow.started and (report := flow.report()):
            return report
        if flow.question:
            flow.answer(ask(flow.question))
