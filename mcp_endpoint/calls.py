"""Calls that are on their way to Blender: from the worker, or from `axiom mcp` to the worker.

The caller sends:  {"id", "call": {...}}, and {"id", "cancel": true}
It gets back:      {"id", "state", "is_started"} while the call waits or runs, and at last {"id", "report"}
"""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from ..core.report import Json
from ..core.serving import WAIT_SECONDS, failure

# For Blender to say that it started a call at the last moment.
_GRACE_SECONDS = 2


@dataclass
class OutsideCall:
    tool: str
    arguments: object
    # What the client calls itself, and what tells it from others of that name.
    client_name: str
    client_key: str = ""
    is_read_only: bool = False
    # A program takes larger results than a model does, and Blender Lab's scripts have rules for theirs.
    protocol: Literal["mcp", "community", "lab", "lab_strict"] = "mcp"
    expires_at: float = field(default_factory=lambda: time.time() + WAIT_SECONDS)


OnState = Callable[[Json], None]
Caller = Callable[[OutsideCall, OnState], Awaitable[Json]]


@dataclass
class _Awaited:
    call: OutsideCall
    report: asyncio.Future[Json]
    on_state: OnState
    timeout: asyncio.Timeout
    is_started: bool = False


class Calls:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._ids = itertools.count(1)
        self._awaited: dict[int, _Awaited] = {}

    async def call(self, call: OutsideCall, on_state: OnState) -> Json:
        """Cancelling this withdraws the call, unless it has started."""
        number, report = next(self._ids), asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(call.expires_at - time.time() + _GRACE_SECONDS) as timeout:
                self._awaited[number] = _Awaited(call, report, on_state, timeout)
                self._send({"id": number, "call": vars(call)})
                answer: Json = await report
                return answer
        except TimeoutError:
            return failure(f"Blender was busy for {WAIT_SECONDS} s, so this was not run, and never will be.", "timeout")
        finally:
            del self._awaited[number]
            if report.cancelled():
                self._send({"id": number, "cancel": True})

    def handle(self, message: Json) -> None:
        if not (awaited := self._awaited.get(message["id"])) or awaited.report.done():
            return
        if "report" in message:
            awaited.report.set_result(message["report"])
            return
        if message["is_started"] and not awaited.timeout.expired():
            awaited.is_started = True
            awaited.timeout.reschedule(None)
        awaited.on_state({"state": message["state"], "is_started": awaited.is_started})

    def fail_all(self, cause: str, which: Callable[[OutsideCall], bool] = bool) -> bool:
        """Returns whether there were any."""
        failing = {key: entry for key, entry in self._awaited.items() if which(entry.call) and not entry.report.done()}
        for number, awaited in failing.items():
            outcome = (
                "It may have run: check the scene before repeating it." if awaited.is_started else "It was not run."
            )
            awaited.report.set_result(failure(f"{cause} before this call was answered. {outcome}"))
            self._send({"id": number, "cancel": True})
        return bool(failing)
