"""The values in a step that an artist can adjust: a script's constants and a tool's numeric arguments."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

from ...core.colors import parse_color, to_hex
from ...core.errors import AxiomError
from ...core.markdown import unfenced
from ...core.report import Json
from ...transcript.step_source import with_literals

MAX_FIELDS = 16
_LARGEST_WHOLE = 2**31 - 1
_COLOR_WORD = re.compile("colou?r|tint|rgb", re.IGNORECASE)
Kind = Literal["whole", "number", "flag", "vector", "color"]


@dataclass(frozen=True)
class Field:
    # The keys that lead to the value in the arguments. A constant has the keys of its script, and then its name.
    path: tuple[str | int, ...]
    label: str
    kind: Kind
    # The value as the step has it.
    written: Any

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


def _label(name: str) -> str:
    return name.replace("_", " ").strip().title()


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


def _in_script(source: str, path: tuple[str | int, ...]) -> Iterator[Field]:
    for name, node in _constants(source).items():
        with suppress(ValueError, TypeError):
            value = ast.literal_eval(node)
            if kind := _kind_of(name, value, is_whole=isinstance(value, int)):
                yield Field((*path, name), _label(name), kind, value)


def _in_call(tool: str, arguments: Json, schemas: dict[str, Json], path: tuple[str | int, ...]) -> Iterator[Field]:
    if tool == "execute_code":
        yield from _in_script(unfenced(arguments["code"]), (*path, "code"))
    elif tool == "run_batch":
        for number, step in enumerate(arguments["steps"]):
            given = step.get("args") or {}
            subject = given.get("name") or given.get("object_name") or str(number + 1)
            for field in _in_call(step["tool"], given, schemas, (*path, "steps", number, "args")):
                yield replace(field, label=f"{subject}: {field.label}") if len(arguments["steps"]) > 1 else field
    else:
        for name, value in arguments.items():
            is_whole = schemas[tool]["properties"].get(name, {}).get("type") == "integer"
            is_indices = schemas[tool]["properties"].get(name, {}).get("items", {}).get("type") == "integer"
            if (kind := _kind_of(name, value, is_whole=is_whole)) and not is_indices:
                yield Field((*path, name), _label(name), kind, round(value) if kind == "whole" else value)


def fields_of(tool: str, arguments: Json, schemas: dict[str, Json]) -> list[Field]:
    """The fields of a step that has run, and so is well formed. `schemas` has each tool's schema by its name."""
    return list(islice(_in_call(tool, arguments, schemas, ()), MAX_FIELDS))


def with_values(arguments: Json, values: dict[tuple[str | int, ...], Any]) -> Json:
    """A copy of the arguments with new values, which are keyed by their fields' paths."""
    changed = copy.deepcopy(arguments)
    for (*route, last), value in values.items():
        holder: Any = changed
        if route[-1:] == ["code"]:
            for key in route[:-1]:
                holder = holder[key]
            code = unfenced(holder["code"])
            holder["code"] = with_literals(code, [(_constants(code)[str(last)], value)])
        else:
            for key in route:
                holder = holder[key]
            holder[last] = value
    return changed
