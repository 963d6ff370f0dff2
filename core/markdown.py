"""A model's Markdown as plain lines, since Blender's labels have one weight and one font.

It goes a line at a time, so that a reply can be shown while it streams, with its last construct still open.
"""

import functools
import re
from dataclasses import dataclass
from typing import Literal

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*[\w+-]*\s*")
_HEADING = re.compile(r"\s{0,3}#{1,6}\s+(.*)")
_ITEM = re.compile(r"(\s*)([-*+]|\d{1,3}[.)])\s+(.*)")
_RULE_OR_TABLE_RULE = re.compile(r"[\s|:]*[-*_]{3}[-*_\s|:]*")
# Each part is bounded, so that a line of unmatched marks costs no more than its length.
_INLINE = re.compile(
    r"`+(?P<code>[^`]{1,300})`+"
    r"|\\(?P<escaped>[\\`*_#\[\]|~])"
    r"|!?\[(?P<label>[^\[\]]{1,200})\]\((?P<address>[^()\s]{1,300})\)"
    r"|(?P<stars>\*{2,3}|~~)(?P<strong>[^\s*].{0,300}?)(?<!\s)(?P=stars)"
    r"|(?<![A-Za-z0-9*])\*(?P<starred>[^\s*][^*]{0,300})(?<!\s)\*(?![A-Za-z0-9*])"
    r"|(?<![\w.])(?P<lines>_{1,2})(?P<lined>[^\s_][^_]{0,300})(?<!\s)(?P=lines)(?!\w|\.\w|\()"
)
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Line:
    kind: Literal["text", "heading", "code", "gap"]
    text: str = ""
    # A list item's bullet or number, with its indentation. Wrapped lines start after it.
    marker: str = ""


def _without_marks(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        if literal := found["code"] or found["escaped"]:
            return literal
        if found["label"]:
            return f"{_without_marks(found['label'])} ({found['address']})"
        return _without_marks(found["strong"] or found["starred"] or found["lined"])

    return _INLINE.sub(replace, text)


@functools.lru_cache(maxsize=2_000)
def _prose(line: str) -> Line | None:
    if not line.strip():
        return Line("gap")
    if _RULE_OR_TABLE_RULE.fullmatch(line):
        return None if "|" in line else Line("gap")
    if heading := _HEADING.fullmatch(line):
        return Line("heading", _without_marks(heading[1].rstrip("# ")))
    if item := _ITEM.fullmatch(line):
        bullet = item[2] if item[2][0].isdigit() else "\N{BULLET}"
        return Line("text", _without_marks(item[3]), "   " * min(len(item[1]) // 2, _MAX_DEPTH) + f"{bullet} ")
    if line.lstrip().startswith("|"):
        return Line(
            "text", " \N{MIDDLE DOT} ".join(_without_marks(c.strip()) for c in line.strip().strip("|").split("|"))
        )
    return Line("text", _without_marks(line.strip().lstrip("> ")))


def plain_lines(markdown: str) -> list[Line]:
    lines: list[Line] = []
    opening, margin = "", 0
    for line in markdown.expandtabs(4).splitlines():
        fence = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        if fence and not opening:
            opening, margin = fence[1], len(line) - len(line.lstrip())
        elif fence and line.strip().startswith(opening) and line.strip() == fence[1]:
            opening = ""
        elif opening:
            lines.append(Line("code", line.removeprefix(" " * margin)))
        elif (prose := _prose(line)) and (prose.kind != "gap" or (lines and lines[-1].kind != "gap")):
            lines.append(prose)
    return lines[:-1] if lines and lines[-1].kind == "gap" else lines
