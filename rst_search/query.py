"""Turns a query into weighted words. It adds API words for artists' terms, fixes typos and drops error boilerplate."""

import functools
import itertools
import re
import tomllib
from collections.abc import Collection, Iterator

from ..core.home import PACKAGE_ROOT
from .ranking import MAX_QUERY_WORDS, words
from .symbols import spelt_like

VOCABULARY = PACKAGE_ROOT / "data/vocabulary.toml"
MAX_QUERY_CHARACTERS = 2_000
_MAX_NAMES = 8
_MAX_CORRECTED_WORDS = 4
_LONGEST_PHRASE = 3
_ADDED_WORD_WEIGHT = 0.55
# Common in requests and rare in the API, where they would count for too much.
_FILLER_WORDS = """make get give have should would could too look looks like need everything something thing things
    some more very just when where there they we up out off all every each one keep let put go turn into from not no
    but if down"""
_FILLER_WEIGHT = 0.5
_ERROR_BOILERPLATE = re.compile(
    r"Traceback \(most recent call last\):|File \".*\", line \d+.*|\b\w+Error\b:?"
    r"|bpy_struct:|bpy_prop_collection\[\w+\]:"
    r"|item\.attr = val|object has no attribute|Converting py args to operator properties|not found in \(.*"
    r"|Calling operator|error, could not be found|\bnot found\b|\bunrecognized\b|\bundefined\b"
    r"|\bError:|\bOperator\b|\benum\b"
)
_ABOUT_CODE = re.compile(r"(?i:\b(?:python|script|code|add-?on|api|bpy|bmesh|mathutils|numpy)s?\b)|[a-z]Error\b")
_NAME = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]{0,80}\])?(?:\.[A-Za-z_]\w*(?:\[[^\]]{0,80}\])?)*")


@functools.cache
def _vocabulary() -> dict[tuple[str, ...], list[str]]:
    by_phrase: dict[tuple[str, ...], list[str]] = {}
    for meaning, phrases in tomllib.loads(VOCABULARY.read_text(encoding="utf-8")).items():
        for phrase in phrases.split(","):
            by_phrase.setdefault(tuple(words(phrase)), []).extend(words(meaning))
    return by_phrase


@functools.cache
def _fillers() -> set[str]:
    return set(words(_FILLER_WORDS))


def trimmed(query: str) -> str:
    """Returns the query without error boilerplate. A long query is a pasted traceback, so only its end is kept."""
    return _ERROR_BOILERPLATE.sub(" ", query[-MAX_QUERY_CHARACTERS:])


def weighted_words(query: str, known: Collection[str], added_weight: float = _ADDED_WORD_WEIGHT) -> dict[str, float]:
    given = _corrected_words(query, known)
    added = {word: added_weight for _, meaning in _phrases(given) for word in meaning}
    joined = {a + b: 1.0 for a, b in itertools.pairwise(given) if a + b in known}  # "key frame"
    return added | joined | {word: _FILLER_WEIGHT if word in _fillers() else 1.0 for word in given}


def coverage(query: str, text: str) -> float:
    """The share of the query's telling words that the text has, as they are or in the API's terms."""
    present = set(words(text))
    given = _corrected_words(query, present)
    explained = present.union(*(phrase for phrase, meaning in _phrases(given) if present.intersection(meaning)))
    explained.update(word for pair in itertools.pairwise(given) if "".join(pair) in present for word in pair)
    telling = {word for word in given if word not in _fillers() and not word.isdecimal() and len(word) > 1}
    return len(telling & explained) / len(telling) if telling else 0


def _corrected_words(query: str, known: Collection[str]) -> list[str]:
    given = words(trimmed(query))[-MAX_QUERY_WORDS:]
    unknown = [word for word in given if word not in known and (word,) not in _vocabulary() and len(word) > 3]
    corrected = {word: found[0] for word in unknown[:_MAX_CORRECTED_WORDS] if (found := spelt_like(word, known, 0.8))}
    return [corrected.get(word, word) for word in given]


def _phrases(given: list[str]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The artists' terms among the words, each with the API's words for it."""
    for start, size in itertools.product(range(len(given)), range(1, _LONGEST_PHRASE + 1)):
        if meaning := _vocabulary().get(phrase := tuple(given[start : start + size])):
            yield phrase, meaning


def is_about_code(request: str) -> bool:
    return bool(_ABOUT_CODE.search(request[-MAX_QUERY_CHARACTERS:]))


def names_in(query: str) -> list[str]:
    """Returns the words that look like code: dotted, with an underscore or inner capital, quoted, or standing alone."""
    text = trimmed(query)
    missing = re.search(r"'(\w+)' object has no attribute '(\w+)'", query[-MAX_QUERY_CHARACTERS:])
    if missing and missing[1] != "NoneType":
        text += f" {missing[1]}.{missing[2]}"
    quoted = re.findall(r"""["'](\w[\w ]{0,40})["']""", text)
    found = [name for name in _NAME.findall(text) if re.search(r"[._]|[a-z][A-Z]", name) or name == text.strip()]
    return list(dict.fromkeys([*reversed(found), *(name.replace(" ", "_") for name in quoted)]))[:_MAX_NAMES]
