"""The plans that a clause can be read as. The model may choose one of them, or none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ...core.report import Json
from ..examples.filling import CHOICE, FilledPlan, MissingValue, is_creating_tool
from ..examples.library import Example, library, terms
from ..examples.reading import AMOUNT, COLOR, NAME, NOT, OBJECT, POINT, SHAPE, WORD, Reading, Referents, readings
from .accounting import SEVERAL_SHAPES, own_phrases, phrases, specificity, unaccounted, verbs_for

_SHOWN_EXAMPLES = 4
# The least similarity at which an example is trusted: for a clause with a value in it, and for one of words alone.
_MIN_SIMILARITY, _MIN_SIMILARITY_OF_WORDS = 0.3, 0.45
# The share of the best similarity that an alternative must reach. Examples that are further off only mislead.
_ALTERNATIVE_SHARE = 0.85
# When choosing the near miss to explain, each word that it does not account for multiplies its similarity by this.
_UNREAD_WORD_FACTOR = 0.7
_TALK_OPENERS = ("the", "this", "thanks", "hi", "hello")


@dataclass(frozen=True)
class _Candidate:
    similarity: float
    example: Example
    reading: Reading
    steps: list[Json] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    destroys: bool = False


@dataclass(frozen=True)
class Offer:
    reading: Reading
    # Each is a list of steps, and the likeliest comes first.
    plans: list[list[Json]] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    # If there is no plan: the words that were not understood, and whether the clause asks for no work anyway.
    unread: list[str] = field(default_factory=list)
    is_talk: bool = False

    @property
    def schema(self) -> Json:
        """The JSON schema that allows only these plans, or no steps, which is how the model declines."""
        return _object_schema({"steps": {"anyOf": [*map(_schema_of, self.plans), {"enum": [[]]}]}})


def offer_for(clause: str, referents: Referents, catalog: list[Json]) -> Offer:
    tools, found = {tool["name"]: tool for tool in catalog}, readings(clause, referents)
    candidates = [candidate for reading in found for candidate in _candidates(reading, referents, tools)]
    candidates.sort(key=lambda candidate: -candidate.similarity)
    alternatives = _nearest([candidate for candidate in candidates if not candidate.unread])
    if alternatives and alternatives[0].steps:
        plans = [candidate.steps for candidate in alternatives]
        distinct = [plan for position, plan in enumerate(plans) if plan not in plans[:position]]
        return Offer(alternatives[0].reading, distinct, [candidate.example for candidate in alternatives])
    reading = found[0]
    misses = [candidate for candidate in candidates if candidate.unread]
    misses.sort(key=lambda miss: -miss.similarity * _UNREAD_WORD_FACTOR ** len(miss.unread))
    unread = _unknown_words(reading) or next((miss.unread for miss in misses), [])
    return Offer(reading, unread=unread, is_talk=_is_talk(reading, candidates))


def _candidates(reading: Reading, referents: Referents, tools: dict[str, Json]) -> Iterator[_Candidate]:
    for similarity, example in library().ranked(reading):
        if not example.steps:
            yield _Candidate(similarity, example, reading)
            continue
        effects = {tools[name]["effect"] for name in example.tools}
        destroys = "destroys" in effects
        if effects != {"reads"} and (reading.is_question or reading.is_remark):
            continue
        with suppress(MissingValue):
            plan = FilledPlan(example.reading, example.steps, reading, [] if destroys else referents.subject, tools)
            unread = unaccounted(plan, example)
            if destroys and not unread:
                unread = _ambiguous_objects(reading, referents)
            if unread or effects == {"reads"} or _is_asked_for(plan, example, destroys):
                yield _Candidate(similarity, example, reading, plan.steps, unread, destroys)


def _is_asked_for(plan: FilledPlan, example: Example, destroys: bool) -> bool:
    """Whether the clause has the words that ask for this plan.

    A clause can have only known words and still lack the one that matters: all of "render the Cube" is in
    "hide the Cube in the render".
    """
    said = [phrase.term for phrase in phrases(plan)]
    own = [phrase.term for phrase in own_phrases(example)]
    words = [phrase.term for phrase in own_phrases(example) if phrase.is_word]
    if destroys:
        return set(words) <= set(said)
    if SEVERAL_SHAPES in own:
        return SEVERAL_SHAPES in said
    if all(map(is_creating_tool, example.tools)):  # "A cone, 2" does not say "tall".
        labels = set(words) - {own[0]}
        return not (plan.has_bare_amount and labels) or bool(labels.intersection(said))
    verbs = verbs_for(plan).intersection(said) - {OBJECT}
    if "relative" in example.steps[0]["args"] or len(example.reading.groups) > 1:
        return bool(verbs) or own[0] == OBJECT == said[0]  # "Cube's Z position 2" is no move by 2.
    if f"to {AMOUNT}" in own and f"to {AMOUNT}" not in said and said[0] in verbs - {"set"}:
        return False  # "Dim the Lamp 20" may mean by 20.
    if {AMOUNT, COLOR, POINT} & set(own):
        return True
    # With no values, the clause needs the example's verb, and its most specific word unless the verb is unambiguous.
    if own_phrases(example)[0].is_word:
        if (verb := words.pop(0)) not in said:
            return False
        if specificity(verb, example) == 1 or {CHOICE, NAME} & set(own):
            return True
    shares = {word: specificity(word, example) for word in words}
    return not words or any(word in said and shares[word] == max(shares.values()) for word in words)


def _ambiguous_objects(reading: Reading, referents: Referents) -> list[str]:
    """The words for an object that may instead mean a part of it, or something that was done to it."""
    return [
        token.text
        for token in reading.tokens
        if token.kind == OBJECT
        and (token.word.endswith(("'s", "its", "their")) or (token.is_pronoun and not referents.is_subject_certain))
    ]


def _unknown_words(reading: Reading) -> list[str]:
    """The clause's negations, objects that do not exist, and words that no example with steps has."""
    return [
        token.text
        for token in reading.tokens
        if token.kind == NOT
        or (token.kind == OBJECT and not token.value)
        or (token.kind == WORD and not library().working_terms.issuperset(terms(Reading("", [token]))))
    ]


def _nearest(candidates: list[_Candidate]) -> list[_Candidate]:
    """The nearest few candidates, or none if none is near. A plan that destroys is offered only if it is nearest."""
    if not candidates:
        return []
    best = candidates[0]
    has_values = any(term.isupper() for term in terms(best.reading))
    if best.similarity < (_MIN_SIMILARITY if has_values else _MIN_SIMILARITY_OF_WORDS):
        return []
    if best.destroys or not best.steps:
        return [best]
    near = [
        other
        for other in candidates
        if other.similarity >= _ALTERNATIVE_SHARE * best.similarity and other.reading is best.reading
    ]
    return [other for other in near if other.steps and not other.destroys][:_SHOWN_EXAMPLES]


def _is_talk(reading: Reading, candidates: list[_Candidate]) -> bool:
    """Whether the clause is a question, remark or greeting. All else is an order, whose failure is explained."""
    said = terms(reading)
    if not said or reading.is_question or reading.is_remark or {"how", "what", "which"} & set(said):
        return True
    if {AMOUNT, COLOR, POINT, SHAPE, OBJECT, NOT} & set(said):
        return False
    return reading.tokens[0].word in _TALK_OPENERS or any(nearest.example.is_talk for nearest in candidates[:1])


def _object_schema(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _schema_of(plan: list[Json]) -> Json:
    steps = [
        _object_schema(
            {
                "tool": {"enum": [step["tool"]]},
                "args": _object_schema({n: {"enum": [v]} for n, v in step["args"].items()}),
            }
        )
        for step in plan
    ]
    return {"type": "array", "prefixItems": steps, "minItems": len(steps), "maxItems": len(steps)}
