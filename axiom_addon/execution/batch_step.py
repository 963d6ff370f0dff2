"""Takes a transaction's place for a file of a batch. It measures and checks the step, and needs no undo."""

import bpy

from ...core.report import Changes
from ..findings.runner import StepChecker
from ..findings.step import Baseline
from ..inspection.changes import aspects_in, listed
from ..inspection.context import in_viewport
from ..inspection.differences import differences
from ..inspection.snapshot import take_snapshot
from ..inspection.space import evaluate
from .call import Call
from .modes import Mode, enter_object_mode


class BatchStep:
    def __init__(self, call: Call) -> None:
        self.call = call

    def begin(self) -> None:
        self._mode = Mode.current()
        enter_object_mode()
        evaluate()
        self._baseline = self.call.baseline = Baseline(take_snapshot())
        if self.call.continues_in_current_mode:
            self._mode.enter()

    def measure(self) -> Changes:
        with in_viewport():
            enter_object_mode()
            evaluate()
            before, after = self._baseline.snapshot, take_snapshot()
        # Screens take half of the time, and only a script that wrote to one can have changed them.
        paths = differences(
            before, after, None if self.call.beyond_undo else before.datablocks.keys() - before.names["screens"].keys()
        )
        self._checker = StepChecker(self._baseline, after, aspects_in(paths), self.call.trace)
        return listed(paths, before, after)

    def commit(self, changes: Changes, step_name: str) -> None:
        call = self.call
        call.report.changes = changes
        with in_viewport():
            if changes or call.trace.has_tried:
                call.report.findings += self._checker.findings()
            self._mode.enter()
        for item in call.linked.edited():
            call.warn("not_saved", item.name, f"{item.name} is linked from {item.library.name}, so its change is lost.")
        for image in bpy.data.images:
            if image.is_dirty:
                call.warn("not_saved", image.name, f"The new pixels of {image.name} are lost. image.pack() keeps them.")

    def roll_back(self) -> None: ...
