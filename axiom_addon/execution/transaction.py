"""Makes a step happen whole or not at all, and leaves one undo step for it.

A checkpoint is pushed before every step, so a rollback always returns to the exact scene, even with edits that
nothing had pushed. A checkpoint that only repeats the step before it is dropped afterwards: left in the history,
it would be a Ctrl+Z that does nothing.
"""

import random
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.report import Changes, Finding, describe_changes
from ..findings.runner import StepChecker
from ..findings.step import Baseline
from ..inspection import step_marks
from ..inspection.changes import changed_columns, compare, modified_aspects
from ..inspection.context import in_viewport
from ..inspection.snapshot import Snapshot
from ..inspection.space import evaluate
from . import change_history, undo
from .call import Call
from .finished_step import FinishedStep
from .modes import Mode, enter_object_mode, flush_edit_mode
from .pixel_backup import PixelBackup
from .recovery import RecoveryCopy
from .rewind import edits_since, rewind_to
from .state_outside_undo import StateOutsideUndo

# In other modes a push would store only the mesh or the stroke, not the file.
_WHOLE_FILE_MODES = ("OBJECT", "POSE")
# Stepping in and out of sculpt and paint history is the riskiest part of Blender's undo, so it is not tried.
_PROBED_MODES = (*_WHOLE_FILE_MODES, "EDIT")
_MAX_STEPS_PUSHED_BY_SCRIPT = 3
_MAX_RELOADS = 2

# The scene as Axiom last left it at the top of the history.
_last_recorded: Snapshot | None = None


def _starting_snapshot(call: Call, like: Snapshot | None) -> Snapshot:
    """Takes the snapshot from before a step, and records what the artist has edited since the last one."""
    edits = call.request.artist_edits
    now = Snapshot(like, edits.known if edits else None)
    if edits:
        edits.catch_up(now)
    return now


class ReadOnlyCheck:
    """Takes a transaction's place for a script that seems only to read: no checkpoint, but changes are detected."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.before: Snapshot | None = None

    def begin(self) -> None:
        if self.call.can_reach_blender or self.call.batch:
            with self.call.blender_time():
                flush_edit_mode()
                evaluate()
            self.before = _starting_snapshot(self.call, like=None)

    def measure(self) -> Changes:
        return compare(self.before, Snapshot(like=self.before)) if self.before else Changes()

    def commit(self, changes: Changes, step_name: str) -> None:
        if changes:
            self.call.report.changes = changes
            with undo.switched_on():
                undo.push(step_name)
            self.call.report.audit.undo_step = step_name

    def roll_back(self) -> None:
        changes = self.measure()
        self.commit(changes, "Axiom: failed step")
        self.call.report.rolled_back = not changes


class Transaction:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._after: Snapshot | None = None
        self._finished: FinishedStep | None = None

    def begin(self) -> None:
        call = self.call
        self.mode = Mode.current()
        self.outside_undo = StateOutsideUndo()
        self._random_state = (random.getstate(), np.random.get_state())
        undo_was_on = undo.is_switched_on()
        with call.blender_time():
            call.request.recovery = self.recovery = call.request.recovery or RecoveryCopy(
                call.request.options.recovery_limit_mb, is_wanted=not call.request.options.is_evaluation
            )
            if self.mode.name not in _WHOLE_FILE_MODES:
                enter_object_mode()
            evaluate()
        self.pixels = PixelBackup()
        self.before = call.before = _starting_snapshot(call, like=_last_recorded)
        self._baseline = Baseline(self.before)
        with undo.switched_on():
            with call.blender_time():
                undo.push(undo.CHECKPOINT)
            self.checkpoint_is_duplicate = (
                _last_recorded is not None and not compare(_last_recorded, self.before) and undo.can_step_back()
            )
            if not self.checkpoint_is_duplicate and undo_was_on and self.mode.name in _PROBED_MODES:
                self.checkpoint_is_duplicate = self._previous_step_is_same()
        with call.blender_time(), in_viewport():
            if not call.continues_in_current_mode:
                enter_object_mode()
            elif self.mode.name not in _WHOLE_FILE_MODES:
                self.mode.enter()

    def _previous_step_is_same(self) -> bool:
        """Whether the undo history already ends with the present scene.

        Blender does not say, so this undoes one step, compares, and redoes it.
        """
        with self.call.blender_time():
            if not undo.step_back():
                return False
        try:
            with in_viewport():
                with self.call.blender_time():
                    self._enter_comparable_mode()
                return not compare(self.before, Snapshot(like=self.before))
        finally:
            with self.call.blender_time():
                undo.step_forward()
            if remaining := self._confirm_checkpoint(leave=undo.step_back, come_back=undo.step_forward):
                self._report_remaining(remaining)
                raise AxiomError("Blender's undo is not working properly in this file, so the step was not run.")

    def _confirm_checkpoint(self, leave: Callable[[], bool], come_back: Callable[[], bool]) -> Changes:
        """Returns what differs from the start, now that the checkpoint has been loaded.

        Blender 5.2 sometimes brings back a collection without its link to the scene. Loading it again works.
        """
        remaining = self._restore_outside_undo()
        for _ in range(_MAX_RELOADS):
            with self.call.blender_time():
                if not (remaining and leave() and come_back()):
                    break
            remaining = self._restore_outside_undo()
        return remaining

    def _enter_comparable_mode(self) -> None:
        """Puts the scene in the mode that `before` was read in, so that the two compare."""
        if not (self.mode.name == "POSE" == Mode.current().name):
            enter_object_mode()
        evaluate()

    def _restore_outside_undo(self) -> Changes:
        """Restores what loading an undo step does not, and returns what still differs from the start."""
        with in_viewport():
            self.outside_undo.restore()
            self.pixels.restore()
            with self.call.blender_time():
                self._enter_comparable_mode()
            now = Snapshot(like=self.before)
            if moved := changed_columns(self.before, now):
                # Undo plays the animation again, over any pose that was set but not yet keyed.
                objects = {item.session_uid: item for item in bpy.data.objects}
                for name, uid, value in moved:
                    if name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
                        setattr(objects[uid], name, value)
                now = Snapshot(like=self.before)
        return self._with_pixel_changes(compare(self.before, now))

    def _with_pixel_changes(self, changes: Changes) -> Changes:
        for uid in self.pixels.changed():
            if (label := f"Image: {self.pixels.names[uid]}") not in changes.removed:
                changes.modified.setdefault(label, []).append("pixels")
        return changes

    def measure(self) -> Changes:
        with in_viewport():
            self._final_mode = Mode.current()
            with self.call.blender_time():
                enter_object_mode()
                if self.mode.name == "POSE" and self._final_mode.name == "OBJECT":
                    self._final_mode = self.mode
                if self._final_mode.name == "POSE":
                    self._final_mode.enter()
                evaluate()
            self._after = Snapshot(like=self.before)
            aspects = modified_aspects(self.before, self._after)
        if edits := self.call.request.artist_edits:
            edits.protect(self.before, self._after)
        self._checker = StepChecker(self._baseline, self._after, aspects, self.call.scripts)
        return self._with_pixel_changes(compare(self.before, self._after, aspects))

    def commit(self, changes: Changes, step_name: str) -> None:
        global _last_recorded
        report, request = self.call.report, self.call.request
        report.changes = changes
        if changes:  # Before the return to the user's mode, in which meshes cannot be read.
            with in_viewport():
                report.findings += self._checker.findings()
        self.call.beyond_undo |= self.outside_undo.changed()
        self._save_lost_pixels()
        # An incomplete snapshot may have missed the change, and a missing undo step is worse than a spare one.
        is_step = bool(changes) or not self.before.is_complete
        drops_checkpoint = self.checkpoint_is_duplicate if is_step else self._is_checkpoint_useless()
        mark = step_marks.add(self.before.step_marks) if is_step and request.options.marks_steps else ""
        with self.call.blender_time():
            with undo.switched_on():
                if drops_checkpoint:
                    undo.drop_checkpoint()
                if is_step:
                    undo.push(step_name)
            self._return_to(self.mode if self._final_mode.name == "OBJECT" else self._final_mode)
        if is_step:
            report.audit.undo_step = step_name
            scene: Any = bpy.context.scene
            self._finished = FinishedStep(
                step_name,
                changes,
                self._checker,
                self._random_state,
                scene.frame_current,
                self.call.is_repeatable,
                request.selection,
                mark,
            )
            request.steps.append(self._finished)
            if request.artist_edits:
                request.artist_edits.note_step(self._finished)
            change_history.note_step(self.before, self._checker.after)
            self._keep_recovery_copy()
        _last_recorded = self._after if is_step or not undo.keeps_no_steps() else None
        self._report_beyond_undo()

    def roll_back(self) -> None:
        global _last_recorded
        drops_checkpoint = self._is_checkpoint_useless()
        with undo.switched_on():
            with self.call.blender_time():
                with in_viewport():
                    enter_object_mode()
                # Undo reloads only what differs between two steps, so the failed state has to be a step as well.
                undo.push("Axiom: failed step")
                undo.step_back()
            if remaining := self._confirm_checkpoint(leave=undo.step_forward, come_back=undo.step_back):
                remaining = self._undo_steps_of_script()
                drops_checkpoint = False
            with self.call.blender_time():
                undo.drop_checkpoint()  # The failed step goes with it, out of Redo's reach.
                if not drops_checkpoint:
                    undo.push(undo.CHECKPOINT)
                self._return_to(self.mode)
        self.call.report.rolled_back = not remaining
        if remaining:
            self._report_remaining(remaining)
        _last_recorded = None if remaining or undo.keeps_no_steps() else self.before
        for name in self.pixels.partly_covered:
            self.call.warn("not_compared", f"Image: {name}", "Only the first tile's unsaved paint was protected.")
        self._report_beyond_undo()

    def take_back(self) -> bool:
        """Rolls back a committed step. Returns False, and changes nothing, if that would undo later edits too."""
        global _last_recorded
        call, step = self.call, self._finished
        if step:
            if edits_since(step.after) or not rewind_to(self.before):
                return False
            with undo.switched_on():  # This puts the step out of Redo's reach.
                undo.push(undo.CHECKPOINT)
                undo.drop_checkpoint()
            call.request.steps.pop()
            if call.request.artist_edits:
                call.request.artist_edits.forget_step(step)
        call.beyond_undo -= self.outside_undo.changed()
        remaining, _last_recorded = self._restore_outside_undo(), None
        self._return_to(self.mode)
        report = call.report
        report.changes, report.findings, report.audit.undo_step = Changes(), [], None
        report.rolled_back = not remaining
        if remaining:
            self._report_remaining(remaining)
        self._report_beyond_undo()
        return True

    def _is_checkpoint_useless(self) -> bool:
        # With Undo Steps at 0, a checkpoint left behind would give Ctrl+Z something stale to return to.
        return self.checkpoint_is_duplicate or undo.keeps_no_steps()

    def _report_beyond_undo(self) -> None:
        for subject in sorted(self.call.beyond_undo):
            message = f"The step changed {subject}, which undo does not restore."
            self.call.report.findings.append(Finding("not_undoable", "info", subject, message))

    def _undo_steps_of_script(self) -> Changes:
        """A few operators (sculpting, painting) push steps of their own, so the checkpoint may lie further back."""
        steps = 0
        while steps < _MAX_STEPS_PUSHED_BY_SCRIPT and undo.step_back():
            steps += 1
            if not self._restore_outside_undo():
                return Changes()
        for _ in range(steps):
            undo.step_forward()
        return self._restore_outside_undo()

    def _report_remaining(self, remaining: Changes) -> None:
        self.call.report.changes = remaining
        self._keep_recovery_copy()
        self._save_lost_pixels()
        advice = f" The file from before this request is {self.recovery.path}." if self.recovery.path else ""
        message = f"Undo could not restore everything: {describe_changes(remaining.to_json())}.{advice}"
        self.call.warn("rollback_incomplete", "Scene", message)

    def _keep_recovery_copy(self) -> None:
        if finding := self.recovery.keep():
            self.call.report.findings.append(finding)
        self.call.report.audit.recovery_copy = str(self.recovery.path) if self.recovery.path else None

    def _save_lost_pixels(self) -> None:
        for uid in self.pixels.changed():
            name = self.pixels.names[uid]
            where = "Image > Reload brings back the saved ones."
            if self.pixels.had_unsaved_paint(uid):
                try:
                    stem = self.recovery.folder() / f"{bpy.path.clean_name(name)}-{uid}-{id(self):x}"
                    where = f"The unsaved paint from before is in {self.pixels.write_copy(uid, stem)}."
                except (OSError, RuntimeError) as error:
                    where = f"The unsaved paint from before could not be saved: {error}"
            self.call.warn("not_undoable", f"Image: {name}", f"Undo does not restore an image's pixels. {where}")

    def _return_to(self, mode: Mode) -> None:
        with in_viewport():
            if Mode.current().name != mode.name:
                mode.enter()
