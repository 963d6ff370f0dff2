"""Runs the checks on a step within a time budget, and runs them again to see which warnings still apply."""

import time
import traceback
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from ...core.report import Finding
from ..inspection.changes import with_owners
from ..inspection.snapshot import Snapshot
from .registry import CHECKS
from .step import Baseline, OutOfTime, StepChanges

STEP_SECONDS = 0.5
MAX_PER_CODE = 5
_MAX_SHARE_OF_TIME = 0.5
_MAX_NAMED = 5

Identity = tuple[str, int, Hashable]


def run_checks(step: StepChanges, seconds: float, codes: Iterable[str] | None = None) -> dict[Identity, Finding]:
    found: dict[Identity, Finding] = {}
    unfinished, broken = [], []
    wanted = [(code, function) for code, function in CHECKS if codes is None or code in codes]
    ends_at = time.perf_counter() + seconds
    for code, function in wanted:
        # One slow check must leave time for the rest.
        step.ends_at = time.perf_counter() + (ends_at - time.perf_counter()) * _MAX_SHARE_OF_TIME
        try:
            for fault in function(step):
                finding = Finding(code, fault.severity, fault.subject.name, fault.message)
                found.setdefault((code, fault.subject.session_uid, fault.key), finding)
        except OutOfTime:
            unfinished.append(code)
        except Exception as error:  # noqa: BLE001 - the execution boundary: a check that breaks must not cost the step.
            traceback.print_exc()
            broken.append(f"The check {code} failed with {type(error).__name__}; Blender's console has the details.")
    gaps = []
    if unfinished:
        gaps.append(f"These checks did not finish in {seconds:g} s: {', '.join(dict.fromkeys(unfinished))}.")
    if step.not_compared:
        gaps.append(f"Not compared with how they were: {', '.join(sorted(step.not_compared)[:_MAX_NAMED])}.")
    if gaps:
        gaps.append("find_problems checks the objects that you name, with more time.")
    if message := " ".join([*dict.fromkeys(broken), *gaps]):
        found["unchecked", 0, None] = Finding("unchecked", "info", "Scene", message)
    return found


def abridged(findings: Iterable[Finding]) -> list[Finding]:
    """Returns at most MAX_PER_CODE findings of each code, with warnings first."""
    by_code: dict[tuple[bool, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        by_code[finding.severity != "warning", finding.code].append(finding)
    kept = []
    for _, alike in sorted(by_code.items(), key=lambda entry: entry[0][0]):
        kept += alike[:MAX_PER_CODE]
        if rest := len(alike[MAX_PER_CODE:]):
            last = kept.pop()
            message = f"{last.message} There are {rest:,} more like this; find_problems lists them."
            kept.append(Finding(last.code, last.severity, last.subject, message))
    return kept


@dataclass
class StepChecker:
    """Runs the checks on one step's changes. It holds no reference to Blender's data, so it is safe across undo."""

    baseline: Baseline
    after: Snapshot
    aspects: dict[int, set[str]]
    scripts: list[str]
    warned: set[Identity] = field(default_factory=set)

    def _step(self) -> StepChanges:
        before = self.baseline.snapshot
        new = set().union(*(self.after.names[kind].keys() - old.keys() for kind, old in before.names.items()))
        return StepChanges(self.baseline, with_owners(before, self.after, self.aspects), new, self.scripts)

    def findings(self) -> list[Finding]:
        found = run_checks(self._step(), STEP_SECONDS)
        self.warned = {identity for identity, finding in found.items() if finding.severity == "warning"}
        return abridged(found.values())

    def remaining_warnings(self) -> dict[Identity, Finding]:
        """Runs the checks again, and returns the step's warnings that still apply."""
        found = run_checks(self._step(), STEP_SECONDS, {code for code, _, _ in self.warned}) if self.warned else {}
        return {identity: finding for identity, finding in found.items() if identity in self.warned}
