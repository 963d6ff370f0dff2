"""What a model is shown for one clause, and what it may choose from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ...core.report import Json
from ...rst_search.tools import best_tools
from .examples import Example, library, terms
from .reading import AMOUNT, COLOR, OBJECT, POINT, PREPOSITIONS, SHAPE, Reading, Setting, readings
from .safeguards import destroyable, is_plain_removal
from .schema import Fit, NotSpeltOut, fixed_plans, open_plans, plan_schema

_SHOWN_EXAMPLES = 4
_FOUND_TOOLS = 3
# Below these likenesses no example's form can be trusted: with a value in the clause to go by, and with words alone.
_LIKE_ENOUGH, _LIKE_ENOUGH_BY_WORDS = 0.3, 0.45
# Of the best likeness. Examples that are further off only mislead.
_RIVAL = 0.85
_FOR_AN_IGNORED_WORD = 0.8
_MAX_STRAY_WORDS = 2
_EVERYDAY_TOOLS = {"create_object", "set_color", "transform_object"}
_NOT_ORDERING = ("the", "this", "is", "are", "why", "does", "same", "thanks", "hi")


@dataclass(frozen=True)
class _Candidate:
    likeness: float
    example: Example
    reading: Reading
    objects: list[str] = field(default_factory=list)
    form: Json | None = None
    destroys: bool = False


@dataclass(frozen=True)
class Offer:
    reading: Reading
    # The nearest comes last, where it weighs most.
    examples: list[Example]
    tools: list[Json]
    schema: Json
    # The objects that a plan may change, and those that it may destroy.
    objects: list[str]
    doomed: list[str]
    # Whether a plan with no steps would mean that the clause asks for no work.
    is_talk: bool
    # Whether any plan with steps is on offer.
    has_plans: bool


def offer_for(clause: str, setting: Setting, catalog: list[Json], *, plans_freely: bool = False) -> Offer:
    """A model that `plans_freely` is not held to the examples' forms. Left free, a small one makes wrong edits."""
    tools, found = {tool["name"]: tool for tool in catalog}, readings(clause, setting, library().technical)
    candidates = [candidate for reading in found for candidate in _candidates(reading, setting, tools)]
    candidates.sort(key=lambda candidate: -candidate.likeness)
    rivals = _rivals(candidates)
    reading = rivals[0].reading if rivals else found[0]
    shown, forms = [rival.example for rival in rivals], [rival.form for rival in rivals if rival.form]
    objects = list(dict.fromkeys([*reading.objects, *(name for rival in rivals for name in rival.objects)]))
    names = {name for example in shown for name in example.tools}
    if plans_freely:
        objects = objects or list(dict.fromkeys(setting.names.values()))  # It can tell that "the seat" is Chair.
        shown = shown or [other.example for other in candidates if other.form and not other.destroys][:_SHOWN_EXAMPLES]
        harmless = [tool for tool in catalog if tool["effect"] in ("reads", "changes")]
        names |= {name for example in shown for name in example.tools} | _EVERYDAY_TOOLS
        names |= {tool["name"] for tool in best_tools(clause, _FOUND_TOOLS, harmless)}
        forms.append(open_plans([tool for tool in harmless if tool["name"] in names], objects))
    return Offer(
        reading,
        shown[::-1],
        [tool for tool in catalog if tool["name"] in names],
        plan_schema(forms),
        objects,
        doomed=rivals[0].objects if rivals and rivals[0].destroys else [],
        is_talk=_is_talk(reading, rivals[0].example) if rivals else not _is_order(reading),
        has_plans=bool(forms),
    )


def _candidates(reading: Reading, setting: Setting, tools: dict[str, Json]) -> Iterator[_Candidate]:
    for likeness, example in library().ranked(reading):
        if not example.steps:
            yield _Candidate(likeness, example, reading)
            continue
        if _says_much_more(reading, example):
            continue
        objects = reading.objects
        if destroys := any(tools[name]["effect"] == "destroys" for name in example.tools):
            objects = destroyable(reading, example, setting)
        elif example.tools[0].startswith(("remove_", "apply_")) and not is_plain_removal(reading, example):
            continue
        elif not reading.values(OBJECT) and set(terms(reading)) <= library().words_for(example.tools[0]):
            objects = setting.subject  # "Shade smooth" means it. "Make the sky blue" does not.
        with suppress(NotSpeltOut):
            forms = [
                [Fit(example, reading, each, tools) for each in plan] for plan in _castings(example, reading, objects)
            ]
            if not forms[0][0].drops_a_value:
                likeness *= _FOR_AN_IGNORED_WORD ** forms[0][0].ignored_words
                yield _Candidate(
                    likeness, example, reading, objects, {"anyOf": list(map(fixed_plans, forms))}, destroys
                )


def _says_much_more(reading: Reading, example: Example) -> bool:
    """ "Bore a round hole along Z, 0.5 m wide" has the values of a move, and is none."""
    said = set(terms(reading)) - PREPOSITIONS
    stray = said.difference(*map(library().words_for, example.tools))
    return len(stray) > max(_MAX_STRAY_WORDS, len(said) - len(stray))


def _castings(example: Example, reading: Reading, objects: list[str]) -> list[list[list[str]]]:
    """For each plan to choose from, the objects for each time that it goes through the example's steps."""
    arguments, roles = example.steps[0]["args"], len(example.reading.objects)
    if (
        roles == 1
        and "object_name" in arguments
        and len(objects) > 1
        and (reading.listed_objects or not reading.objects)
    ):
        return [[[name] for name in objects]]
    if roles == len(objects) == 2 and len(arguments.get("object_names", ())) < 2:  # Which goes on which?
        return [[objects], [objects[::-1]]]
    return [[objects]]


def _rivals(candidates: list[_Candidate]) -> list[_Candidate]:
    """The nearest few, or none if none is near. Only the very nearest may destroy."""
    if not candidates:
        return []
    best = candidates[0]
    has_values = any(term.isupper() for term in terms(best.reading))
    if best.reading.is_remark or best.likeness < (_LIKE_ENOUGH if has_values else _LIKE_ENOUGH_BY_WORDS):
        return []
    near = [
        other for other in candidates[1:] if other.likeness >= _RIVAL * best.likeness and other.reading is best.reading
    ]
    return [best, *(other for other in near if best.form and not (other.destroys or best.destroys))][:_SHOWN_EXAMPLES]


def _is_talk(reading: Reading, nearest: Example) -> bool:
    """ "Remove it" is an order, even where its nearest usable example is "How do I remove the Rock?"."""
    first = terms(reading)[0]
    return nearest.is_talk and (first not in library().verbs or first == terms(nearest.reading)[0])


def _is_order(reading: Reading) -> bool:
    """And not a remark or a question."""
    said = terms(reading)
    if not said or reading.is_remark or {"how", "what", "which"} & set(said):
        return False
    has_values = bool({AMOUNT, COLOR, POINT, SHAPE} & set(said))
    return has_values or not (said[0] == OBJECT or reading.tokens[0].word in _NOT_ORDERING)
