"""The one execution path. The panel, the command line and every other caller reach the scene through `call_tool`."""

import random
import time
import traceback
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import bpy
import mathutils
import numpy as np

from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME
from ...core.pending import Pending, Progress
from ...core.report import Finding, Json, Report, describe_changes
from ...safety import rules
from ...safety.approval import Approval, NeedsApproval
from ...safety.audit_log import log_call
from ...safety.limits import CappedOutput, Deadline, ScriptSyntaxError, capped, parse_script
from ...safety.policy import Blocked, Policy, Stopped, TimedOut, Violation, bypass_in_environment
from ...safety.writing import means_to_write
from ...storage.fields import AdjustableStep
from ..bpy_api.check import ApiMistakes
from ..findings.runner import abridged
from ..inspection.context import borrowed, in_viewport, user_activity
from . import watchdog
from .batch_step import BatchStep
from .call import Call, running
from .deeds.account import deeds_outside_scene
from .late_stop import StoppedByUser
from .phases import StepFailed
from .preparation import Preparation
from .preserving import NotPreserved
from .registry import TOOLS, Tool, find_tool
from .rehearsal import Rehearsal, StillRehearsing
from .request import USERS_OWN, Request
from .result_limit import cap_result
from .script import ScriptFailed
from .second_blender import SavedScene
from .selection import SelectionSwap
from .tool_hints import tool_hints
from .transaction import ReadOnlyCheck, Transaction
from .trial import Trial

_NOTHING_CHANGED = "No change to the scene was found. If one was meant, check the names and conditions that were used."
_SELECTION_KEPT = (
    "The artist has selected something else since sending the request, and keeps that. "
    "Only this request's later steps get the selection that this one made."
)
_NOT_TAKEN_BACK = "The stopped step had finished. It was kept, because undoing it would also undo your later edits."


def call_tool(name: str, arguments: Any, request: Request, **terms: Any) -> Report:
    """Checks, rehearses, runs and measures one call. `StartedCall` describes the terms."""
    return StartedCall(name, arguments, request, **terms).result()


class StartedCall(Pending):
    """`call_tool` in two halves, so that a window need not wait for a job. A call with no job is done at once."""

    def __init__(
        self,
        tool: str | Tool,
        arguments: Any,
        request: Request,
        *,
        approved: frozenset[Approval] = frozenset(),
        can_ask: bool = False,
        waits: bool = True,
        rehearsal: Rehearsal | None = None,
        seed: int | None = None,
    ) -> None:
        """`tool` is a name, or a Tool when this is a step within another tool's call, which was reviewed already.

        This raises only two things, each with the scene as it was, and approval_flow.py then makes the call again:
        NeedsApproval if `can_ask`, and StillRehearsing unless the caller `waits`.
        """
        self._name = tool if isinstance(tool, str) else tool.name
        self._is_own_step = isinstance(tool, Tool)
        self._arguments, self._can_ask = arguments, can_ask
        self._call = call = Call(
            request,
            approved,
            Deadline(request.permissions.timeout),
            seed=rehearsal.seed if rehearsal else seed or random.randrange(1, 2**31),
            started=rehearsal.started if rehearsal and not approved else time.perf_counter(),
            output=CappedOutput(request.options.output_limit // 2),
        )
        self.failure: BaseException | None = None
        # Kept from its commit until it is too late for Stop to take the step back.
        self._transaction: Transaction | None = None
        try:
            with running(call):
                self._transaction = _attempt(tool, arguments, call, Preparation(call, rehearsal, waits=waits))
        except BaseException as failure:  # noqa: BLE001 - the execution boundary: every failure becomes a report.
            self.failure = failure
        if isinstance(self.failure, StillRehearsing) or (isinstance(self.failure, NeedsApproval) and can_ask):
            raise self.failure
        self._job = call.report.result if isinstance(call.report.result, Pending) else None
        self._ended = None if self._job else time.perf_counter()
        if request.late_stop:
            request.late_stop.expect()

    @property
    def has_only_read(self) -> bool:
        return not self._call.needs_checkpoint

    @property
    def picture_files(self) -> list[str]:
        return self._call.picture_files

    @property
    def marks(self) -> list[str]:
        return self._call.marks

    @property
    def has_job(self) -> bool:
        return self._job is not None

    def for_panel(self) -> Json:
        """What a conversation keeps beside the report. docs/storage.md describes the marks."""
        call = self._call
        extras = {
            "deeds": call.report.deeds,
            "picture_files": self.picture_files,
            "mark": call.request.options.marks_steps and call.marks and call.marks[0],
            "marks": call.marks,
            "took_back": call.report.status == "ok" and call.replayed and call.replayed[0],
        }
        return {name: value for name, value in extras.items() if value}

    def is_done(self) -> bool:
        if (late_stop := self._call.request.late_stop) and late_stop.can_arrive:
            return False
        return not self._job or self._job.is_done()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def progress(self) -> Progress | None:
        return self._job.progress() if self._job else None

    def result(self) -> Report:
        """Waits for the job, if there is one. With `can_ask`, this too can raise NeedsApproval."""
        call, report, failure = self._call, self._call.report, self.failure
        if self._job:
            try:
                with running(call):
                    report.result = self._job.result()
            except (Exception, Stopped) as error:  # noqa: BLE001 - the execution boundary, as above.
                report.result, failure = None, AxiomError(str(error)) if isinstance(error, OSError) else error
            if isinstance(failure, NeedsApproval) and self._can_ask and call.can_start_again:
                raise failure
        elif call.request.is_stopped and self._transaction:
            with running(call):
                failure = _take_back(self._transaction, call)
        self._transaction = None
        if failure:
            _record_failure(failure, report)
        elif report.deeds or not report.changes:  # Otherwise the line is to come from the changes.
            reading = [] if call.needs_checkpoint or call.lifts_rules or report.deeds else call.scripts
            report.deeds = deeds_outside_scene(call.acts.done, reading, with_reading=not report.changes) + report.deeds
        if not (self._is_own_step or call.request.stand_in):
            call.warn_of_newer_files()
        report.findings = abridged(report.findings)
        if call.request.options.suggests_tools:
            report.hints = [*report.hints, *tool_hints(call.scripts, call.request.memory.scripts_by_tool)]
        memory = call.request.memory
        cap_result(report, call.request.options.result_limit, memory)
        report.stdout = report.stdout or call.output.getvalue()
        report.audit.policy = call.request.permissions.policy.value
        report.audit.elapsed_ms = round(((self._ended or time.perf_counter()) - call.started) * 1000)
        report.audit.blender_ms = round(call.blender_seconds * 1000)
        memory.console.write("stdout", report.stdout)
        if report.status != "ok":
            memory.console.write("stderr", report.traceback or "\n".join(report.hints))
        if call.request.stand_in or call.request.options.is_one_of_many:
            return report
        entry = log_call(call.request.source, self._name, self._arguments, report.to_json())
        if call.marks and not self._is_own_step and call.request.source not in USERS_OWN:
            memory.undoable_calls.append((describe_changes(report.changes.to_json()), call.marks))
        elif call.replayed and report.status == "ok" and not call.request.options.marks_steps:
            # With marks in the file, those say which calls stand, also after Ctrl+Z.
            for taken_back in [known for known in memory.undoable_calls if known[1][0] in call.replayed[0]]:
                memory.undoable_calls.remove(taken_back)
        if entry and report.audit.undo_step:
            memory.changing_calls.append(entry)
        return report


def end_request(request: Request) -> None:
    if request.recovery and request.recovery.discard_if_unneeded():
        request.recovery = None


def _attempt(given: str | Tool, arguments: Any, call: Call, preparation: Preparation) -> Transaction | None:
    """Checks and runs the call. Returns its committed transaction, if it needed one."""
    if call.request.is_stopped:
        raise StoppedByUser
    call.request.follow_mode()
    _check_policy(call)
    tool = find_tool(given) if isinstance(given, str) else given
    if call.request.permissions.policy is Policy.NORMAL and not call.request.stand_in:
        call.as_build = AdjustableStep(tool.name, arguments)
    checked = tool.prepare(arguments, call)
    call.writes |= isinstance(given, Tool)  # Rules out a tweak, which would have to repeat all of the outer tool.
    if not preparation.clears(tool, arguments, checked):
        return None
    if call.needs_checkpoint and (activity := user_activity()):
        raise AxiomError(f"Blender is busy with {activity}, so nothing was done. Try again when it has finished.")
    with watchdog.watching(call, tool.name):
        return _run(tool, checked, call, preparation.saved)


def _check_policy(call: Call) -> None:
    if call.request.permissions.policy is Policy.PRIVILEGED:
        preferences: Any = bpy.context.preferences
        addon = preferences.addons.get(PACKAGE_NAME)
        if not (bypass_in_environment() or getattr(addon and addon.preferences, "allow_privileged", False)):
            raise Blocked(Violation(rules.BYPASS, "The privileged policy"))
        call.report.audit.bypass = True


def _transaction_for(call: Call, saved: SavedScene | None) -> Transaction | ReadOnlyCheck | Trial | BatchStep | None:
    if call.request.options.is_one_of_many:
        return BatchStep(call) if call.needs_checkpoint else None
    if not (call.needs_checkpoint or (call.scripts and (call.can_reach_blender or call.batch))):
        return None
    if (stand_in := call.request.stand_in) and not stand_in.is_whole:
        return Trial(call, stand_in)
    return (Transaction if call.needs_checkpoint else ReadOnlyCheck)(call, saved)


def _run(tool: Tool, arguments: dict[str, Any], call: Call, saved: SavedScene | None) -> Transaction | None:
    transaction = _transaction_for(call, saved)
    swap = SelectionSwap(call.request.selection)
    if transaction:
        with in_viewport():
            transaction.begin()
    try:
        swap.swap_in(enters_mode=call.continues_in_current_mode or not call.needs_checkpoint)
        if isinstance(transaction, Transaction):
            transaction.note_surroundings()
        call.deadline = Deadline(call.request.permissions.timeout)  # Axiom's own preparation is not the script's time.
        call.is_running = True
        watchdog.start_clock(call)
        if transaction or call.scripts:
            _seed_random_numbers(call.seed)
        with in_viewport(), _english_names(call):
            with (
                call.new_nodes.around_step(call.trace) if call.needs_checkpoint else nullcontext(),
                call.budget.enforced() if call.needs_checkpoint else nullcontext(),
                call.meshes.around_step() if call.needs_checkpoint else nullcontext(),
            ):
                result = tool.run(arguments)
            if call.needs_checkpoint:
                call.request.with_each_change()
            if call.final_mode:
                call.final_mode.enter()
        swap.swap_out()
        changes = transaction.measure() if transaction else None
        if changes and call.is_read_only:
            raise Blocked(Violation(rules.READ_ONLY, f"This call ({describe_changes(changes.to_json())})"))
    except BaseException:
        watchdog.start_clock(call)  # The rollback's time is not the script's.
        if not call.needs_checkpoint:  # A rollback restores the artist's selection with all else.
            swap.swap_out()
        if transaction:
            transaction.roll_back()
        _clean_up(call)
        raise
    if transaction and changes is not None:
        transaction.commit(changes, f"Axiom: {describe_changes(changes.to_json(), shown=2) or tool.name}")
        is_silent = result is None and not call.output.getvalue()
        if swap.hides_a_change and not changes:
            call.report.findings.append(Finding("selection_kept", "info", "Selection", _SELECTION_KEPT))
        elif not (changes or call.beyond_undo or call.final_mode or call.replayed) and (
            is_silent or _was_meant_to_change(tool, call)
        ):
            call.report.findings.append(Finding("nothing_changed", "info", "Scene", _NOTHING_CHANGED))
    call.report.result, call.request.selection = result, swap.for_next_call()
    return transaction if isinstance(transaction, Transaction) else None


def _was_meant_to_change(tool: Tool, call: Call) -> bool:
    """A script gets a checkpoint unless it plainly only reads, so having one does not show what it was for."""
    if not (call.needs_checkpoint and call.scripts):
        return call.needs_checkpoint
    changing = {name for name, entry in TOOLS.items() if entry.changes_scene} - {"execute_code"}
    called = [name for name, _ in call.batch] or [tool.name]
    return not changing.isdisjoint(called) or any(means_to_write(parse_script(code), changing) for code in call.scripts)


def _seed_random_numbers(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    mathutils.noise.seed_set(seed)


def _clean_up(call: Call) -> None:
    for take_back in reversed(call.on_failure):
        take_back()


def _take_back(transaction: Transaction, call: Call) -> AxiomError | None:
    """Undoes a finished step during which Stop was pressed. Returns the failure to report, if it was undone."""
    if not transaction.take_back():
        call.warn("not_undoable", "Scene", _NOT_TAKEN_BACK)
        return None
    _clean_up(call)
    call.report.result = None
    return StoppedByUser()


def _english_names(call: Call) -> AbstractContextManager[None]:
    """Scripts look nodes up by their English names, so new data gets those whatever the interface's language.

    Only where data can be made: setting a preference redraws the whole window.
    """
    preferences: Any = bpy.context.preferences
    return borrowed(preferences.view, use_translate_new_dataname=False) if call.needs_checkpoint else nullcontext()


def _record_failure(failure: BaseException, report: Report) -> None:
    report.status = "error"
    match failure:
        case Blocked():
            report.status = "blocked"
            report.hints = [str(violation) for violation in failure.violations]
            report.audit.rules_hit = sorted({violation.rule.id for violation in failure.violations})
        case NeedsApproval(approval=approval):
            subject = f"{approval.question} ({approval.detail.splitlines()[0][:300]}) That"
            _record_failure(Blocked(Violation(rules.APPROVAL, subject)), report)
        case StepFailed(report=step):
            report.status, report.traceback, report.hints = step.status, step.traceback, step.hints
            report.audit.rules_hit = step.audit.rules_hit
        case TimedOut():
            report.status, report.hints = "timeout", [str(failure)]
        case ScriptFailed():
            report.traceback, report.hints = str(failure), failure.hints
        case ApiMistakes():
            report.hints = failure.hints
        case ScriptSyntaxError():
            report.traceback = capped("".join(traceback.format_exception_only(failure.cause)))
            report.hints = [str(failure)]
        case AxiomError() | NotPreserved():
            report.hints = [capped(str(failure))]
        case _:
            report.traceback = capped("".join(traceback.format_exception(failure)))
    notes = getattr(failure, "__notes__", [])
    report.hints = [*report.hints, *notes] if isinstance(failure, Blocked) else [*notes, *report.hints]
