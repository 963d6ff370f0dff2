"""Tools that wait for something and then go on. Such a tool is a generator: it yields each `Pending`, and is sent its
result. It has no transaction of its own, since the user works on meanwhile, and changes the scene through `own_step`.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from ...core.errors import AxiomError
from ...core.report import Json, Report, summarize
from ..inspection.changes import compare
from ..inspection.context import in_viewport, user_activity
from ..inspection.pictures import MAX_PICTURES
from .call import current_call, running
from .late_stop import StoppedByUser
from .pending import Pending, Progress

if TYPE_CHECKING:
    from .registry import Tool

# Each holds two snapshots of the file, and Blender's history is 32 steps long unless the user has changed that.
_KEPT_STEPS = 64
Result = TypeVar("Result")
Waiting = Generator[Pending, Any, Result]


class StepFailed(AxiomError):
    """A step of the tool's own was refused or rolled back."""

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


class _UntilIdle(Pending):
    def is_done(self) -> bool:
        return not user_activity()

    def result(self) -> None: ...

    def cancel(self) -> None: ...

    def progress(self) -> Progress:
        return f"Waiting until you finish: {user_activity()}", None


class Phases(Pending):
    """Drives one generator. What fails before its first wait is raised at once, so that the user can be asked."""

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


def own_step(entry: "Tool", arguments: Json) -> Waiting[Any]:
    """Runs a tool as a step of its own, with its own undo. In a script or a batch it is a part of that step."""
    call = current_call()
    if call.before or not call.start_step:
        with in_viewport():
            result = entry.call_within_step(**arguments)
        if entry.changes_scene:
            call.request.with_each_change()
        return result
    yield _UntilIdle()
    steps, report = call.request.steps, call.report
    taken = len(steps)
    done: Report = yield (started := call.start_step(entry, arguments))
    call.blender_seconds += done.audit.blender_ms / 1000
    report.findings, report.audit.recovery_copy = done.findings, done.audit.recovery_copy or report.audit.recovery_copy
    report.pictures = [*report.pictures, *done.pictures][-MAX_PICTURES:]
    call.picture_files = [*call.picture_files, *started.picture_files][-MAX_PICTURES:]
    if len(steps) > taken:
        call.own_steps += steps[taken:]
        if len(call.own_steps) > _KEPT_STEPS:
            forgotten = call.own_steps.pop(1)
            steps[:] = [step for step in steps if step is not forgotten]
        first, report.audit.undo_step = call.own_steps[0], done.audit.undo_step
        report.changes = compare(first.before, steps[-1].after) if len(call.own_steps) > 1 else done.changes
    if done.status != "ok":
        report.rolled_back = done.rolled_back and not call.own_steps
        raise StoppedByUser if call.request.is_stopped else StepFailed(done)
    return done.result
