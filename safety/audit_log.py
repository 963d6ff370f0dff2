"""The log of every call, and the console that keeps recent output."""

import contextlib
import itertools
import json
import time
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime

from ..core.home import folder
from ..core.report import Json
from .credentials import without_credentials
from .limits import capped

LOG_FORMAT_VERSION = 1
MAX_LOG_BYTES = 2_000_000
KEPT_LOGS = 3
CONSOLE_LINES = 2_000
MAX_CONSOLE_LINE = 500


def log_call(source: str, tool: str, arguments: object, report: Json) -> Json | None:
    """Appends to audit.jsonl, and returns the entry. A full disk or a locked file never fails the call."""
    entry = None
    with contextlib.suppress(OSError, ValueError, RecursionError):
        entry = {
            "version": LOG_FORMAT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "source": source,
            "tool": tool[:100],
            "arguments": without_credentials(capped(json.dumps(arguments, ensure_ascii=False, default=str))),
            **{key: report[key] for key in ("status", "rolled_back", "changes", "audit")},
        }
        names = ["audit.jsonl", *(f"audit.{age}.jsonl" for age in range(1, KEPT_LOGS + 1))]
        logs = [folder("logs") / name for name in names]
        if logs[0].exists() and logs[0].stat().st_size > MAX_LOG_BYTES:
            for older, newer in itertools.pairwise(reversed(logs)):
                if newer.exists():
                    newer.replace(older)
        with logs[0].open("a", encoding="ascii") as log:
            log.write(json.dumps(entry) + "\n")
    return entry


@dataclass(frozen=True)
class ConsoleLine:
    number: int
    time: float
    stream: str
    text: str


class Console:
    """A ring buffer. Line numbers keep counting, so paging stays right as old lines drop out."""

    def __init__(self) -> None:
        self.lines: deque[ConsoleLine] = deque(maxlen=CONSOLE_LINES)
        self._numbers = itertools.count(1)

    def write(self, stream: str, text: str) -> None:
        now = time.time()
        self.lines.extend(
            ConsoleLine(next(self._numbers), now, stream, line[:MAX_CONSOLE_LINE]) for line in text.splitlines()
        )
