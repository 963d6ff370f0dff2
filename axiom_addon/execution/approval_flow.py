"""Asking the user to approve something that a call needs, and then calling again.

A call that needs an approval stops with the scene unchanged. After a yes it starts again with that approval, and may
ask for another. After a no it starts once more with no right to ask, which turns the need into a `blocked` report.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...core.report import Report
from ...safety.approval import Approval, NeedsApproval
from .pipeline import StartedCall
from .registry import Tool
from .request import Request


@dataclass
class ApprovalFlow:
    """One call, from its first attempt until it has started. For callers that cannot block while the user decides."""

    tool: str | Tool
    arguments: Any
    can_ask: bool = True
    approved: frozenset[Approval] = frozenset()
    # After `attempt`, one of these two is set.
    question: Approval | None = None
    started: StartedCall | None = None

    def attempt(self, request: Request) -> None:
        try:
            self.started = StartedCall(self.tool, self.arguments, request, approved=self.approved, can_ask=self.can_ask)
            self.question = None
        except NeedsApproval as need:
            self.question = need.approval

    def answer(self, yes: bool) -> None:
        if yes and self.question:
            self.approved |= {self.question}
        self.question, self.can_ask = None, yes


def call_with_approvals(tool: str | Tool, arguments: Any, request: Request, ask: Callable[[Approval], bool]) -> Report:
    """Makes a call and waits for its report. `ask` returns whether the user agrees."""
    flow = ApprovalFlow(tool, arguments)
    while not flow.started:
        flow.attempt(request)
        if flow.question:
            flow.answer(ask(flow.question))
    return flow.started.result()
