"""Finding a tool by an artist's words."""

import functools
import tomllib

import numpy as np

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from .query import weighted_words
from .ranking import Postings, highest

_API_WORD_WEIGHT = 0.1
# The model already has the core tools, so a search is probably for another one.
_CORE_WEIGHT = 0.75


@functools.lru_cache(maxsize=1)
def _postings(tools: tuple[tuple[str, str], ...]) -> Postings:
    artists_words = tomllib.loads((PACKAGE_ROOT / "data/tool_words.toml").read_text(encoding="utf-8"))
    return Postings.of(
        [f"{name} {name} {about} " + f"{artists_words.get(name, '')} " * 2 for name, about in tools], 0.5
    )


def best_tools(query: str, limit: int, catalog: list[Json]) -> list[Json]:
    postings = _postings(tuple((tool["name"], f"{tool['domain']} {tool['description']}") for tool in catalog))
    postings.add_to(scores := np.zeros(len(catalog)), weighted_words(query, postings.slices, _API_WORD_WEIGHT))
    scores *= [_CORE_WEIGHT if tool.get("core") else 1 for tool in catalog]
    scores[[tool["name"] == query.strip() for tool in catalog]] = np.inf
    return [catalog[position] for position in highest(scores, limit)]
