"""A model's Markdown as plain lines, since Blender's labels have one weight and font.

Parsing works a line at a time, so that a reply can be shown while it streams, with its last construct still open.
"""

import functools
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from ..core.markdown import Block, blocks

_HEADING = re.compile(r"\s{0,3}#{1,6}\s+(.*)")
_ITEM = re.compile(r"(\s*)([-*+]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s+)?(.*)")
_RULE = re.compile(r"\s*[-*_]{3}[-*_\s]*")
_TABLE_RULE = re.compile(r"[\s|:]*+-[-\s|:]*")
_CELL = re.compile(r"(?:\\.|`[^`]{1,300}`|[^|])*")
_WEB_ADDRESS = re.compile(r"https?://(?:[^/?#\\]*@)?([^/?#\\]+)", re.IGNORECASE)
# Each part is bounded, so that a line of unmatched marks costs no more than its length.
_INLINE = re.compile(
    r"`+(?P<code>[^`]{1,300})`+"
    r"|\\(?P<escaped>[\\`*_#\[\]|~])"
    r"|!?\[(?P<label>[^\[\]]{1,200})\]\((?P<address>(?:[^()\s]|\([^()\s]{0,99}\)){1,600})(?: \"[^\"]{0,200}\")?\)"
    r"|<?(?P<bare>https?://[!#-'+-;=?-Z_a-z~]{0,600}[A-Za-z0-9/#=])>?"
    r"|(?P<stars>\*{2,3}|~~)(?P<strong>[^\s*].{0,900}?)(?<!\s)(?P=stars)"
    r"|(?<![A-Za-z0-9*])\*(?P<starred>[^\s*][^*]{0,300})(?<!\s)\*(?![A-Za-z0-9*])"
    r"|(?<![\w.])(?P<lines>_{1,2})(?P<lined>[^\s_][^_]{0,300})(?<!\s)(?P=lines)(?!\w|\.\w|\()"
)
_MAX_DEPTH = 4


class Link(NamedTuple):
    label: str
    address: str


class Line(NamedTuple):
    # "task" and "done" are the items of a checklist.
    kind: Literal["text", "heading", "code", "gap", "table", "task", "done"]
    text: str = ""
    # A list item's bullet or number, with its indentation. Wrapped lines start after it.
    marker: str = ""
    links: tuple[Link, ...] = ()
    # A table's rows of cells, the first of which has the headings.
    rows: tuple[tuple[str, ...], ...] = ()


def site_of(address: str) -> str | None:
    """The host that a web address leads to. None for any other address, such as a file's."""
    found = _WEB_ADDRESS.match(address)
    return found and found[1]


def _without_marks(text: str, links: list[Link]) -> str:
    """Adds the text's web links to `links`."""

    def replace(found: re.Match[str]) -> str:
        if literal := found["code"] or found["escaped"]:
            return literal
        if not (address := found["address"] or found["bare"]):
            return _without_marks(found["strong"] or found["starred"] or found["lined"], links)
        label = _without_marks(found["label"] or "", [])
        if not (site := site_of(address)):
            return f"{label} ({address})"
        links.append(Link(label, address))
        return label or site

    return _INLINE.sub(replace, text)


@functools.lru_cache(maxsize=2_000)
def _prose(line: str) -> Line:
    links: list[Link] = []
    if not line.strip() or _RULE.fullmatch(line):
        return Line("gap")
    if heading := _HEADING.fullmatch(line):
        return Line("heading", _without_marks(heading[1].rstrip("# "), links), "", tuple(links))
    if not (item := _ITEM.fullmatch(line)):
        return Line("text", _without_marks(line.strip().lstrip("> "), links), "", tuple(links))
    if item[3]:
        return Line("task" if item[3] == " " else "done", _without_marks(item[4], links), "", tuple(links))
    bullet = item[2] if item[2][0].isdigit() else "\N{BULLET}"
    marker = "   " * min(len(item[1]) // 2, _MAX_DEPTH) + f"{bullet} "
    return Line("text", _without_marks(item[4], links), marker, tuple(links))


def _cells(line: str) -> Iterator[str]:
    text, position = line.strip().removeprefix("|"), 0
    while position < len(text):
        cell = _CELL.match(text, position)
        assert cell
        yield cell[0].strip().replace("<br>", " ").replace("\\|", "|")
        position = cell.end() + 1


def _is_table_rule(line: str) -> bool:
    return "|" in line and bool(_TABLE_RULE.fullmatch(line))


def _table(written: list[str]) -> Line:
    links: list[Link] = []
    kept = written[:1] + written[2:] if written[1:] and _is_table_rule(written[1]) else written
    rows = [[_without_marks(cell, links) for cell in _cells(line)] for line in kept]
    columns = max(1, *map(len, rows))
    padded = tuple((*row, *[""] * (columns - len(row))) for row in rows)
    return Line("table", "\n".join(map(" ".join, padded)), "", tuple(links), padded)


@functools.lru_cache(maxsize=200)
def lines_of(block: Block) -> tuple[Line, ...]:
    written = block.text.expandtabs(4).splitlines()
    if block.is_code:
        return tuple(Line("code", line) for line in written)
    lines: list[Line] = []
    position = 0
    while position < len(written):
        first, second = written[position], "".join(written[position + 1 : position + 2])
        if first.lstrip().startswith("|") or ("|" in first and _is_table_rule(second)):
            table = list(takewhile(lambda line: "|" in line, map(written.__getitem__, range(position, len(written)))))
            line, position = _table(table), position + len(table)
        else:
            line, position = _prose(first), position + 1
        is_at_top = not lines and block.start == 0
        if line.kind != "gap" or not (is_at_top or lines[-1:] == [line]):
            lines.append(line)
    return tuple(lines)


@functools.lru_cache(maxsize=200)
def parts_of(markdown: str) -> tuple[tuple[Block, tuple[Line, ...]], ...]:
    """Each block with its lines. The panel asks at every redraw."""
    return tuple((block, lines_of(block)) for block in blocks(markdown.rstrip()))


def plain_lines(markdown: str) -> list[Line]:
    return [line for _, lines in parts_of(markdown) for line in lines]
