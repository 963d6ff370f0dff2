"""Limits on a script's size, time and output."""

import ast
import io
import time

from ..core.errors import AxiomError
from .policy import Blocked, Rule, TimedOut, Violation

SCRIPT_FILENAME = "<script>"
MAX_SOURCE_CHARACTERS = 500_000
MAX_NESTING = 200
KEPT_OUTPUT_CHARACTERS = 4_000  # Kept from the start of the output, and as many again from its end.

SIZE = Rule("size", "is past the limit", "Split the work into smaller scripts, and generate data with loops.")


class ScriptSyntaxError(AxiomError):
    def __init__(self, cause: SyntaxError) -> None:
        super().__init__(f"Line {cause.lineno or 1}: {type(cause).__name__}: {cause.msg}")
        self.cause = cause


def parse_script(source: str) -> ast.Module:
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise Blocked(Violation(SIZE, f"A script of more than {MAX_SOURCE_CHARACTERS:,} characters"))
    too_deep = Blocked(Violation(SIZE, f"Code nested more than {MAX_NESTING} levels deep"))
    try:
        tree = ast.parse(source, SCRIPT_FILENAME)
    except (RecursionError, MemoryError):  # How Python's parser reports its own depth limit.
        raise too_deep from None
    except SyntaxError as error:
        raise (too_deep if error.msg.startswith("too many") else ScriptSyntaxError(error)) from None
    except ValueError as error:  # A NUL or half a surrogate pair.
        raise ScriptSyntaxError(SyntaxError(str(error))) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise too_deep


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ends_at = time.monotonic() + seconds

    def error(self) -> TimedOut:
        return TimedOut(
            f"Stopped at the time limit of {self.seconds:g} s. Look for an endless loop. For many objects, "
            "tools.create_object and bpy.data are far quicker than bpy.ops."
        )

    def check(self) -> None:
        if time.monotonic() >= self.ends_at:
            raise self.error()


class CappedOutput(io.TextIOBase):
    """A text stream that keeps its head and its tail, in constant memory."""

    def __init__(self, kept_at_each_end: int = KEPT_OUTPUT_CHARACTERS) -> None:
        self._kept = kept_at_each_end
        self._head = ""
        self._tail: list[str] = []
        self._tail_length = 0
        self._written = 0

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        room = self._kept - len(self._head)
        self._head += text[:room]
        if rest := text[max(room, len(text) - self._kept) :]:
            self._tail.append(rest)
            self._tail_length += len(rest)
            if self._tail_length > 2 * self._kept:
                self._tail, self._tail_length = [self._kept_tail()], self._kept
        self._written += len(text)
        return len(text)

    def _kept_tail(self) -> str:
        return "".join(self._tail)[-self._kept :]

    def getvalue(self) -> str:
        tail = self._kept_tail()
        dropped = self._written - len(self._head) - len(tail)
        if dropped:
            return f"{self._head}\n[... {dropped:,} characters left out; print less to see them ...]\n{tail}"
        return self._head + tail


def capped(text: str) -> str:
    output = CappedOutput()
    output.write(text)
    return output.getvalue()
