"""What a weak plan may touch: only the objects that its clause names, and it deletes only on plain orders."""

from collections.abc import Mapping

from ...core.report import Json
from .examples import LAST_MADE, library, terms
from .reading import DEFINITE, NOT, OBJECT, PREPOSITIONS, Reading, Token
from .schema import names_objects

_MAX_ADJECTIVES = 3
_QUESTION_WORDS = ("how", "what", "why", "which", "when", "should", "did", "does", "is", "was")


def destroyable(reading: Reading, tool: str) -> list[str]:
    """The objects that the clause's verb is aimed at. In "remove the bevel from Cube", Cube is not."""
    tokens, found = reading.tokens, []
    if reading.values(NOT) or not tokens or tokens[0].word in _QUESTION_WORDS:
        return []
    start = 0
    for position, token in enumerate(tokens):
        if token.kind != OBJECT:
            continue
        lead = _without_noun_phrase(tokens[start:position])
        # Only "and" comes between the objects of a list.
        if lead is None or not _is_usual(lead, tool) or (start and any(before.word != "and" for before in lead)):
            break
        following = tokens[position + 1 : position + 2]
        if token.word.endswith(("'s", "its", "their")) or not (
            _is_usual(following, tool) or following[0].word in PREPOSITIONS
        ):
            break
        found += token.value
        start = position + 1
    return found


def _without_noun_phrase(lead: list[Token]) -> list[Token] | None:
    """Without "the old", or None where that holds a preposition, as "the top of" does."""
    for position in range(len(lead) - 1, max(-1, len(lead) - 2 - _MAX_ADJECTIVES), -1):
        if lead[position].word in DEFINITE:
            return None if any(token.word in PREPOSITIONS for token in lead[position:]) else lead[:position]
    return lead


def _is_usual(tokens: list[Token], tool: str) -> bool:
    """Whether the tool's examples have all of these words."""
    said = terms(Reading("", tokens))
    return set(said) <= library().words_for(tool) and not (said[-1:] and said[-1] in PREPOSITIONS - {"of", "with"})


def objection(steps: list[Json], allowed: list[str], reading: Reading, tools: Mapping[str, Json]) -> str:
    """Why a plan must not run, or nothing. A server may ignore the schema, so this holds whatever the model wrote."""
    for position, step in enumerate(steps):
        if not (tool := tools.get(step["tool"])):
            return f"{step['tool'][:60]} is not a tool on offer"
        if tool["effect"] == "reads":
            continue
        given = [value for name, value in step["args"].items() if names_objects(name)]
        named = [name for value in given for name in (value if isinstance(value, list) else [value])]
        permitted = (
            destroyable(reading, tool["name"])
            if tool["effect"] == "destroys"
            else [*allowed, *[LAST_MADE] * bool(position)]
        )
        if unasked := [name for name in named if name not in permitted]:
            return f"it would change {str(unasked[0])[:60]}, which was not asked for"
        if len(set(named)) < len(named):
            return "it names one object twice"
    return ""
