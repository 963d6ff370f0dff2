"""How `axiom mcp` reaches a Blender's worker: it finds a note that the worker left, and sends calls as JSON lines."""

import asyncio
import hmac
import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.serving import FORMAT_VERSION, failure
from ..core.wire import MAX_MESSAGE_BYTES, encode
from .calls import Caller, Calls, OnState, OutsideCall

_GREETING_SECONDS = 10
_NONE_OPEN = (
    "No Blender is serving MCP{where}. Ask the user to open Blender, and to turn on MCP Server under Other AI Clients "
    "in the sidebar's Axiom tab. Then call again."
)


@dataclass(frozen=True)
class Note:
    """Only the user can read it, so its secret shows that a caller is theirs."""

    link_port: int
    secret: str
    http_port: int | None
    version: int = FORMAT_VERSION


async def serve_link(caller: Caller, secret: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The worker's side. When `axiom mcp` goes, its calls that have not started go too."""
    greeting = await asyncio.wait_for(reader.readexactly(len(secret)), _GREETING_SECONDS)
    if not hmac.compare_digest(greeting, secret.encode()):
        return
    writer.write(b"axiom\n")
    client = os.urandom(8).hex()
    running: dict[int, asyncio.Task[None]] = {}

    async def pass_on(number: int, call: OutsideCall) -> None:
        try:
            report = await caller(call, lambda state: writer.write(encode({"id": number, **state})))
            writer.write(encode({"id": number, "report": report}))
        finally:
            del running[number]

    try:
        while (line := await reader.readline()).endswith(b"\n"):
            message = json.loads(line)
            if "call" in message:
                call = replace(OutsideCall(**message["call"]), client_key=client)
                running[message["id"]] = asyncio.create_task(pass_on(message["id"], call))
            elif task := running.get(message["id"]):
                task.cancel()
    finally:
        for task in list(running.values()):
            task.cancel()


class _Link:
    def __init__(self, note: Note, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.note, self.calls = note, Calls(lambda message: writer.write(encode(message)))
        self.listening = asyncio.create_task(self._listen(reader, writer))

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                while (line := await reader.readline()).endswith(b"\n"):
                    self.calls.handle(json.loads(line))
        finally:
            self.calls.fail_all("Blender closed")
            writer.close()


class OpenBlender:
    """Looks for the Blender at each call, so it may be opened or restarted at any time."""

    def __init__(self, folder: Path, http_port: int | None = None, *, is_read_only: bool = False) -> None:
        self._folder, self._http_port, self._is_read_only = folder, http_port, is_read_only
        self._links: dict[Path, _Link] = {}
        self._last_used: Path | None = None
        self._searching = asyncio.Lock()  # It is fair, so calls keep their order.

    async def call(self, call: OutsideCall, on_state: OnState) -> Json:
        try:
            async with self._searching:
                path = await self._find()
        except AxiomError as error:
            return failure(str(error))
        # A note is named for its Blender's process.
        is_another, self._last_used = self._last_used not in (None, path), path
        report = await self._links[path].calls.call(replace(call, is_read_only=self._is_read_only), on_state)
        report["hints"] += ["This Blender is not the one of your last call, so its scene may differ."] * is_another
        return report

    async def _find(self) -> Path:
        self._links = {path: link for path, link in self._links.items() if not link.listening.done()}
        for path in (notes := set(self._folder.glob("*.json"))) - self._links.keys():
            if link := await _connect(path):
                self._links[path] = link
        ports = {path: link.note.http_port for path, link in self._links.items() if path in notes}
        if not (found := [path for path, port in ports.items() if self._http_port in (None, port)]):
            raise AxiomError(_NONE_OPEN.format(where=f" on port {self._http_port}" * bool(self._http_port)))
        if len(found) > 1:
            raise AxiomError(
                f"Several Blenders are serving MCP, on ports {' and '.join(sorted(map(str, ports.values())))}, so "
                "nothing was done. Ask the user to turn MCP Server off in all but one, or to give `axiom mcp` --port."
            )
        return found[0]


async def _connect(path: Path) -> _Link | None:
    try:
        note = Note(**json.loads(path.read_bytes()))
        async with asyncio.timeout(_GREETING_SECONDS):
            reader, writer = await asyncio.open_connection("127.0.0.1", note.link_port, limit=MAX_MESSAGE_BYTES)
            writer.write(note.secret.encode())
            if await reader.readline() == b"axiom\n":
                return _Link(note, reader, writer)
            writer.close()
    except ConnectionRefusedError:
        path.unlink(missing_ok=True)  # Its worker was killed.
    except (OSError, ValueError, TypeError):
        pass
    return None
