"""Prompts that were sent while Axiom was working. Each stays among the unsent drafts on disk until the model has it."""

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ...core.errors import AxiomError
from ...storage.prompts import Draft
from ...transcript.entries import Subject

if TYPE_CHECKING:
    from ..execution.selection import Selection

_MAX_WAITING = 20
_numbers = itertools.count(1)


@dataclass(eq=False)
class Waiting:
    draft: Draft
    subject: Subject
    # None if the artist had selected nothing new. It then works on the selection that the running request leaves.
    selection: "Selection | None"
    # The panel's mode when it was sent. It never gets more freedom than that.
    mode: str
    # One that is "held" waited for a request that did not end well, and starts only on the artist's word.
    # One that is "steering" has been sent into the running request, and the model has yet to read it.
    state: Literal["waiting", "held", "steering"] = "waiting"
    number: int = field(default_factory=lambda: next(_numbers))


class PromptQueue:
    def __init__(self) -> None:
        self.prompts: list[Waiting] = []
        # The one whose words are in the prompt field. It keeps its place meanwhile.
        self.editing: Waiting | None = None

    def add(self, waiting: Waiting) -> None:
        if len(self.prompts) >= _MAX_WAITING:
            raise AxiomError(f"{_MAX_WAITING} prompts are waiting already, and that is the limit.")
        self.prompts.append(waiting)

    def find(self, number: int) -> Waiting:
        if not (found := [p for p in self.prompts if p.number == number and p.state != "steering"]):
            raise AxiomError("That prompt has been sent already.")
        return found[0]

    def mark_as_steering(self, waiting: Waiting) -> None:
        """Moves it behind the others that are steering, which is the order in which the model reads them."""
        self.prompts.remove(waiting)
        self.prompts.insert(sum(other.state == "steering" for other in self.prompts), waiting)
        waiting.state = "steering"

    def next_to_start(self) -> Waiting | None:
        first = next((waiting for waiting in self.prompts if waiting.state == "waiting"), None)
        return None if first is self.editing else first

    def follow_ending(self, selection: "Selection | None", *, went_well: bool) -> None:
        """`selection` is the one that the ended request has left."""
        for waiting in self.prompts:
            waiting.state = "waiting" if went_well and waiting.state != "held" else "held"
        if (first := self.next_to_start()) and not first.selection:
            first.selection = selection
