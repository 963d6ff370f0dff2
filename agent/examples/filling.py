"""Makes a plan from an example, by putting a clause's values in place of those of the example's own request."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

from ...core.report import Json
from .reading import AMOUNT, AXIS, COLOR, FILE, NAME, POINT, SHAPE, Reading, stem

# In a plan's later step, this stands for the object that an earlier step made.
LAST_MADE = "it"
# The term for a word that picks one of an argument's choices, as "spot" does in "add a spot light".
CHOICE = "CHOICE"
# The arguments that take a value of each kind even where the example had none.
_DEFAULT_ARGUMENTS = {COLOR: "color", POINT: "location", NAME: "name"}
_LABELS = {"radius": "radius", "r": "radius", "size": "size", "height": "height"}
_LINKS = ("of", "to", "is", "in", "be", "should")


class MissingValue(Exception):
    """The clause lacks a value that the example's steps need."""


def names_objects(argument: str) -> bool:
    return argument.endswith(("object_name", "object_names"))


def is_creating_tool(tool: str) -> bool:
    return tool.startswith("create_")


class FilledPlan:
    """An example's `steps`, with the values of the clause `reading`. Raises MissingValue if the clause lacks one.

    `example` is the example's own request. `subject` has the objects to use if the clause names none.
    """

    def __init__(
        self, example: Reading, steps: list[Json], reading: Reading, subject: list[str], tools: Mapping[str, Json]
    ) -> None:
        self._example, self.reading = example, reading
        # The kind of each token that the steps used, by its position.
        self.used: dict[int, str] = {}
        # What the steps do, whatever their values. `chosen` has what the clause's values add to that.
        self.meaning: set[Hashable] = set()
        self.chosen: set[Hashable] = set()
        has_labels = steps[-1]["tool"] == "create_object"
        self._labelled = _labelled_amounts(reading) if has_labels else {}
        self._example_labelled = _labelled_amounts(example) if has_labels else {}
        self._roles = self._assign_roles(subject)
        # With two objects or two bare numbers, only the order of the words says which is which.
        self.depends_on_order = len(self._roles) > 1
        self.has_bare_amount = False
        self.steps: list[Json] = []
        work: list[Hashable] = []
        for step in steps:
            known = tools[step["tool"]]["schema"]["properties"] if tools else {}
            self._fill(step["tool"], step["args"], known, work)
        if work:
            self.meaning.add(tuple(work))
        self.steps = self._for_each_object(self.steps)

    def _assign_roles(self, subject: list[str]) -> dict[str, list[str]]:
        """Maps each of the example's objects to the clause's objects that take its role."""
        parts, groups = [part for part in self._example.groups if self._example.objects_at(part)], self.reading.groups
        if len(parts) == 1 and not groups and subject:
            return dict.fromkeys(self._example.objects, subject)
        if len(groups) < len(parts):
            raise MissingValue
        roles: dict[str, list[str]] = {}
        for part, group in zip(parts, groups, strict=False):
            if not (names := self.reading.objects_at(group)):
                raise MissingValue
            self.used |= {
                position: self.reading.tokens[position].kind
                for position in group
                if self.reading.objects_at([position])
            }
            roles |= dict.fromkeys(self._example.objects_at(part), names)
        assigned = [name for names in roles.values() for name in names]
        if len(parts) > 1 and len(set(assigned)) < len(assigned):
            raise MissingValue  # An object cannot take two roles, such as its own parent.
        return roles

    def _for_each_object(self, steps: list[Json]) -> list[Json]:
        """A tool for one object is run once for each of several."""
        lists = [
            (name, value)
            for step in steps
            for name, value in step["args"].items()
            if name.endswith("object_name") and isinstance(value, list)
        ]
        if not lists:
            return steps
        name, objects = lists[0]
        if name != "object_name" or any(other != lists[0] for other in lists):
            raise MissingValue
        return [step | {"args": step["args"] | {name: each}} for each in objects for step in steps]

    def _fill(self, tool: str, given: Json, known: Json, work: list[Hashable]) -> None:
        """Adds one step. Each argument of a creating tool is a meaning by itself, since any wording can have it."""
        arguments = {}
        forms: list[Hashable] = [tool]
        for name, value in given.items():
            # A `value` is in the units of its `property`.
            unit = str(given["property"]).rpartition(".")[2] if name == "value" else name
            arguments[name], form = self._substitute(unit, value, known.get(name, {}))
            if name == "settings":
                self.meaning.add(form)
            elif not (is_creating_tool(tool) and name == "type"):
                forms.append((name, form))
        for kind, name in _DEFAULT_ARGUMENTS.items():
            is_free = name in known and name not in arguments and (is_creating_tool(tool) or kind == COLOR)
            if is_free and kind not in self.used.values() and (positions := self.reading.positions(kind)):
                arguments[name] = self._take(positions[0])
                forms.append((name, kind))
        for name in self._labelled:
            if tool == "create_object" and name not in arguments:
                arguments[name] = self._amount(name, None)
                forms.append((name, AMOUNT))
        if is_creating_tool(tool):
            self.meaning.update(forms)
        else:
            work.append(frozenset(forms))
        self.steps.append({"tool": tool, "args": arguments})

    def _take(self, position: int) -> Any:
        """Marks the clause's token as used, and returns its value."""
        token = self.reading.tokens[position]
        self.used[position] = token.kind
        return token.value

    def _counterpart(self, in_example: list[int], in_clause: list[int], example_position: int) -> int:
        """The second of the example's values of a kind is replaced by the second of the clause's."""
        if (index := in_example.index(example_position)) >= len(in_clause):
            raise MissingValue
        self.depends_on_order |= index > 0
        return in_clause[index]

    def _substitute(self, name: str, value: Any, schema: Json) -> tuple[Any, Hashable]:
        """Returns the clause's value in place of the example's, and its form: the kind of value, or the constant."""
        if names_objects(name) and value not in (LAST_MADE, [LAST_MADE], []):
            example_names = [value] if isinstance(value, str) else value
            names = list(dict.fromkeys(name for example in example_names for name in self._roles[example]))
            role = self._example.objects.index(example_names[0])
            return (names[0] if isinstance(value, str) and len(names) == 1 else names), role
        for kind in (COLOR, POINT, NAME, FILE, SHAPE):
            in_example = self._example.positions(kind)
            if found := [position for position in in_example if self._example.tokens[position].value == value]:
                taken = self._take(self._counterpart(in_example, self.reading.positions(kind), found[0]))
                self.chosen.add((name, str(taken)))
                return taken, kind
        if (position := self._position_of_number(name, value)) is not None:
            return self._amount(name, position), AMOUNT
        if isinstance(value, dict):
            items = {key: self._substitute(key, item, {}) for key, item in value.items()}
            return {key: item[0] for key, item in items.items()}, tuple((key, item[1]) for key, item in items.items())
        if isinstance(value, list):
            if vector := self._along_an_axis(name, value):
                return vector, AXIS
            entries = [self._substitute(name, item, {}) for item in value]
            return [entry[0] for entry in entries], tuple(entry[1] for entry in entries)
        if isinstance(value, str) and value != LAST_MADE and name not in ("property", "name"):
            return self._choice(name, value, schema), CHOICE
        return value, repr(value)

    def _position_of_number(self, name: str, value: Any) -> int | None:
        """The position of this number in the example's request, if it is there."""
        if type(value) in (int, float) and value != 0:
            for position in self._example.positions(AMOUNT):
                if abs(self._example.tokens[position].value.for_argument(name)) == abs(value):
                    return position
        return None

    def _amount(self, name: str, example_position: int | None) -> float:
        if name in self._labelled:
            position, phrase = self._labelled[name]
            self.used |= dict.fromkeys(phrase, "")
        elif name in self._example_labelled or example_position is None:
            raise MissingValue
        else:
            in_example, in_clause = (
                _unlabelled_amounts(self._example, self._example_labelled),
                _unlabelled_amounts(self.reading, self._labelled),
            )
            position, self.has_bare_amount = self._counterpart(in_example, in_clause, example_position), True
        quantity = self.reading.tokens[position].value
        amount: float = quantity.for_argument(name)
        if quantity.suits(name):
            self._take(position)
        if name == "scale":  # "Shrink it by 2" and "half bigger" must not go the other way.
            self.meaning.add(("grows", amount >= 1, amount > 0))
        return amount

    def _along_an_axis(self, name: str, vector: list[Any]) -> list[float] | None:
        """If the example's vector is an amount along one axis, returns the clause's amount along the clause's axis."""
        rest = 1 if name == "scale" else 0
        if len(vector) != 3 or vector.count(rest) != 2:
            return None
        length = next(entry for entry in vector if entry != rest)
        if (source := self._position_of_number(name, length)) is None:
            return None
        amount, positions = self._amount(name, source), self.reading.positions(AXIS)
        if not self._example.positions(AXIS):
            axis, sign = vector.index(length), -1 if length < 0 else 1
            self.meaning.add(("direction", axis, sign))
            if positions and self.reading.tokens[positions[0]].value in ((axis, 1), (axis, sign)):
                self._take(positions[0])
        elif positions:
            axis, sign = self._take(positions[0])
        else:
            raise MissingValue
        is_ambiguous = amount < 0 and (sign < 0 or (name == "location" and not positions))  # "Down by -2".
        if is_ambiguous or (name == "scale" and sign < 0):
            raise MissingValue
        return [amount * sign if index == axis else rest for index in range(3)]

    def _choice(self, name: str, value: str, schema: Json) -> str:
        if value in ("X", "Y", "Z") and self._example.positions(AXIS):
            forward = [
                position for position in self.reading.positions(AXIS) if self.reading.tokens[position].value[1] > 0
            ]
            if not forward:
                raise MissingValue
            return "XYZ"[int(self._take(forward[0])[0])]
        if not _spelling(self._example, value):
            self.meaning.add((name, value))
            for position in self.reading.positions(SHAPE):  # "A ground plane".
                if self.reading.tokens[position].value == value:
                    self._take(position)
            return value
        for item in [value, *schema.get("enum", ())]:
            if positions := _spelling(self.reading, item):
                self.used |= dict.fromkeys(positions, CHOICE)
                self.chosen.add((name, item))
                return str(item)
        raise MissingValue


def _spelling(reading: Reading, value: str) -> range:
    """The positions of the tokens that spell the choice, in any form of its words: "bouncing" spells BOUNCE."""
    wanted, said = list(map(stem, value.lower().split("_"))), [stem(token.word) for token in reading.tokens]
    starts = (start for start in range(len(said)) if said[start : start + len(wanted)] == wanted)
    return next((range(start, start + len(wanted)) for start in starts), range(0))


def _labelled_amounts(reading: Reading) -> dict[str, tuple[int, range]]:
    """By argument, the positions of a number beside its name and of their phrase: "radius of 2", "a 2 m radius"."""
    positions = [position for position, token in enumerate(reading.tokens) if token.word not in _LINKS]
    neighbours = list(itertools.pairwise(positions))
    found: dict[str, tuple[int, range]] = {}
    for label, number in [*neighbours, *(pair[::-1] for pair in neighbours)]:
        name = _LABELS.get(reading.tokens[label].word)
        is_taken = any(label in phrase or number in phrase for _, phrase in found.values())
        if name and name not in found and reading.tokens[number].kind == AMOUNT and not is_taken:
            found[name] = (number, range(min(label, number), max(label, number) + 1))
    return found


def _unlabelled_amounts(reading: Reading, labelled: dict[str, tuple[int, range]]) -> list[int]:
    """The positions of the numbers that have no argument's name beside them."""
    return [
        position for position in reading.positions(AMOUNT) if all(position != taken for taken, _ in labelled.values())
    ]
