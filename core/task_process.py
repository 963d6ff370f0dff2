"""A second Blender that serves one task after another. axiom_addon/execution/task_inbox.py is its own end.

Each task and each answer is a file in a folder that the two share, so neither ever waits on a full pipe. Only the
task's number goes to the process's input, whose closing ends it.
"""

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
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from . import launch
from .deaths import TRACE
from .report import Json

# What the process takes when it is empty, and then for each byte of the file. See docs/performance.md.
_BASE_BYTES, _BYTES_PER_FILE_BYTE = 300e6, 12
_DUMP_SECONDS = 0.3
_LOG_TAIL_CHARACTERS = 2_000


class TaskProcess:
    def __init__(
        self, application: str, module: str, environment: Mapping[str, str] = os.environ, *, has_own_home: bool = False
    ) -> None:
        """Starts the process, and returns at once. Raises OSError if that fails."""
        self.folder = Path(tempfile.mkdtemp(prefix=f"axiom-{module.rpartition('.')[2].removesuffix('_process')}-"))
        self._numbers = itertools.count()
        moved = ["TMPDIR", "TEMP", "TMP", *(["AXIOM_HOME"] if has_own_home else [])]
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                launch.in_blender(application, module, {"folder": str(self.folder)}),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env={**environment, **dict.fromkeys(moved, str(self.folder))},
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

    def has_taken(self, number: int) -> bool:
        return not (self.folder / f"{number}.task").exists()

    def read(self, number: int, what: str) -> Json | None:
        """A task's "answer", or its "state" while it runs. None until there is one."""
        try:
            with open(f"{self.folder}/{number}.{what}", "rb") as file:  # It is polled, and pathlib is slow.
                found: Json = json.load(file)
        except (OSError, ValueError):  # It is being written.
            return None
        return found

    def trace(self) -> str:
        """Where Python was when the process crashed or was stopped."""
        return self._text_of(TRACE)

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

    def close(self, *, waits: bool = False) -> None:
        """A large process takes a while to give its memory back. Only with `waits` is it sure to write no more."""
        self._process.kill()
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5 if waits else 0.05)
        shutil.rmtree(self.folder, ignore_errors=True)


def bytes_to_open(file_size: int) -> float:
    return _BASE_BYTES + _BYTES_PER_FILE_BYTE * file_size


def free_bytes() -> int:
    import psutil  # Only here, since a second Blender lacks Axiom's packages and imports this module too.

    return int(psutil.virtual_memory().available)
