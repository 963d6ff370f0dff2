"""Cuts a JSON value down to a size, keeping its shape."""

import itertools
import json
from typing import Any


def size_of(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def cut_to(value: Any, limit: int) -> Any:
    """The value itself if it fits in `limit` bytes. Otherwise its longest lists and texts are the first to lose."""
    most = limit
    cut = value
    while size_of(cut) > limit:
        if not most:
            return "[... left out ...]"
        most = most * 2 // 3
        cut = _with_at_most(value, most)
    return cut


def _with_at_most(value: Any, most: int) -> Any:
    """An item is taken to be worth about 20 characters."""
    count = most // 20 + 1
    if isinstance(value, str) and len(value) > most + 100:
        return f"{value[: most + 60]}[... {len(value) - most - 60:,} more characters]"
    if isinstance(value, list):
        rest = [f"[... {len(value) - count:,} more items]"] * (len(value) > count + 3)
        return [*(_with_at_most(item, most) for item in (value[:count] if rest else value)), *rest]
    if isinstance(value, dict):
        kept = {key: _with_at_most(item, most) for key, item in itertools.islice(value.items(), count + 20)}
        return kept | {"...": f"{len(value) - len(kept):,} more"} if len(kept) < len(value) else kept
    return value
