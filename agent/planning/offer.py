"""What a model is shown for one clause, and what it may choose from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ...core.report import Json
from ...rst_search.tools import best_tools
from .examples import Example, library, terms
from .reading import OBJECT, Reading, Setting, readings
from .safeguards import destroyable
from .schema import Fit, NotSpeltOut, open_plans, plan_schema

_SHOWN_EXAMPLES = 4
_FOUND_TOOLS = 3
# Below this likeness, no example's form can be trusted.
_LIKE_ENOUGH = 0.36
# Of the best likeness. Examples that are further off only mislead.
_RIVAL = 0.85
_FOR_AN_IGNORED_VALUE = 0.7


@dataclass(frozen=True)
class _Candidate:
    likeness: float
    example: Example
    reading: Reading
    objects: list[str]
    form: Json | None


@dataclass(frozen=True)
class Offer:
    reading: Reading
    # The nearest comes last, where it weighs most.
    examples: list[Example]
    tools: list[Json]
    objects: list[str]
    schema: Json
    # Whether a plan with no steps would mean that the clause asks for no work.
    is_talk: bool


def offer_for(clause: str, setting: Setting, catalog: list[Json]) -> Offer:
    tools, found = {tool["name"]: tool for tool in catalog}, readings(clause, setting, library().technical)
    candidates = sorted(
        (candidate for reading in found for candidate in _candidates(reading, setting, tools)),
        key=lambda c: -c.likeness,
    )
    if not candidates or (best := candidates[0]).likeness < _LIKE_ENOUGH:
        return _open_offer(found[0], candidates, catalog)
    rivals = [
        candidate
        for candidate in candidates
        if candidate.likeness >= _RIVAL * best.likeness
        and candidate.reading is best.reading
        and (candidate is best or not _destroys(candidate.example, tools))
    ][:_SHOWN_EXAMPLES]
    used = {name for rival in rivals for name in rival.example.tools}
    return Offer(
        best.reading,
        [rival.example for rival in reversed(rivals)],
        [tool for tool in catalog if tool["name"] in used],
        list(dict.fromkeys(name for rival in rivals for name in rival.objects)),
        plan_schema([rival.form for rival in rivals if rival.form]),
        best.example.is_talk,
    )


def _destroys(example: Example, tools: dict[str, Json]) -> list[str]:
    return [name for name in example.tools if tools[name]["effect"] == "destroys"]


def _candidates(reading: Reading, setting: Setting, tools: dict[str, Json]) -> Iterator[_Candidate]:
    for likeness, example in library().ranked(reading):
        if not example.steps:
            yield _Candidate(likeness, example, reading, [], None)
            continue
        objects = reading.objects
        if destroying := _destroys(example, tools):
            objects = destroyable(reading, destroying[0])
        elif not reading.values(OBJECT) and set(terms(reading)) <= library().words_for(example.tools[0]):
            objects = setting.subject  # "Shade smooth" means it. "Make the sky blue" does not.
        with suppress(NotSpeltOut):
            fit = Fit(example, reading, objects, tools)
            yield _Candidate(likeness * _FOR_AN_IGNORED_VALUE**fit.ignored, example, reading, objects, fit.schema)


def _open_offer(reading: Reading, candidates: list[_Candidate], catalog: list[Json]) -> Offer:
    """An able model plans freely. A weak one copies the last examples, which decline."""
    harmless = [tool for tool in catalog if tool["effect"] in ("reads", "changes")]
    shown = [
        c.example for c in candidates if c.example.steps and set(c.example.tools) <= {t["name"] for t in harmless}
    ][:2]
    names = {"create_object", "set_color", "transform_object", *(name for example in shown for name in example.tools)}
    names |= {tool["name"] for tool in best_tools(reading.text, _FOUND_TOOLS, harmless)}
    tools = [tool for tool in harmless if tool["name"] in names]
    declining = [example for example in library().examples if not (example.steps or example.is_talk)]
    nearest = [c.example for c in candidates if c.example in declining]
    last = [*nearest, *(example for example in declining if example not in nearest)][:2]
    schema = plan_schema([open_plans(tools, reading.objects)])
    is_question = reading.text.rstrip().endswith(("?", "\uff1f")) or bool(
        {"how", "what", "which"} & set(terms(reading)[:1])
    )
    return Offer(reading, [*reversed(shown), *reversed(last)], tools, reading.objects, schema, is_question)
