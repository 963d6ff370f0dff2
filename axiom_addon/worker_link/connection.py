"""Blender's link to the worker process, which holds the SDKs.

Blender supports no long-lived threads, and Windows cannot poll a pipe, so the link is a non-blocking socket.
"""

import atexit
import hmac
import itertools
import json
import secrets
import select
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ...core import launch
from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME, folder
from ...core.report import Json
from ...core.services import Arguments, Result, Service
from ...core.wire import encode
from .worker_task import WorkerTask

ANSWER_SECONDS = 30
_READ_BYTES = 2**18
_START_SECONDS = 60
_MAX_LOG_BYTES = 1_000_000
_MAX_UNVERIFIED = 8


def _own_python() -> str:
    """Blender's Python. In a Linux distribution's Blender, `sys.executable` is only the first Python on the PATH."""
    beside_library = Path(sys.prefix, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
    return str(beside_library) if beside_library.is_file() else sys.executable


def _site_folders() -> list[str]:
    if not PACKAGE_NAME.startswith("bl_ext."):
        return launch.package_folders()
    # Only the bundled wheels: other add-ons put their own copies of packages on Blender's path.
    wheels = Path(bpy.utils.user_resource("EXTENSIONS")) / ".local"
    return [entry for entry in sys.path if Path(entry).is_relative_to(wheels)]


class WorkerConnection:
    """Starts the worker on first use, and again after it dies.

    The worker exits when its standard input closes, so it never outlives Blender.
    """

    def __init__(self) -> None:
        # The command line sets these when it runs inside a Blender that lacks the worker's packages.
        self.python = _own_python()
        self.site_folders: list[str] | None = None
        self.inbox: deque[Json] = deque()
        # By message type, for messages that are no part of a conversation. All others wait in the inbox.
        self.handlers: dict[str, Callable[[Json], None]] = {}
        self.process: subprocess.Popen[bytes] | None = None
        self._listener: socket.socket | None = None
        self._connection: socket.socket | None = None
        # Connections to the port that have not yet sent the token.
        self._unverified: deque[socket.socket] = deque()
        self._outgoing = bytearray()
        self._incoming = bytearray()
        self._task_ids = itertools.count(1)
        self._tasks: dict[int, WorkerTask[Any]] = {}
        self._exiting: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        if self.process and self.process.poll() is None:
            return
        self.close()
        self._token = secrets.token_hex(32).encode()
        self._started = time.monotonic()
        try:
            self._listener = socket.create_server(("127.0.0.1", 0))
            self._listener.setblocking(False)
            spec = {"port": self._listener.getsockname()[1], "site_folders": self.packages()}
            self._log = folder("logs") / "worker.log"
            is_full = self._log.exists() and self._log.stat().st_size > _MAX_LOG_BYTES
            with self._log.open("wb" if is_full else "ab") as log:
                self.process = subprocess.Popen(
                    [self.python, "-I", "-X", "utf8", *launch.arguments("agent.worker", spec)],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    bufsize=0,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            assert self.process.stdin
            self.process.stdin.write(self._token + b"\n")  # Other users could read it on a command line.
        except OSError as error:
            self.close()
            raise AxiomError(f"Axiom could not start its worker: {error}") from None

    def packages(self) -> list[str]:
        """The folders that hold the worker's packages."""
        return self.site_folders or _site_folders()

    def send(self, message: Json) -> None:
        self.start()
        self.send_if_running(message)

    def send_if_running(self, message: Json) -> None:
        """Sends a message that only the running worker would understand, and so never starts a new worker."""
        if self.process:
            self._outgoing += encode(message)
            self.poll()

    def poll(self, wait: float = 0) -> None:
        """Sends and receives whatever is ready. If the worker has died, a `lost` message joins the inbox."""
        if not self.process:
            return
        if wait:
            sockets: list[Any] = [self._connection] if self._connection else [self._listener, *self._unverified]
            select.select(sockets, sockets if self._connection and self._outgoing else [], [], wait)
        try:
            if not self._connection:
                self._accept()
            if self._connection:
                self._transfer(self._connection)
            elif self.process.poll() is not None or time.monotonic() - self._started > _START_SECONDS:
                raise ConnectionError
        except OSError:
            reason = f"Axiom's worker stopped unexpectedly (see {self._log}). Send again to restart it."
            self.close(reason)
            lost = {"type": "lost", "message": reason}
            self.inbox.append(lost)
            if handler := self.handlers.get("lost"):
                handler(lost)

    def _accept(self) -> None:
        """Any local program can connect to the port. The worker is the one that knows the token."""
        assert self._listener
        with suppress(BlockingIOError, ConnectionError):
            self._unverified.append(self._listener.accept()[0])
            self._unverified[-1].setblocking(False)
        if len(self._unverified) > _MAX_UNVERIFIED:
            self._unverified.popleft().close()
        for candidate in self._unverified:
            with suppress(BlockingIOError, ConnectionError):
                if hmac.compare_digest(candidate.recv(len(self._token), socket.MSG_PEEK), self._token):
                    candidate.recv(len(self._token))
                    candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._unverified.remove(candidate)
                    self._stop_listening()
                    self._connection = candidate
                    return

    def _stop_listening(self) -> None:
        for unused in filter(None, (self._listener, *self._unverified)):
            unused.close()
        self._listener = None
        self._unverified.clear()

    def _transfer(self, connection: socket.socket) -> None:
        with suppress(BlockingIOError):
            while self._outgoing:
                del self._outgoing[: connection.send(self._outgoing)]
        with suppress(BlockingIOError):
            # Read everything before any of it is acted on, since a later message may cancel an earlier one.
            while received := connection.recv(_READ_BYTES):
                self._receive(received)
            raise ConnectionError

    def _receive(self, received: bytes) -> None:
        self._incoming += received
        if b"\n" in received:
            *lines, self._incoming = self._incoming.split(b"\n")
            for message in map(json.loads, lines):
                self._dispatch(message)

    def _dispatch(self, message: Json) -> None:
        if message["type"] not in ("answer", "ask_progress"):
            self.handlers.get(message["type"], self.inbox.append)(message)
        elif message["id"] not in self._tasks:  # The task has been cancelled.
            return
        elif message["type"] == "answer":
            self._tasks.pop(message["id"]).finish(message)
        else:
            self._tasks[message["id"]].latest_progress = (message["text"], message["fraction"])

    def ask(self, service: Service[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Calls one of the worker's services, and blocks until it answers."""
        return self.ask_later(service, *args, **kwargs).result(ANSWER_SECONDS)

    def ask_later(
        self, service: Service[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> WorkerTask[Result]:
        """Calls one of the worker's services, and returns at once."""
        self.start()
        task_id = next(self._task_ids)
        task: WorkerTask[Result] = WorkerTask(self.poll, partial(self._cancel, task_id))
        self._tasks[task_id] = task
        self.send_if_running({"type": "ask", "id": task_id, "service": service.__name__, "arguments": kwargs})
        return task

    def _cancel(self, task_id: int) -> None:
        self._tasks.pop(task_id, None)
        self.send_if_running({"type": "cancel", "id": task_id})

    def close(self, reason: str = "Axiom's worker was stopped.") -> None:
        """Returns at once. The worker sees its input close, stops what it started, and exits."""
        self._stop_listening()
        if self._connection:
            self._connection.close()
        self._exiting = [process for process in self._exiting if process.poll() is None]
        if self.process and self.process.stdin:
            self.process.stdin.close()
            self._exiting.append(self.process)
        self.process = self._connection = None
        self._outgoing.clear()
        self._incoming.clear()
        while self._tasks:
            self._tasks.popitem()[1].finish({"error": reason})

    def close_and_wait(self) -> None:
        self.close()
        for process in self._exiting:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)


worker = WorkerConnection()
atexit.register(worker.close_and_wait)
