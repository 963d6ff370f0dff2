"""BM25 over short texts: API entries, tools and worked examples."""

import functools
import re
from collections.abc import Sequence

import numpy as np
from rank_bm25 import BM25Okapi

MAX_QUERY_WORDS = 40

# Splits snake_case and CamelCase, so that "BevelModifier" matches "bevel modifier".
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_STOP_WORD_LIST = "a an and are as at be bpy by can do for how i in is it me my of on or please that the this to with"
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


@functools.lru_cache(maxsize=50_000)
def _normal_form(word: str) -> str:
    word = word.casefold()
    if word in _STOP_WORDS:
        return ""
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def words(text: str) -> list[str]:
    return list(filter(None, map(_normal_form, _WORD.findall(text))))


class _Bm25(BM25Okapi):  # type: ignore[misc]
    def _calc_idf(self, counts: dict[str, int]) -> None:
        # Okapi's own weight is zero or less for a word in half of the texts, which breaks small collections.
        self.idf = {word: np.log1p((self.corpus_size - n + 0.5) / (n + 0.5)) for word, n in counts.items()}


class Ranker:
    def __init__(self, texts: Sequence[str], weights: Sequence[float] | float = 1) -> None:
        self._weights = np.asarray(weights)
        self._bm25 = _Bm25([words(text) or [""] for text in texts])

    def best(self, query: str, count: int) -> list[int]:
        """The positions of the texts that match best. A text that shares no word with the query is no match."""
        known = [word for word in dict.fromkeys(words(query)) if word in self._bm25.idf]
        scores = self._bm25.get_scores(known[:MAX_QUERY_WORDS]) * self._weights
        return [int(index) for index in np.argsort(-scores, kind="stable")[:count] if scores[index] > 0]
