"""Asks a model again after a temporary error. Steps run only after a whole reply, so no step can run twice."""

import asyncio
import itertools
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..providers import faults
from ..providers.messages import User

Result = TypeVar("Result")
MAX_WAIT_SECONDS = 120


async def with_retries(ask: Callable[[], Awaitable[Result]], user: User) -> Result:
    for attempt in itertools.count():
        try:
            return await ask()
        except faults.Transient as fault:
            if attempt >= len(fault.waits):
                raise
            wait = fault.waits[attempt] if fault.asked_wait is None else fault.asked_wait
            if wait > MAX_WAIT_SECONDS:
                raise faults.ModelError(
                    f"{fault.cause}; send again in {math.ceil(wait / 60):,} minutes, or choose another model."
                ) from None
            user.notice(f"{fault.cause}; trying again ({attempt + 1} of {len(fault.waits)}).")
            await _count_down(wait, user)
    raise AssertionError


async def _count_down(seconds: float, user: User) -> None:
    ends_at = time.monotonic() + seconds
    while (left := ends_at - time.monotonic()) > 0:
        user.progress(f"Trying again in {math.ceil(left)} s", 1 - left / seconds)
        await asyncio.sleep(left - math.ceil(left) + 1)
    user.progress("Thinking")
