"""A step that can be done again with other values: a script's constants and a tool's numeric arguments.

Tweak, kept buttons and builds are each an `AdjustableStep`. They differ in where it is kept, and what a new run
replaces.
"""

import ast
import copy
import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, Literal, Self

from ..core.colors import parse_color, to_hex
from ..core.errors import AxiomError, nearest
from ..core.markdown import unfenced
from ..core.report import Json
from ..core.serving import TOOL_PREFIX
from ..transcript.step_source import with_literals

MAX_FIELDS = 64
_LARGEST_WHOLE = 2**31 - 1
_COLOR_WORD = re.compile("colou?r|tint|rgb", re.IGNORECASE)
Kind = Literal["whole", "number", "flag", "vector", "color"]


@dataclass(frozen=True)
class Field:
    # Such as LEG_HEIGHT, size or Top.size. No two in a step are the same.
    name: str
    kind: Kind
    # The value as the step has it.
    written: Any

    @classmethod
    def of(cls, name: str, value: Any, *, is_whole: bool | None = None) -> "Field | None":
        """None for a value that no widget shows. Unless told, a number is whole if it has no decimal point."""
        kind = _kind_of(
            name.rpartition(".")[2], value, is_whole=isinstance(value, int) if is_whole is None else is_whole
        )
        return kind and cls(
            name, kind, round(value) if kind == "whole" else float(value) if kind == "number" else value
        )

    @property
    def label(self) -> str:
        subject, _, own = self.name.rpartition(".")
        words = own.replace("_", " ").strip().title()
        return f"{subject}: {words}" if subject else words

    def checked(self, value: Any) -> Any:
        """A value from a model or a file, in the form that the step has."""
        is_number = type(value) in (int, float) and abs(value) <= _LARGEST_WHOLE
        if self.kind == "color":
            return self.written if (color := parse_color(value)) == self.value else self.written_as(color)
        if self.kind == "vector" and isinstance(value, list | tuple) and len(value) == len(self.written):
            return type(self.written)(
                replace(self, kind="whole" if type(p) is int else "number", written=0.0).checked(p) for p in value
            )
        if (self.kind == "number" and is_number) or (self.kind == "flag" and isinstance(value, bool)):
            return type(self.written)(value)
        if self.kind == "whole" and is_number:  # A script may have written a length as 2.
            return round(value) if value == round(value) else value
        wanted = {"flag": "true or false", "vector": f"{len(str(self.written).split(','))} numbers"}.get(
            self.kind, "a number"
        )
        raise AxiomError(f"{self.name} takes {wanted}, and not {repr(value)[:60]}.")

    @property
    def value(self) -> Any:
        """The value as a widget holds it. A colour is linear RGBA."""
        return parse_color(self.written) if self.kind == "color" else self.written

    def written_as(self, value: Any) -> Any:
        """Converts a widget's value to the form that the step had."""
        if self.kind in ("whole", "flag"):
            return value
        if self.kind == "number":
            return _tidy(value)
        if isinstance(self.written, str):
            return to_hex(value)
        is_whole = self.kind == "vector" and all(type(part) is int for part in self.written)
        parts = [
            round(part) if is_whole and part == round(part) else _tidy(part) for part in value[: len(self.written)]
        ]
        return type(self.written)(parts)


def _tidy(number: float) -> float:
    """Rounds away the noise of a widget's single precision."""
    return float(f"{number:.6g}")


def _kind_of(name: str, value: Any, *, is_whole: bool) -> Kind | None:
    if isinstance(value, bool):
        return "flag"
    if isinstance(value, int | float):
        if not abs(value) <= _LARGEST_WHOLE:  # Written so as to catch NaN too.
            return None
        return "whole" if is_whole else "number"
    is_numbers = isinstance(value, list | tuple) and all(type(part) in (int, float) for part in value)
    if isinstance(value, str) or is_numbers:
        is_hex = isinstance(value, str) and value.startswith("#")
        with suppress(AxiomError):
            if (is_hex or _COLOR_WORD.search(name) or (is_numbers and len(value) == 4)) and parse_color(value):
                return "color"
    return "vector" if is_numbers and 2 <= len(value) <= 3 else None


@functools.lru_cache(maxsize=16)
def _constants(source: str) -> dict[str, ast.expr]:
    """The values of top-level names that are assigned only once. If some names are in capitals, only those count."""
    tree = ast.parse(source)
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    assignments = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    found: dict[str, ast.expr] = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                pairs = list(zip(targets, values, strict=True))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                pairs = [(target, value)]
            case _:
                continue
        found |= {t.id: v for t, v in pairs if isinstance(t, ast.Name) and assignments[t.id] == 1 and t.id != "result"}
    # The numbers in Vector((1, 2, 3)) and radians(30) are what an artist would change.
    for name, node in found.items():
        while (
            isinstance(node, ast.Call)
            and len(node.args) == 1
            and ast.unparse(node.func).endswith(("Vector", "radians"))
        ):
            found[name] = node = node.args[0]
    return {name: node for name, node in found.items() if name.isupper()} or found


# The keys that lead to a value in the arguments. A constant has the keys of its script, and then its name.
_Place = tuple[str | int, ...]


def _in_script(source: str, at: _Place) -> Iterator[tuple[Field | None, _Place]]:
    for name, node in _constants(source).items():
        with suppress(ValueError, TypeError):
            yield Field.of(name, ast.literal_eval(node)), (*at, name)


def _in_arguments(arguments: Json, schema: Json, at: _Place) -> Iterator[tuple[Field | None, _Place]]:
    for name, value in arguments.items():
        own = schema.get("properties", {}).get(name, {})
        if own.get("items", {}).get("type") == "object" and isinstance(value, list):
            for number, part in enumerate(value):
                if isinstance(part, dict) and part.get("name"):  # Such as the parts of a model.
                    yield from _under(part["name"], _in_arguments(part, own["items"], (*at, name, number)))
        elif own.get("items", {}).get("type") != "integer":  # Those are indices.
            yield Field.of(name, value, is_whole=own.get("type") == "integer"), (*at, name)


def _in_call(
    tool: str, arguments: Json, schemas: Mapping[str, Json], at: _Place
) -> Iterator[tuple[Field | None, _Place]]:
    if (tool := tool.removeprefix(TOOL_PREFIX)) == "execute_code":
        yield from _in_script(unfenced(arguments["code"]), (*at, "code"))
    elif tool == "run_batch":
        for number, step in enumerate(arguments["steps"]):
            given = step.get("args") or {}
            found = _in_call(step["tool"], given, schemas, (*at, "steps", number, "args"))
            subject = given.get("name") or given.get("object_name") or str(number + 1)
            yield from _under(subject, found) if len(arguments["steps"]) > 1 else found
    else:
        yield from _in_arguments(arguments, schemas[tool], at)


def _under(subject: str, found: Iterator[tuple[Field | None, _Place]]) -> Iterator[tuple[Field | None, _Place]]:
    return ((field and replace(field, name=f"{subject}.{field.name}"), place) for field, place in found)


def _plain(name: str) -> str:
    return re.sub(r"[\s_:.]", "", name).casefold()


@dataclass(frozen=True)
class AdjustableStep:
    """A call that has run, and so is well formed. `schemas` has each tool's schema by its name."""

    tool: str
    arguments: Json

    def call_for(self, selected: list[str]) -> tuple[str, Json]:
        """The tool and the arguments to run while these objects are selected."""
        return self.tool, self.arguments

    def _places(self, schemas: Mapping[str, Json]) -> dict[str, tuple[Field, _Place]]:
        places: dict[str, tuple[Field, _Place]] = {}
        found = ((field, place) for field, place in _in_call(self.tool, self.arguments, schemas, ()) if field)
        for field, place in islice(found, MAX_FIELDS):
            subject, dot, own = field.name.rpartition(".")
            names = (f"{subject} {number}{dot}{own}" if number > 1 else field.name for number in count(1))
            name = next(name for name in names if name not in places)
            places[name] = replace(field, name=name), place
        return places

    def fields(self, schemas: Mapping[str, Json]) -> list[Field]:
        return [field for field, _ in self._places(schemas).values()]

    def with_values(self, values: Mapping[str, Any], schemas: Mapping[str, Json]) -> Self:
        """The values are keyed by their fields' names or labels."""
        places, changed = self._places(schemas), copy.deepcopy(self.arguments)
        loosely = {_plain(name): found for name, found in places.items()}
        for name, given in values.items():
            if not (found := places.get(name) or loosely.get(_plain(name))):
                known = ", ".join(dict.fromkeys([*nearest(name[:100], places), *places])) or "none"
                raise AxiomError(f"There is no value {name[:100]!r}. The values, nearest first: {known}.")
            field, (*route, last) = found
            if (value := field.checked(given)) == field.written:
                continue
            is_constant = route[-1:] == ["code"]
            holder: Any = changed
            for key in route[:-1] if is_constant else route:
                holder = holder[key]
            if is_constant:
                code = unfenced(holder["code"])
                holder["code"] = with_literals(code, [(_constants(code)[str(last)], value)])
            else:
                holder[last] = value
        return replace(self, arguments=changed)
