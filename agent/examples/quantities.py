"""Numbers, points and colours as a request writes them."""

import re
from dataclasses import dataclass

from ...core.colors import css_colors

_COUNTS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS_WORDS = {"zero": 0, "one": 1} | {word: n for n, word in enumerate(f"{_COUNTS} eighteen nineteen".split(), 2)}
_NUMBER_WORDS = _UNITS_WORDS | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)} | {"dozen": 12}
FACTORS = {"twice": 2, "double": 2, "doubled": 2, "triple": 3, "half": 0.5, "halve": 0.5}
_METRES = {"mm": 0.001, "millimet": 0.001, "cm": 0.01, "centimet": 0.01, "inch": 0.0254, "feet": 0.3048, "%": 0.01}
_LENGTHS = ("location", "size", "radius", "height", "width", "dimensions", "distance", "thickness", "lens", "_mm")

_SIGN = r"(?:[-+\u2212]|minus\s|negative\s)?"
_DIGITS = rf"{_SIGN}(?:\d{{1,9}}(?:\.\d{{1,9}})?|\.\d{{1,9}})"
_WORD = "|".join(sorted(_NUMBER_WORDS, key=len, reverse=True))
_DIGIT_WORD = "|".join(word for word, value in _UNITS_WORDS.items() if value < 10)
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[- ](?:{_DIGIT_WORD})|{_WORD})\b"
_SPELT = (
    rf"{_SIGN}{_UNDER_100}(?:[- ]hundred(?:(?: and)? {_UNDER_100})?)?"
    rf"(?: point(?: (?:{_DIGIT_WORD})){{1,4}}|[- ]and a half)?\b"
)
_UNIT = r"mm|cm|m|(?:milli|centi)?met(?:re|er)s?|inch(?:es)?|feet|(?:blender )?units?"
NUMBER = rf"(?P<value>{_DIGITS}(?!d\b)|{_SPELT})(?:[- ]?(?P<unit>(?:{_UNIT})(?![a-z])|%))?"
_COORDINATE = rf"(?:[xyz]\s?[=:]?\s?)?{_DIGITS}(?:\s?m\b)?"
TRIPLE = rf"{_COORDINATE}(?:(?:\s?[,/\uff0c\u3001]\s?|\s)(?:and )?{_COORDINATE}){{2}}"


@dataclass(frozen=True)
class Quantity:
    value: float
    # Converts the value to metres, or a percentage to a fraction. None if no unit is given.
    factor: float | None = None
    is_length: bool = False

    @classmethod
    def read(cls, value: str, unit: str | None) -> "Quantity":
        known = (factor for start, factor in _METRES.items() if (unit or "").lower().startswith(start))
        return cls(_parse_number(value.lower()), next(known, 1) if unit else None, unit not in (None, "%"))

    def suits(self, name: str) -> bool:
        """Whether this can be the argument's value. A length is no count or angle, and millimetres need a unit."""
        if name.endswith("_mm"):
            return self.is_length
        return not self.is_length or name.endswith(_LENGTHS)

    def for_argument(self, name: str) -> float:
        """The value in the unit that the argument of this name takes."""
        if self.factor is None:
            return self.value
        return _rounded(self.value * self.factor * (1000 if name.endswith("_mm") or name == "lens" else 1))


def _rounded(value: float) -> float:
    return int(value) if (value := round(value, 9)) == int(value) else value


def _parse_number(text: str) -> float:
    sign = -1 if text.startswith(("-", "\u2212", "minus", "negative")) else 1
    if digits := re.search(r"[\d.]+", text):
        return _rounded(sign * float(digits[0]))
    whole, _, decimals = text.partition("point")
    total = 0.0
    for word in re.findall("[a-z]+", whole):
        total = total * 100 if word == "hundred" else total + _NUMBER_WORDS.get(word, 0) + (word == "half") / 2
    fraction = "".join(str(_NUMBER_WORDS.get(word, "")) for word in re.findall("[a-z]+", decimals))
    return _rounded(sign * (total + float(f"0.{fraction}0")))


def read_triple(text: str) -> list[float]:
    return [_parse_number(found) for found in re.findall(_DIGITS, text.lower())]


def color_at(words: list[str]) -> tuple[str, int]:
    """The colour that the words begin with, and how many words it takes: two for "dark green". Else "" and 0."""
    for count in (2, 1):
        name = "".join(words[:count]).lower()
        if len(words) >= count and (name in css_colors() or re.fullmatch("#[0-9a-f]{6}", name)):
            return name, count
    return "", 0
