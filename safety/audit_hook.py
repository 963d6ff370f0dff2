"""The last line of defence: Python's audit events, raised wherever a file, socket or process is really opened.

The hook catches what the deny-list does not name, such as a numpy function that takes a path.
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

# The rule for each event, looked up by the event's full name and then by its first word.
_EVENTS: dict[str, Rule] = {
    **dict.fromkeys(("open", "os", "shutil", "tempfile", "glob", "pathlib", "mmap", "sqlite3"), rules.FILES),
    **dict.fromkeys(("socket", "urllib", "http", "ftplib", "smtplib", "webbrowser"), rules.NETWORK),
    **dict.fromkeys(("subprocess", "_thread", "_winapi", "os.system", "os.exec", "os.spawn"), rules.PROCESSES),
    **dict.fromkeys(("os.posix_spawn", "os.fork", "os.forkpty", "os.kill", "os.startfile"), rules.PROCESSES),
    **dict.fromkeys(("os.putenv", "os.unsetenv", "winreg"), rules.ENVIRONMENT),
    **dict.fromkeys(("ctypes", "gc", "sys.settrace", "sys.setprofile", "sys.addaudithook"), rules.INTERNALS),
    **dict.fromkeys(("exec", "pickle"), rules.DYNAMIC_CODE),
}
# These open files only to load a module or show a source line, so a script cannot reach other files through them.
_TRUSTED_MODULES = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "linecache")
_CODE_GENERATORS = ("dataclasses", "collections")

_active: list[Guard] = []


@contextmanager
def auditing(guard: Guard) -> Iterator[None]:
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
    _active[-1].check_event(rule, event, args, is_by_script=_is_called_by_script(caller))


def _is_called_by_script(frame: FrameType | None) -> bool:
    """Whether the script led here through library code alone, not through an operator, a handler or a tool.

    Always False in another thread.
    """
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
