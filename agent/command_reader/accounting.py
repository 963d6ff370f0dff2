"""Whether a plan accounts for every word of its clause.

A word is accounted for if the plan took it as a value, if it is an article or a courtesy, or if it is in an example
whose steps the plan carries out. So "up" passes for a move upwards and for no other move, and "less" never passes.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from ..examples.filling import FilledPlan, is_creating_tool
from ..examples.library import Example, library
from ..examples.quantities import FACTORS
from ..examples.reading import AMOUNT, COURTESY, DEFINITE, NOT, OBJECT, PREPOSITIONS, SHAPE, THINGS, WORD, Token, stem

SEVERAL_SHAPES = "several shapes"
_SYNONYMS = {"colour": "color", "\u00b0": "degre", "dont": "don't"}


@dataclass(frozen=True)
class Phrase:
    # A stem, a kind of value, or a preposition with the kind that it governs: "to 2" is not "by 2" or "to the left".
    term: str
    # As the artist wrote it.
    text: str

    @property
    def is_value(self) -> bool:
        return self.term.isupper()

    @property
    def is_word(self) -> bool:
        return not self.is_value and " " not in self.term


def phrases(plan: FilledPlan) -> list[Phrase]:
    """The clause's phrases, without the words that carry no meaning. A value that the plan left unused is a word."""
    kept = [
        (token, plan.used.get(position))
        for position, token in enumerate(plan.reading.tokens)
        if plan.used.get(position) != "" and (position in plan.used or not _is_filler(plan, position))
    ]
    found = []
    for (token, kind), (following, its_kind) in zip(kept, [*kept[1:], (Token(WORD, ""), "nothing")], strict=False):
        word = stem(token.word)
        if kind == SHAPE and token.word.endswith("s") and not token.word.endswith(("'s", "torus")):
            term = SEVERAL_SHAPES
        elif kind == AMOUNT and token.word.endswith(
            "%"
        ):  # A percentage is ambiguous, so it needs an example that has one.
            term = "percentage"
        elif kind:
            term = kind
        elif token.word == "of" and its_kind == AMOUNT:
            continue
        elif token.word in PREPOSITIONS:
            term = f"{token.word} {its_kind or WORD}"
        elif token.word in ("up", "down") and following.word == "to":
            term = f"{token.word} to"
        else:
            term = _SYNONYMS.get(word, word)
        text = token.text
        if token.word in PREPOSITIONS and not kind:
            text = f"{text} {following.text}".strip()
        elif token.word == "times" and following.word in FACTORS:  # Implied by "twice".
            text = following.text
        found.append(Phrase(term, text))
    return found


def _is_filler(plan: FilledPlan, position: int) -> bool:
    """Whether the token at this position carries no meaning, like an article or a courtesy."""
    tokens = plan.reading.tokens
    token, following = tokens[position], tokens[position + 1 : position + 2]
    if token.kind != WORD:
        return token.kind == COURTESY
    is_making = is_creating_tool(plan.steps[0]["tool"])
    if token.word in DEFINITE:
        if not following or following[0].word == "and":
            return False
        # "Make the ball red" asks for no new ball.
        return not (is_making and following[0].kind == WORD and following[0].word not in ("name", "base"))
    if token.word in ("new", "extra", "with"):
        return is_making
    if token.word == "it":
        return not plan.reading.positions(OBJECT)
    if token.word in THINGS - {"mesh"} and position and tokens[position - 1].kind == OBJECT:
        return tokens[position - 1].is_pronoun or tokens[position - 1].is_selection or token.word == "object"
    return token.word in ("a", "an", "and", "its", "object", "default")


@functools.cache
def own_phrases(example: Example) -> list[Phrase]:
    """The phrases of the example's own request."""
    return phrases(example.filled)


def _carried_out_by(plan: FilledPlan) -> list[Example]:
    """The examples whose steps are part of the plan's. A negated example counts only for a negated clause."""
    meaning, is_negated = plan.meaning | plan.chosen, bool(plan.reading.values(NOT))
    return [
        example
        for example in library().examples
        if example.steps and example.meaning <= meaning and bool(example.reading.values(NOT)) == is_negated
    ]


def verbs_for(plan: FilledPlan) -> set[str]:
    """The first terms of the examples that the plan carries out."""
    return {own_phrases(example)[0].term for example in _carried_out_by(plan)}


@functools.cache
def _meanings_by_term() -> dict[str, Counter[Hashable]]:
    found: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for example in library().examples:
        if example.steps:
            for phrase in own_phrases(example):
                found[phrase.term][example.meaning] += 1
    return found


def specificity(term: str, example: Example) -> float:
    """Of all the examples that use this term, the share that mean the same as `example`."""
    meanings = _meanings_by_term()[term]
    return meanings[example.meaning] / meanings.total()


def unaccounted(plan: FilledPlan, example: Example) -> list[str]:
    """The words of the clause that the plan does not account for. `example` is the one that it was filled from."""
    known = {phrase.term for other in _carried_out_by(plan) for phrase in own_phrases(other)}
    said = phrases(plan)
    if left := [phrase.text for phrase in said if not phrase.is_value and phrase.term not in known]:
        return left
    if not plan.depends_on_order or all(is_creating_tool(step["tool"]) for step in plan.steps):
        return []
    # From its first value on, the clause must have the example's word order: "the parent of" is not "a child of".
    start = next((position for position, phrase in enumerate(said) if phrase.is_value or phrase.term in ("x", "y")), 0)
    in_order = iter(phrase.term for phrase in own_phrases(example))
    rest = [phrase for phrase in said[start:] if not (phrase.is_value and phrase.term not in (OBJECT, AMOUNT))]
    return [phrase.text for phrase in rest if phrase.term not in in_order][:1]
