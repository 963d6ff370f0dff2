"""Decides whether a working script is the repair of a failed one, or other work that only looks like it.

A wrong repair advises something that nobody asked for, and a missed one costs little, so doubtful cases are rejected.
"""

import difflib
import keyword
import re
from dataclasses import dataclass

_MAX_COMPARED_LINES = 1_000
_MAX_LINE_CHARACTERS = 300
_MAX_REPAIR_LINES = 8
# A long script may be tidied a little as it is repaired.
_MAX_LOST_SHARE = 0.1
_MIN_SPELLING_LIKENESS = 0.75
_MIN_KEPT_LINES = 2
_CONVERSIONS = {"int", "float", "str", "list", "tuple", "Vector"}
# Scripts that have nothing to do with each other share these.
_COMMON_WORDS = {*keyword.kwlist, *_CONVERSIONS, "bpy", "context", "data", "ops", "tools", "print", "result", "len"}
_COMMON_WORDS |= {"object", "objects", "obj", "active_object", "scene", "mesh"}


@dataclass(frozen=True)
class Failure:
    line: int
    error: str
    # What the caller was told to do about it.
    advice: str


def lines_of(script: str) -> list[str]:
    return [line.strip()[:_MAX_LINE_CHARACTERS] for line in script.splitlines()[:_MAX_COMPARED_LINES]]


def repair_of(failure: Failure, old: list[str], new: list[str]) -> str:
    """Returns the repair as a diff, or an empty string unless `new` still does all that `old` set out to do."""
    if not 0 < failure.line <= len(old):
        return ""
    failing, old_words = old[failure.line - 1], set(_words(*old))
    # Errors name the culprit last, as in "primitive_cube_add has no keyword radius".
    culprit = set([word for word in _words(failure.error) if word in _words(failing)][-1:])
    if len(old_words - set(_words(*new)) - culprit) > _MAX_LOST_SHARE * len(old_words):
        return ""
    # The edit at the failing line, or else the nearest above it, such as a change of mode.
    edits = [edit[1:] for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    start, end, new_start, new_end = next((edit for edit in reversed(edits) if edit[0] < failure.line), (0, 0, 0, 0))
    removed, added = old[start:end], new[new_start:new_end]
    # The names that are offered for a missing one belong to this scene, so they are no repair in another scene.
    advised = set() if failure.error.startswith("KeyError") else set(_words(failure.advice))
    if failure.line > end:
        is_repaired = all(
            _distinctive(line) & (_distinctive(failing) | advised) for line in added if _distinctive(line)
        )
    else:
        kept_lines = sum(bool(_distinctive(line)) for line in {*old} & {*new})
        is_repaired = _is_rewritten(removed, added, culprit, advised, is_long=kept_lines >= _MIN_KEPT_LINES)
    repair = [*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)]
    return "\n".join(repair) if is_repaired and len(repair) <= _MAX_REPAIR_LINES else ""


def _is_rewritten(removed: list[str], added: list[str], culprit: set[str], advised: set[str], *, is_long: bool) -> bool:
    """Whether the failing lines lost nothing but the culprit, and gained only its replacement."""
    before, after = _words(*removed), _words(*added)
    if not after or {*before} - {*after} - culprit:
        return False
    if is_long and len(before) == len(after) and sum(a != b for a, b in zip(before, after, strict=True)) <= 1:
        return True
    gained, replaced = {*after} - {*before} - _CONVERSIONS, culprit - {*after}
    respelt = {word for word in gained if any(_is_respelling(wrong, word) for wrong in replaced)}
    return gained <= respelt | advised and bool(respelt or _distinctive(*removed) & _distinctive(*added))


def _is_respelling(wrong: str, word: str) -> bool:
    return difflib.SequenceMatcher(None, wrong.lower(), word.lower()).ratio() >= _MIN_SPELLING_LIKENESS


def _words(*lines: str) -> list[str]:
    """Names, and the words in strings, without numbers and comments."""
    return [word for line in lines for word in re.findall(r"\b[^\W\d]\w*", re.sub(r"(^#|\s# ).*", "", line))]


def _distinctive(*lines: str) -> set[str]:
    return {word for word in _words(*lines) if len(word) > 1} - _COMMON_WORDS
