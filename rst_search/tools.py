"""Finding a tool by an artist's words."""

import functools
import re
import tomllib
from collections.abc import Iterator

import numpy as np

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from .query import coverage, weighted_words
from .ranking import Postings, highest

_API_WORD_WEIGHT = 0.1
# The model already has the core tools, so a search is probably for another one.
_CORE_WEIGHT = 0.75
# These were chosen on tests/rst_search/gold/*_tuning.jsonl. One rare word in common scores about 6.
_CHANCE_SCORE, _LIKELY_SCORE = 7, 8
_NEAR_THE_BEST = 0.85
_MIN_COVERAGE = 0.4
_MAX_SUGGESTED = 2
_ASKS_TO_BE_TOLD = re.compile(r"\s*(?:what|where|how (?:do|does|can|to)\b)", re.IGNORECASE)


@functools.cache
def _artists_words() -> dict[str, str]:
    return tomllib.loads((PACKAGE_ROOT / "data/tool_words.toml").read_text(encoding="utf-8"))


def _text_of(tool: Json) -> str:
    twice = f"{tool['name']} {_artists_words().get(tool['name'], '')} " * 2
    return f"{twice} {tool['domain']} {tool['description']}"


@functools.lru_cache(maxsize=1)
def _postings(texts: tuple[str, ...]) -> Postings:
    return Postings.of(texts, 0.5)


def _ranked(query: str, catalog: list[Json], limit: int, core_weight: float) -> Iterator[tuple[Json, float, float]]:
    """The best tools, each with its score and the share of the query that it explains."""
    postings = _postings(texts := tuple(map(_text_of, catalog)))
    postings.add_to(scores := np.zeros(len(catalog)), weighted_words(query, postings.slices, _API_WORD_WEIGHT))
    scores *= [core_weight if tool.get("core") else 1 for tool in catalog]
    spelt = {query.strip(), *re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", query)}
    scores[[tool["name"] in spelt for tool in catalog]] = np.inf
    return ((catalog[at], scores[at], coverage(query, texts[at])) for at in highest(scores, limit))


def best_tools(query: str, limit: int, catalog: list[Json]) -> list[Json]:
    """Empty if the best tools share no more than a chance word with the query."""
    ranked = list(_ranked(query, catalog, max(limit, 5), _CORE_WEIGHT))
    fits = any(score >= _CHANCE_SCORE or share > 0.5 for _, score, share in ranked)
    return [tool for tool, _, _ in ranked[:limit]] if fits else []


def nearest_names(query: str, catalog: list[Json]) -> list[str]:
    return [tool["name"] for tool, _, _ in _ranked(query, catalog, 3, _CORE_WEIGHT)]


def likely_tools(request: str, catalog: list[Json]) -> list[Json]:
    """The tools that the request will probably need. If the likeliest is a core tool, that one alone."""
    if _ASKS_TO_BE_TOLD.match(request) or not (ranked := list(_ranked(request, catalog, _MAX_SUGGESTED, 1))):
        return []
    floor = max(_LIKELY_SCORE, _NEAR_THE_BEST * ranked[0][1])
    likely = [tool for tool, score, share in ranked if score >= floor and share >= _MIN_COVERAGE]
    return likely[:1] if ranked[0][0]["core"] else likely
