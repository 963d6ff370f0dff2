"""The state from before a step: saving it, and returning to it."""

from collections.abc import Callable

from ...core.errors import AxiomError
from ...core.report import Changes, Report
from ..findings.step import Baseline
from ..inspection import step_marks
from ..inspection.blend_copy import WorkingCopy
from ..inspection.changes import compare, compare_edits
from ..inspection.context import in_viewport
from ..inspection.differences import Path, differences, edits, is_undoable
from ..inspection.snapshot import Snapshot, take_snapshot
from ..inspection.space import evaluate
from . import simulations, undo
from .call import Call
from .modes import Mode, enter_object_mode, flush_edit_mode
from .pixel_backup import PixelBackup
from .poses import restore_poses
from .recovery import RecoveryCopy
from .second_blender import SavedScene
from .state_outside_undo import StateOutsideUndo

_MAX_STEPS_PUSHED_BY_SCRIPT = 3
_MAX_RELOADS = 2


def save_start(call: Call, *, is_in_step: bool = False) -> SavedScene:
    """Saves and reads the file from before a step, and records what the artist has edited since the last one."""
    with call.blender_time():
        flush_edit_mode()
        evaluate()
        copy = WorkingCopy(is_recoverable=True)
        if not is_in_step:
            copy.mark_as_good()
    saved = SavedScene.of(copy, Snapshot(copy.path))
    if (artist_edits := call.request.artist_edits) and not is_in_step:
        artist_edits.catch_up(saved.snapshot)
    return saved


def recovery_copy(call: Call, before: WorkingCopy, *, is_late: bool = False) -> RecoveryCopy:
    request, options = call.request, call.request.options
    with call.blender_time():
        request.recovery = request.recovery or RecoveryCopy(
            before, options.recovery_limit_mb, is_wanted=not options.is_evaluation, is_late=is_late
        )
    return request.recovery


def keep_recovery_copy(recovery: RecoveryCopy, report: Report) -> None:
    if finding := recovery.keep():
        report.findings.append(finding)
    report.audit.recovery_copy = str(recovery.path) if recovery.path else None


class StartingPoint:
    """Holds what undo does not, and checks each return by comparing. Methods return what still differs.

    Those that step through the history expect undo to be switched on, with the checkpoint at its top.
    """

    def __init__(self, call: Call, snapshot: Snapshot, mode: Mode) -> None:
        self._call, self._snapshot, self._mode = call, snapshot, mode
        self.settings, self.pixels, self.baseline = StateOutsideUndo(), PixelBackup(), Baseline(snapshot)
        self._remaining = Changes()

    def note_end(self, end: Snapshot, paths: set[Path]) -> None:
        """Learns from the state after the step, and its differences from the start, what a return has to mend."""
        self.pixels.note_differences(paths)
        self._call.linked.note_removals(self._snapshot, end)

    def with_unsaved_data(self, changes: Changes) -> Changes:
        """Adds the changes to what no saved file holds."""
        return self._call.linked.added_to(self.pixels.added_to(changes))

    def probe_history(self) -> tuple[bool, Changes]:
        """Whether the step below the checkpoint holds the present scene too, and what the test left different.

        Blender does not say, so this undoes one step, compares, and redoes it.
        """
        with self._call.blender_time():
            if not undo.step_back():
                return False, Changes()
        try:
            with in_viewport():
                self._enter_comparable_mode()
                is_same = not edits(self._snapshot, take_snapshot())
        finally:
            with self._call.blender_time():
                undo.step_forward()
        return is_same, self._confirm(undo.step_back, undo.step_forward)

    def undo_failed_step(self) -> tuple[Changes, bool]:
        """Also returns whether the history is at the checkpoint again, and not further back."""
        self._call.outside_undo.restore()  # Before undo, which ends the life of the references that it holds.
        with self._call.blender_time(), in_viewport():
            enter_object_mode()
            needs_undo = self._needs_undo()
        if not needs_undo:
            return self.restore(), True
        with self._call.blender_time():
            # Undo reloads only what differs between two steps, so the failed state has to be a step as well.
            undo.push("Axiom: failed step")
            undo.step_back()
        if is_further_back := bool(self._confirm(undo.step_forward, undo.step_back)):
            self._undo_steps_of_script()
        return self._restore_simulations(), not is_further_back

    def restore(self) -> Changes:
        """For when the file's own data is back already."""
        self._restore_outside_undo()
        return self._restore_simulations()

    def _needs_undo(self) -> bool:
        """Undo empties the caches of simulations, so it is used only if there is something to take back."""
        try:
            paths = differences(self._snapshot, failed := take_snapshot())
        except AxiomError:  # The disk is full.
            return True
        self.note_end(failed, paths)
        return any(is_undoable(path, self._snapshot, failed) for path in paths)

    def _confirm(self, leave: Callable[[], bool], come_back: Callable[[], bool]) -> Changes:
        """Blender 5.2 sometimes brings back a collection without its link to the scene. Loading it again works."""
        remaining = self._restore_outside_undo()
        for _ in range(_MAX_RELOADS):
            with self._call.blender_time():
                if not (remaining and leave() and come_back()):
                    break
            remaining = self._restore_outside_undo()
        return remaining

    def _undo_steps_of_script(self) -> None:
        """A few operators (sculpting, painting) push steps of their own, so the checkpoint may lie further back."""
        steps = 0
        while steps < _MAX_STEPS_PUSHED_BY_SCRIPT and undo.step_back():
            steps += 1
            if not self._restore_outside_undo():
                return
        for _ in range(steps):
            undo.step_forward()
        self._restore_outside_undo()

    def _enter_comparable_mode(self) -> None:
        """Puts the scene in the mode that the snapshot was read in, so that the two compare."""
        with self._call.blender_time():
            if not (self._mode.name == "POSE" == Mode.current().name):
                enter_object_mode()
            evaluate()

    def _restore_outside_undo(self) -> Changes:
        """Returns the differences that another undo could mend. `_remaining` then has all of them."""
        before = self._snapshot
        with in_viewport():
            self.settings.restore()
            self._call.linked.restore()
            self.pixels.restore()
            if step_marks.in_file() != before.step_marks:
                step_marks.set_to(before.step_marks)
            self._enter_comparable_mode()
            try:
                now = take_snapshot()
                if restore_poses(before, now):
                    evaluate()
                    now = take_snapshot()
            except AxiomError:
                self._remaining = Changes(modified={"The file, which could not be saved to compare it": []})
                return Changes()
        self._remaining = self.with_unsaved_data(compare(before, now))
        return self._remaining and compare_edits(before, now)

    def _restore_simulations(self) -> Changes:
        """The last part of a return. Returns all that still differs."""
        played = self.baseline.layout
        with in_viewport():
            if self._remaining or not (simulations.has_simulations() and simulations.out_of_place(played)):
                return self._remaining
            with self._call.blender_time():
                simulations.play_again(self._call.deadline.seconds)
            self._restore_outside_undo()
            moved = {name: ["simulation"] for name in simulations.out_of_place(played)}
        return self._remaining or Changes(modified=moved)
