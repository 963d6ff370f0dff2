"""The three policies, and the ways in which a call is stopped."""

import os
from dataclasses import dataclass, field
from enum import StrEnum

from .remedies import Remedy, fitting

BYPASS_VARIABLE = "AXIOM_ALLOW_BYPASS"


class Policy(StrEnum):
    READ_ONLY = "read-only"
    NORMAL = "normal"
    PRIVILEGED = "privileged"


def bypass_in_environment() -> bool:
    return os.environ.get(BYPASS_VARIABLE) == "1"


@dataclass(frozen=True)
class Rule:
    id: str
    reason: str
    # What to do, if none of the `remedies` fits the attempt.
    instead: str
    remedies: tuple[Remedy, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Violation:
    rule: Rule
    subject: str
    line: int | None = None
    # The script, which shows what the attempt was for.
    source: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        where = f"Line {self.line}: " if self.line else ""
        remedy = fitting(self.rule.remedies, self.subject, self.source, self.line) or self.rule.instead
        return f"{where}{self.subject} {self.rule.reason}. {remedy}"


class Stopped(BaseException):
    """Ends a call. It derives from BaseException so that a script's `except Exception` does not catch it."""


class Blocked(Stopped):
    def __init__(self, *violations: Violation) -> None:
        super().__init__("\n".join(map(str, violations)))
        self.violations = violations


class TimedOut(Stopped):
    pass
