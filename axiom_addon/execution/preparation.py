"""What comes between a call's checks and its run: the rehearsal, and in Review mode the user's yes."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.errors import AxiomError
from ...core.report import Finding, Json, Report
from ...safety.approval import REVIEW_QUESTION, Approval, NeedsApproval
from ...transcript.outcomes import difference_in
from ...transcript.step_source import source_of
from ..inspection.context import in_viewport
from .call import Call
from .error_learning import learning_from
from .registry import Tool
from .rehearsal import Outcome, Rehearsal, StillRehearsing, attach_picture, is_risky, obstacle_to
from .script import ScriptFailed
from .second_blender import SavedScene
from .starting_point import save_start

# Until a call is this old, a window waits for the rehearsal's answer. The step then needs no second copy of the file.
_PATIENCE_SECONDS = 0.15
_DRY_RUN = "This was only tried on a copy, so the scene is as it was. The same call without dry_run does it."


class AwaitsReview(NeedsApproval):
    """Carries the rehearsal, so that the step is not rehearsed again after a yes."""

    def __init__(self, approval: Approval, rehearsal: Rehearsal | None) -> None:
        super().__init__(approval)
        self.rehearsal = rehearsal


class Preparation:
    def __init__(self, call: Call, rehearsal: Rehearsal | None, *, waits: bool) -> None:
        """`rehearsal` is that of an earlier attempt at this call."""
        self._call, self._rehearsal, self._waits = call, rehearsal, waits
        # The file as it is now, if this attempt has saved it.
        self.saved: SavedScene | None = None

    def clears(self, tool: Tool, arguments: Any, checked: dict[str, Any]) -> bool:
        """Whether the step is to run in this Blender. If not, the call's report is complete."""
        call = self._call
        if call.request.stand_in:
            return True
        needs_review = call.request.needs_review and (call.needs_checkpoint or call.writes) and not call.was_reviewed
        pictures = ("after",) if call.is_dry_run else ("before", "after") if needs_review else ()
        outcome = self._rehearse(tool, arguments, checked, pictures)
        call.report.audit.rehearsed = outcome.is_final or _is_change(outcome)
        if not call.report.audit.rehearsed:
            call.report.audit.not_rehearsed_because = outcome.doubt or None
        if call.is_dry_run:
            self._report_dry_run(outcome)
            return False
        if outcome.is_final:
            self._take_report(outcome)
            self._learn(outcome)
            return False
        if needs_review:
            approval = Approval(REVIEW_QUESTION, source_of(tool.name, arguments), _preview(tool, arguments, outcome))
            raise AwaitsReview(approval, self._rehearsal)
        return True

    def _rehearse(self, tool: Tool, arguments: Any, checked: dict[str, Any], pictures: tuple[str, ...]) -> Outcome:
        call = self._call
        if not self._rehearsal:
            is_wanted = call.request.options.rehearses and (pictures or is_risky(tool, checked, call))
            if not (is_wanted or call.is_dry_run):
                return Outcome()
            if obstacle := obstacle_to(tool, call):
                return Outcome(doubt=obstacle)
            with in_viewport():
                self.saved = save_start(call)
            self._rehearsal = Rehearsal(tool.name, arguments, call, self.saved, pictures)
            if not self._waits and not self._rehearsal.wait(call.started + _PATIENCE_SECONDS - time.perf_counter()):
                raise StillRehearsing(self._rehearsal)
        return self._rehearsal.result()

    def _take_report(self, outcome: Outcome) -> None:
        report, found = self._call.report, outcome.report
        assert found
        audit = replace(report.audit, rules_hit=found.audit.rules_hit)
        vars(report).update(vars(found), audit=audit, hints=list(found.hints))
        if found.status != "ok":  # What the second Blender could or could not undo is nothing to the artist's.
            failed = Report(found.status, None, found.stdout, found.traceback, report.hints, True, audit=audit)
            vars(report).update(vars(failed))

    def _learn(self, outcome: Outcome) -> None:
        report = self._call.report
        if outcome.failed_line is not None:
            failure = ScriptFailed(report.traceback or "", outcome.failed_line)
            failure.hints = report.hints
            with suppress(ScriptFailed), learning_from(outcome.scripts[-1], is_run=True):
                raise failure
        for script in outcome.scripts if report.status == "ok" else ():
            with learning_from(script, is_run=True):
                pass

    def _report_dry_run(self, outcome: Outcome) -> None:
        report = self._call.report
        if not outcome.report:
            cause = f"This cannot be tried on a copy, because {outcome.doubt}."
            raise AxiomError(f"{cause} Nothing was done. Without dry_run, it would run for real.")
        self._take_report(outcome)
        report.audit.rehearsed, report.audit.not_rehearsed_because, report.audit.dry_run = True, None, True
        doubt = f" The real run may differ, because {outcome.doubt}." if outcome.doubt else ""
        if report.status == "ok":
            path = outcome.picture_files.get("after")
            picture = f" Its picture, which shows no bones or empties, is {path}." if path else ""
            report.findings = [
                Finding("dry_run", "info", "Scene", _DRY_RUN + doubt + picture),
                *_of_the_scene(report.findings),
            ]
        elif doubt:
            report.hints.append(doubt.strip())
        attach_picture(outcome, self._call)


def _is_change(outcome: Outcome) -> bool:
    """A step that changed the copy and did not fail has been rehearsed, whatever else is in doubt."""
    return bool(outcome.report and outcome.report.status == "ok" and outcome.has_effect)


def _of_the_scene(findings: list[Finding]) -> list[Finding]:
    """Without those that name the second Blender's own files."""
    return [finding for finding in findings if finding.code not in ("no_recovery_copy", "rollback_incomplete")]


def _preview(tool: Tool, arguments: Any, outcome: Outcome) -> Json | None:
    if not (outcome.report and outcome.report.status == "ok"):
        return None
    report = outcome.report.to_json()
    warnings = [found["message"] for found in report["findings"] if found["severity"] == "warning"]
    preview = {"changes": report["changes"], "warnings": warnings, "picture_files": outcome.picture_files}
    difference = difference_in({"tool": tool.name, "args": arguments, **report})
    return preview | {"difference": difference} if difference else preview
