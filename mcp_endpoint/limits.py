"""Rate limits for outside clients: a token bucket for each, and a cap on its unanswered calls."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..core.errors import AxiomError

CALLS_PER_SECOND = 100
BURST = 3_000
MAX_UNANSWERED = 100
_MAX_CLIENTS = 1_000


@dataclass
class _Bucket:
    counted_at: float
    calls_left: float = BURST
    unanswered: int = 0


class RateLimits:
    def __init__(self) -> None:
        self._buckets: dict[str, _Bucket] = {}

    @contextmanager
    def admitting(self, client: str) -> Iterator[None]:
        now = time.monotonic()
        bucket = self._buckets[client] = self._buckets.pop(client, _Bucket(now))
        if len(self._buckets) > _MAX_CLIENTS:
            del self._buckets[next(iter(self._buckets))]  # The client that has been silent longest.
        bucket.calls_left = min(BURST, bucket.calls_left + (now - bucket.counted_at) * CALLS_PER_SECOND)
        bucket.counted_at = now
        if bucket.calls_left < 1 or bucket.unanswered >= MAX_UNANSWERED:
            raise AxiomError(
                f"This client is past its rate limit of {CALLS_PER_SECOND} calls a second, with {MAX_UNANSWERED} "
                "waiting at once, so this one was not run. Try again shortly, and put many steps in one run_batch."
            )
        bucket.calls_left -= 1
        bucket.unanswered += 1
        try:
            yield
        finally:
            bucket.unanswered -= 1
