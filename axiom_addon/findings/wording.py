"""How findings and notes write names and lengths."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..inspection.space import metres_per_unit

_MAX_NAMED = 4


def quoted(item: Any) -> str:
    """Returns the name quoted and escaped, so that it cannot pass for part of the message."""
    return json.dumps(item if isinstance(item, str) else item.name, ensure_ascii=False)


def listed(items: Sequence[Any], write: Callable[[Any], str] = quoted, limit: int = _MAX_NAMED) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(write, items[:limit])) + more


def metres(units: float) -> str:
    return f"{float(f'{units * metres_per_unit():.3g}'):g} m"


def offset(units: Iterable[float]) -> str:
    return f"({', '.join(metres(round(length, 6) + 0.0).removesuffix(' m') for length in units)}) m"
