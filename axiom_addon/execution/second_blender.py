"""The second Blender in which steps are rehearsed, as the artist's Blender sees it."""

import atexit
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.task_process import TaskProcess, bytes_to_open, free_bytes
from ..inspection.blend_copy import WorkingCopy
from ..inspection.context import in_viewport
from ..inspection.differences import differences
from ..inspection.snapshot import Snapshot
from .blender_command import own_application

_MODULE = "axiom_addon.session.rehearsal_process"

# The one that is waiting for the next rehearsal.
_spare: "SecondBlender | None" = None


@dataclass(frozen=True)
class SavedScene:
    """The open file at one moment, with what the copy alone does not say."""

    copy: WorkingCopy
    snapshot: Snapshot
    scene: str
    layer: str

    @classmethod
    def of(cls, copy: WorkingCopy, snapshot: Snapshot) -> "SavedScene":
        with in_viewport():
            context: Any = bpy.context
            return cls(copy, snapshot, context.scene.name, context.view_layer.name)

    def is_same_as(self, other: "SavedScene") -> bool:
        places = [(saved.copy.original, saved.scene, saved.layer, saved.snapshot.step_marks) for saved in (self, other)]
        return places[0] == places[1] and not differences(self.snapshot, other.snapshot)

    @property
    def fits_in_memory(self) -> bool:
        held = _spare.used_bytes() if _spare else 0
        return bytes_to_open(self.copy.size) < free_bytes() + held


class SecondBlender(TaskProcess):
    def __init__(self) -> None:
        # With a home of its own, nothing that it does reaches the user's records.
        super().__init__(own_application(), _MODULE, has_own_home=True)
        # What it has been told to open, for as long as no step has changed that.
        self.holds: SavedScene | None = None

    def load(self, saved: SavedScene) -> None:
        if not (self.holds and self.holds.is_same_as(saved)):
            self.holds, copy = saved, saved.copy
            self.send({"open": str(copy.path), "original": copy.original, "scene": saved.scene, "layer": saved.layer})


def take() -> SecondBlender:
    """The waiting second Blender, or else a new one. Hand it to `give_back` afterwards, or close it."""
    global _spare
    taken, _spare = _spare, None
    if taken and taken.exit_status() is not None:
        taken.close()
        taken = None
    return taken or SecondBlender()


def give_back(blender: SecondBlender) -> None:
    global _spare
    close()
    _spare = blender


def start_ahead(saved: SavedScene | None = None) -> None:
    """Has a second Blender waiting, so that the next rehearsal need not wait for it to start or to open the file."""
    if saved and not saved.fits_in_memory:
        close()
        return
    with suppress(OSError):  # The rehearsal tries again, and says why it could not.
        give_back(blender := take())
        if saved:
            blender.load(saved)


def is_waiting() -> bool:
    return bool(_spare and _spare.exit_status() is None)


@atexit.register
def close() -> None:
    global _spare
    if _spare:
        _spare.close()
        _spare = None
