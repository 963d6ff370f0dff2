"""BM25 over short texts: API entries, lessons, tools and worked examples."""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import snowballstemmer
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi

MAX_QUERY_WORDS = 40
_MAX_STEMMED_CHARACTERS = 40

# Splits snake_case and CamelCase, so that "BevelModifier" matches "bevel modifier". Chinese and Japanese have no
# spaces, so each of their characters is a word.
_WORD = re.compile(
    r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_A-Za-z\u3040-\u30ff\u4e00-\u9fff]+"
)
_STOP_WORD_LIST = """a an and are as at be bpy by can do does for how i in is it its me my of on or please so that the
    their them these this to want way what which with you"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


@functools.lru_cache(maxsize=100_000)
def _normal_form(word: str) -> str:
    word = word.casefold()
    if word in _STOP_WORDS or len(word) > _MAX_STEMMED_CHARACTERS:
        return ""
    return str(snowballstemmer.stemmer("english").stemWord(word))  # One stemmer cannot serve two threads.


def words(text: str) -> list[str]:
    return list(filter(None, map(_normal_form, _WORD.findall(text))))


class _Bm25(BM25Okapi):  # type: ignore[misc]
    def _calc_idf(self, counts: dict[str, int]) -> None:
        # Okapi's own weight is zero or less for a word in half of the texts, which breaks small collections.
        self.idf = {word: np.log1p((self.corpus_size - n + 0.5) / (n + 0.5)) for word, n in counts.items()}


@dataclass(frozen=True)
class Postings:
    """rank-bm25's scores, worked out ahead and stored by word, so that a search visits only the texts that match."""

    # Each word's slice of the two arrays.
    slices: dict[str, list[int]]
    texts: NDArray[Any]
    scores: NDArray[Any]

    @classmethod
    def of(cls, texts: Sequence[str], length_normalization: float = 0.75) -> "Postings":
        bm25 = _Bm25([words(text) or [""] for text in texts] or [[""]], b=length_normalization)
        by_word: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, counts in enumerate(bm25.doc_freqs):
            damping = bm25.k1 * (1 - bm25.b + bm25.b * bm25.doc_len[position] / bm25.avgdl)
            for word, count in counts.items():
                by_word[word].append((position, bm25.idf[word] * count * (bm25.k1 + 1) / (count + damping)))
        ends = np.cumsum([len(found) for found in by_word.values()]).tolist()
        pairs = np.array([pair for found in by_word.values() for pair in found])
        slices = {word: [end - len(found), end] for (word, found), end in zip(by_word.items(), ends, strict=True)}
        return cls(slices, pairs[:, 0].astype("i4"), pairs[:, 1].astype("f4"))

    def texts_with(self, word: str) -> NDArray[Any]:
        return self.texts[slice(*self.slices.get(word, (0, 0)))]

    def add_to(self, totals: NDArray[Any], weights: Mapping[str, float]) -> None:
        for word, weight in weights.items():
            found = slice(*self.slices.get(word, (0, 0)))
            totals[self.texts[found]] += weight * self.scores[found]


def highest(scores: NDArray[Any], count: int) -> list[int]:
    """Returns the positions of the best scores. A text that shares no word with the query is no match."""
    matching = np.flatnonzero(scores > 0)
    return [int(position) for position in matching[np.argsort(-scores[matching], kind="stable")[:count]]]


class Ranker:
    def __init__(self, texts: Sequence[str], weights: Sequence[float] | float = 1) -> None:
        self._weights, self._count = np.asarray(weights), len(texts)
        self._postings = Postings.of(texts)

    def best(self, query: str, count: int) -> list[int]:
        known = [word for word in dict.fromkeys(words(query)) if word in self._postings.slices]
        self._postings.add_to(scores := np.zeros(self._count), dict.fromkeys(known[:MAX_QUERY_WORDS], 1))
        return highest(scores * self._weights, count)
