"""Makes a step happen whole or not at all, and leaves one undo step for it.

A checkpoint is pushed before every step, so a rollback always returns to the exact scene, even with edits that
nothing had pushed. A checkpoint that only repeats the step before it is dropped afterwards: left in the history,
it would be a Ctrl+Z that does nothing.
"""

import traceback
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Changes, Finding, describe_changes
from ..builds.parts import new_datablocks
from ..builds.remembering import Surroundings, remember
from ..findings.runner import StepChecker
from ..inspection import build_marks, step_marks
from ..inspection.blend_copy import WorkingCopy
from ..inspection.changes import aspects_in, compare, listed
from ..inspection.context import in_viewport
from ..inspection.datablocks import session_uids
from ..inspection.differences import all_differences, edits, is_undoable, without_echoes
from ..inspection.pixels import Pixels
from ..inspection.snapshot import Snapshot, take_snapshot
from ..inspection.space import evaluate
from ..merging.saved_steps import State, save_step
from . import change_history, second_blender, simulations, undo
from .call import Call
from .deeds.account import deeds_in_scene
from .finished_step import FinishedStep
from .modes import Mode, enter_object_mode
from .pixel_backup import PixelBackup
from .registry import SCHEMAS
from .rewind import edits_since, rewind_to
from .second_blender import SavedScene
from .starting_point import StartingPoint, keep_recovery_copy, recovery_copy, save_start

# In other modes a push would store only the mesh or the stroke, not the file.
_WHOLE_FILE_MODES = ("OBJECT", "POSE")
# Stepping in and out of sculpt and paint history is the riskiest part of Blender's undo, so it is not tried.
_PROBED_MODES = (*_WHOLE_FILE_MODES, "EDIT")

# The scene as Axiom last left it at the top of the history.
_last_recorded: Snapshot | None = None


def _cause_of(error: Exception) -> str:
    if isinstance(error, AxiomError):
        return str(error)
    traceback.print_exc()
    return f"Axiom met an unexpected {type(error).__name__}, of which Blender's console has the details"


class ReadOnlyCheck:
    """Takes a transaction's place for a script that seems only to read: no checkpoint, but changes are detected."""

    def __init__(self, call: Call, saved: SavedScene | None) -> None:
        self.call, self._saved = call, saved

    def begin(self) -> None:
        saved = self._saved or save_start(self.call)
        self._copy, self.before = saved.copy, saved.snapshot

    def measure(self) -> Changes:
        return compare(self.before, take_snapshot())

    def commit(self, changes: Changes, step_name: str) -> None:
        if changes:
            self.call.report.changes = changes
            with undo.switched_on():
                undo.push(step_name)
            self.call.report.audit.undo_step = step_name
            keep_recovery_copy(recovery_copy(self.call, self._copy, is_late=True), self.call.report)

    def roll_back(self) -> None:
        changes = self.measure()
        self.commit(changes, "Axiom: failed step")
        self.call.report.rolled_back = not changes


class Transaction:
    def __init__(self, call: Call, saved: SavedScene | None) -> None:
        """`saved` is the file as it is now, if the caller has that."""
        self.call, self._saved = call, saved
        self._finished: FinishedStep | None = None

    def begin(self) -> None:
        call = self.call
        self.mode = Mode.current()
        undo_was_on = undo.is_switched_on()
        if self.mode.name not in _WHOLE_FILE_MODES:
            with call.blender_time():
                enter_object_mode()
            self._saved = None
        saved, self._saved = self._saved or save_start(call), None
        self.before, self.recovery = saved.snapshot, recovery_copy(call, saved.copy)
        self._start_copy = saved.copy
        self._start = StartingPoint(call, self.before, self.mode)
        self.pixels, call.baseline = self._start.pixels, self._start.baseline
        self.pixels.keep_for_crash()
        with undo.switched_on():
            with call.blender_time():
                undo.push(undo.CHECKPOINT)
            self.checkpoint_is_duplicate = (
                _last_recorded is not None and not edits(_last_recorded, self.before) and undo.can_step_back()
            )
            can_probe = undo_was_on and self.mode.name in _PROBED_MODES
            # Undo would empty a simulation's cache, which is worse than one Ctrl+Z that does nothing.
            if not self.checkpoint_is_duplicate and can_probe and not simulations.has_simulations():
                self.checkpoint_is_duplicate = self._previous_step_is_same()
        with call.blender_time(), in_viewport():
            if not call.continues_in_current_mode:
                enter_object_mode()
            elif self.mode.name not in _WHOLE_FILE_MODES:
                self.mode.enter()

    def _previous_step_is_same(self) -> bool:
        is_same, remaining = self._start.probe_history()
        if remaining:
            self._report_remaining(remaining)
            raise AxiomError("Blender's undo is not working properly in this file, so the step was not run.")
        return is_same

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
            # Before the copy is saved, so that a scene that is recovered from it has these.
            self._remember_build()
            self._set_marks()
            with self.call.blender_time():
                copy = WorkingCopy(is_recoverable=True)
            self._after = Snapshot(copy.path)
        self._saved = SavedScene.of(copy, self._after)
        self._all_paths = all_differences(self.before, self._after)
        self._paths = without_echoes(self._all_paths)
        self._start.note_end(self._after, self._paths)
        if self.call.request.artist_edits:
            self.call.request.artist_edits.protect(self.before, self._paths)
        self._checker = StepChecker(self._start.baseline, self._after, aspects_in(self._paths), self.call.trace)
        return self._start.with_unsaved_data(listed(self._paths, self.before, self._after))

    def note_surroundings(self) -> None:
        """Call it once the request's selection is in place."""
        with in_viewport():
            self._found = Surroundings.current()

    def _remember_build(self) -> None:
        call, self._unremembered = self.call, ""
        if call.as_build and call.is_repeatable:
            surroundings = self._found, self.before, self._start.baseline.layout
            prompts = call.request.permissions.user_words
            try:
                self._unremembered = remember(call.as_build, call.seed, *surroundings, SCHEMAS, prompts)
            except Exception as error:  # noqa: BLE001 - a fault of Axiom's own must not cost the step.
                self._unremembered = _cause_of(error)
        if not self.before.names["objects"].keys() <= set(session_uids(bpy.data.objects)):
            build_marks.remove_unused_records()

    def _set_marks(self) -> None:
        """The earlier marks are set again, since the step may have replaced the scene."""
        self._mark = "" if self.call.replayed else step_marks.new()
        leaving, coming = self.call.replayed or ([], [self._mark])
        if self.call.request.options.marks_steps:
            step_marks.set_to(self.before.step_marks.difference(leaving).union(coming))

    def _save_step(self) -> None:
        call, options = self.call, self.call.request.options
        if not (self._mark and options.saves_steps and self._saved):
            return
        call.marks.append(self._mark)
        before = State(self._start_copy.path, self.before, self._found.frame, self._found.selected, self.pixels.unsaved)
        with in_viewport():
            left = Surroundings.current()
        paint = {item.session_uid: Pixels.of(item) for item in new_datablocks(self.before, "images") if item.is_dirty}
        after = State(self._saved.copy.path, self._after, left.frame, left.selected, paint)
        try:
            save_step(
                self._mark, before, after, self._all_paths, options.recovery_limit_mb, is_lasting=options.marks_steps
            )
        except Exception as error:  # noqa: BLE001 - the step is in the scene already.
            message = f"Only Ctrl+Z can take this step back, since it could not be saved: {_cause_of(error)}"
            call.report.findings.append(Finding("step_not_saved", "info", "Scene", message))

    def commit(self, changes: Changes, step_name: str) -> None:
        global _last_recorded
        report, request = self.call.report, self.call.request
        report.changes = changes
        report.deeds = deeds_in_scene(self.call.acts.done, changes, self._paths, self.before, self._after)
        if (
            changes or self.call.trace.has_tried
        ):  # Before the return to the user's mode, in which meshes cannot be read.
            with in_viewport():
                report.findings += self._checker.findings()
        self.call.beyond_undo |= self._start.settings.changed()
        self._save_lost_pixels()
        for item in self.call.linked.edited():
            message = f"{item.name} is linked from {item.library.name}, so this change will not be saved or undone."
            self.call.warn("not_undoable", item.name, message)
        lasting = {path for path in self._paths if not is_undoable(path, self.before, self._after)}
        if not self.call.beyond_undo:
            self.call.beyond_undo |= listed(lasting, self.before, self._after).labels()
        is_step = bool(changes or self.call.replayed)
        drops_checkpoint = self.checkpoint_is_duplicate if is_step else self._is_checkpoint_useless()
        if request.options.marks_steps and not is_step:
            step_marks.set_to(self.before.step_marks)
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
                self.call.seed,
                scene.frame_current,
                # A rewind could not keep later paint on the other tiles.
                self.call.is_repeatable and not self.pixels.partly_covered,
                request.selection,
                self._mark,
            )
            request.steps.append(self._finished)
            if request.artist_edits:
                request.artist_edits.note_step(self._finished)
            change_history.note_step(self.before, self._checker.after)
            keep_recovery_copy(self.recovery, self.call.report)
            self._save_step()
        if self._unremembered:
            message = f"These objects will have no fields once the scene changes, because {self._unremembered}."
            report.findings.append(Finding("not_a_build", "info", "Scene", message))
        del self._start_copy
        _last_recorded = self._after if is_step or not undo.keeps_no_steps() else None
        saved, self._saved = self._saved, None
        assert saved
        saved.copy.mark_as_good()
        self._painted = set(self.pixels.changed())
        self._after.paint = self.pixels.left_unsaved(self._painted)
        if self._painted:
            PixelBackup().keep_for_crash()
        if second_blender.is_waiting():  # It opens the file while the model thinks of its next step.
            second_blender.start_ahead(saved)
        self._report_beyond_undo()

    def roll_back(self) -> None:
        global _last_recorded
        drops_checkpoint = self._is_checkpoint_useless()
        with undo.switched_on():
            remaining, is_at_checkpoint = self._start.undo_failed_step()
            with self.call.blender_time():
                undo.drop_checkpoint()  # The failed step goes with it, out of Redo's reach.
                if not (drops_checkpoint and is_at_checkpoint):
                    undo.push(undo.CHECKPOINT)
                self._return_to(self.mode)
        self.call.report.rolled_back = not (remaining or self.call.outside_undo.has_lost_a_value)
        if not self.call.outside_undo.has_lost_a_value:
            self.call.beyond_undo -= self.call.outside_undo.labels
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
        if edits_since(self._after) or not self._painted.issuperset(self.pixels.changed()):
            return False
        if step:
            if not rewind_to(self.before):
                return False
            with undo.switched_on():  # This puts the step out of Redo's reach.
                undo.push(undo.CHECKPOINT)
                undo.drop_checkpoint()
            call.request.steps.pop()
            call.marks.clear()
            if call.request.artist_edits:
                call.request.artist_edits.forget_step(step)
        call.beyond_undo -= self._start.settings.changed()
        remaining, _last_recorded = self._start.restore(), None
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

    def _report_remaining(self, remaining: Changes) -> None:
        self.call.report.changes = remaining
        keep_recovery_copy(self.recovery, self.call.report)
        self._save_lost_pixels()
        advice = f" The file from before this request is {self.recovery.path}." if self.recovery.path else ""
        message = f"Undo could not restore everything: {describe_changes(remaining.to_json())}.{advice}"
        self.call.warn("rollback_incomplete", "Scene", message)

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
