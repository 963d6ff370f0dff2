"""Whether a plan accounts for every word of its clause.

A word is accounted for if the plan took it as a value, if it is an article or a courtesy, or if it is in an example
whose steps the plan carries out. So "up" passes for a move upwards and for no other move, and "less" never passes.
"""

from collections.abc import Container
from dataclasses import dataclass

from .filling import Filling, makes
from .quantities import FACTORS
from .reading import AMOUNT, COURTESY, DEFINITE, OBJECT, PREPOSITIONS, SHAPE, THINGS, WORD, Token, stem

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


def phrases(plan: Filling) -> list[Phrase]:
    """The clause, less what never has a meaning. A value that the plan did not take is a word like any other."""
    kept = [
        (token, plan.used.get(place))
        for place, token in enumerate(plan.reading.tokens)
        if plan.used.get(place) != "" and (place in plan.used or not _is_empty(plan, place))
    ]
    found = []
    for (token, kind), (following, its_kind) in zip(kept, [*kept[1:], (Token(WORD, ""), "nothing")], strict=False):
        word = stem(token.word)
        if kind == SHAPE and token.word.endswith("s") and not token.word.endswith(("'s", "torus")):
            term = SEVERAL_SHAPES
        elif kind == AMOUNT and token.word.endswith("%"):  # Of what, and more or less? Only an example can say.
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


def _is_empty(plan: Filling, place: int) -> bool:
    tokens = plan.reading.tokens
    token, following = tokens[place], tokens[place + 1 : place + 2]
    if token.kind != WORD:
        return token.kind == COURTESY
    is_making = makes(plan.steps[0]["tool"])
    if token.word in DEFINITE:
        if not following or following[0].word == "and":
            return False
        # "Make the ball red" asks for no new ball.
        return not (is_making and following[0].kind == WORD and following[0].word not in ("name", "base"))
    if token.word in ("new", "extra", "with"):
        return is_making
    if token.word == "it":
        return not plan.reading.places(OBJECT)
    if token.word in THINGS - {"mesh"} and place and tokens[place - 1].kind == OBJECT:
        return tokens[place - 1].is_pronoun or tokens[place - 1].is_selection or token.word == "object"
    return token.word in ("a", "an", "and", "its", "object", "default")


def unaccounted(plan: Filling, own: list[Phrase], known: Container[str]) -> list[str]:
    """`own` is the request of the plan's example, and `known` the terms of all that the plan carries out."""
    said = phrases(plan)
    if left := [phrase.text for phrase in said if not phrase.is_value and phrase.term not in known]:
        return left
    if not plan.depends_on_order or all(makes(step["tool"]) for step in plan.steps):
        return []
    # From its first value on, it must follow the example: "the parent of" is not "a child of".
    start = next((place for place, phrase in enumerate(said) if phrase.is_value or phrase.term in ("x", "y")), 0)
    in_order = iter(phrase.term for phrase in own)
    rest = [phrase for phrase in said[start:] if not (phrase.is_value and phrase.term not in (OBJECT, AMOUNT))]
    return [phrase.text for phrase in rest if phrase.term not in in_order][:1]
