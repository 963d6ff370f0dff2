"""Reordering and joining right-to-left text, since Blender draws letters left to right and each in one form."""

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
    """Returns the Arabic presentation forms, keyed by base letters and position in a word, such as "<initial>"."""
    forms = {}
    for character in map(chr, (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEFD))):
        place, *codes = unicodedata.decomposition(character).split() or [""]
        forms["".join(chr(int(code, 16)) for code in codes), place] = character
    return forms


def _clusters(line: str) -> list[str]:
    """Splits a line into letters, each with its combining marks."""
    clusters: list[str] = []
    for character in line:
        if clusters and unicodedata.combining(character):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _joined(line: str) -> list[str]:
    """Returns the line's clusters, with each Arabic letter in the form that joins its neighbours."""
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
    """Applies Unicode's bidirectional algorithm, without explicit controls. Odd levels run from right to left."""
    kinds = [unicodedata.bidirectional(cluster[0]) for cluster in clusters]
    strong = [kind in _RIGHT_TO_LEFT if kind in ("L", *_RIGHT_TO_LEFT) else None for kind in kinds]
    base = next((direction for direction in strong if direction is not None), False)
    is_digit = [kind in _DIGITS for kind in kinds]
    is_number = [
        digit or (kind in ("CS", "ES") and 0 < index < len(kinds) - 1 and is_digit[index - 1] and is_digit[index + 1])
        for index, (kind, digit) in enumerate(zip(kinds, is_digit, strict=True))
    ]
    before = _forward_filled(strong, base)
    directions = [before[index] if number else strong[index] for index, number in enumerate(is_number)]
    levels = []
    for number, left, right in zip(
        is_number, _forward_filled(directions, base), _forward_filled(directions[::-1], base)[::-1], strict=True
    ):
        backwards = left if left == right else base
        if backwards:
            levels.append(2 if number else 1)
        else:
            levels.append(2 if base else 0)
    pairs = [
        (level, part.translate(_MIRRORED) if level % 2 else part) for level, part in zip(levels, clusters, strict=True)
    ]
    for least in (2, 1):
        runs = itertools.groupby(pairs, key=lambda pair, least=least: pair[0] >= least)  # type: ignore[misc]
        pairs = [pair for is_reversed, run in runs for pair in list(run)[:: -1 if is_reversed else 1]]
    return "".join(part for _, part in pairs)


def _forward_filled(directions: list[bool | None], start: bool) -> list[bool]:
    """Replaces each None with the last direction before it, or with `start` if there is none."""
    filled, last = [], start
    for direction in directions:
        if direction is not None:
            last = direction
        filled.append(last)
    return filled
