"""The checks made while a script runs. They see real objects, so aliases and computed names hide nothing."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

from . import rules
from .checked_functions import guarded_format
from .limits import SCRIPT_FILENAME, Deadline
from .modules import ScriptModules
from .policy import Blocked, Rule, Stopped, TimedOut, Violation

_LONG_RANGE = 10_000_000
# The names that guarded code runs under. Only the second Blender that tests an add-on adds to them.
OWN_MODULES = {"__main__"}


class Guard:
    """One script's guard. Instrumented code calls `tick`, `reading`, `writing` and `paced_range`.

    A stop is final: if the script catches it, the next tick raises it again, and the run still counts as stopped.
    """

    def __init__(self, deadline: Deadline, lifted: frozenset[Rule] = frozenset(), source: str = "") -> None:
        self.deadline = deadline
        self._source = source
        self.lifted = lifted
        self.stopped: Stopped | None = None
        self.modules = ScriptModules(self)
        # The object that each attribute name was last read from. The hints after a failure use this.
        self.last_owners: dict[str, Any] = {}
        self._ends_at = deadline.ends_at
        self._allowed_reads: set[tuple[type, str]] = set()

    def stop(self, reason: Stopped) -> NoReturn:
        self.stopped = self.stopped or reason
        self._ends_at = 0.0
        raise self.stopped

    def close(self) -> None:
        """Ends the run. Code that outlives it, such as a finaliser or a generator, stops at its next tick."""
        self.stopped = self.stopped or TimedOut("The script has ended.")
        self.last_owners.clear()
        self._ends_at = 0.0

    def enforce(self, rule: Rule | None, subject: str, line: int | None = None) -> None:
        """Stops the script for breaking `rule`, unless the rule is None or has been lifted."""
        if rule and rule not in self.lifted:
            self.stop(Blocked(Violation(rule, subject, line or script_line(), self._source)))

    def tick(self) -> bool:
        """Stops the script if its time is up. Returns True so that it can be part of a condition."""
        if time.monotonic() >= self._ends_at:
            self.stop(self.deadline.error())
        return True

    def paced(self, items: Iterable[Any]) -> Iterator[Any]:
        """Yields `items`, ticking before each. `sum()` and `list()` loop in C, where no tick can be inserted."""
        for item in items:
            self.tick()
            yield item

    def paced_range(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        numbers = function(*args, **kwargs)
        return _PacedRange(numbers, self) if type(numbers) is range and numbers[_LONG_RANGE:] else numbers

    def reading(self, owner: Any, name: str) -> Any:
        """Returns what to read `name` from: `owner` itself, or a checked stand-in."""
        self.last_owners[name] = owner
        if (type(owner), name) in self._allowed_reads:
            return owner
        if type(owner) is ModuleType:
            return self.modules.view(owner)
        if name in ("format", "format_map") and (template := _format_string_owner(owner)) is not None:
            return guarded_format(template, self)
        subject = _unwrap_super(owner)
        self.enforce(rules.rule_for_attribute(name, on_own_object=is_script_made(subject)), f".{name}")
        is_allowed_for_type = self.check_reading(subject, name)
        if is_allowed_for_type and not isinstance(owner, type | super | FunctionType):
            self._allowed_reads.add((type(owner), name))
        return owner

    def writing(self, owner: Any, name: str) -> Any:
        """Returns what to set or delete `name` on."""
        if type(owner) is ModuleType:
            return self.modules.view(owner)
        self.reading(owner, name)
        if name == "__class__" or (callable(owner) and not is_script_made(owner)):
            # Blender and Axiom share these classes and functions, so a change would outlive the script.
            self.enforce(rules.PERSISTENCE, f"Setting .{name} on {getattr(owner, '__name__', 'a shared object')}")
        return self.check_writing(owner, name)

    def getattr(self, owner: Any, name: str, /, *default: Any) -> Any:
        return getattr(self.reading(owner, _plain_text(name)), _plain_text(name), *default)

    def setattr(self, owner: Any, name: str, value: Any, /) -> None:
        setattr(self.writing(owner, _plain_text(name)), _plain_text(name), value)

    def delattr(self, owner: Any, name: str, /) -> None:
        delattr(self.writing(owner, _plain_text(name)), _plain_text(name))

    # axiom_addon/execution/blender_guard.py overrides these methods to add Blender's own checks.

    def rule_for_name(self, dotted: str) -> Rule | None:
        return rules.rule_for_name(dotted)

    def check_event(self, rule: Rule, event: str, args: tuple[Any, ...], *, is_by_script: bool) -> None:
        """Judges one of Python's audit events."""
        if is_by_script:
            self.enforce(rule, f"A call that comes down to {event}()")

    def check_reading(self, owner: Any, name: str) -> bool:
        """Stops the script if it may not read `name`. Returns whether it may do so on every object of this type."""
        return True

    def check_writing(self, owner: Any, name: str) -> Any:
        return owner

    def expose(self, dotted: str, value: Any) -> Any:
        """Returns what the script receives for an allowed member of a module: `value`, or a wrapper for it."""
        return value


def is_script_made(value: Any) -> bool:
    definition = value if isinstance(value, type | FunctionType) else type(value)
    return definition.__module__ in OWN_MODULES or type(value) is SimpleNamespace


def _unwrap_super(owner: Any) -> Any:
    return owner.__self__ if type(owner) is super else owner  # type: ignore[attr-defined]


def _format_string_owner(owner: Any) -> str | type[str] | None:
    subject = _unwrap_super(owner)
    if isinstance(subject, type):
        return str if issubclass(subject, str) else None
    return subject if isinstance(subject, str) else None


def _plain_text(name: str) -> str:
    # A subclass of str could answer the checks with one name and Python's lookup with another.
    if not isinstance(name, str):
        raise TypeError(f"attribute name must be string, not {type(name).__name__!r}")
    return str.__str__(name)


def script_line() -> int | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != SCRIPT_FILENAME:
        frame = frame.f_back
    return frame.f_lineno if frame else None


class _PacedRange(Sequence[int]):
    def __init__(self, numbers: range, guard: Guard) -> None:
        self._numbers, self._guard = numbers, guard

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return self._numbers[index]

    def __contains__(self, value: object) -> bool:
        return value in self._numbers

    def __iter__(self) -> Iterator[int]:
        return self._guard.paced(self._numbers)
