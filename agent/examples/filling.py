"""An example's steps, with a clause's values in place of those that the example took from its own request."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

from ...core.report import Json
from .reading import AMOUNT, AXIS, COLOR, FILE, NAME, POINT, SHAPE, Reading, stem

# In a plan's later step, the object that an earlier one made.
LAST_MADE = "it"
# The term for a word that picks one of an argument's choices, as "spot" does in "add a spot light".
CHOICE = "CHOICE"
# The arguments that take a value of each kind even where the example had none.
_HOMES = {COLOR: "color", POINT: "location", NAME: "name"}
_LABELS = {"radius": "radius", "r": "radius", "size": "size", "height": "height"}
_LINKS = ("of", "to", "is", "in", "be", "should")


class MissingValue(Exception):
    """The clause lacks a value that the example's steps need."""


def names_objects(argument: str) -> bool:
    return argument.endswith(("object_name", "object_names"))


def is_creating_tool(tool: str) -> bool:
    return tool.startswith("create_")


class FilledPlan:
    """`shown` and `steps` are the example's. `subject` serves a clause that names no object. Raises MissingValue."""

    def __init__(
        self, shown: Reading, steps: list[Json], reading: Reading, subject: list[str], tools: Mapping[str, Json]
    ) -> None:
        self._shown, self.reading = shown, reading
        # The term for each token that the steps took up, by its position.
        self.used: dict[int, str] = {}
        # What the steps do, whatever their values. `chosen` has what the clause's values add to that.
        self.meaning: set[Hashable] = set()
        self.chosen: set[Hashable] = set()
        has_labels = steps[-1]["tool"] == "create_object"
        self._labelled = _labelled_amounts(reading) if has_labels else {}
        self._shown_labelled = _labelled_amounts(shown) if has_labels else {}
        self._roles = self._cast(subject)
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

    def _cast(self, subject: list[str]) -> dict[str, list[str]]:
        """The clause's objects for each of the example's."""
        parts, groups = [part for part in self._shown.groups if self._shown.objects_at(part)], self.reading.groups
        if len(parts) == 1 and not groups and subject:
            return dict.fromkeys(self._shown.objects, subject)
        if len(groups) < len(parts):
            raise MissingValue
        roles: dict[str, list[str]] = {}
        for part, group in zip(parts, groups, strict=False):
            if not (names := self.reading.objects_at(group)):
                raise MissingValue
            self.used |= {place: self.reading.tokens[place].kind for place in group if self.reading.objects_at([place])}
            roles |= dict.fromkeys(self._shown.objects_at(part), names)
        cast = [name for names in roles.values() for name in names]
        if len(parts) > 1 and len(set(cast)) < len(cast):
            raise MissingValue  # Nothing goes on itself.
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
        """What makes a thing has a meaning for each argument, since any of them can come with any wording."""
        arguments = {}
        forms: list[Hashable] = [tool]
        for name, value in given.items():
            # A `value` is in the units of its `property`.
            unit = str(given["property"]).rpartition(".")[2] if name == "value" else name
            arguments[name], form = self._like(unit, value, known.get(name, {}))
            if name == "settings":
                self.meaning.add(form)
            elif not (is_creating_tool(tool) and name == "type"):
                forms.append((name, form))
        for kind, name in _HOMES.items():
            is_free = name in known and name not in arguments and (is_creating_tool(tool) or kind == COLOR)
            if is_free and kind not in self.used.values() and (places := self.reading.places(kind)):
                arguments[name] = self._take(places[0])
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

    def _take(self, place: int) -> Any:
        token = self.reading.tokens[place]
        self.used[place] = token.kind
        return token.value

    def _counterpart(self, theirs: list[int], mine: list[int], shown_place: int) -> int:
        """The second of the example's values of a kind is replaced by the second of the clause's."""
        if (index := theirs.index(shown_place)) >= len(mine):
            raise MissingValue
        self.depends_on_order |= index > 0
        return mine[index]

    def _like(self, name: str, value: Any, schema: Json) -> tuple[Any, Hashable]:
        """The clause's value for one of the example's, and its form: the kind of value, or the constant itself."""
        if names_objects(name) and value not in (LAST_MADE, [LAST_MADE], []):
            theirs_named = [value] if isinstance(value, str) else value
            names = list(dict.fromkeys(name for shown in theirs_named for name in self._roles[shown]))
            role = self._shown.objects.index(theirs_named[0])
            return (names[0] if isinstance(value, str) and len(names) == 1 else names), role
        for kind in (COLOR, POINT, NAME, FILE, SHAPE):
            theirs = self._shown.places(kind)
            if found := [place for place in theirs if self._shown.tokens[place].value == value]:
                taken = self._take(self._counterpart(theirs, self.reading.places(kind), found[0]))
                self.chosen.add((name, str(taken)))
                return taken, kind
        if (place := self._source(name, value)) is not None:
            return self._amount(name, place), AMOUNT
        if isinstance(value, dict):
            items = {key: self._like(key, item, {}) for key, item in value.items()}
            return {key: item[0] for key, item in items.items()}, tuple((key, item[1]) for key, item in items.items())
        if isinstance(value, list):
            if vector := self._along_an_axis(name, value):
                return vector, AXIS
            entries = [self._like(name, item, {}) for item in value]
            return [entry[0] for entry in entries], tuple(entry[1] for entry in entries)
        if isinstance(value, str) and value != LAST_MADE and name not in ("property", "name"):
            return self._choice(name, value, schema), CHOICE
        return value, repr(value)

    def _source(self, name: str, value: Any) -> int | None:
        """Where the example's request has this number."""
        if type(value) in (int, float) and value != 0:
            for place in self._shown.places(AMOUNT):
                if abs(self._shown.tokens[place].value.for_argument(name)) == abs(value):
                    return place
        return None

    def _amount(self, name: str, shown_place: int | None) -> float:
        if name in self._labelled:
            place, phrase = self._labelled[name]
            self.used |= dict.fromkeys(phrase, "")
        elif name in self._shown_labelled or shown_place is None:
            raise MissingValue
        else:
            theirs, mine = _bare(self._shown, self._shown_labelled), _bare(self.reading, self._labelled)
            place, self.has_bare_amount = self._counterpart(theirs, mine, shown_place), True
        quantity = self.reading.tokens[place].value
        amount: float = quantity.for_argument(name)
        if quantity.suits(name):
            self._take(place)
        if name == "scale":  # "Shrink it by 2" and "half bigger" must not go the other way.
            self.meaning.add(("grows", amount >= 1, amount > 0))
        return amount

    def _along_an_axis(self, name: str, vector: list[Any]) -> list[float] | None:
        rest = 1 if name == "scale" else 0
        if len(vector) != 3 or vector.count(rest) != 2:
            return None
        length = next(entry for entry in vector if entry != rest)
        if (source := self._source(name, length)) is None:
            return None
        amount, places = self._amount(name, source), self.reading.places(AXIS)
        if not self._shown.places(AXIS):
            axis, sign = vector.index(length), -1 if length < 0 else 1
            self.meaning.add(("direction", axis, sign))
            if places and self.reading.tokens[places[0]].value in ((axis, 1), (axis, sign)):
                self._take(places[0])
        elif places:
            axis, sign = self._take(places[0])
        else:
            raise MissingValue
        is_ambiguous = amount < 0 and (sign < 0 or (name == "location" and not places))  # "Down by -2".
        if is_ambiguous or (name == "scale" and sign < 0):
            raise MissingValue
        return [amount * sign if index == axis else rest for index in range(3)]

    def _choice(self, name: str, value: str, schema: Json) -> str:
        if value in ("X", "Y", "Z") and self._shown.places(AXIS):
            forward = [place for place in self.reading.places(AXIS) if self.reading.tokens[place].value[1] > 0]
            if not forward:
                raise MissingValue
            return "XYZ"[int(self._take(forward[0])[0])]
        if not _spelling(self._shown, value):
            self.meaning.add((name, value))
            for place in self.reading.places(SHAPE):  # "A ground plane".
                if self.reading.tokens[place].value == value:
                    self._take(place)
            return value
        for item in [value, *schema.get("enum", ())]:
            if places := _spelling(self.reading, item):
                self.used |= dict.fromkeys(places, CHOICE)
                self.chosen.add((name, item))
                return str(item)
        raise MissingValue


def _spelling(reading: Reading, value: str) -> range:
    """The tokens that spell it, in any form of their words: "bouncing" spells BOUNCE."""
    wanted, said = list(map(stem, value.lower().split("_"))), [stem(token.word) for token in reading.tokens]
    starts = (start for start in range(len(said)) if said[start : start + len(wanted)] == wanted)
    return next((range(start, start + len(wanted)) for start in starts), range(0))


def _labelled_amounts(reading: Reading) -> dict[str, tuple[int, range]]:
    """Each number beside an argument's own name, with its phrase: "radius 2", "radius of 2", "a 2 m radius"."""
    places = [place for place, token in enumerate(reading.tokens) if token.word not in _LINKS]
    neighbours = list(itertools.pairwise(places))
    found: dict[str, tuple[int, range]] = {}
    for label, number in [*neighbours, *(pair[::-1] for pair in neighbours)]:
        name = _LABELS.get(reading.tokens[label].word)
        is_taken = any(label in phrase or number in phrase for _, phrase in found.values())
        if name and name not in found and reading.tokens[number].kind == AMOUNT and not is_taken:
            found[name] = (number, range(min(label, number), max(label, number) + 1))
    return found


def _bare(reading: Reading, labelled: dict[str, tuple[int, range]]) -> list[int]:
    return [place for place in reading.places(AMOUNT) if all(place != taken for taken, _ in labelled.values())]
