"""Turns whatever a script left in `result` into bounded JSON."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import bpy
import numpy as np

from ...safety.limits import capped

MAX_VALUES = 10_000
MAX_CHARACTERS = 200_000
MAX_DEPTH = 20
_CUT = "[... cut: the result is too large; return a slice of it, or a count ...]"


def as_json(result: Any, check: Callable[[Any], object]) -> Any:
    """`check` is called with each value before it is read."""
    values_left, characters_left = MAX_VALUES, MAX_CHARACTERS

    def convert(value: Any, depth: int) -> Any:
        nonlocal values_left, characters_left
        values_left -= 1
        check(value)
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            return int(value) if value.bit_length() < 1000 else _CUT
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(value)
        if isinstance(value, bpy.types.ID):
            return value.name if "invalid" not in repr(value) else None
        if depth > MAX_DEPTH:
            return _CUT
        if isinstance(value, Mapping):
            return {capped(str(key)): convert(value.get(key, "..."), depth + 1) for key in while_room(value)}
        if (
            not isinstance(value, str | bytes | type)
            and hasattr(value, "__len__")
            and getattr(value, "ndim", None) != 0
        ):
            return [convert(item, depth + 1) for item in while_room(value)]
        text = capped(str(value))
        characters_left -= len(text)
        return text

    def while_room(items: Iterable[Any]) -> Iterable[Any]:
        for item in items:
            if values_left <= 0 or characters_left <= 0:
                yield _CUT
                return
            yield item

    return convert(result, 0)
