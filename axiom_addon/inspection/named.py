"""Which datablocks a request is about, going by the names in its words."""

import re
from collections.abc import Iterable

from ...core.names import stem

_MAX_CHARACTERS = 4_000
_SHORTEST_PART = 4
# A word of a name such as "SM_oldChair.001". Scripts without capitals have no such breaks.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
# Chinese, Japanese and Thai set no spaces between words.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def _words(text: str) -> list[str]:
    return [word.casefold().removesuffix("s") for word in _WORD.findall(text)]


class NamesInWords:
    def __init__(self, request: str) -> None:
        self._text = request[:_MAX_CHARACTERS].casefold()
        self._words = set(_words(request[:_MAX_CHARACTERS]))

    def has_exactly(self, name: str) -> bool:
        return bool(re.search(rf"(?<![a-z0-9_]){re.escape(name.casefold())}(?![a-z0-9_])", self._text))

    def share(self, name: str) -> float:
        """How much of the name the request has, from 0 to 1."""
        if not (words := _words(name)):
            return 0
        found = [word for word in words if word in self._words or (_UNSPACED.match(word) and word in self._text)]
        is_telling = len(found) == len(words) or any(len(word) >= _SHORTEST_PART for word in found)
        return len(found) / len(words) if is_telling else 0

    def among(self, names: Iterable[str]) -> dict[str, float]:
        """The names that the request has, with their shares. One stands for all that differ only by their numbers."""
        families: dict[str, list[str]] = {}
        for name in names:
            families.setdefault(stem(name), []).append(name)
        return {
            max((name for name in family if name.casefold() in self._text), key=len, default=family[0]): share
            for common, family in families.items()
            if (share := self.share(common))
        }
