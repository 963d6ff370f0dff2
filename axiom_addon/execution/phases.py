"""Runs tools that wait for something and then go on, called tools with phases.

Such a tool is a generator: it yields each `Pending`, and is sent that one's result. It has no transaction of its own,
since the user goes on working meanwhile. It changes the scene through own_steps.py.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from ...core.errors import AxiomError
from ...core.pending import Pending, Progress
from ...core.report import Report, summarize
from .call import current_call, running

Result = TypeVar("Result")
Waiting = Generator[Pending, Any, Result]


class StepFailed(AxiomError):
    """A step that a tool with phases took was refused or rolled back."""

    def __init__(self, report: Report) -> None:
        super().__init__(summarize(report.to_json()))
        self.report = report


class Pause(Pending):
    """Lets the window draw once."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._has_paused = progress, False

    def is_done(self) -> bool:
        is_done, self._has_paused = self._has_paused, True
        return is_done

    def result(self) -> None: ...

    def cancel(self) -> None: ...

    def progress(self) -> Progress:
        return self._progress


class Phases(Pending):
    """Drives one tool's generator. A failure before the first wait is raised at once, so the user can be asked."""

    def __init__(
        self, work: Waiting[Any], around: Callable[[], AbstractContextManager[Any]], finish: Callable[[Any], Any]
    ) -> None:
        self._work, self._around, self._finish, self._call = work, around, finish, current_call()
        self._awaited: Pending | None = None
        self._value: Any = None
        self._failure: BaseException | None = None
        self._resume()
        self.is_done()
        if self._failure:
            raise self._failure

    def _resume(self) -> None:
        awaited, self._awaited = self._awaited, None
        with running(self._call), self._around():
            try:
                try:
                    value = awaited.result() if awaited else None
                except BaseException as failure:  # noqa: BLE001 - it goes to the tool, as if the tool had waited itself.
                    self._awaited = self._work.throw(failure)
                else:
                    self._awaited = self._work.send(value)
            except StopIteration as end:
                self._value = end.value
            except BaseException as failure:  # noqa: BLE001 - kept for `result`.
                self._failure = failure

    def is_done(self) -> bool:
        while self._awaited and self._awaited.is_done():
            self._resume()
        return not self._awaited

    def result(self) -> Any:
        while self._awaited:
            self._resume()
        if self._failure:
            raise self._failure
        return self._finish(self._value)

    def cancel(self) -> None:
        if awaited := self._awaited:
            self._awaited = None
            awaited.cancel()
            with running(self._call):
                self._work.close()

    def progress(self) -> Progress | None:
        return self._awaited.progress() if self._awaited else None
