"""For a Blender that nobody is working in: ends it if a step never returns, and leaves a trace of where it died.

A long call into Blender is out of reach of the guard, and of Python's threads. faulthandler's own thread needs neither.
"""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from ...core.deaths import TRACE
from ...storage import crashes
from .call import Call

# Past the time limit, so that the guard gets to stop a loop itself, which gives a better report.
_GRACE_SECONDS = 1.5

_trace: TextIO | None = None


def start(folder: Path) -> None:
    global _trace
    _trace = (folder / TRACE).open("w")
    faulthandler.enable(_trace)


def end_after(seconds: float) -> None:
    if _trace:
        faulthandler.dump_traceback_later(seconds, exit=True, file=_trace)


def start_clock(call: Call) -> None:
    """Holds a step to its time limit, unless a rehearsal has shown that it ends."""
    if call.request.stand_in or (call.scripts and not call.report.audit.rehearsed):
        # Measuring the step takes about as long as reading the file did, which is most of the time so far.
        allowance = call.request.stand_in.copy.seconds_to_read if call.request.stand_in else 0
        end_after(call.deadline.seconds + _GRACE_SECONDS + allowance + 2 * (time.perf_counter() - call.started))


def stop_clock() -> None:
    if _trace:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def watching(call: Call, tool: str) -> Iterator[None]:
    """Wraps a step, so that a command can report it if its Blender dies meanwhile."""
    folder, timeout = crashes.supervised_folder, call.request.permissions.timeout
    try:
        with crashes.noting_step(folder, tool, call.scripts, timeout) if folder else nullcontext():
            yield
    finally:
        stop_clock()
