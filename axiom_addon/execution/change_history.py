"""Compares the file with earlier snapshots, to tell what has changed since and whether Axiom or the artist did it."""

from collections.abc import Sequence
from itertools import takewhile

from ...core.report import Changes, Json
from ...safety.truncation import cut_to
from ...storage import crashes
from ..findings.runner import abridged
from ..inspection.changes import SELECTION_LABEL, compare_edits
from ..inspection.context import in_viewport
from ..inspection.snapshot import Snapshot, take_snapshot
from ..inspection.space import evaluate
from .finished_step import FinishedStep
from .modes import flush_edit_mode

_MAX_EDITS_BYTES = 2_000

# The moments that get_scene_diff can compare with.
marks: dict[str, Snapshot] = {}


def snapshot_now() -> Snapshot:
    flush_edit_mode()
    evaluate()
    return take_snapshot(is_good=True)


def is_same_file(first: Snapshot, second: Snapshot) -> bool:
    """Whether both are of one open file. Opening a file gives all that is in it a new session_uid."""
    return any(not first.names[kind].keys().isdisjoint(second.names[kind]) for kind in ("scenes", "objects", "worlds"))


def note_step(before: Snapshot, after: Snapshot) -> None:
    if "START" not in marks or not is_same_file(marks["START"], before):
        marks.clear()
        marks["START"] = before
    marks.update(BEFORE_LAST_STEP=before, AFTER_LAST_STEP=after)
    crashes.note_unchanged(False)


def remaining_warnings(steps: Sequence[FinishedStep]) -> list[Json]:
    """The warnings of these steps that are still true of the scene."""
    if not (checkers := [step.checker for step in steps if step.checker.warned]):
        return []
    with in_viewport():
        flush_edit_mode()
        evaluate()
        found = (checker.remaining_warnings(is_latest=checker is steps[-1].checker) for checker in checkers)
        remaining = {key: finding for warnings in found for key, finding in warnings.items()}
    return [vars(finding) for finding in abridged(remaining.values())]


def renamed(before: Snapshot, after: Snapshot) -> dict[int, tuple[str, str]]:
    """By session_uid, the old and the new name of each datablock that was renamed."""
    return {
        uid: (name, now)
        for kind, names in before.names.items()
        for uid, name in names.items()
        if (now := after.names[kind].get(uid, name)) != name
    }


def describe_edits(last_seen: Snapshot, now: Snapshot, steps: Sequence[FinishedStep]) -> Json:
    """What the user has done since `last_seen`, as the model is told. `steps` are Axiom's, oldest first."""
    changes = compare_edits(last_seen, now)
    changes.modified.pop(SELECTION_LABEL, None)  # The summary gives the selection.
    if not changes:
        return {}
    touched = changes.labels()
    suspects = [step for step in reversed(steps) if step.changes.labels() & touched]
    undone = [
        step.name for step in takewhile(lambda s: _is_reverted(s.changes, compare_edits(s.before, now)), suspects)
    ]
    listed = {
        key: value for key, value in changes.to_json().items() if value and key not in ("modified", "more", "types")
    }
    if details := listed.pop("details", None):
        listed["modified"] = details
    parts = {"undid_your_steps": undone, "renamed": dict(renamed(last_seen, now).values()), **listed}
    found: Json = cut_to({key: value for key, value in parts.items() if value}, _MAX_EDITS_BYTES)
    return found


def _is_reverted(step: Changes, remaining: Changes) -> bool:
    """Whether none of a step's changes is left. `remaining` is what differs now from before the step."""
    is_still_modified = any(
        set(aspects) & set(remaining.modified.get(name, ())) for name, aspects in step.modified.items()
    )
    return not (
        is_still_modified or set(step.added) & set(remaining.added) or set(step.removed) & set(remaining.removed)
    )
