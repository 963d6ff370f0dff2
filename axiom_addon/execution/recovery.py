"""A copy of the file from before each request that changes it, for when Blender crashes or undo runs out."""

import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from weakref import WeakSet

import bpy

from ...core.errors import AxiomError
from ...core.home import folder, home
from ...core.report import Finding
from ...storage.rotation import Rotation
from ..inspection.blend_copy import WorkingCopy, save_own_copy

KEPT_COPIES = 10

_rotation = Rotation("recovery", limit=KEPT_COPIES)
# The copies of requests that are still running. Rotation keeps these, however many others are made meanwhile.
_running: "WeakSet[RecoveryCopy]" = WeakSet()


class RecoveryCopy:
    """Written before the request's first step, and deleted again if the request changes nothing."""

    def __init__(self, before: WorkingCopy, limit_mb: int, *, is_wanted: bool, is_late: bool = False) -> None:
        """`is_late` means that the open file is no longer as in `before`."""
        self.path: Path | None = None
        self._skipped: str | None = None
        self._is_kept = False
        self._name = Path(bpy.data.filepath).stem or "untitled"
        self.stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
        if not is_wanted:
            return
        if (size_mb := before.size / 1e6) > limit_mb:
            self._skipped = (
                f"the file is about {size_mb:,.1f} MB, and the limit in Axiom's preferences is {limit_mb} MB"
            )
            return
        _running.add(self)
        with suppress(AxiomError):  # If the folder cannot be written, saving says so.
            _rotation.claim(_in_use())
        try:
            path = self.folder() / f"{self._name}.blend"
            if is_late or not any(found.startswith("//") for found in bpy.utils.blend_paths()):
                before.duplicate(path)
            else:  # Relative paths must lead to the same files from the copy's folder.
                save_own_copy(path)
            self.path = path
        except (OSError, RuntimeError) as error:
            self._skipped = str(error).strip()

    def folder(self) -> Path:
        if not self.path and self._is_kept:  # There is no .blend copy, but the folder is about to hold unsaved pixels.
            _rotation.keep(self.stamp, _in_use())
        return folder("recovery", self.stamp)

    def keep(self) -> Finding | None:
        """Marks the copy as needed. If there is no copy, the first call returns a finding that says why."""
        if self._is_kept:
            return None
        self._is_kept = True
        if self.path:  # Requests without a copy must not push out those that have one.
            _rotation.keep(self.stamp, _in_use())
        if self._skipped:
            return Finding("no_recovery_copy", "info", self._name, f"No recovery copy was made: {self._skipped}.")
        return None

    def discard_if_unneeded(self) -> bool:
        _running.discard(self)
        if self.path and not self._is_kept:
            shutil.rmtree(self.path.parent, ignore_errors=True)
        return not self._is_kept


def _in_use() -> list[str]:
    """The folders that rotation must not delete: those of running requests, and the open file's own."""
    open_in = Path(bpy.data.filepath).resolve().parent
    opened = [open_in.name] if open_in.parent == (home() / "recovery").resolve() else []
    return [*(copy.stamp for copy in _running), *opened]
