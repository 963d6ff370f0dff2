"""Breaks text into lines that fit the sidebar. Blender's labels do not wrap."""

import bisect
import functools
import re
import unicodedata
from collections.abc import Iterator

import blf

_UNSPACED = r"\u2e80-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = r"\u300c\u300e\uff08\u3010", r"\u3001\u3002\uff0c\uff01\uff1f\u300d\u300f\uff09\u3011\u30fc"
# A word with the spaces after it, or one character of a script that has no spaces, with the marks that cling to it.
_PIECE = re.compile(rf"[{_OPENING}]?(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)[{_CLOSING}]{{0,3}}\s*|\s+")
_PARTS = re.compile(r"[^./\\_(\[,]+[./\\_(\[,]*|.", re.DOTALL)
_MAX_LINE_CHARACTERS = 200
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


@functools.lru_cache(maxsize=20_000)
def width_of(text: str, font_size: float) -> float:
    blf.size(0, font_size)
    return float(blf.dimensions(0, text)[0])


def longest_word(text: str, font_size: float) -> float:
    return max((width_of(piece.rstrip(), font_size) for piece in _PIECE.findall(text)), default=0)


def _units(paragraph: str, width: float, font_size: float) -> Iterator[str]:
    """The pieces that stay on one line. A path or code that is too wide breaks at punctuation, or anywhere."""

    def fits(text: str) -> bool:
        return len(text) <= _MAX_LINE_CHARACTERS and width_of(text.rstrip(), font_size) <= width

    for piece in _PIECE.findall(paragraph):
        for part in [piece] if fits(piece) else _PARTS.findall(piece):
            yield from [part] if fits(part) else part


@functools.lru_cache(maxsize=2_000)
def wrap_paragraph(paragraph: str, width: float, font_size: float) -> tuple[str, ...]:
    lines, used = [""], 0.0
    for unit in _units(paragraph, width, font_size):
        is_full = used + width_of(unit.rstrip(), font_size) > width or len(lines[-1]) > _MAX_LINE_CHARACTERS
        if lines[-1].strip() and is_full and not unicodedata.category(unit[0]).startswith("M"):
            lines.append("")
            used = 0
        lines[-1] += unit
        used += width_of(unit, font_size)
    return tuple(line.rstrip() for line in lines)


@functools.lru_cache(maxsize=500)
def elided(text: str, width: float, font_size: float) -> str:
    """Cuts the text to one line, at its end. Blender's own shortening would take out the middle."""
    line = " ".join(text[: _MAX_LINE_CHARACTERS * 2].split())
    if width_of(line, font_size) <= width:
        return line
    length = bisect.bisect(range(len(line)), width, key=lambda end: width_of(line[:end] + ELLIPSIS, font_size))
    return line[: max(length - 1, 1)].rstrip() + ELLIPSIS
