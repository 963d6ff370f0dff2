"""What stages and refinements share: a catalog tool with its arguments, checked before it is stored or run."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.credentials import holds_credentials
from ...execution.registry import Tool, find_tool

MAX_PARAMS_BYTES = 2**20
MAX_NESTING = 16
MAX_NAME_CHARACTERS = 100
_FORBIDDEN_TOOLS = """execute_code run_batch open_file new_file create_generation_project add_generation_stages
    run_generation_project open_generation_project rollback_checkpoint record_visual_review
    execute_review_refinements"""


def checked_name(given: str, what: str) -> str:
    if holds_credentials(given):
        raise AxiomError(f"{what} seems to hold a key or a token. Those are never stored.")
    if not (0 < len(given) <= MAX_NAME_CHARACTERS and given.isprintable() and given == given.strip()):
        raise AxiomError(f"{what} needs 1 to {MAX_NAME_CHARACTERS} printable characters, with no space at either end.")
    return given


def tool_of(op: str) -> Tool:
    """Finds a step's tool. A plan may come from a stranger, so tools that run code or store lessons are refused."""
    entry = find_tool(op)
    if entry.name in _FORBIDDEN_TOOLS.split() or entry.description["domain"] == "knowledge":
        raise AxiomError(f"{entry.name} cannot be used here. Give one catalog tool that does the work, never raw code.")
    return entry


def storable(step: Json) -> Json:
    """Checks a step's arguments against its tool, and returns the step as plain JSON."""
    _check_nesting(step["params"], MAX_NESTING)
    if holds_credentials(step):
        raise AxiomError("It seems to hold a key, a token or a signed link. Those are never stored, so leave it out.")
    entry = tool_of(step["op"])
    entry.checked(step["params"])
    try:
        text = json.dumps(step["params"], default=list, allow_nan=False)  # Scripts pass Vectors.
    except (TypeError, ValueError):
        raise AxiomError("Its params must be plain JSON: text, finite numbers, lists and objects.") from None
    if len(text) > MAX_PARAMS_BYTES:
        raise AxiomError(f"Its params take {len(text):,} bytes, and the limit is {MAX_PARAMS_BYTES:,}.")
    return step | {"op": entry.name, "params": json.loads(text)}


def _check_nesting(value: Any, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise AxiomError(f"Its params are nested more than {MAX_NESTING} deep.")
        for item in value.values() if isinstance(value, dict) else value:
            _check_nesting(item, room - 1)


def paths_in(params: Json) -> dict[str, Path]:
    """The absolute paths among the arguments, by name.

    An argument such as `roughness` does not say that it is a path, so it counts as one if the file exists.
    """
    texts = {key: value for key, value in params.items() if isinstance(value, str)}
    return {
        key: path
        for key, text in texts.items()
        if (path := Path(os.path.expanduser(text))).is_absolute()
        and (key.endswith(("path", "dir")) or os.path.isfile(path))
    }


@contextmanager
def prefixing_errors(what: str) -> Iterator[None]:
    """Puts `what` in front of the message of any AxiomError from the block."""
    try:
        yield
    except AxiomError as error:
        raise AxiomError(f"{what}: {error}") from None
