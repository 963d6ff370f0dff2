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
from pathlib import Path
from typing import Any

import bpy

from ...core import launch
from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME, folder
from ...core.report import Json
from ...core.wire import encode

_READ_BYTES = 2**18
_START_SECONDS = 60
_MAX_LOG_BYTES = 1_000_000
_MAX_STRANGERS = 8


def _own_python() -> str:
    """A Linux distribution's Blender takes the first Python on the PATH for `sys.executable`, whichever that is."""
    beside_library = Path(sys.prefix, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
    return str(beside_library) if beside_library.is_file() else sys.executable


def _site_folders() -> list[str]:
    if not PACKAGE_NAME.startswith("bl_ext."):
        return [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    # Only the bundled wheels: other add-ons put their own copies of packages on Blender's path.
    wheels = Path(bpy.utils.user_resource("EXTENSIONS")) / ".local"
    return [entry for entry in sys.path if Path(entry).is_relative_to(wheels)]


class WorkerConnection:
    """Started on first use, and again after it dies. It exits when its standard input closes, as Blender's end does."""

    def __init__(self) -> None:
        # The command line sets these when it runs inside a Blender that lacks the worker's packages.
        self.python = _own_python()
        self.site_folders: list[str] | None = None
        self.inbox: deque[Json] = deque()
        # For the types of message that are no part of a conversation. The others wait in the inbox.
        self.handlers: dict[str, Callable[[Json], None]] = {}
        self.process: subprocess.Popen[bytes] | None = None
        self._listener: socket.socket | None = None
        self._connection: socket.socket | None = None
        self._callers: deque[socket.socket] = deque()
        self._outgoing = bytearray()
        self._incoming = bytearray()
        self._ids = itertools.count(1)
        self._on_answer: dict[int, Callable[[Json], None]] = {}
        self._leaving: list[subprocess.Popen[bytes]] = []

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
            self.process.stdin.write(self._token + b"\n")  # Not an argument: other users can read those.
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
        """Sends what concerns only the present worker, and so never starts a new one."""
        if self.process:
            self._outgoing += encode(message)
            self.poll()

    def poll(self, wait: float = 0) -> None:
        """Sends and receives what it can. If the worker has died, a `lost` message joins the inbox."""
        if not self.process:
            return
        if wait:
            sockets: list[Any] = [self._connection] if self._connection else [self._listener, *self._callers]
            select.select(sockets, sockets if self._connection and self._outgoing else [], [], wait)
        try:
            if not self._connection:
                self._accept()
            if self._connection:
                self._transfer(self._connection)
            elif self.process.poll() is not None or time.monotonic() - self._started > _START_SECONDS:
                raise ConnectionError
        except OSError:
            self.close(message := f"Axiom's worker stopped unexpectedly (see {self._log}). Send again to restart it.")
            self.inbox.append(lost := {"type": "lost", "message": message})
            if handler := self.handlers.get("lost"):
                handler(lost)

    def _accept(self) -> None:
        """Any local program can connect to the port. The worker is the one that knows the token."""
        assert self._listener
        with suppress(BlockingIOError, ConnectionError):
            self._callers.append(self._listener.accept()[0])
            self._callers[-1].setblocking(False)
        if len(self._callers) > _MAX_STRANGERS:
            self._callers.popleft().close()
        for caller in self._callers:
            with suppress(BlockingIOError, ConnectionError):
                if hmac.compare_digest(caller.recv(len(self._token), socket.MSG_PEEK), self._token):
                    caller.recv(len(self._token))
                    caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._callers.remove(caller)
                    self._stop_listening()
                    self._connection = caller
                    return

    def _stop_listening(self) -> None:
        for unused in filter(None, (self._listener, *self._callers)):
            unused.close()
        self._listener = None
        self._callers.clear()

    def _transfer(self, connection: socket.socket) -> None:
        with suppress(BlockingIOError):
            while self._outgoing:
                del self._outgoing[: connection.send(self._outgoing)]
        with suppress(BlockingIOError):
            while received := connection.recv(_READ_BYTES):  # All of it: the last line may cancel the first.
                self._take(received)
            raise ConnectionError

    def _take(self, received: bytes) -> None:
        self._incoming += received
        if b"\n" in received:
            *lines, self._incoming = self._incoming.split(b"\n")
            for message in map(json.loads, lines):
                if message["type"] == "answer":
                    if on_answer := self._on_answer.pop(message["id"], None):  # Unless it was withdrawn.
                        on_answer(message)
                else:
                    self.handlers.get(message["type"], self.inbox.append)(message)

    def ask_later(self, what: str, on_answer: Callable[[Json], None], **details: Any) -> int:
        """A later `poll` calls `on_answer`, with a `value` or an `error`."""
        self.start()
        self._on_answer[number := next(self._ids)] = on_answer
        self.send_if_running({"type": "ask", "id": number, "what": what, "details": details})
        return number

    def withdraw(self, number: int) -> None:
        if self._on_answer.pop(number, None):
            self.send_if_running({"type": "withdraw", "id": number})

    def ask(self, what: str, *, patience: float = 30, **details: Any) -> Any:
        """Blocks until the worker answers. Other messages stay in the inbox."""
        answer: Json = {}
        self.ask_later(what, answer.update, **details)
        give_up_at = time.monotonic() + patience
        while not answer and time.monotonic() < give_up_at:
            self.poll(wait=0.1)
        if "value" not in answer:
            raise AxiomError(answer.get("error") or f"Axiom's worker did not answer within {patience:g} s.")
        return answer["value"]

    def close(self, reason: str = "Axiom's worker was stopped.") -> None:
        """Returns at once. The worker sees its input close, stops what it started, and exits."""
        self._stop_listening()
        if self._connection:
            self._connection.close()
        self._leaving = [process for process in self._leaving if process.poll() is None]
        if self.process and self.process.stdin:
            self.process.stdin.close()
            self._leaving.append(self.process)
        self.process = self._connection = None
        self._outgoing.clear()
        self._incoming.clear()
        while self._on_answer:
            self._on_answer.popitem()[1]({"error": reason})

    def close_and_wait(self) -> None:
        self.close()
        for process in self._leaving:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)


worker = WorkerConnection()
atexit.register(worker.close_and_wait)
