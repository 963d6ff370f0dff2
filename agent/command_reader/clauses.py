"""Cuts a request into clauses, each of one command. Nothing is left out but joining words and courtesies."""

import re

from ...core.errors import AxiomError
from ...core.report import Json
from ..examples.library import library, terms
from ..examples.quantities import TRIPLE
from ..examples.reading import (
    AMOUNT,
    COLOR,
    COURTESY,
    NAME,
    NOT,
    OBJECT,
    POINT,
    POLITE_REQUEST,
    PREPOSITIONS,
    SHAPE,
    Referents,
    readings,
)

MAX_CLAUSES = 30
MAX_CHARACTERS = 4_000
_MAX_PIECES = 120
# A piece that is this similar to an example is a request by itself.
_STANDS_ALONE = 0.55
# How much similarity a clause may lose by taking in a detail.
_SLACK = 0.15
# Where a request may be cut. Quoted text, a point's coordinates and a sign before a number ("/ 2") are never cut.
_SEPARATOR = re.compile(
    rf"""(?<![a-z0-9])(?:"[^"]*"|{TRIPLE})|and a half|hundred and"""
    r"|(?P<stop>[.;!?](?=\s|$)|\n|[\u3002\uff1b\uff01\uff1f])(?:\s*(?:\d\d?[.)]|[-*])\s)?"
    r"|(?P<pause>[,\uff0c\u3001]|\s(?:[-+>/|\u2013\u2014](?!\s*[\d.])|[&\u2192]|->|\d\))\s|:\s|\b(?:and|then)\b)",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"(?:^|[,.]\s)(?:what|which|whose|how)", re.IGNORECASE)


def _pieces(request: str) -> list[tuple[int, int, bool]]:
    """The text between the separators: where each piece starts and ends, and whether it starts a sentence."""
    numbering = re.match(r"\s*(?:1[.)]|[-*])\s", request)
    pieces, start, is_sentence = [], numbering.end() if numbering else 0, True
    sentence_start = start
    for separator in _SEPARATOR.finditer(request + "\n", start):
        if separator.lastgroup is None:
            continue
        end = separator.start()
        is_polite = re.search(rf"\b(?:{POLITE_REQUEST})\b", request[sentence_start:end], re.IGNORECASE)
        if separator[0][0] in "?\uff1f" and not is_polite:  # "Delete it?" is no order.
            end += 1
        if request[start:end].strip():
            pieces.append((start, end, is_sentence))
            is_sentence = False
        start, is_sentence = separator.end(), is_sentence or bool(separator["stop"])
        if separator["stop"]:
            sentence_start = start
    return pieces


def clauses_of(request: str, referents: Referents) -> list[str]:
    if len(request) > MAX_CHARACTERS or len(spans := _pieces(request)) > _MAX_PIECES:
        limits = f"{MAX_CHARACTERS:,} characters and {_MAX_PIECES} phrases"
        raise AxiomError(f"A model this small takes requests of up to {limits}.")
    pieces = [
        _Part(request[start:end].strip(), referents, is_sentence=first, is_label=request[end : end + 1] == ":")
        for start, end, first in spans
    ]
    pieces = [piece for piece in pieces if not piece.is_padding]
    if _QUESTION.search(request) and not any(piece.is_order for piece in pieces):
        return [request]
    clauses: list[_Part] = []
    for piece in pieces:
        makers = [position for position, clause in enumerate(clauses) if clause.makes_shape]
        if makers and piece.is_detail():
            clauses[makers[-1]] += piece
        elif clauses and piece.continues(clauses[-1]):
            clauses[-1] += piece
        elif len(clauses) == MAX_CLAUSES:
            raise AxiomError(f"A model this small takes up to {MAX_CLAUSES} things at once. Ask for fewer.")
        else:
            clauses.append(piece)
    return [clause.text for clause in clauses] or [request]


class _Part:
    """One or more pieces of a request, which may join their neighbours to make a clause."""

    def __init__(self, text: str, referents: Referents, *, is_sentence: bool = True, is_label: bool = False) -> None:
        self.text, self._referents, self._is_sentence = text, referents, is_sentence
        found = readings(text, referents)
        ranked = [(*pair, reading) for reading in found for pair in library().ranked(reading)[:1]]
        similarity, example, reading = max(ranked, key=lambda entry: entry[0], default=(0.0, None, found[0]))
        self._similarity: float = similarity
        self.terms = terms(reading)
        self._values = {COLOR, AMOUNT, POINT, NAME} & set(self.terms)
        self._is_clear = self._similarity >= _STANDS_ALONE
        self._step: Json = example.steps[-1] if example and example.steps else {"tool": "", "args": {}}
        self._names_object = any(token.kind == OBJECT and not token.is_pronoun for token in reading.tokens)
        self.makes_shape = SHAPE in self.terms or (self._is_clear and self._step["tool"] == "create_object")
        self._is_label = is_label and len(self.terms) <= 2
        self.is_padding = all(token.kind == COURTESY for token in reading.tokens)
        self.is_order = len(self.terms) > 1 and self.terms[0] in library().verbs

    def __add__(self, other: "_Part") -> "_Part":
        return _Part(f"{self.text}{'.' if other._is_sentence else ','} {other.text}", self._referents)

    def is_detail(self) -> bool:
        """Whether this only adds to a new object, as "radius 2" and "call it Moon" do to "add a sphere"."""
        if not self._values or self._names_object or self.makes_shape:
            return False
        known = {term for term in self.terms if library().knows(term)} - PREPOSITIONS - {OBJECT}
        return known <= library().words_for("create_object")

    def continues(self, before: "_Part") -> bool:
        """Whether this belongs to the same clause as the part before it."""
        if NOT in self.terms + before.terms or (self.makes_shape and before.makes_shape):
            return False
        if before._is_label:
            return True
        if self.makes_shape:
            is_lead_in = not (before._is_clear or before._names_object or self._is_sentence)
            return is_lead_in or (before.is_detail() and OBJECT not in before.terms)
        if self._is_sentence and self._names_object:
            return False
        together = (before + self)._similarity
        if self._names_object:  # It joins as the next item of a list, or after a few opening words.
            is_listed = before.terms[-1:] == self.terms[:1] == [OBJECT]
            is_lead_in = not (before._is_clear or OBJECT in before.terms or before.is_order)
            return is_lead_in or (
                is_listed and (not (self._is_clear and before._is_clear) or together > self._similarity)
            )
        if self._refines(before) or not (self._is_sentence or self.is_order or self._is_clear):
            return True
        if OBJECT not in self.terms and not before._is_clear:
            return together > before._similarity
        # A piece with no value is a command of its own, and must not be absorbed: "make it fly".
        return bool(self._values) and together > max(before._similarity - _SLACK, self._similarity)

    def _refines(self, before: "_Part") -> bool:
        """Whether this is the same step with more arguments: "give it 3 levels" after "add a subdivision surface"."""
        arguments, earlier = self._step["args"], before._step["args"]
        is_same = self._step["tool"] == before._step["tool"] and earlier.get("type") in (None, arguments.get("type"))
        return is_same and earlier.keys() < arguments.keys() and "type" in arguments
