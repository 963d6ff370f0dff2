"""Looking into what has happened."""

import time
from datetime import datetime
from typing import Annotated

from ...core.report import Json
from ...safety.records import console
from .registry import tool
from .schema import Between


@tool("reads")
def get_console_log(
    limit: Annotated[int, Between(1, 200)] = 50,
    after: Annotated[int | None, "page forward from this line number; 0 is the start"] = None,
    last_seconds: Annotated[float | None, "only lines this recent"] = None,
) -> Json:
    """Read what earlier scripts printed, and their errors. Without `after` it gives the newest lines (the tail)."""
    since = 0 if last_seconds is None else time.time() - last_seconds
    matching = [line for line in console.lines if line.time >= since and line.number > (after or 0)]
    page = matching[-limit:] if after is None else matching[:limit]
    lines = [
        {
            "number": line.number,
            "time": datetime.fromtimestamp(line.time).isoformat(timespec="seconds"),
            "stream": line.stream,
            "text": line.text,
        }
        for line in page
    ]
    has_more = after is not None and len(matching) > limit
    return {"lines": lines, "matching": len(matching), "next_after": page[-1].number if has_more else None}


@tool("writes")
def clear_console_log() -> Json:
    """Empty the log that get_console_log reads."""
    cleared = len(console.lines)
    console.lines.clear()
    return {"cleared": cleared}
