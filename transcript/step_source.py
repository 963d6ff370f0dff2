"""The calls of a step as Python source, and replacing literals in a script without reformatting it."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..core.markdown import unfenced
from ..core.report import Json
from ..core.serving import TOOL_PREFIX

# The custom property of a Text that holds a step's code for editing. That Text does not count as part of the scene.
EDITED_CODE_MARK = "axiom_step"
_ARGUMENT_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_MAX_LINE_LENGTH = 88


@dataclass(frozen=True)
class StoredCall:
    tool: str
    # Without those that are null, which stands for "not given".
    arguments: Json
    # None where the stored report was cut short.
    result: Any
    # None for a call in a batch, whose report covers all its calls together.
    changes: Json | None


def calls_in(step: Json) -> list[StoredCall]:
    """Returns the one call of a step that succeeded, or each call of its batch."""

    def stored(call: Json, result: Any, changes: Json | None) -> StoredCall:
        arguments = {name: value for name, value in (call.get("args") or {}).items() if value is not None}
        return StoredCall(call["tool"].removeprefix(TOOL_PREFIX), arguments, result, changes)

    whole = stored(step, step["result"], step["changes"])
    if whole.tool != "run_batch":
        return [whole]
    results = dict(enumerate(whole.result.get("steps", ()))) if isinstance(whole.result, dict) else {}
    return [stored(call, results.get(index), None) for index, call in enumerate(whole.arguments["steps"])]


def source_of(tool: str, arguments: Any) -> str:
    """Returns a script that makes this call. A model chose the names, so unusual ones are written as strings."""
    arguments = arguments if isinstance(arguments, dict) else {}
    tool = tool.removeprefix(TOOL_PREFIX)
    if tool == "execute_code":
        return unfenced(str(arguments.get("code", ""))).strip("\n")
    steps = arguments.get("steps")
    if tool == "run_batch" and isinstance(steps, list) and all(isinstance(step, dict) for step in steps):
        return "\n".join(source_of(str(step.get("tool")), step.get("args")) for step in steps)
    if not all(_ARGUMENT_NAME.fullmatch(str(name)) for name in (tool, *arguments)):
        return f"getattr(tools, {tool!r})(**{arguments!r})"
    return format_call(f"tools.{tool}", **arguments)


def format_call(function: str, /, *code: str, **values: Any) -> str:
    """Returns the source of a call, on one line if it fits. `values` become keywords, unless they are None."""
    given = [*code, *(f"{name}={value!r}" for name, value in values.items() if value is not None)]
    if len(line := f"{function}({', '.join(given)})") <= _MAX_LINE_LENGTH:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in given), ")"])


def with_literals(source: str, changes: Iterable[tuple[ast.expr, Any]]) -> str:
    """Returns the source with each node replaced by its new value. The nodes come from `ast.parse(source)`."""
    return with_code(source, ((node, repr(value)) for node, value in changes))


def with_code(source: str, changes: Iterable[tuple[ast.expr, str]]) -> str:
    content = source.encode()  # Python counts columns in bytes.
    starts = [0]
    for line in content.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for node, code in sorted(changes, key=lambda change: (change[0].lineno, change[0].col_offset), reverse=True):
        assert node.end_lineno and node.end_col_offset is not None
        start, end = starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
        content = content[:start] + code.encode() + content[end:]
    return content.decode()
