"""Finding a place in Blender's interface by an artist's words."""

import functools
import re
import tomllib
from collections import defaultdict

import numpy as np

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from .index import glosses
from .query import weighted_words
from .ranking import Postings, highest

ARTISTS_WORDS = PACKAGE_ROOT / "data/place_words.toml"
# Each field's weight, and how much a long text counts against it.
_FIELDS = {"label": (1.0, 0.6), "artists": (1.0, 0.2), "way": (0.5, 0.3), "about": (0.45, 0.5)}
_ADDED_WORD_WEIGHT = 0.3
# What a word counts for in its other fields, besides its best one.
_REPEAT_WEIGHT = 0.3
# A place that artists have words for is one that they often look for.
_KNOWN_WEIGHT = 1.3
_KIND_WEIGHTS = {"stack": 0.75}
_MAIN_EDITORS = ("Top Bar", "3D Viewport", "Properties", "Preferences")
# Enough to choose between the places of one command, and no more.
_TIE_WEIGHT = 1.03
_SAME_OPERATOR_WEIGHT = 0.8
_CANDIDATES = 200
# The words that only ask where something is.
_ASKING = re.compile(
    r"\b(where(?:'s)?|can(?:'t|not)? find|blender|there|button|option|setting|menu|shortcut|hotkey|\w+n't|\w+'[smd])\b(?!-)",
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


class Places:
    def __init__(self, entries: list[Json], *, with_artists_words: bool = True) -> None:
        self._entries, self._added_weight = entries, _ADDED_WORD_WEIGHT * with_artists_words
        table = artists_words() if with_artists_words else {}
        said = [
            " ".join(text for wanted, text in table.get(_parts(entry["id"])[0], ()) if is_answer(entry["id"], wanted))
            for entry in entries
        ]
        texts = {
            "label": [entry["label"] for entry in entries],
            "artists": said,
            "way": [f"{entry['way']} {entry['editor']}" for entry in entries],
            "about": [f"{entry['about']} {' '.join(words_in_id(entry['id']))}" for entry in entries],
        }
        self._postings = {field: Postings.of(texts[field], damping) for field, (_, damping) in _FIELDS.items()}
        self._known = {word for postings in self._postings.values() for word in postings.slices}
        self._weights = np.array(
            [
                (_KNOWN_WEIGHT if text else 1)
                * _KIND_WEIGHTS.get(entry["kind"], 1)
                * (_TIE_WEIGHT if entry["editor"] in _MAIN_EDITORS else 1)
                for entry, text in zip(entries, said, strict=True)
            ]
        )

    def best(self, query: str, limit: int, mode: str, engine: str) -> list[int]:
        scores = np.zeros(len(self._entries))
        for word, weight in weighted_words(_ASKING.sub(" ", query), self._known, self._added_weight).items():
            by_field = np.zeros((len(_FIELDS), len(scores)))
            for row, (field, (field_weight, _)) in zip(by_field, _FIELDS.items(), strict=True):
                self._postings[field].add_to(row, {word: weight * field_weight})
            scores += (1 - _REPEAT_WEIGHT) * by_field.max(axis=0) + _REPEAT_WEIGHT * by_field.sum(axis=0)
        scores *= self._weights
        candidates = highest(scores, _CANDIDATES)
        for position in candidates:
            entry = self._entries[position]
            scores[position] *= _TIE_WEIGHT ** ((mode in entry["modes"].split()) + (engine in entry["engines"].split()))
        best: dict[str, int] = {}
        seen: dict[str, int] = defaultdict(int)
        for position in sorted(candidates, key=lambda position: -scores[position]):
            if (python := self._entries[position]["id"]) not in best:
                best[python] = position
                scores[position] *= _SAME_OPERATOR_WEIGHT ** seen[name := _parts(python)[0]]
                seen[name] += 1
        return sorted(best.values(), key=lambda position: -scores[position])[:limit]


def words_in_id(python: str) -> list[str]:
    return [_parts(python)[0]]
