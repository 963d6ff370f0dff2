"""A model's plan: the checklist that it writes before its steps, and ticks off in its later replies."""

from dataclasses import dataclass, field
from difflib import get_close_matches

from .entries import Entry
from .prose import plain_lines

_MAX_ITEMS = 30
# Models seldom repeat an item to the letter.
_LIKENESS = 0.75


@dataclass
class Plan:
    # Whether the model has ticked each item. Axiom never ticks one for it.
    items: dict[str, bool] = field(default_factory=dict)
    # The checklist lines that the plan stands for, each as its entry's place and its text.
    lines: set[tuple[int, str]] = field(default_factory=set)
    # The places of the replies that have nothing but such lines.
    whole_replies: set[int] = field(default_factory=set)

    def _known(self, text: str) -> str | None:
        if text in self.items:
            return text
        # "Build leg 2" is much like "Build leg 1", and is another item.
        alike = [item for item in self.items if _digits(item) == _digits(text)]
        longer = (item for item in alike if text.casefold().startswith(item.casefold().rstrip(".") + " "))
        return next(iter(get_close_matches(text, alike, 1, _LIKENESS)), None) or next(longer, None)

    def read(self, place: int, tasks: dict[str, bool], *, has_steps_after: bool) -> None:
        """A checklist that no step follows is an answer and not a plan, so it can only tick items."""
        known = {text: self._known(text) for text in tasks}
        if has_steps_after and len(tasks) > 1 and any(not (known[text] or tasks[text]) for text in tasks):
            finished = {item: True for item, is_done in self.items.items() if is_done and item not in known.values()}
            self.items = finished | tasks
            self.lines.update((place, text) for text in tasks)
            return
        # The newest wording shows, since "desk and lamp" may be all that became of "desk, lamp and mug".
        newest = {item: text for text, item in known.items() if item}
        renamed = ((newest.get(item, item), is_done) for item, is_done in self.items.items())
        self.items = {text: tasks.get(text, is_done) for text, is_done in renamed}
        self.lines.update((place, text) for text in newest.values())


def _digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))


def plan_of(entries: list[Entry]) -> Plan:
    plan = Plan()
    last_step = next((place for place in reversed(range(len(entries))) if entries[place].step), -1)
    for place, entry in enumerate(entries):
        if entry.kind == "reply" and ("[ ]" in entry.text or "[x]" in entry.text.lower()):
            lines = [line for line in plain_lines(entry.text) if line.kind != "gap"]
            tasks = {line.text: line.kind == "done" for line in lines if line.kind in ("task", "done")}
            if len(tasks) <= _MAX_ITEMS:
                plan.read(place, tasks, has_steps_after=place < last_step)
            if all((place, line.text) in plan.lines for line in lines):
                plan.whole_replies.add(place)
    return plan
