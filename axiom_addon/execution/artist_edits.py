"""The artist's edits while a model works. The model is told of them, and may not overwrite one before it knows."""

from collections import deque

from ...core.report import Json
from ...safety import rules
from ...safety.policy import Blocked, Violation
from ..inspection.differences import Path, overlap, work_between
from ..inspection.snapshot import Snapshot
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
        now = now or change_history.snapshot_now()
        known, self.known = self.known, now
        if not known:
            return
        if not change_history.is_same_file(known, now):
            self._pending_reports = [{"opened_a_file": True}]
        elif edits := work_between(known, now):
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

    def protect(self, before: Snapshot, changed: set[Path]) -> None:
        """Raises Blocked if a step that made these changes touched a value that the artist edited unseen."""
        if not self._unseen:
            return
        # An object's data, such as its mesh, is lost to it when it is removed or gets other data.
        bereft = {path[0] for path in changed if path[1:2] in ((), ("data",))} & before.names["objects"].keys()
        lost = {(state.data,) for uid in bereft if (state := before.datablocks.get(uid)) and state.data}
        if uids := overlap(self._unseen, changed | lost):
            names = sorted({names[uid] for names in before.names.values() for uid in uids & names.keys()})
            raise Blocked(Violation(rules.NEWER_EDIT, ", ".join(names[:_MAX_NAMES])))
