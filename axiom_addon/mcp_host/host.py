"""Has the worker keep the ports for outside clients open, and runs those clients' calls from a timer."""

import os
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.services import Services
from ...core.serving import ListenerConfig
from ..worker_link.connection import worker

if TYPE_CHECKING:
    from .call_queue import CallQueue

# The timer runs faster for a few seconds after a call, since a client that has just called is likely to call again.
_ACTIVE_INTERVAL, _IDLE_INTERVAL, _ACTIVE_SECONDS = 0.002, 0.025, 3
_START_SECONDS = 90
_RESTART_PAUSE_SECONDS = 2


class McpHost:
    def __init__(self) -> None:
        self.wanted = ListenerConfig()
        # The keys of `ports` and `errors` are the two servers: "mcp" and "bridges".
        self.ports: dict[str, int | None] = {}
        self.errors: dict[str, str] = {}
        self.queue: CallQueue | None = None
        self.on_change: Callable[[], None] = lambda: None
        # The worker process that opened the ports.
        self._served_by: object = None
        self._unanswered = 0
        self._asked_at = self._busy_at = 0.0

    def call_queue(self) -> "CallQueue":
        from .call_queue import CallQueue  # Imported on first use, since it loads all the tools.

        self.queue = self.queue or CallQueue(lambda: self.on_change())
        return self.queue

    def listen(self, wanted: ListenerConfig) -> None:
        """Asks the worker to open or close ports, and returns at once. Its answer fills `ports` and `errors`."""
        self.wanted, self.errors, self._asked_at = wanted, {}, time.monotonic()
        self.call_queue()
        if not (wanted or worker.process):
            self.ports = {}
            return
        task = worker.ask_later(Services.listen, wanted=vars(wanted), blender_pid=os.getpid())
        self._unanswered += 1
        task.when_done(self._on_listening, self._on_error)
        self._served_by = worker.process
        if not bpy.app.timers.is_registered(_tick):
            bpy.app.timers.register(_tick, persistent=True)

    def listen_now(self, wanted: ListenerConfig) -> None:
        """Like `listen`, but waits for the answer, and raises AxiomError if a server could not start."""
        self.listen(wanted)
        while self._unanswered and time.monotonic() < self._asked_at + _START_SECONDS:
            worker.poll(wait=0.05)
        if self.errors or self._unanswered:
            raise AxiomError(" ".join(dict.fromkeys(self.errors.values())) or "Axiom's worker did not answer.")

    def _on_listening(self, answer: Json) -> None:
        self._unanswered -= 1
        self.ports, self.errors = answer["ports"], answer["errors"]
        self.on_change()

    def _on_error(self, message: str) -> None:
        self._on_listening({"ports": {}, "errors": dict.fromkeys(("mcp", "bridges"), message)})

    def tick(self, wait: float = 0) -> float | None:
        """Runs the calls that are due. Returns the seconds until the next tick, or None once nothing is served."""
        assert self.queue
        longest = _ACTIVE_INTERVAL if self.queue.is_rehearsing else _IDLE_INTERVAL
        worker.poll(0 if self.queue.has_work() else min(wait, longest))
        if worker.process is not self._served_by:  # That worker has died, so its calls cannot be answered.
            self.queue.clear()
            if self.ports and (time.monotonic() > self._asked_at + _RESTART_PAUSE_SECONDS):
                self.listen(self.wanted)
            time.sleep(min(wait, _IDLE_INTERVAL))
        elif self.queue.advance():
            self._busy_at = time.monotonic()
        if not (self.ports or self._unanswered):
            self.queue.clear()
            return None
        return _ACTIVE_INTERVAL if time.monotonic() < self._busy_at + _ACTIVE_SECONDS else _IDLE_INTERVAL

    def shut_down(self) -> None:
        if bpy.app.timers.is_registered(_tick):
            bpy.app.timers.unregister(_tick)
        if self.queue:
            self.queue.close()
            worker.close()
        self.wanted, self.ports, self.errors = ListenerConfig(), {}, {}


mcp_host = McpHost()


def _tick() -> float | None:
    try:
        return mcp_host.tick()
    except Exception:  # noqa: BLE001 - Blender drops a timer that raises, and every client would hang.
        traceback.print_exc()
        return _RESTART_PAUSE_SECONDS
