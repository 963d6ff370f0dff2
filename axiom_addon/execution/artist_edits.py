"""The artist's edits while a model works. The model is told of them, and may not overwrite one before it knows."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import bpy

from ...core.report import Json
from ...safety import rules
from ...safety.policy import Blocked, Violation
from ..inspection.differences import Path, differences, overlap
from ..inspection.snapshot import Snapshot, data_kinds
from . import change_history
from .finished_step import FinishedStep

_REMEMBERED_STEPS = 20
_MAX_NAMES = 5


class ArtistEdits:
    """Follows the file through one conversation. Whatever differs between two of Axiom's steps is the artist's."""

    def __init__(self) -> None:
        # The file as Axiom last saw or left it.
        self.known: Snapshot | None = None
        # Axiom's latest steps, kept to notice when the artist undoes one.
        self.steps: deque[FinishedStep] = deque(maxlen=_REMEMBERED_STEPS)
        # Each old name with its new one, for what the artist renamed since the model's last reply.
        self.renamed: dict[str, str] = {}
        self._pending_reports: list[Json] = []
        # Edits that have not been sent to the model yet.
        self._unreported: set[Path] = set()
        # Edits that the model did not know of when it wrote its last reply. Its steps may not change these values.
        self._unseen: set[Path] = set()

    def catch_up(self, now: Snapshot | None = None) -> None:
        """Records everything that has changed since `known` as the artist's edits."""
        now = now or change_history.snapshot_now(like=self.known)
        known, self.known = self.known, now
        if not known:
            return
        if not change_history.is_same_file(known, now):
            self._pending_reports = [{"opened_a_file": True}]
        elif edits := _without_playback(differences(known, now)):
            renamed = change_history.renamed(known, now)
            # A datablock that took over another's name is protected whole, since the model would mistake it.
            edits |= {(uid,) for uid, (_, new) in renamed.items() if new in {old for old, _ in renamed.values()}}
            self._unreported |= edits
            self._unseen |= edits
            self.renamed |= dict(renamed.values())
            self._pending_reports.append(change_history.describe_edits(known, now, self.steps))

    def take_changes(self) -> list[Json]:
        """Returns the edits to report to the model, oldest first. They count as seen once the model has replied."""
        news, self._pending_reports, self._unreported = self._pending_reports, [], set()
        return list(filter(None, news))

    def note_reply(self) -> None:
        self._unseen, self.renamed = set(self._unreported), {}

    def note_step(self, step: FinishedStep) -> None:
        self.known = step.after
        self.steps.append(step)

    def forget_step(self, step: FinishedStep) -> None:
        """Forgets a step that Axiom has taken back itself, so that this does not look like the artist's undo."""
        self.known = step.before
        self.steps.remove(step)

    def protect(self, before: Snapshot, after: Snapshot) -> None:
        """Raises Blocked if the step between these snapshots changed a value that the artist edited unseen."""
        if self._unseen and (uids := overlap(self._unseen, differences(before, after, with_lost_data=True))):
            names = sorted(
                {outlines[uid][0] for outlines in before.outlines.values() for uid in uids & outlines.keys()}
            )
            raise Blocked(Violation(rules.NEWER_EDIT, ", ".join(names[:_MAX_NAMES])))


def _without_playback(paths: set[Path]) -> set[Path]:
    """Going to another frame changes all that is animated, and is no edit."""
    played = {path for path in paths if path[1:] in (("frame_current",), ("frame_subframe",))}
    if played:
        animated = {data.session_uid for data in _animated_data()}
        played |= {path for path in paths if path[0] in animated and path[1:2] not in ((), ("name",))}
    return paths - played


def _animated_data() -> Iterator[Any]:
    for kind in data_kinds():
        for data in getattr(bpy.data, kind):
            if any(getattr(owner, "animation_data", None) for owner in (data, getattr(data, "node_tree", None))):
                yield data
