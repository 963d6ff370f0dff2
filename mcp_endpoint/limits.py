"""Each client's share of Blender."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..core.errors import AxiomError

CALLS_PER_SECOND = 100
BURST = 3_000
MAX_UNANSWERED = 100
_MAX_REMEMBERED = 1_000


@dataclass
class _Share:
    counted_at: float
    calls_left: float = BURST
    unanswered: int = 0


class RateLimits:
    def __init__(self) -> None:
        self._shares: dict[str, _Share] = {}

    @contextmanager
    def admitting(self, client: str) -> Iterator[None]:
        now = time.monotonic()
        share = self._shares[client] = self._shares.pop(client, _Share(now))
        if len(self._shares) > _MAX_REMEMBERED:
            del self._shares[next(iter(self._shares))]  # The one that has been silent longest.
        share.calls_left = min(BURST, share.calls_left + (now - share.counted_at) * CALLS_PER_SECOND)
        share.counted_at = now
        if share.calls_left < 1 or share.unanswered >= MAX_UNANSWERED:
            raise AxiomError(
                f"This client is past its rate limit of {CALLS_PER_SECOND} calls a second, with {MAX_UNANSWERED} "
                "waiting at once, so this one was not run. Try again shortly, and put many steps in one run_batch."
            )
        share.calls_left -= 1
        share.unanswered += 1
        try:
            yield
        finally:
            share.unanswered -= 1
