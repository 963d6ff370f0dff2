"""Calls that are on their way to Blender: from the worker, or from `axiom mcp` to the worker.

The caller sends:  {"id", "call": {...}}, and then perhaps {"id", "order"} or {"id", "cancel": true}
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

# Extra time for Blender to report that it started a call just before the call expired.
_GRACE_SECONDS = 2


@dataclass
class OutsideCall:
    tool: str
    arguments: object
    # The name that the client gives, and a key that distinguishes clients of the same name.
    client_name: str
    client_key: str = ""
    is_read_only: bool = False
    # Bridge clients are programs, which may get larger results than a model. Blender Lab has its own rules for results.
    protocol: Literal["mcp", "community", "lab", "lab_strict"] = "mcp"
    expires_at: float = field(default_factory=lambda: time.time() + WAIT_SECONDS)


Order = Literal["run", "hold", "withdraw"]


class Orders:
    """What is to become of a call that has not started. Unlike a cancelled call, it still gets Blender's report."""

    def __init__(self) -> None:
        self.latest: Order = "run"
        self._pass_on: Callable[[Order], None] | None = None

    def give(self, order: Order) -> None:
        if self.latest not in (order, "withdraw"):
            self.latest = order
            if self._pass_on:
                self._pass_on(order)

    def pass_to(self, receiver: Callable[[Order], None] | None) -> None:
        self._pass_on = receiver
        if receiver and self.latest != "run":
            receiver(self.latest)


OnState = Callable[[Json], None]
Caller = Callable[[OutsideCall, OnState, Orders], Awaitable[Json]]


@dataclass
class _PendingCall:
    call: OutsideCall
    report: asyncio.Future[Json]
    on_state: OnState
    timeout: asyncio.Timeout
    is_started: bool = False


class Calls:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._ids = itertools.count(1)
        self._pending: dict[int, _PendingCall] = {}

    async def call(self, call: OutsideCall, on_state: OnState, orders: Orders) -> Json:
        """Sends the call and returns its report. Cancelling this coroutine withdraws a call that has not started."""
        number, report = next(self._ids), asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(call.expires_at - time.time() + _GRACE_SECONDS) as timeout:
                self._pending[number] = _PendingCall(call, report, on_state, timeout)
                self._send({"id": number, "call": vars(call)})
                orders.pass_to(lambda order: self._send({"id": number, "order": order}))
                answer: Json = await report
                return answer
        except TimeoutError:
            return failure(f"Blender was busy for {WAIT_SECONDS} s, so this was not run, and never will be.", "timeout")
        finally:
            del self._pending[number]
            orders.pass_to(None)
            if report.cancelled():
                self._send({"id": number, "cancel": True})

    def handle(self, message: Json) -> None:
        if not (pending := self._pending.get(message["id"])) or pending.report.done():
            return
        if "report" in message:
            pending.report.set_result(message["report"])
            return
        if message["is_started"] and not pending.timeout.expired():
            pending.is_started = True
            pending.timeout.reschedule(None)
        pending.on_state({"state": message["state"], "is_started": pending.is_started})

    def fail_all(self, cause: str, which: Callable[[OutsideCall], bool] = bool) -> bool:
        """Fails the pending calls that `which` selects, and returns whether there were any."""
        failing = {key: entry for key, entry in self._pending.items() if which(entry.call) and not entry.report.done()}
        for number, pending in failing.items():
            outcome = (
                "It may have run: check the scene before repeating it." if pending.is_started else "It was not run."
            )
            pending.report.set_result(failure(f"{cause} before this call was answered. {outcome}"))
            self._send({"id": number, "cancel": True})
        return bool(failing)
