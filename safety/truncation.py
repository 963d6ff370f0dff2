"""Cuts a JSON value down to a size, keeping its shape."""

import itertools
import json
from typing import Any


def size_of(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def cut_to(value: Any, limit: int) -> Any:
    """Returns `value` cut to fit in `limit` bytes. Its longest lists and strings are shortened first."""
    most = limit
    cut = value
    while size_of(cut) > limit:
        if not most:
            return "[... left out ...]"
        most = most * 2 // 3
        cut = _shortened(value, most)
    return cut


def _shortened(value: Any, most: int) -> Any:
    """Cuts each string to about `most` characters, and each list or dict to as much, at 20 characters an item."""
    count = most // 20 + 1
    if isinstance(value, str) and len(value) > most + 100:
        return f"{value[: most + 60]}[... {len(value) - most - 60:,} more characters]"
    if isinstance(value, list):
        if len(value) <= count + 3:
            return [_shortened(item, most) for item in value]
        return [*(_shortened(item, most) for item in value[:count]), f"[... {len(value) - count:,} more items]"]
    if isinstance(value, dict):
        kept = {key: _shortened(item, most) for key, item in itertools.islice(value.items(), count + 20)}
        return kept | {"...": f"{len(value) - len(kept):,} more"} if len(kept) < len(value) else kept
    return value
