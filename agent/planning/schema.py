"""The JSON schemas that a plan must fit.

A small model copies values from the examples that it is shown. So where an example took a value from its own request,
the only choices are the values of that kind which this clause spells out.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.report import Json
from .examples import LAST_MADE, Example
from .reading import AMOUNT, AXIS, COLOR, FILE, NAME, POINT, SHAPE, Reading

_MAX_OPEN_STEPS = 12
# The arguments that take a value of each kind even where the example had none.
_HOMES = {COLOR: "color", POINT: "location", NAME: "name"}


class NotSpeltOut(Exception):
    """The clause lacks a value that the example's plan needs."""


def names_objects(argument: str) -> bool:
    return argument.endswith(("object_name", "object_names"))


def _choices(values: list[Any]) -> Json:
    if not values:
        raise NotSpeltOut
    return {"enum": [value for position, value in enumerate(values) if value not in values[:position]]}


def _record(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _row(items: list[Json]) -> Json:
    return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}


def _step(tool: str, arguments: Json) -> Json:
    return _record({"tool": {"enum": [tool]}, "args": arguments})


class Fit:
    """The plans that have an example's form and this clause's values. Raises NotSpeltOut if there are none."""

    def __init__(self, example: Example, reading: Reading, objects: list[str], tools: Mapping[str, Json]) -> None:
        self._shown, self._reading, self._objects = example.reading, reading, objects
        self._used: set[str] = set()
        self._amounts_used = 0
        self._labelled: dict[str, Any] = {}
        steps = [(step["tool"], step["args"], tools[step["tool"]]["schema"]["properties"]) for step in example.steps]
        for _, _, known in steps:
            self._labelled |= dict(self._labelled_amounts(known))
        filled = [self._arguments(given, known) for _, given, known in steps]
        for arguments, (_, _, known) in zip(filled, steps, strict=True):
            arguments |= dict(self._extras(known))
        self.steps = [_step(tool, _record(args)) for (tool, _, _), args in zip(steps, filled, strict=True)]

    @property
    def drops_a_value(self) -> bool:
        """Whether the clause has a number, a colour, an axis or a point that these plans have no place for."""
        amounts = {amount.value for amount in self._reading.values(AMOUNT)}
        is_short = len(amounts) > max(self._amounts_used, len(self._shown.values(AMOUNT)))
        lacks_axis = self._reading.values(AXIS) and not (AXIS in self._used or self._shown.values(AXIS))
        return bool(is_short or lacks_axis) or any(
            self._reading.values(kind) and kind not in self._used for kind in (COLOR, POINT, FILE)
        )

    @property
    def ignored_words(self) -> int:
        """How many kinds of name they have no place for. Such a word may be a mere aside."""
        kinds = [kind for kind in (NAME, SHAPE) if self._reading.values(kind) and kind not in self._used]
        places = len(self._shown.objects) if "objects" in self._used else 0
        return len(kinds) + (len(self._reading.objects) > places and not (places and self._reading.listed_objects))

    def _labelled_amounts(self, known: Json) -> Iterator[tuple[str, Any]]:
        """A number beside an argument's own name: "radius 2", "radius of 2", "a 2 m radius"."""
        tokens = [token for token in self._reading.tokens if token.word not in ("of", "to", "is", "in", "be", "should")]
        numeric = [name for name, schema in known.items() if _takes_number(schema)]
        labels = {name: name for name in numeric} | ({"r": "radius"} if "radius" in numeric else {})
        taken: set[int] = set()
        for offset in (1, -1):
            for position, token in enumerate(tokens):
                pair = {position, beside := position + offset}
                is_free = 0 <= beside < len(tokens) and tokens[beside].kind == AMOUNT and not pair & taken
                if is_free and token.word in labels:
                    taken |= pair
                    yield labels[token.word], tokens[beside].value

    def _arguments(self, given: Json, known: Json) -> Json:
        # A `value` is in the units of its `property`.
        meaning = {"value": str(given.get("property")).rpartition(".")[2]}
        return {name: self._like(meaning.get(name, name), value, known[name]) for name, value in given.items()}

    def _extras(self, known: Json) -> Iterator[tuple[str, Json]]:
        for kind, name in _HOMES.items():
            is_new = kind != NAME or "object_name" not in known
            if is_new and name in known and kind not in self._used and self._reading.values(kind):
                yield name, self._of_kind(kind)
        for name in [name for name in self._labelled if name in known and name not in self._used]:
            yield name, _choices(self._amounts(name))

    def _of_kind(self, kind: str) -> Json:
        self._used.add(kind)
        return _choices(self._reading.values(kind))

    def _amounts(self, name: str) -> list[float]:
        self._amounts_used += 1
        if name in self._labelled:
            self._used.add(name)
            return [self._labelled[name].for_argument(name)]
        labelled = [id(amount) for amount in self._labelled.values()]
        free = [amount for amount in self._reading.values(AMOUNT) if id(amount) not in labelled]
        return [amount.for_argument(name) for amount in free if amount.suits(name)]

    def _is_amount(self, name: str, value: Any) -> bool:
        shown = (abs(amount.for_argument(name)) for amount in self._shown.values(AMOUNT))
        return type(value) in (int, float) and value != 0 and abs(value) in shown

    def _like(self, name: str, value: Any, schema: Json) -> Json:
        if names_objects(name) and value not in (LAST_MADE, [LAST_MADE], []):
            return self._named(value)
        for kind in (COLOR, POINT, NAME, FILE, SHAPE):
            if value in self._shown.values(kind):
                return self._of_kind(kind)
        if self._is_amount(name, value) or name in self._labelled:
            return _choices(self._amounts(name))
        if isinstance(value, dict):
            return _record({key: self._like(key, item, {}) for key, item in value.items()})
        if isinstance(value, list):
            return self._along_an_axis(name, value) or _row([self._like(name, item, {}) for item in value])
        if isinstance(value, str) and value != LAST_MADE:
            return self._word(value, schema)
        return {"enum": [value]}

    def _named(self, value: str | list[str]) -> Json:
        """Where the example has several objects, `objects` take their roles in order."""
        self._used.add("objects")
        shown, objects = self._shown.objects, self._objects
        if isinstance(value, list) and len(value) == len(shown):
            return _choices([objects] * bool(objects))
        if len(shown) > 1:
            roles = dict(zip(shown, objects, strict=False))
            objects = [roles[value if isinstance(value, str) else value[0]]] if len(objects) == len(shown) else []
        return _choices(objects if isinstance(value, str) else [[name] for name in objects])

    def _along_an_axis(self, name: str, vector: list[Any]) -> Json | None:
        rest = 1 if name == "scale" else 0
        if len(vector) != 3 or vector.count(rest) != 2 or not self._is_amount(name, length := sum(vector) - 2 * rest):
            return None
        self._used.add(AXIS)
        if self._shown.values(AXIS):
            ways = self._reading.values(AXIS)
            sign = -1 if self._reading.spells("negative") or self._reading.spells("minus") else 1
        else:
            ways, sign = [(vector.index(length), 1)], -1 if length < 0 else 1
            ways = [way for way in ways if all(way[0] == axis for axis, _ in self._reading.values(AXIS))]
        amounts = self._amounts(name)
        return _choices(
            [[amount * way * sign if i == axis else rest for i in range(3)] for amount in amounts for axis, way in ways]
        )

    def _word(self, value: str, schema: Json) -> Json:
        if value in ("X", "Y", "Z") and self._shown.values(AXIS):
            self._used.add(AXIS)
            return _choices(["XYZ"[axis] for axis, _ in self._reading.values(AXIS)])
        if value in schema.get("enum", ()) and "CUBE" in schema["enum"] and self._reading.values(SHAPE):
            return self._of_kind(SHAPE)
        if not self._shown.spells(value):
            return {"enum": [value]}
        return _choices([item for item in schema.get("enum", [value]) if self._reading.spells(item)])


def _takes_number(schema: Json) -> bool:
    return any(choice.get("type") in ("number", "integer") for choice in schema.get("anyOf", [schema]))


def fixed_plans(fits: list[Fit]) -> Json:
    """The steps of each, one after another."""
    return _row([step for fit in fits for step in fit.steps])


def open_plans(tools: list[Json], objects: list[str]) -> Json:
    """Any steps of these tools, on these objects."""
    names = {"enum": [*objects, LAST_MADE]}
    steps = []
    for tool in tools:
        properties, required = dict(tool["schema"]["properties"]), list(tool["schema"].get("required", ()))
        for name in filter(names_objects, properties):
            properties[name] = (
                {"type": "array", "items": names, "minItems": 1, "maxItems": 20} if name.endswith("s") else names
            )
        if "object_names" in properties and "object_names" not in required:  # Left out, it would mean the selection.
            required.append("object_names")
        steps.append(_step(tool["name"], {"type": "object", "properties": properties, "required": required}))
    return {"type": "array", "items": {"anyOf": steps}, "maxItems": _MAX_OPEN_STEPS}


def plan_schema(forms: list[Json]) -> Json:
    """A plan with no steps is always among them."""
    distinct = [form for position, form in enumerate(forms) if form not in forms[:position]]
    return _record({"steps": {"anyOf": [*distinct, {"enum": [[]]}]}})
