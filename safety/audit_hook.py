"""The last line of defence: Python's audit events, raised wherever a file, socket or process is really opened.

It catches what the deny-list does not name, such as a numpy function that takes a path.
"""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from . import rules
from .guard import Guard
from .limits import SCRIPT_FILENAME
from .policy import Rule

# By an event's full name, or else its first word.
_EVENTS: dict[str, Rule] = {
    **dict.fromkeys(("open", "os", "shutil", "tempfile", "glob", "pathlib", "mmap", "sqlite3"), rules.FILES),
    **dict.fromkeys(("socket", "urllib", "http", "ftplib", "smtplib", "webbrowser"), rules.NETWORK),
    **dict.fromkeys(("subprocess", "_thread", "_winapi", "os.system", "os.exec", "os.spawn"), rules.PROCESSES),
    **dict.fromkeys(("os.posix_spawn", "os.fork", "os.forkpty", "os.kill", "os.startfile"), rules.PROCESSES),
    **dict.fromkeys(("os.putenv", "os.unsetenv", "winreg"), rules.ENVIRONMENT),
    **dict.fromkeys(("ctypes", "gc", "sys.settrace", "sys.setprofile", "sys.addaudithook"), rules.INTERNALS),
    **dict.fromkeys(("exec", "pickle"), rules.DYNAMIC_CODE),
}
# Loading a module or showing a source line opens files, and these are no way to other ones.
_TRUSTED_MODULES = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "linecache")
_CODE_GENERATORS = ("dataclasses", "collections")

_active: list[Guard] = []


@contextmanager
def backstop(guard: Guard) -> Iterator[None]:
    _install()
    _active.append(guard)
    try:
        yield
    finally:
        _active.pop()


@functools.cache
def _install() -> None:
    sys.addaudithook(_on_event)  # Python cannot remove a hook, so it is idle outside a script.


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if not _active or not (rule := _EVENTS.get(event) or _EVENTS.get(event.partition(".")[0])):
        return
    caller = sys._getframe().f_back
    if event == "exec" and _package(caller) in _CODE_GENERATORS:
        return
    if _is_scripts_doing(caller):
        _active[-1].enforce(rule, f"A call that comes down to {event}()")


def _is_scripts_doing(frame: FrameType | None) -> bool:
    """False for other threads, and for Blender's operators, add-ons' handlers and Axiom's tools."""
    while frame:
        if frame.f_code.co_filename == SCRIPT_FILENAME:
            return True
        package = _package(frame)
        is_library = package in sys.stdlib_module_names or package in ("numpy", "__main__")
        if package in _TRUSTED_MODULES or not is_library:
            return False
        frame = frame.f_back
    return False


def _package(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "__main__")).partition(".")[0] if frame else ""
