"""Finding a place in Blender's interface by an artist's words."""

import functools
import re
import tomllib
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from .index import glosses
from .query import weighted_words
from .ranking import Postings, highest, words

ARTISTS_WORDS = PACKAGE_ROOT / "data/place_words.toml"
# Each field's weight, and how much a long text counts against it.
_FIELDS = {"label": (1.0, 0.6), "artists": (1.2, 0.1), "way": (0.5, 0.3), "about": (0.35, 0.5)}
_ADDED_WORD_WEIGHT = 0.3
# What a word counts for in its other fields, besides its best one.
_REPEAT_WEIGHT = 0.3
# A place that artists have words for is one that they often look for.
_KNOWN_WEIGHT = 1.3
_KIND_WEIGHTS = {"stack": 0.75}
_NAMING_WEIGHT = 2
# Of one command's places, those with this share of the best score are as good, and the nearest is named.
_AS_GOOD = 0.85
_SAME_OPERATOR_WEIGHT = 0.8
_NAMED_EDITOR_WEIGHT = 1.25
_CANDIDATES = 400
# The words that only ask where something is.
_ASKING = re.compile(
    r"\b(where(?:'s)?|can(?:'t|not)? find|blender|there|button|option|setting|menu|shortcut|hotkey"
    r"|\w+n't|\w+'[smd])\b(?!-)",
    re.IGNORECASE,
)


def _parts(python: str) -> tuple[str, frozenset[str]]:
    """An id's name and its properties."""
    name, _, given = python.removeprefix("bpy.ops.").removeprefix("bpy.types.").partition("(")
    return name, frozenset(filter(None, given.rstrip(")").replace(" ", "").split(",")))


def is_answer(python: str, wanted: str) -> bool:
    (name, properties), (wanted_name, wanted_properties) = _parts(python), _parts(wanted)
    return name == wanted_name and wanted_properties <= properties


@functools.cache
def artists_words() -> dict[str, list[tuple[str, str]]]:
    """For each name, its ids with their words."""
    found = defaultdict(list)
    for ids, text in (*tomllib.loads(ARTISTS_WORDS.read_text(encoding="utf-8")).items(), *glosses().items()):
        for python in ids.split():
            found[_parts(python)[0]].append((python, text))
    return dict(found)


def _texts(entry: Json, said: str) -> dict[str, str]:
    return {
        "label": " ".join(dict.fromkeys(f"{entry['label']} {entry['name']}".split())),
        "artists": said,
        "way": f"{entry['way']} {entry['editor']}",
        "about": f"{entry['about']} {_parts(entry['id'])[0]}",
    }


class Places:
    def __init__(self, entries: list[Json], *, with_artists_words: bool = True) -> None:
        self._entries, self._added_weight = entries, _ADDED_WORD_WEIGHT * with_artists_words
        table = artists_words() if with_artists_words else {}
        said = [
            " ".join(text for wanted, text in table.get(_parts(entry["id"])[0], ()) if is_answer(entry["id"], wanted))
            for entry in entries
        ]
        texts = list(map(_texts, entries, said))
        self._postings = {
            field: Postings.of([each[field] for each in texts], damping) for field, (_, damping) in _FIELDS.items()
        }
        self._known = {word for postings in self._postings.values() for word in postings.slices}
        self._weights = np.array([_KIND_WEIGHTS.get(entry["kind"], 1) for entry in entries])
        self._weights = self._weights * np.where(list(map(bool, said)), _KNOWN_WEIGHT, 1)

    def _scores(self, asked: dict[str, float]) -> NDArray[Any]:
        scores, explained = np.zeros((2, len(self._entries)))
        for word, weight in asked.items():
            by_field = np.zeros((len(_FIELDS), len(scores)))
            for row, (field, (field_weight, _)) in zip(by_field, _FIELDS.items(), strict=True):
                self._postings[field].add_to(row, {word: weight * field_weight})
            scores += (1 - _REPEAT_WEIGHT) * by_field.max(axis=0) + _REPEAT_WEIGHT * by_field.sum(axis=0)
            explained += weight * by_field.any(axis=0)
        # A single word in common is chance, unless it is most of the query.
        is_relevant = explained > min(1, sum(weight == 1 for weight in asked.values()) / 2)
        found: NDArray[Any] = scores * self._weights * is_relevant
        return found

    def best(self, query: str, limit: int, mode: str, engine: str) -> list[int]:
        """The positions of the best entries, with one for each id."""
        asked = weighted_words(_ASKING.sub(" ", query), self._known, self._added_weight)
        scores, given = self._scores(asked), {word for word, weight in asked.items() if weight > _ADDED_WORD_WEIGHT}
        by_id: dict[str, list[int]] = defaultdict(list)
        for position in highest(scores, _CANDIDATES):
            entry = self._entries[position]
            scores[position] *= 1 + _NAMING_WEIGHT * _naming(entry, given)
            if entry["editor"].replace("Node Editor", "Node").lower() in query.lower():
                scores[position] *= _NAMED_EDITOR_WEIGHT
            by_id[entry["id"]].append(position)

        def distance(position: int) -> tuple[bool, bool, int]:
            entry = self._entries[position]
            return mode not in entry["modes"].split(), engine not in entry["engines"].split(), position

        found: dict[int, float] = {}
        seen: Counter[str] = Counter()
        for python, positions in sorted(by_id.items(), key=lambda pair: -scores[pair[1]].max()):
            top, name = scores[positions].max(), _parts(python)[0]
            nearest = min((position for position in positions if scores[position] >= _AS_GOOD * top), key=distance)
            found[nearest] = top * _SAME_OPERATOR_WEIGHT ** seen[name]
            seen[name] += 1
        return sorted(found, key=lambda position: -found[position])[:limit]


def _naming(entry: Json, given: set[str]) -> float:
    """From 0 to 1: how far the query is the place's label, with nothing else but words of the way there."""
    label = set(words(entry["label"]))
    whole = {*label, *words(f"{entry['name']} {entry['way']} {entry['editor']}")}
    return (len(label & given) / max(len(label), 1) * len(whole & given) / len(given)) ** 2
