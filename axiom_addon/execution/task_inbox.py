"""In a second Blender that serves one task after another: the other end of core/task_process.py."""

import json
import os
import pickle
import queue
import shutil
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ...core.report import Json
from . import watchdog

_IDLE_SECONDS = 300


class TaskInbox:
    """Ends the process when the artist's Blender is gone, or has sent nothing for a while."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Files outside the folder that are of no use if the artist's Blender never takes them.
        self.scratch_files: list[Path] = []
        self._numbers = queue.SimpleQueue[int]()
        self._waiting: deque[tuple[int, Json]] = deque()
        _yield_to_the_artist()
        watchdog.start(folder)
        threading.Thread(target=self._read_numbers, daemon=True).start()

    def next(self) -> tuple[int, Json]:
        """Waits for a task, and returns it with its number."""
        while not (self._waiting and self._numbers.empty()):
            try:
                number = self._numbers.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._end()
            path = self.folder / f"{number}.task"
            self._waiting.append((number, pickle.loads(path.read_bytes())))
            path.unlink()
        return self._waiting.popleft()

    def following(self) -> Json:
        """The task after this one, if it has been sent already. Otherwise empty."""
        return self._waiting[0][1] if self._waiting else {}

    def write(self, number: int, what: str, content: Json) -> None:
        (self.folder / f"{number}.{what}").write_text(json.dumps(content), encoding="utf-8")

    def remove_earlier_answers(self) -> None:
        for earlier in self.folder.glob("[0-9]*.[as]*"):
            earlier.unlink()

    def _read_numbers(self) -> None:
        with open(0, "rb", buffering=0, closefd=False) as lines:
            for line in lines:
                self._numbers.put(int(line))
        self._end()

    def _end(self) -> NoReturn:
        for path in self.scratch_files:
            with suppress(OSError):
                path.unlink()
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)  # bpy 4.2 often crashes in a normal shutdown.


def _yield_to_the_artist() -> None:
    """If memory runs out, Linux is to end this process and not the artist's. A crash here is not worth a core file."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
