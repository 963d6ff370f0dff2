"""How a tool with phases changes the scene: each change goes through the pipeline as an undo step of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...core.pending import Pending, Progress
from ...core.report import Json, Report
from ..inspection.changes import compare
from ..inspection.context import in_viewport, user_activity
from ..inspection.pictures import MAX_PICTURES
from .call import current_call
from .late_stop import StoppedByUser
from .phases import StepFailed, Waiting
from .pipeline import StartedCall
from .registry import Tool
from .rehearsal import StillRehearsing

# Each holds two snapshots of the file, and Blender's history is 32 steps long unless the user has changed that.
_KEPT_STEPS = 64


class _UntilIdle(Pending):
    def is_done(self) -> bool:
        return not user_activity()

    def result(self) -> None: ...

    def cancel(self) -> None: ...

    def progress(self) -> Progress:
        return f"Waiting until you finish: {user_activity()}", None


def changing(change: Callable[[], Any]) -> Waiting[Any]:
    """Runs `change` as an undo step. A tool with phases writes `result = yield from changing(function)`."""
    return own_step(Tool(change, "changes"), {})


def own_step(entry: Tool, arguments: Json) -> Waiting[Any]:
    """Runs a tool with an undo step of its own. Inside a script or a batch, it joins that step instead."""
    call = current_call()
    if call.baseline:
        with in_viewport():
            result = entry.call_within_step(**arguments)
        if entry.changes_scene:
            call.request.with_each_change()
        return result
    yield _UntilIdle()
    steps, report = call.request.steps, call.report
    taken = len(steps)
    start = partial(StartedCall, entry, arguments, call.request, approved=call.approved, can_ask=True, waits=False)
    try:
        started = start()
    except StillRehearsing as waiting:
        yield waiting.rehearsal
        yield _UntilIdle()
        started = start(rehearsal=waiting.rehearsal)
    done: Report = yield started
    report.audit.rehearsed |= done.audit.rehearsed
    call.blender_seconds += done.audit.blender_ms / 1000
    report.findings, report.audit.recovery_copy = done.findings, done.audit.recovery_copy or report.audit.recovery_copy
    report.pictures = [*report.pictures, *done.pictures][-MAX_PICTURES:]
    call.picture_files = [*call.picture_files, *started.picture_files][-MAX_PICTURES:]
    call.marks += started.marks
    if len(steps) > taken:
        call.own_steps += steps[taken:]
        if len(call.own_steps) > _KEPT_STEPS:
            forgotten = call.own_steps.pop(1)
            steps[:] = [step for step in steps if step is not forgotten]
        first, report.audit.undo_step = call.own_steps[0], done.audit.undo_step
        report.changes = compare(first.before, steps[-1].after) if len(call.own_steps) > 1 else done.changes
        report.deeds = [] if len(call.own_steps) > 1 else done.deeds
    if done.status != "ok":
        report.rolled_back = done.rolled_back and not call.own_steps
        raise StoppedByUser if call.request.is_stopped else StepFailed(done)
    return done.result
