"""Reads data/step_words.toml, which has the words for all that a step can do."""

import functools
import tomllib
from pathlib import PureWindowsPath
from typing import Any

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from ..core.serving import TOOL_PREFIX

MAX_LISTED = 200
_MAX_CHARACTERS = 60


@functools.cache
def table() -> Json:
    return tomllib.loads((PACKAGE_ROOT / "data/step_words.toml").read_text(encoding="utf-8"))


def row_for(name: str, arguments: Json) -> Json | None:
    """The first row of a tool or an operator that suits these arguments."""
    rows = table()["did"].get(name, [])
    for row in rows if isinstance(rows, list) else [rows]:
        found: Json = {"words": row} if isinstance(row, str) else table()["like"].get(row.get("like"), {}) | row
        has_all = "what" not in found or argument_words(found, arguments)
        if has_all and all(arguments.get(key) == value for key, value in found.get("when", {}).items()):
            return found
    return None


def argument_words(row: Json, arguments: Json) -> list[str]:
    """The value of the first given argument among those that the row names."""
    for key in row.get("what", "").split():
        if value := arguments.get(key):
            texts = (" ".join(str(item).split()) for item in (value if isinstance(value, list) else [value]))
            # This kind of path knows both separators.
            return [_short(PureWindowsPath(text).name or text if "path" in key else text) for text in texts][
                :MAX_LISTED
            ]
    return []


def _short(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "\N{HORIZONTAL ELLIPSIS}"


def progress_words(tool: str, arguments: Any) -> str:
    """What is shown while a call runs. Nothing has checked the call yet."""
    doing, names = table()["doing"], [tool]
    if tool == "run_batch" and isinstance(arguments, dict) and isinstance(steps := arguments.get("steps"), list):
        names = [str(step.get("tool")) for step in steps if isinstance(step, dict)]
    words = {doing.get(name.removeprefix(TOOL_PREFIX), "Working") for name in names}
    return str(words.pop() if len(words) == 1 else doing["run_batch"])
