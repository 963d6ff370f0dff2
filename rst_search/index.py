"""The searchable docs: the guides, the reference of one Blender version, and the user's own pages."""

import functools
import re
import tomllib
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import nearest
from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from .parsing import DocEntry
from .query import coverage, names_in, trimmed, weighted_words
from .ranking import Postings, highest, words
from .symbols import MAX_NAME_CHARACTERS, Symbols

GLOSSES = PACKAGE_ROOT / "data/glosses.toml"
MAX_HIT_CHARACTERS = 1_200
_MAX_MEMBERS = 200
_MAX_HITS_OF_ONE_OWNER = 2

# What a word is worth in each part of an entry.
FIELD_WEIGHTS = {"gloss": 1.2, "name": 0.8, "owner": 0.5, "summary": 0.6, "rest": 0.25}
_NAMED_BONUS, _GUESSED_BONUS = 30.0, 12.0
_WHOLE_NAME_BONUS = 2.0
_GUIDE_WEIGHT = 1.5
_CENTRAL_WEIGHT = 1.3
# These were chosen on tests/rst_search/gold/*_tuning.jsonl. One rare word in common scores about 13.
_CHANCE_SCORE = 17
_LIKELY_SCORE, _LIKELY_RECIPE_SCORE = 25, 19
_NEAR_THE_BEST = 0.75
_MAX_LIKELY = 2
# Parts of the API that scripts seldom use. They rank lower, because they share many words with the common parts.
_SELDOM_WANTED = re.compile(
    r"(?i:grease_?pencil|gpencil|freestyle|linestyle)|Brush|Sculpt|Paint|Movie|Track(ing|er)|Mask(?!Modifier)|Sequence|Strip"
    r"|Space[A-Z]|Overlay|Preferences|Asset|Gizmo|Xr|FileSelect|DopeSheet|Boid|Fluid|TextureNode|UILayout|Spreadsheet|Keying"
    r"|(Marble|Wood|Stucci|Magic)Texture"
    r"|NodeSocket[A-Z]|InterfaceSocket[A-Z]|ToolSettings|KeyMap|RenderEngine|Annotation|\.ops\.(?!mesh|object|transform|wm|uv"
    r"|armature|pose|curve\.|render|rigidbody|export|import|ptcache|anim|nla)"
)


@functools.cache
def glosses() -> dict[str, str]:
    table = tomllib.loads(GLOSSES.read_text(encoding="utf-8"))
    return {
        name if re.match(r"(bpy|bpy_extras|bmesh|mathutils)\.", name) else f"bpy.types.{name}": text
        for name, text in table.items()
    }


def _fields_of(entry: DocEntry) -> dict[str, str]:
    if entry.title:
        taught = " ".join(symbol.rpartition(".")[2] for symbol in entry.covers)
        prose = entry.text.removeprefix(entry.title)
        extra = entry.fields.get("was", "")
        return {
            "gloss": "",
            "name": entry.title,
            "owner": f"{taught} {extra}",
            "summary": prose[:300],
            "rest": prose[300:3000],
        }
    owner, _, name = re.sub(r"^bpy\.(types|ops)\.", "", entry.symbol).rpartition(".")
    summary, _, rest = entry.text.partition("\n")
    return {
        "gloss": glosses().get(entry.symbol, ""),
        "name": name,
        "owner": owner,
        "summary": summary,
        "rest": rest[:1000],
    }


def build_arrays(entries: list[DocEntry]) -> tuple[dict[str, Postings], dict[str, NDArray[Any]]]:
    """Returns the postings and the per-entry arrays of an index. This takes seconds, so loading.py caches them."""
    fields = [_fields_of(entry) for entry in entries]
    postings = {name: Postings.of([own[name] for own in fields], 0.4) for name in FIELD_WEIGHTS}
    name_lengths = [
        len(set(words(f"{own['name']} {'' if entry.title else own['owner']}")))
        for entry, own in zip(entries, fields, strict=True)
    ]
    return postings, {"priors": np.array([_prior(entry) for entry in entries]), "name_lengths": np.array(name_lengths)}


def _prior(entry: DocEntry) -> float:
    if entry.title:
        return _GUIDE_WEIGHT if entry.covers and "domain" not in entry.fields else 0.9
    if entry.symbol in glosses():
        return _CENTRAL_WEIGHT
    is_whole_thing = entry.symbol.startswith("bpy.ops.") or entry.symbol.count(".") == 2
    return (0.65 if _SELDOM_WANTED.search(entry.symbol) else 1) * (1.1 if is_whole_thing else 1)


def _hit(entry: DocEntry, note: str | None) -> Json:
    text = f"{note}\n{entry.text}" if note else entry.text
    return {"symbol": entry.symbol, "covers": entry.covers, "text": text[:MAX_HIT_CHARACTERS]}


class Index:
    def __init__(self, entries: list[DocEntry], postings: dict[str, Postings], arrays: dict[str, NDArray[Any]]) -> None:
        self.entries, self._postings, self._arrays = entries, postings, arrays
        self._symbols = Symbols([entry for entry in entries if not entry.title])
        self._positions = {entry.symbol: position for position, entry in enumerate(entries) if not entry.title}
        self._known_words = {word for field in postings.values() for word in field.slices}
        self._workflows = [
            (set(words(entry.fields.get("keywords", ""))), entry) for entry in entries if "domain" in entry.fields
        ]

    def search(self, query: str, limit: int) -> list[Json]:
        """Empty if the best entries share no more than a chance word with the query."""
        notes = self._favour_names(query, scores := self._word_scores(query))
        if not any(scores[at] >= _CHANCE_SCORE or self._coverage(query, at) > 0.5 for at in highest(scores, 5)):
            return []
        hits: list[Json] = []
        owners: Counter[str] = Counter()
        for position in highest(scores, 20 * limit):
            entry = self.entries[position]
            # One type's properties would otherwise fill the list.
            is_property = not entry.title and entry.symbol.startswith("bpy.types.") and entry.symbol.count(".") == 3
            owners[owner := entry.symbol.rpartition(".")[0]] += is_property
            if len(hits) < limit and not (is_property and owners[owner] > max(_MAX_HITS_OF_ONE_OWNER, limit // 3)):
                hits.append(_hit(entry, notes.get(position)))
        return hits

    def likely(self, request: str) -> list[Json]:
        """The few entries that will probably help with a request. Most requests have none."""
        notes = self._favour_names(request, scores := self._word_scores(request))
        hits = []
        for at in highest(scores, 3 * _MAX_LIKELY):
            floor = max(
                _LIKELY_RECIPE_SCORE if self.entries[at].title else _LIKELY_SCORE, _NEAR_THE_BEST * scores.max()
            )
            is_named = at in notes or scores[at] > 2 * _NAMED_BONUS
            if scores[at] >= floor and (is_named or self._coverage(request, at) >= 0.5):
                hits.append(_hit(self.entries[at], notes.get(at)))
        return hits[:_MAX_LIKELY]

    def _coverage(self, query: str, position: int) -> float:
        return coverage(query, " ".join(_fields_of(self.entries[position]).values()))

    def workflow_for(self, query: str, min_keywords: int = 1) -> Json | None:
        """Returns the workflow guide of the domain whose keywords best match the query, or None if too few match."""
        given = set(words(trimmed(query)))
        keywords, entry = max(self._workflows, key=lambda item: len(item[0] & given), default=(set(), None))
        fits = len(keywords & given) >= min_keywords
        return {"domain": entry.fields["domain"], "text": entry.text} if entry and fits else None

    def _word_scores(self, query: str) -> Any:
        weights = weighted_words(query, self._known_words)
        scores = np.zeros(len(self.entries))
        for name, field in self._postings.items():
            field.add_to(scores, {word: FIELD_WEIGHTS[name] * weight for word, weight in weights.items()})
        return scores * (self._arrays["priors"] + _WHOLE_NAME_BONUS * self._likeness_to_names(query) ** 3)

    def _likeness_to_names(self, query: str) -> Any:
        """Scores from 0 to 1 how nearly the query spells each entry's name, as "bevel modifier segments" does.

        A close match lifts even an entry that is seldom wanted.
        """
        given, shared = set(words(trimmed(query))), np.zeros(len(self.entries))
        for word in given & self._known_words:
            shared[np.union1d(self._postings["name"].texts_with(word), self._postings["owner"].texts_with(word))] += 1
        lengths = self._arrays["name_lengths"]
        return np.minimum(shared, lengths) / np.maximum(np.maximum(lengths, len(given)), 1)

    def _favour_names(self, query: str, scores: NDArray[Any]) -> dict[int, str]:
        """Raises the scores of symbols that the query names. Returns advice for those that replace an outdated name."""
        notes, mentioned = {}, set(re.findall(r"\w+", query[-2000:].lower()))
        for name in names_in(query):
            entry, is_alone = self._symbols.resolve(name), name == query.strip().removesuffix("()")
            changes = [] if entry and is_alone else self._symbols.changes_of(name, mentioned)
            for change in changes:
                for rank, position in enumerate(self._positions[now] for now in change.now if now in self._positions):
                    scores[position] += 2 * _NAMED_BONUS / (1 + rank)
                    notes[position] = change.advice
            if entry:
                weight = 1 if "." in name else 0.3
                scores[self._positions[entry.symbol]] += _NAMED_BONUS * (100 if is_alone else weight)
            elif not changes and re.search(r"[._]|[a-z][A-Z]", name):
                guesses = [self._positions[symbol] for symbol in self._symbols.meant_by(name)]
                scores[guesses] += _GUESSED_BONUS * (3 if is_alone else 1) * self._arrays["priors"][guesses]
        return notes

    def lookup(self, symbol: str) -> Json:
        symbol = symbol.strip().partition("(")[0][:MAX_NAME_CHARACTERS]
        if entry := self._symbols.resolve(symbol):
            found: Json = {"symbol": entry.symbol, "exists": True, "text": entry.text}
            if members := self._symbols.members(entry.symbol):
                found["members"] = members[:_MAX_MEMBERS]
            return found
        if members := self._symbols.members(symbol):
            return {"symbol": symbol, "exists": True, "text": "A module.", "members": members[:_MAX_MEMBERS]}
        owner, _, member = symbol.rpartition(".")
        changes, siblings = self._symbols.changes_of(symbol), self._symbols.reachable_from(owner)
        replacements = [now for change in changes for now in change.now if now in self._positions]
        similar = [siblings[name] for name in nearest(member, siblings)] + [
            hit["symbol"] for hit in self.search(symbol, 5)
        ]
        missing = {"symbol": symbol, "exists": False, "instead": list(dict.fromkeys(replacements or similar))}
        return missing | ({"text": changes[0].advice} if changes else {})
