"""Editing a text by exact replacement, and showing the difference."""

import difflib
import re
from collections.abc import Sequence
from typing import Annotated, NotRequired, TypedDict

from .errors import AxiomError

MAX_EDITS = 500
_PAGE_BYTES = 16_000
_NAMED_LINES = 8
# Finding the nearest line and the shortest difference take time that grows faster than the text.
_MAX_COMPARED_LINES = 5_000


class Edit(TypedDict):
    old: Annotated[str, "exactly as it stands, indentation too"]
    new: str
    everywhere: NotRequired[Annotated[bool, "default: old must occur once"]]


def apply_edits(text: str, edits: Sequence[Edit], name: str) -> str:
    """Each edit works on the result of those before it."""
    if len(edits) > MAX_EDITS:
        raise AxiomError(f"One call takes at most {MAX_EDITS} edits.")
    for number, edit in enumerate(edits, 1):
        old, new = (re.sub(r"\r\n?", "\n", part) for part in (edit["old"], edit["new"]))
        where = f"Edit {number} of {name}" if len(edits) > 1 else f"The edit of {name}"
        if not old and text:
            raise AxiomError(f"{where} has no old text. To add lines, replace a line with itself and the new ones.")
        if (first := text.find(old)) < 0:
            raise AxiomError(f"{where} does not match, so nothing was changed. {_nearest_line(text, old)}")
        if not edit.get("everywhere") and text.find(old, first + 1) >= 0:
            starts = (found.start() for found in re.finditer(f"(?={re.escape(old)})", text))
            lines = ", ".join(
                str(text.count("\n", 0, at) + 1) for at, _ in zip(starts, range(_NAMED_LINES), strict=False)
            )
            advice = "Give more of the text around it, or set everywhere."
            raise AxiomError(f"{where} matches more than once (lines {lines}), so nothing was changed. {advice}")
        text = text.replace(old, new)
    return text


def _nearest_line(text: str, old: str) -> str:
    lines = text.split("\n")[:_MAX_COMPARED_LINES]
    wanted = next((line for line in old.split("\n") if line not in text), old.strip("\n").partition("\n")[0])
    found = difflib.get_close_matches(wanted[:300], [line[:300] for line in lines], 1)
    if not found:
        return "Read it again, since it may have changed."
    return f"The nearest is line {[line[:300] for line in lines].index(found[0]) + 1}: {found[0]!r}"


def difference(old: str, new: str) -> str:
    """A unified diff, with one line around each change."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=1)
    return "\n".join(list(lines)[2:])


def page_of(text: str, first_line: int, max_bytes: int = _PAGE_BYTES) -> dict[str, object]:
    """As many whole lines from `first_line` on as suit a model."""
    lines, size = text.split("\n"), 0
    if first_line > len(lines):
        raise AxiomError(f"It has only {len(lines):,} lines.")
    end = first_line - 1
    while end < len(lines) and (size := size + len(lines[end].encode()) + 2) <= max_bytes:
        end += 1
    end = max(end, first_line)
    more = {"more": f"Go on with first_line={end + 1}."} if end < len(lines) else {}
    return {
        "line_count": len(lines),
        "first_line": first_line,
        "content": "\n".join(lines[first_line - 1 : end]),
        **more,
    }
