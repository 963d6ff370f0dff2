"""A step as Python, and edits to the literals in a script that leave the rest of it as it was."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from ..core.markdown import unfenced
from ..core.serving import TOOL_PREFIX

# On a text that holds a step's code for editing. Such a text belongs to the conversation, not to the scene.
EDITED_CODE_MARK = "axiom_step"
_ARGUMENT_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_ONE_LINE = 88


def source_of(tool: str, arguments: Any) -> str:
    """A script that does the same. A model chose the names, so they are written as code only if they are plain."""
    arguments = arguments if isinstance(arguments, dict) else {}
    tool = tool.removeprefix(TOOL_PREFIX)
    if tool == "execute_code":
        return unfenced(str(arguments.get("code", ""))).strip("\n")
    steps = arguments.get("steps")
    if tool == "run_batch" and isinstance(steps, list) and all(isinstance(step, dict) for step in steps):
        return "\n".join(source_of(str(step.get("tool")), step.get("args")) for step in steps)
    if not all(_ARGUMENT_NAME.fullmatch(str(name)) for name in (tool, *arguments)):
        return f"getattr(tools, {tool!r})(**{arguments!r})"
    given = [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
    if len(line := f"tools.{tool}({', '.join(given)})") <= _ONE_LINE:
        return line
    return "\n".join([f"tools.{tool}(", *(f"    {argument}," for argument in given), ")"])


def with_literals(source: str, changes: Iterable[tuple[ast.expr, Any]]) -> str:
    """Each node, which is from `ast.parse(source)`, gives way to its new value."""
    content = source.encode()  # Python counts columns in bytes.
    starts = [0]
    for line in content.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for node, value in sorted(changes, key=lambda change: (change[0].lineno, change[0].col_offset), reverse=True):
        assert node.end_lineno and node.end_col_offset is not None
        start, end = starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
        content = content[:start] + repr(value).encode() + content[end:]
    return content.decode()
