"""Blender sets letters from left to right, each in one form. This prepares right-to-left scripts for that."""

import functools
import itertools
import unicodedata

_RIGHT_TO_LEFT = ("R", "AL")
_DIGITS = ("EN", "AN")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_TATWEEL = "\u0640"


def is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in text)


def in_visual_order(text: str) -> str:
    return "\n".join(_reordered(_joined(line)) if is_right_to_left(line) else line for line in text.split("\n"))


@functools.cache
def _arabic_forms() -> dict[tuple[str, str], str]:
    """By the plain letters and their place in a word, such as "<initial>"."""
    forms = {}
    for character in map(chr, (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEFD))):
        place, *codes = unicodedata.decomposition(character).split() or [""]
        forms["".join(chr(int(code, 16)) for code in codes), place] = character
    return forms


def _clusters(line: str) -> list[str]:
    """Each letter with the marks that belong to it."""
    clusters: list[str] = []
    for character in line:
        if clusters and unicodedata.combining(character):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _joined(line: str) -> list[str]:
    forms = _arabic_forms()
    letters: list[tuple[str, str]] = []
    for cluster in _clusters(line):
        if letters and letters[-1][0] == "\u0644" and ("\u0644" + cluster[0], "<final>") in forms:  # Lam with alef.
            letters[-1] = ("\u0644" + cluster[0], letters[-1][1] + cluster[1:])
        else:
            letters.append((cluster[0], cluster[1:]))
    links = [
        (first == _TATWEEL or (first, "<initial>") in forms) and (second == _TATWEEL or (second, "<final>") in forms)
        for (first, _), (second, _) in itertools.pairwise(letters)
    ]
    places = {
        (False, False): "<isolated>",
        (False, True): "<initial>",
        (True, True): "<medial>",
        (True, False): "<final>",
    }
    return [
        forms.get((letter, places[sides]), letter) + marks
        for (letter, marks), sides in zip(letters, itertools.pairwise([False, *links, False]), strict=True)
    ]


def _reordered(clusters: list[str]) -> str:
    """Unicode's bidirectional order, without its explicit controls. Odd levels run from right to left."""
    kinds = [unicodedata.bidirectional(cluster[0]) for cluster in clusters]
    strong = [kind in _RIGHT_TO_LEFT if kind in ("L", *_RIGHT_TO_LEFT) else None for kind in kinds]
    base = next((way for way in strong if way is not None), False)
    is_digit = [kind in _DIGITS for kind in kinds]
    is_number = [
        digit or (kind in ("CS", "ES") and 0 < index < len(kinds) - 1 and is_digit[index - 1] and is_digit[index + 1])
        for index, (kind, digit) in enumerate(zip(kinds, is_digit, strict=True))
    ]
    before = _carried(strong, base)
    ways = [before[index] if number else strong[index] for index, number in enumerate(is_number)]
    levels = []
    for number, left, right in zip(is_number, _carried(ways, base), _carried(ways[::-1], base)[::-1], strict=True):
        backwards = left if left == right else base
        levels.append(1 + number if backwards else 2 * base)
    pairs = [
        (level, part.translate(_MIRRORED) if level % 2 else part) for level, part in zip(levels, clusters, strict=True)
    ]
    for least in (2, 1):
        runs = itertools.groupby(pairs, key=lambda pair, least=least: pair[0] >= least)  # type: ignore[misc]
        pairs = [pair for is_turned, run in runs for pair in list(run)[:: -1 if is_turned else 1]]
    return "".join(part for _, part in pairs)


def _carried(ways: list[bool | None], start: bool) -> list[bool]:
    """Each gap takes the direction that came last."""
    return [start := start if way is None else way for way in ways]
