"""What the artist changes while a model works: the model is told, and may not overwrite what it has not been told."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy

from ...core.report import Json
from ...safety import rules
from ...safety.policy import Blocked, Violation
from ..inspection.differences import Path, differences, overlap
from ..inspection.snapshot import Snapshot, data_kinds
from . import change_history

if TYPE_CHECKING:
    from .finished_step import FinishedStep

_REMEMBERED_STEPS = 20
_NAMED = 5


class ArtistEdits:
    """Follows the file through one conversation. Whatever differs between two of Axiom's steps is the artist's."""

    def __init__(self) -> None:
        # The file as Axiom last saw or left it.
        self.known: Snapshot | None = None
        # The artist may undo these.
        self.steps: deque[FinishedStep] = deque(maxlen=_REMEMBERED_STEPS)
        # Old names and new, since the model's last reply.
        self.renamed: dict[str, str] = {}
        self._news: list[Json] = []
        self._untold: set[Path] = set()
        self._unseen: set[Path] = set()

    def catch_up(self, now: Snapshot | None = None) -> None:
        """Takes note of all that has changed since `known`."""
        now = now or change_history.snapshot_now(like=self.known)
        known, self.known = self.known, now
        if not known:
            return
        if not change_history.is_same_file(known, now):
            self._news = [{"opened_a_file": True}]
        elif edits := _without_playback(differences(known, now)):
            renamed = change_history.renamed(known, now)
            # The model would take this for the thing that had its name before.
            edits |= {(uid,) for uid, (_, new) in renamed.items() if new in {old for old, _ in renamed.values()}}
            self._untold |= edits
            self._unseen |= edits
            self.renamed |= dict(renamed.values())
            self._news.append(change_history.news(known, now, self.steps))

    def take_news(self) -> list[Json]:
        """For the model, oldest first. It has seen them once it replies."""
        news, self._news, self._untold = self._news, [], set()
        return list(filter(None, news))

    def note_reply(self) -> None:
        self._unseen, self.renamed = set(self._untold), {}

    def note_step(self, step: "FinishedStep") -> None:
        self.known = step.after
        self.steps.append(step)

    def forget_step(self, step: "FinishedStep") -> None:
        """For one that Axiom has taken back itself."""
        self.known = step.before
        self.steps.remove(step)

    def protect(self, before: Snapshot, after: Snapshot) -> None:
        """Raises Blocked if the step between these two changed what the artist changed unseen."""
        if self._unseen and (uids := overlap(self._unseen, differences(before, after, with_lost_data=True))):
            names = sorted(
                {outlines[uid][0] for outlines in before.outlines.values() for uid in uids & outlines.keys()}
            )
            raise Blocked(Violation(rules.NEWER_EDIT, ", ".join(names[:_NAMED])))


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
