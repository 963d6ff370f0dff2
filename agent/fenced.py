"""The Python in a reply's code fences."""

import re
import textwrap

_FENCE_LINE = re.compile(r"\s*(`{3,}|~{3,})\s*(\w*)\s*")


def fenced_code(text: str) -> str:
    """The code of all closed Python fences. A fence with no language counts if it uses bpy or tools."""
    blocks: list[str] = []
    lines: list[str] = []
    opening = None
    for line in text.rpartition("</think>")[2].replace("\r\n", "\n").split("\n"):
        fence = _FENCE_LINE.fullmatch(line) if "```" in line or "~~~" in line else None
        if opening is None:
            opening, lines = fence, []
        elif fence and not fence[2] and fence[1].startswith(opening[1]):
            code, language = textwrap.dedent("\n".join(lines)), opening[2].lower()
            if language in ("python", "python3", "py") or (not language and re.search(r"\b(bpy|tools)\.", code)):
                blocks.append(code)
            opening = None
        else:
            lines.append(line)
    return "\n".join(blocks).strip("\n")
