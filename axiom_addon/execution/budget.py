"""Keeps a step within the scene's budget: by estimates before the work, and by measuring after it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...safety import rules
from ...safety.policy import Blocked, Violation
from ...safety.workload import UNITS, Estimate
from ..inspection.usage import measure_usage

PROPERTY = "axiom_budget"
FORMAT_VERSION = 1
NAMES = {unit: name for name, unit in UNITS.items()}
# These add up over the scene. The others hold for one thing at a time.
CUMULATIVE = ("objects", "faces", "instances", "texture_mb")


def _shown(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


class BudgetTracker:
    """Holds one call to the budget. Measuring takes a pass over the scene, so running totals say when it is needed."""

    def __init__(self) -> None:
        self._totals: dict[str, float] = {}

    @staticmethod
    def limits() -> dict[str, float]:
        scene: Any = bpy.context.scene
        stored = scene.get(PROPERTY)
        entries = stored.items() if hasattr(stored, "items") else ()  # A file's custom properties can hold anything.
        return {name: limit for name, limit in entries if name in UNITS and isinstance(limit, int | float)}

    def excess(self, estimate: Estimate, what: str) -> str | None:
        """Says by how much the estimate exceeds the budget. If it fits, adds it to the totals and returns None."""
        name, total = NAMES.get(estimate.unit, ""), estimate.amount
        if (limit := self.limits().get(name)) is None or total <= 0:
            return None
        if name in CUMULATIVE:
            if self._totals.get(name, limit) + total > limit:  # Things may have been removed since.
                self._totals[name] = measure_usage(name) or 0
            total += self._totals[name]
        if total > limit:
            return f"{what} (about {_shown(total)} {estimate.unit}; max_{name} is {_shown(limit)})"
        self._totals[name] = total
        return None

    def spend(self, estimate: Estimate, what: str) -> None:
        if excess := self.excess(estimate, what):
            raise Blocked(Violation(rules.BUDGET, excess))

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Measures the scene after the step, which catches the costs that could not be estimated.

        A scene that was already over its budget may stay so, but may not grow.
        """
        self._totals = {name: used for name in self.limits() if (used := measure_usage(name)) is not None}
        before, scene = dict(self._totals), _scene_identity()
        yield
        for name, limit in self.limits().items() if scene == _scene_identity() else ():
            if name in before and (now := measure_usage(name) or 0) > max(limit, before[name]):
                measured = f"This step (it came to {_shown(now)} {UNITS[name]}; max_{name} is {_shown(limit)})"
                raise Blocked(Violation(rules.BUDGET, measured))


def _scene_identity() -> int:
    scene: Any = bpy.context.scene
    return int(scene.session_uid)
