"""A call of one of the worker's services, whose answer comes later."""

import math
import time
from collections.abc import Callable
from typing import Generic

from ...core.errors import AxiomError
from ...core.pending import Pending, Progress
from ...core.report import Json
from ...core.services import Result

_POLL_SECONDS = 0.05


class WorkerTask(Pending, Generic[Result]):
    """Made by `worker.ask_later`. A tool may return or yield one, and other callers use `result` or `when_done`."""

    def __init__(self, poll: Callable[[float], None], on_cancel: Callable[[], None]) -> None:
        self._poll, self._on_cancel = poll, on_cancel
        self.latest_progress: Progress | None = None
        # Empty until the task is done, and then it has a "value" or an "error".
        self._answer: Json = {}
        self._on_done: Callable[[], None] | None = None

    def finish(self, answer: Json) -> None:
        self._answer = answer
        if self._on_done:
            self._on_done()

    def when_done(self, on_value: Callable[[Result], None], on_error: Callable[[str], None]) -> None:
        """Calls one of the two from the poll that brings the answer, or at once if the answer is already there."""

        def deliver() -> None:
            if "error" in self._answer:
                on_error(self._answer["error"])
            else:
                on_value(self._answer["value"])

        self._on_done = deliver
        if self._answer:
            deliver()

    def is_done(self) -> bool:
        self._poll(0)
        return bool(self._answer)

    def result(self, timeout: float = math.inf) -> Result:
        """Blocks until the worker answers. Its other messages wait in the inbox meanwhile."""
        deadline = time.monotonic() + timeout
        try:
            while not self._answer:
                if time.monotonic() > deadline:
                    raise AxiomError(f"Axiom's worker did not answer within {timeout:g} s.")
                self._poll(_POLL_SECONDS)
        finally:
            self.cancel()
        if "error" in self._answer:
            raise AxiomError(self._answer["error"])
        value: Result = self._answer["value"]
        return value

    def cancel(self) -> None:
        if not self._answer:
            self._on_cancel()
            self.finish({"error": "It was cancelled."})

    def progress(self) -> Progress | None:
        return self.latest_progress
