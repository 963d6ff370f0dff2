"""The record of a step that changed the scene, from which it can be reverted, checked again or redone."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np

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
    random_state: tuple[Any, Any]
    frame_after: int
    # Whether undo takes all of it back, and doing it again would need no approval.
    is_repeatable: bool
    # The request's selection when the step began.
    selection: Selection | None
    # See inspection/step_marks.py. Empty unless the request marks its steps.
    mark: str

    def restore_random_state(self) -> None:
        random.setstate(self.random_state[0])
        np.random.set_state(self.random_state[1])

    @property
    def before(self) -> Snapshot:
        return self.checker.baseline.snapshot

    @property
    def after(self) -> Snapshot:
        return self.checker.after
