"""Handles a Stop that was pressed while a step kept the window from responding.

Blender queues such a click or key until the step is over. So a step counts as finished only once the event loop has run
a few more times, and a Stop that arrives before then takes the step back.
"""

from dataclasses import dataclass

from ...core.errors import AxiomError

_TURNS = 2


class StoppedByUser(AxiomError):
    def __init__(self) -> None:
        super().__init__("Stopped")


@dataclass
class LateStop:
    is_pressed: bool = False
    _turns_left: int = 0

    @property
    def can_arrive(self) -> bool:
        return self._turns_left > 0

    def expect(self) -> None:
        self._turns_left = _TURNS

    def count_turn(self) -> None:
        self._turns_left = max(self._turns_left - 1, 0)
