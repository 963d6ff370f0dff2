"""Recognises things that float by their names. Geometry cannot tell a balloon from a lamp that misses its table."""

import functools
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from ...core.home import PACKAGE_ROOT


@functools.cache
def _pattern() -> re.Pattern[str]:
    languages = tomllib.loads((PACKAGE_ROOT / "data/floating.toml").read_text(encoding="utf-8"))
    unspaced = "|".join(languages.pop("ja_zh").split())
    spaced = "|".join(word for words in languages.values() for word in words.split())
    return re.compile(rf"(?<![^\W\d_])({spaced})s?(?![^\W\d_])|({unspaced})")


def floating_words(items: Iterable[Any]) -> set[str]:
    names = (re.sub("(?<=[a-z])(?=[A-Z])", " ", item.name).casefold() for item in items)
    return {"".join(found) for name in names for found in _pattern().findall(name)}
