"""Runs a program until this process's standard input closes, then ends it and its children.

The worker holds the other end of that pipe, so Ollama ends even when the worker is killed outright.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from typing import Any


def launched(spec: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the command, which closes the pipe.
    program = subprocess.Popen(spec["command"], stdin=subprocess.DEVNULL, start_new_session=True)
    threading.Thread(target=_end_when_input_closes, args=(program,), daemon=True).start()
    sys.exit(program.wait())


def _end_when_input_closes(program: subprocess.Popen[bytes]) -> None:
    while os.read(0, 1024):
        pass
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(program.pid)], check=False)
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)
