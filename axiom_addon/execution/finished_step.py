"""The record of a step that changed the scene, from which it can be reverted, checked again or redone."""

from dataclasses import dataclass

from ...core.report import Changes
from ..findings.runner import StepChecker
from ..inspection.snapshot import Snapshot
from .selection import Selection


@dataclass(frozen=True)
class FinishedStep:
    """`name` is the name of the step's entry in the undo history."""

    name: str
    changes: Changes
    checker: StepChecker
    seed: int
    frame_after: int
    # Whether undo takes all of it back, and doing it again would need no approval.
    is_repeatable: bool
    # The request's selection when the step began.
    selection: Selection | None
    # Its name among the saved steps, and in the file if the request marks its steps: see inspection/step_marks.py.
    # Empty for a step that only takes others back.
    mark: str

    @property
    def before(self) -> Snapshot:
        return self.checker.baseline.snapshot

    @property
    def after(self) -> Snapshot:
        return self.checker.after
