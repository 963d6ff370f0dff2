"""Errors whose text is meant for a person or a model."""

import difflib
from collections.abc import Iterable


class AxiomError(Exception):
    """An expected failure. Its message names the cause and is shown without a traceback."""


def nearest(wanted: str, names: Iterable[str], count: int = 5, likeness: float = 0.4) -> list[str]:
    """The names most like `wanted`, ignoring case."""
    by_folded = {name.casefold(): name for name in names}
    return [by_folded[match] for match in difflib.get_close_matches(wanted.casefold(), by_folded, count, likeness)]
