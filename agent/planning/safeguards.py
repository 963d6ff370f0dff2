"""What a weak plan may touch: only the objects that its clause names, and it deletes only on plain orders."""

import itertools
from collections.abc import Mapping

from ...core.report import Json
from .examples import LAST_MADE, Example, library, terms
from .reading import DEFINITE, MAX_ADJECTIVES, NOT, OBJECT, PREPOSITIONS, SHAPE, Reading, Setting, Token
from .schema import names_objects

_QUESTION_WORDS = ("how", "what", "why", "which", "when", "should", "did", "does", "is", "was")


def destroyable(reading: Reading, example: Example, setting: Setting) -> list[str]:
    """The objects that may go the way of the example's.

    The clause must have all of the example's words, and none that such examples lack, but for adjectives. So "remove
    the bevel from Cube" and "remove Cube from the render" destroy nothing.
    """
    tokens, said = reading.tokens, set(terms(reading))
    needed = {term for term in terms(example.reading) if term.islower()} - PREPOSITIONS
    if not reading.listed_objects or NOT in said or tokens[0].word in _QUESTION_WORDS or not needed <= said:
        return []
    if any(
        token.kind == OBJECT and (not token.value or token.word.endswith(("'s", "its", "their"))) for token in tokens
    ):
        return []
    if any(token.kind == OBJECT and token.is_pronoun for token in tokens) and not setting.is_subject_certain:
        return []
    first = next(position for position, token in enumerate(tokens) if token.kind == OBJECT)
    lead = terms(Reading("", _without_adjectives(tokens[:first])))
    usual = library().words_for(example.tools[0])
    # "Get rid of" ends in a preposition too, but so does its example.
    if not set(lead) <= usual or (lead and lead[-1] in PREPOSITIONS and lead[-1] not in terms(example.reading)[:3]):
        return []
    usual = usual.union(*map(library().words_for, example.tools))
    rest = terms(Reading("", tokens[first:]))
    # What follows the new thing's shape is about that.
    return reading.objects if set(itertools.takewhile(lambda term: term != SHAPE, rest)) <= usual else []


def is_plain_removal(reading: Reading, example: Example) -> bool:
    """For taking a modifier or the like away: the clause says both that it goes, and what."""
    said, (_, *shown) = set(terms(reading)), terms(example.reading)
    verbs = {terms(other.reading)[0] for other in library().examples if other.tools == example.tools}
    return bool(said & verbs and said & {term for term in shown if term.islower()} - PREPOSITIONS - {"rid"})


def _without_adjectives(lead: list[Token]) -> list[Token]:
    """Without "the old". In "the top of", those are no adjectives."""
    for position in range(len(lead) - 1, max(-1, len(lead) - 2 - MAX_ADJECTIVES), -1):
        if lead[position].word in PREPOSITIONS:
            break
        if lead[position].word in DEFINITE:
            return lead[:position]
    return lead


def objection(steps: list[Json], allowed: list[str], doomed: list[str], tools: Mapping[str, Json]) -> str:
    """Why a plan must not run, or nothing. A server may ignore the schema, so this holds whatever the model wrote."""
    for position, step in enumerate(steps):
        if not (tool := tools.get(step["tool"])):
            return f"{step['tool'][:60]} is not a tool on offer"
        if tool["effect"] == "reads":
            continue
        given = [value for name, value in step["args"].items() if names_objects(name)]
        named = [name for value in given for name in (value if isinstance(value, list) else [value])]
        permitted = doomed if tool["effect"] == "destroys" else [*allowed, *[LAST_MADE] * bool(position)]
        if unasked := [name for name in named if name not in permitted]:
            return f"it would change {str(unasked[0])[:60]}, which was not asked for"
        if len(set(named)) < len(named):
            return "it names one object twice"
    return ""
