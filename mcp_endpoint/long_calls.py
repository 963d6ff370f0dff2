"""Calls that outlast a client's patience. The client gets a handle, and asks for the report with the tool `wait`."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.serving import TOOL_PREFIX, failure
from .calls import Caller, Orders, OutsideCall
from .limits import RateLimits
from .tool_list import WAIT_TOOL, only_reads

KEPT_SECONDS = 600
KEPT_REPORTS = 100
# An HTTP client can exit without a word, so one that has not asked for this long counts as gone.
ABSENCE_SECONDS = 120
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class Listener:
    """The request that is waiting for an answer."""

    seconds: float
    on_progress: Callable[[float, str], Awaitable[None]]
    is_over_http: bool
    # Done once the request's connection has closed, on a transport that does not cancel the request then.
    gone: asyncio.Future[None] | None


class _Work:
    def __init__(self, caller: Caller, call: OutsideCall) -> None:
        self.call, self.orders, self.sent_at = call, Orders(), time.monotonic()
        self.handle = secrets.token_hex(16)
        self.latest: Json = {"state": "Waiting for Blender"}
        self.task = asyncio.ensure_future(caller(call, self.latest.update, self.orders))
        # The client that asked last, which after a reconnection is not the one that sent the call.
        self.client_key = call.client_key
        self.listeners = 0
        self.absence: asyncio.TimerHandle | None = None
        self.is_collected = False

    async def follow(self, listener: Listener) -> None:
        """Returns once the report is there, the listener's time is up, or the listener has gone."""
        awaited: list[asyncio.Future[Any]] = [self.task, listener.gone] if listener.gone else [self.task]
        until = time.monotonic() + listener.seconds
        while (left := until - time.monotonic()) > 0:
            timeout = min(left, _PROGRESS_SECONDS)
            if (await asyncio.wait(awaited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED))[0]:
                return
            await listener.on_progress(round(time.monotonic() - self.sent_at, 1), self.latest["state"])

    def is_repeated_by(self, call: OutsideCall) -> bool:
        """Goes by the client's name, since one that has reconnected has a new key."""
        own = self.call
        if (call.client_name, call.tool, call.arguments) != (own.client_name, own.tool, own.arguments):
            return False
        if not self.task.done():
            return True
        # A report that nobody has fetched answers once, unless the call came to nothing or only read.
        was_stopped = self.task.result()["status"] in ("blocked", "timeout")
        return not (self.is_collected or was_stopped or only_reads(call.tool))

    def pending(self, *hints: str) -> Json:
        """Has none of a report's fields about the outcome, since empty ones would say that nothing changed."""
        wait = f'{TOOL_PREFIX}{WAIT_TOOL} with {{"handle": "{self.handle}"}}'
        advice = (
            "This call has not failed and has not finished: it goes on in Blender, and may still change the scene. "
            f"Do NOT send it again. Call {wait} now to get its report, and repeat that while the status is pending."
        )
        withdrawing = (
            "Blender has been asked to withdraw it, and will unless it has started."
            if self.orders.latest == "withdraw"
            else 'To drop it if it has not started, add "withdraw": true.'
        )
        return {
            "status": "pending",
            "handle": self.handle,
            "tool": self.call.tool,
            "state": self.latest["state"],
            "seconds": round(time.monotonic() - self.sent_at),
            "hints": [advice, withdrawing, *hints],
        }


class LongCalls:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._by_handle: dict[str, _Work] = {}
        self._finished: dict[str, None] = {}
        # A wait never reaches Blender. Having its own limits, it also works for a client that has used up its calls.
        self._limits = RateLimits()

    async def answer(self, call: OutsideCall, listener: Listener) -> Json:
        """Returns the call's report, or else an answer with the status "pending"."""
        if call.tool == WAIT_TOOL:
            return await self._wait(call, listener)
        if first := next((work for work in self._by_handle.values() if work.is_repeated_by(call)), None):
            hint = (
                f"The same call was sent {time.monotonic() - first.sent_at:.0f} s ago, so it was not run a second "
                "time. This answer is about that first call."
            )
            return await self._rejoin(first, call.client_key, listener, [hint])
        return await self._start(call, listener)

    def hold_calls_of(self, client_key: str) -> None:
        """For a client that has left. Its calls must not start with nobody listening, but it may come back."""
        for work in self._by_handle.values():
            if work.client_key == client_key:
                work.orders.give("hold")

    async def _start(self, call: OutsideCall, listener: Listener) -> Json:
        work = _Work(self._caller, call)
        try:
            await work.follow(listener)
            if work.task.done():
                return work.task.result()
            if listener.gone and listener.gone.done():
                return failure("The client went away.")
            self._by_handle[work.handle] = work
            work.task.add_done_callback(lambda _: self._keep_report(work))
            self._expect_return(work, listener)
            return work.pending()
        finally:
            if work.handle not in self._by_handle:
                work.task.cancel()

    async def _wait(self, call: OutsideCall, listener: Listener) -> Json:
        match call.arguments:
            case {"handle": str(handle), **rest} if rest in ({}, {"withdraw": False}, {"withdraw": True}):
                pass
            case _:
                return failure(
                    f"{TOOL_PREFIX}{WAIT_TOOL} takes `handle`, the text that a pending call gave, and optionally "
                    "`withdraw`, true or false. Correct this wait, and do not send the pending call again."
                )
        if not (work := self._by_handle.get(handle)):
            return failure(
                "This handle is unknown. It is mistyped, or Blender or the server has restarted, or its report has "
                f"expired: the last {KEPT_REPORTS} are kept for {KEPT_SECONDS // 60} minutes. The call may have run, "
                "so check the scene before repeating it."
            )
        if rest.get("withdraw"):
            work.orders.give("withdraw")
        return await self._rejoin(work, call.client_key, listener, [])

    async def _rejoin(self, work: _Work, client_key: str, listener: Listener, hints: list[str]) -> Json:
        """Cancelling this leaves the work alone."""
        work.client_key = client_key
        work.orders.give("run")
        work.listeners += 1
        if work.absence:
            work.absence.cancel()
        try:
            with self._limits.admitting(client_key):
                await work.follow(listener)
        except AxiomError:
            if not work.task.done():
                return work.pending(*hints, "This client waits too often, or too many times at once. Pause first.")
        finally:
            work.listeners -= 1
            self._expect_return(work, listener)
        if not work.task.done():
            return work.pending(*hints)
        work.is_collected, report = True, work.task.result()
        if work.orders.latest == "withdraw" and report["status"] == "ok":
            hints = [*hints, "This call had already started, so it was not withdrawn."]
        return report | {"hints": [*report["hints"], *hints]}

    def _expect_return(self, work: _Work, listener: Listener) -> None:
        if listener.is_over_http and not (work.listeners or work.task.done()):
            work.absence = asyncio.get_running_loop().call_later(ABSENCE_SECONDS, self._give_up, work.handle)

    def _give_up(self, handle: str) -> None:
        if (work := self._by_handle.get(handle)) and not work.task.done():
            work.orders.give("withdraw")

    def _keep_report(self, work: _Work) -> None:
        if work.task.cancelled() or work.task.exception():
            del self._by_handle[work.handle]
            return
        self._finished[work.handle] = None
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._forget, work.handle)
        if len(self._finished) > KEPT_REPORTS:
            self._forget(next(iter(self._finished)))

    def _forget(self, handle: str) -> None:
        self._finished.pop(handle, None)
        self._by_handle.pop(handle, None)
