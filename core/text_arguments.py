"""Reads an argument that arrived as text as the type that its schema wants.

Ollama passes on as text any list that is not JSON, and every argument of a tool that it was not offered. Some MCP
clients do the same, and Gemini is asked for open-ended objects as text.
"""

import ast
import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .report import Json

MAX_CHARACTERS = 1_000_000
_TYPES = {"array": list, "object": dict, "boolean": bool, "number": int | float, "integer": int | float}
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def typed_arguments(arguments: Any, schema: Json, schema_of: Callable[[str], Json] = lambda _: {}) -> Any:
    """What cannot be read is left as it is, for the tool's own check to explain. `schema_of` serves a batch's steps."""
    options = schema.get("anyOf", [schema])
    value = _from_text(arguments, {option.get("type") for option in options})
    for option in options:
        if isinstance(value, list) and "items" in option:
            return [typed_arguments(item, option["items"], schema_of) for item in value]
        if isinstance(value, dict) and (fields := option.get("properties")):
            if fields.keys() == {"tool", "args"} and isinstance(value.get("tool"), str):
                fields = fields | {"args": schema_of(value["tool"])}
            return {name: typed_arguments(item, fields.get(name, {}), schema_of) for name, item in value.items()}
    return value


def _from_text(value: Any, wanted: set[str]) -> Any:
    if not isinstance(value, str) or not wanted & _TYPES.keys() or len(value) > MAX_CHARACTERS:
        return value
    text = value.strip()
    # Where text is allowed too, "2" may be meant as it is. Only the tool knows.
    if "string" in wanted and not text.startswith(("[", "(")):
        return value
    for read in (json.loads, ast.literal_eval):
        with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
            parsed = json.loads(json.dumps(read(text), allow_nan=False))  # Tuples become lists.
            if "string" in wanted and not isinstance(parsed, list):
                return value
            if parsed is None or any(isinstance(parsed, _TYPES[kind]) for kind in wanted & _TYPES.keys()):
                return parsed
    return value
