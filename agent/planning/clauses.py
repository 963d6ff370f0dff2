"""Cuts a request into clauses, since a small model manages one thing at a time."""

import re

from ...core.errors import AxiomError
from .examples import library, terms
from .quantities import TRIPLE
from .reading import NOT, OBJECT, WORD, Reading, Setting, readings

MAX_CLAUSES = 30
MAX_CHARACTERS = 4_000
_STANDS_ALONE = 0.55
# What is in quotes, or a point, is never cut.
_JOINT = re.compile(
    rf"""(?<![a-z0-9])(?:"[^"]*"|{TRIPLE})|and a half|hundred and"""
    r"|(?P<stop>[.;!?](?=\s|$)|\n|[\u3002\uff1b\uff01\uff1f])(?:\s*(?:\d\d?[.)]|[-*])\s)?"
    r"|(?P<pause>[,\uff0c\u3001]|\s(?:[-+&>/|\u2013\u2014\u2192]|->|\d\))\s|:\s|\b(?:and|then|but)\b"
    r"|\b(?=without\b|except\b|because\b|leaving\b|keeping\b))",
    re.IGNORECASE,
)


def _pieces(request: str) -> list[tuple[int, int, bool]]:
    """Where each starts and ends, and whether it starts a sentence."""
    numbering = re.match(r"\s*(?:1[.)]|[-*])\s", request)
    pieces, start, is_sentence = [], numbering.end() if numbering else 0, True
    for joint in _JOINT.finditer(request + "\n", start):
        if joint["stop"] is None and joint["pause"] is None:
            continue
        if re.search(r"\w", request[start : joint.start()]):
            pieces.append((start, joint.start(), is_sentence))
            is_sentence = False
        start, is_sentence = joint.end(), is_sentence or bool(joint["stop"])
    return pieces


def clauses_of(request: str, setting: Setting) -> list[str]:
    if len(request) > MAX_CHARACTERS:
        raise AxiomError(f"A model that cannot call tools takes requests of up to {MAX_CHARACTERS:,} characters.")
    spans: list[tuple[int, int]] = []
    is_open = False
    for start, end, is_sentence in _pieces(request):
        found = readings(request[start:end], setting, library().technical)
        if not terms(found[0]):  # "Please", "hi".
            continue
        if is_open and not _stands_alone(found, is_sentence):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
            is_open = not found[0].values(NOT)
    if len(spans) > MAX_CLAUSES:
        raise AxiomError(f"A model that cannot call tools takes up to {MAX_CLAUSES} things at once. Ask for fewer.")
    return [request[start:end].strip() for start, end in spans] or [request]


def _stands_alone(found: list[Reading], is_sentence: bool) -> bool:
    """Otherwise it is a detail of the clause before, such as "radius 2", or the next of a list."""
    reading, said = found[0], terms(found[0])
    if reading.values(NOT) or (said[0] in library().verbs and len(said) > 1 and OBJECT in said):
        return True
    if is_sentence and (OBJECT in said or all(token.kind == WORD for token in reading.tokens)):
        return True
    return any(likeness >= _STANDS_ALONE for one in found for likeness, _ in library().ranked(one)[:1])
