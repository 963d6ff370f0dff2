"""Breaks text into lines that fit the sidebar. Blender's labels do not wrap."""

import functools
import re

import blf

# A word with the spaces after it, or one character of a script that has no spaces.
_PIECE = re.compile(
    r"[\u2e80-\u9fff\uff00-\uffef][\u3001\u3002\uff0c\uff01\uff1f]?\s*|[^\s\u2e80-\u9fff\uff00-\uffef]+\s*|\s+"
)
_MAX_LINE_CHARACTERS = 200


@functools.lru_cache(maxsize=2_000)
def wrap_paragraph(paragraph: str, width: float, font_size: float) -> tuple[str, ...]:
    blf.size(0, font_size)

    def fits(text: str) -> bool:
        return len(text) <= _MAX_LINE_CHARACTERS and blf.dimensions(0, text.rstrip())[0] <= width

    lines = [""]
    for piece in _PIECE.findall(paragraph):
        for part in [piece] if fits(piece) else piece:  # A path or a long name breaks anywhere.
            if lines[-1] and not fits(lines[-1] + part):
                lines.append("")
            lines[-1] += part
    return tuple(line.rstrip() for line in lines)


def wrap(text: str, width: float, font_size: float) -> list[str]:
    paragraphs = text.strip("\n").expandtabs(4).splitlines()
    return [line for paragraph in paragraphs for line in wrap_paragraph(paragraph, width, font_size)]
