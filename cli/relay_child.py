"""The end of relay.py that runs in Blender."""

import ctypes
import importlib
import json
import os
import signal
import sys
import time
from pathlib import Path

from ..core.report import Json
from ..storage import crashes
from .dispatch import run_reporting_errors, run_with_bpy
from .output import Output
from .parser import make_parser

_SET_PARENT_DEATH_SIGNAL = 1
_SAME_INTERRUPT_SECONDS = 0.5
_interrupted_at = -_SAME_INTERRUPT_SECONDS


def _on_interrupt(*_: object) -> None:
    """Ctrl+C comes twice: from the terminal, and passed on by the parent."""
    global _interrupted_at
    if time.monotonic() > _interrupted_at + _SAME_INTERRUPT_SECONDS:
        _interrupted_at = time.monotonic()
        raise KeyboardInterrupt


def launched(spec: Json) -> None:
    """Runs the command, and sends its output and then its exit status to the parent. core/launch.py calls this."""

    def send(value: str | Json) -> None:
        with os.fdopen(1, "wb", closefd=False) as stdout:
            stdout.write(f"\n{spec['mark']}{json.dumps(value)}\n".encode())

    if sys.platform == "linux":  # Elsewhere this process ends when it next has something to send.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        send({"no_bpy": str(error)})
        return
    _import_psutil(spec["worker_folders"])
    from ..axiom_addon.execution import second_blender

    options = make_parser().parse_args(spec["arguments"])
    if options.command in ("run", "mcp") and options.policy != "privileged" and not spec.get("only_saves"):
        second_blender.start_ahead()  # It starts while this one loads the tools and the file.
    from ..axiom_addon.execution import watchdog
    from ..axiom_addon.session.headless import exit_process
    from ..axiom_addon.worker_link.connection import worker

    signal.signal(signal.SIGINT, _on_interrupt)
    crashes.supervised_folder = Path(spec["folder"])
    watchdog.start(crashes.supervised_folder)
    worker.python, worker.site_folders = spec["python"], spec["worker_folders"]
    options.only_saves = spec.get("only_saves", False)
    status = run_reporting_errors(run_with_bpy, options, Output(send))
    send({"status": status})
    exit_process(status)


def _import_psutil(folders: list[str]) -> None:
    """The application lacks it. One build works on every Python, which is not true of the folders' other packages."""
    own = list(sys.path)
    sys.path += folders
    importlib.import_module("psutil")
    sys.path[:] = own
