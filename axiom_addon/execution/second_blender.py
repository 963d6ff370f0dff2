"""The second Blender in which steps are rehearsed, as the artist's Blender sees it.

Each task and each answer is a file in a folder that the two share, so neither ever waits on a full pipe. Only the
task's number goes to the process's input, whose closing ends it.
"""

import atexit
import itertools
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...core.report import Json
from ...storage import crashes
from ..inspection.blend_copy import WorkingCopy
from ..inspection.context import in_viewport
from ..inspection.differences import differences
from ..inspection.snapshot import Snapshot
from .blender_command import blender_command

_MODULE = "axiom_addon.session.rehearsal_process"
# What the process takes when it is empty, and then for each byte of the file. See docs/performance.md.
_BASE_BYTES, _BYTES_PER_FILE_BYTE = 300e6, 12
_DUMP_SECONDS = 0.3
_LOG_TAIL_CHARACTERS = 2_000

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
        return _BASE_BYTES + _BYTES_PER_FILE_BYTE * self.copy.size < free_bytes() + held


class SecondBlender:
    def __init__(self) -> None:
        """Starts the process, and returns at once. Raises OSError if that fails."""
        self.folder = Path(tempfile.mkdtemp(prefix="axiom-rehearsal-"))
        # What it has been told to open, for as long as no step has changed that.
        self.holds: SavedScene | None = None
        self._numbers = itertools.count()
        # With a home of its own, nothing that it does reaches the user's records.
        environment = os.environ | dict.fromkeys(("AXIOM_HOME", "TMPDIR", "TEMP", "TMP"), str(self.folder))
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                blender_command(_MODULE, {"folder": str(self.folder)}),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env=environment,
                start_new_session=True,  # Ctrl+C in a terminal is not for it.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def send(self, task: Json) -> int:
        number = next(self._numbers)
        assert self._process.stdin
        with suppress(OSError):  # It has ended, which the caller learns from `exit_status`.
            (self.folder / f"{number}.task").write_bytes(pickle.dumps(task))
            self._process.stdin.write(b"%d\n" % number)
        return number

    def load(self, saved: SavedScene) -> None:
        if not (self.holds and self.holds.is_same_as(saved)):
            self.holds, copy = saved, saved.copy
            self.send({"open": str(copy.path), "original": copy.original, "scene": saved.scene, "layer": saved.layer})

    def read(self, number: int, what: str) -> Json | None:
        """A task's "answer", or its "state" while it runs. None until there is one."""
        try:
            found: Json = json.loads((self.folder / f"{number}.{what}").read_bytes())
        except (OSError, ValueError):  # It is being written.
            return None
        return found

    def trace(self) -> str:
        """Where Python was when the process crashed or was stopped."""
        return self._text_of(crashes.TRACE)

    def last_words(self) -> str:
        return self._text_of("log")[-_LOG_TAIL_CHARACTERS:]

    def _text_of(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def exit_status(self) -> int | None:
        return self._process.poll()

    def used_bytes(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def abort(self) -> None:
        """Ends the process in a way that leaves a trace, where the system has one."""
        if sys.platform != "win32":
            self._process.send_signal(signal.SIGABRT)
            ends_at, earlier = time.monotonic() + _DUMP_SECONDS, ""
            # The trace is written in small pieces, so it is whole only once it has stopped growing.
            while time.monotonic() < ends_at and ((trace := self.trace()) != earlier or " line " not in trace):
                earlier = trace
                time.sleep(_DUMP_SECONDS / 10)
        self._process.kill()

    def close(self) -> None:
        """Does not wait for the end, since a large process takes a while to give its memory back."""
        self._process.kill()
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.05)
        shutil.rmtree(self.folder, ignore_errors=True)


def free_bytes() -> int:
    import psutil  # Only here, since a second Blender lacks Axiom's packages and imports this module too.

    return int(psutil.virtual_memory().available)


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
