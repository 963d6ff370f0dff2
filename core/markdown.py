"""The code fences in a model's Markdown. The last may still be open, as it is while a reply streams."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE = re.compile(r"\s*+(?P<marks>`{3,}+|~{3,}+)(?P<info>[^`~]*)")
PYTHON_NAMES = frozenset(("python", "python3", "py", "bpy"))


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


def fenced(code: str, language: str = "python") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10))}\n{fence}"
