"""Suggests a tool to a model that keeps writing scripts for that tool's job."""

import ast
import functools
import re
import tomllib
from collections import Counter
from contextlib import suppress

from ...core.home import PACKAGE_ROOT
from ...safety.limits import parse_script

_SCRIPTS_BEFORE_A_HINT = 2
_MAX_NAMED_TOOLS = 3


@functools.cache
def raw_code_patterns() -> dict[str, re.Pattern[str]]:
    table = tomllib.loads((PACKAGE_ROOT / "data/raw_code.toml").read_text(encoding="utf-8"))
    return {tool: re.compile(rf"(?<!tools\.)(?:{pattern})") for tool, pattern in table.items()}


def tool_hints(scripts: list[str], scripts_by_tool: Counter[str]) -> list[str]:
    """Counts these scripts in `scripts_by_tool`, and returns a hint for the tools whose count is high enough."""
    for script in scripts:
        with suppress(RecursionError):
            code = ast.unparse(parse_script(script))  # With no comments, and with regular spaces.
            scripts_by_tool.update(tool for tool, pattern in raw_code_patterns().items() if pattern.search(code))
    due = [tool for tool, count in scripts_by_tool.items() if count >= _SCRIPTS_BEFORE_A_HINT][:_MAX_NAMED_TOOLS]
    for tool in due:
        del scripts_by_tool[tool]
    hint = (
        f"There are tools for this, which avoid its pitfalls and measure the result: {', '.join(due)}. "
        "find_tools gives their arguments. Call them in run_batch, or in a script as tools.NAME(...)."
    )
    return [hint] if due else []
