"""The rules of `check_delivery`, with a module for each subject. Importing a module registers its rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from .....core.delivery_targets import Target
from ....findings.problems import Fix
from ..contents import Delivery

# What is "optional" is looked for only if the studio requires it.
Weight = Literal["warning", "info", "optional"]


@dataclass(frozen=True)
class Flaw:
    # A datablock, or a piece.
    subject: Any
    # The measurement and its effect, and then what to do.
    message: str
    fix: Fix | None = None
    # True makes this one a remark, where its rule gives warnings.
    is_mild: bool = False


Finder = Callable[[Delivery], Iterable[Flaw]]


@dataclass(frozen=True)
class Rule:
    code: str
    targets: tuple[Target, ...]
    weight: Weight
    find: Finder
    # How many flaws one fix takes, which keeps a step short and its arguments readable.
    fixed_at_once: int


RULES: list[Rule] = []


def rule(
    code: str, *targets: Target, weight: Weight = "warning", fixed_at_once: int = 50
) -> Callable[[Finder], Finder]:
    def register(find: Finder) -> Finder:
        RULES.append(Rule(code, targets, weight, find, fixed_at_once))
        return find

    return register
