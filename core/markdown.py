"""A model's Markdown: its code fences, and its prose as plain lines, since Blender's labels have one weight and font.

Parsing works a line at a time, so that a reply can be shown while it streams, with its last construct still open.
"""

import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE = re.compile(r"\s*+(?P<marks>`{3,}+|~{3,}+)(?P<info>[^`~]*)")
PYTHON_NAMES = frozenset(("python", "python3", "py", "bpy"))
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


@dataclass(frozen=True)
class Block:
    """A code fence, or the prose between two. `start` and `end` are offsets in the whole text, with the fences."""

    text: str
    start: int
    end: int
    is_code: bool = False
    # The words after the opening marks, in lower case.
    info: tuple[str, ...] = ()
    is_closed: bool = True

    @property
    def is_python(self) -> bool:
        if self.info:
            return self.info[0] in (*PYTHON_NAMES, "run")
        return self.is_code and bool(re.search(r"\b(bpy|tools)\.\w", self.text))


def blocks(markdown: str) -> Iterator[Block]:
    """Splits the text into code and prose.

    Unlike in CommonMark, a fence with a language nests, since models quote a fence inside one of the same length.
    """
    open_marks: list[str] = []
    start = body = 0
    info: tuple[str, ...] = ()
    for line in _LINE.finditer(markdown):
        if not (fence := _FENCE.fullmatch(line[0])):
            continue
        marks, words = fence["marks"], tuple(fence["info"].lower().split())
        if not open_marks:
            if start < line.start():
                yield Block(markdown[start : line.start()], start, line.start())
            open_marks, info, start, body = [marks], words, line.start(), line.end()
        elif marks.startswith(open_marks[-1]) and words:
            open_marks.append(marks)
        elif marks.startswith(open_marks[-1]):
            open_marks.pop()
            if not open_marks:
                yield Block(_dedented(markdown[body : line.start()]), start, line.end(), is_code=True, info=info)
                start = line.end()
    if open_marks:
        yield Block(_dedented(markdown[body:]), start, len(markdown), is_code=True, info=info, is_closed=False)
    elif start < len(markdown):
        yield Block(markdown[start:], start, len(markdown))


def _dedented(code: str) -> str:
    return textwrap.dedent(code.replace("\r\n", "\n")).strip("\n")


def unfenced(code: str) -> str:
    """A script without the fence that may be around the whole of it."""
    first, _, rest = code.strip().partition("\n")
    opening = _FENCE.fullmatch(first)
    return _dedented(rest.rstrip(opening["marks"][0])) if opening else code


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


def lines_of(block: Block) -> list[Line]:
    written = block.text.expandtabs(4).splitlines()
    if block.is_code:
        return [Line("code", line) for line in written]
    lines: list[Line] = []
    for line in filter(None, map(_prose, written)):
        is_at_top = not lines and block.start == 0
        if line.kind != "gap" or not (is_at_top or lines[-1:] == [line]):
            lines.append(line)
    return lines


def plain_lines(markdown: str) -> list[Line]:
    lines = [line for block in blocks(markdown) for line in lines_of(block)]
    return lines[:-1] if lines and lines[-1].kind == "gap" else lines


def fenced(code: str, language: str = "python") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10))}\n{fence}"
