"""How `axiom mcp` reaches a Blender's worker: it reads the worker's connection file and sends calls as JSON lines."""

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
from .calls import Caller, Calls, OnState, Orders, OutsideCall

_GREETING_SECONDS = 10
CLOSED = "Blender closed"
_NONE_OPEN = (
    "No Blender is serving MCP{where}. Ask the user to open Blender, and to turn on MCP Server under Other AI Clients "
    "in the sidebar's Axiom tab. Then call again."
)


@dataclass(frozen=True)
class ConnectionInfo:
    """The content of a connection file. Only the user can read that file, so its secret authenticates their clients."""

    link_port: int
    secret: str
    http_port: int | None
    version: int = FORMAT_VERSION


async def serve_link(caller: Caller, secret: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Serves one `axiom mcp` in the worker. When it disconnects, its calls that have not started are withdrawn."""
    greeting = await asyncio.wait_for(reader.readexactly(len(secret)), _GREETING_SECONDS)
    if not hmac.compare_digest(greeting, secret.encode()):
        return
    writer.write(b"axiom\n")
    client = os.urandom(8).hex()
    running: dict[int, asyncio.Task[None]] = {}
    orders: dict[int, Orders] = {}

    async def pass_on(number: int, call: OutsideCall) -> None:
        try:
            report = await caller(call, lambda state: writer.write(encode({"id": number, **state})), orders[number])
            writer.write(encode({"id": number, "report": report}))
        finally:
            del running[number], orders[number]

    try:
        while (line := await reader.readline()).endswith(b"\n"):
            message = json.loads(line)
            if "call" in message:
                call = replace(OutsideCall(**message["call"]), client_key=client)
                orders[message["id"]] = Orders()
                running[message["id"]] = asyncio.create_task(pass_on(message["id"], call))
            elif "order" in message:
                if given := orders.get(message["id"]):
                    given.give(message["order"])
            elif task := running.get(message["id"]):
                task.cancel()
    finally:
        for task in list(running.values()):
            task.cancel()


class _Link:
    def __init__(self, info: ConnectionInfo, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.info, self.calls = info, Calls(lambda message: writer.write(encode(message)))
        self.listening = asyncio.create_task(self._listen(reader, writer))

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                while (line := await reader.readline()).endswith(b"\n"):
                    self.calls.handle(json.loads(line))
        finally:
            self.calls.fail_all(CLOSED)
            writer.close()


class OpenBlender:
    """Sends calls to the Blender that serves MCP. Each call looks for it, so Blender may start or restart any time."""

    def __init__(
        self, folder: Path, http_port: int | None = None, *, is_read_only: bool = False, is_one_scene: bool = False
    ) -> None:
        """`is_one_scene` means that each Blender goes on with the scene of the one before it."""
        self._is_one_scene = is_one_scene
        self._folder, self._http_port, self._is_read_only = folder, http_port, is_read_only
        self._links: dict[Path, _Link] = {}
        self._last_used: Path | None = None
        self._searching = asyncio.Lock()  # asyncio's locks are fair, so calls keep their order.

    async def call(self, call: OutsideCall, on_state: OnState, orders: Orders) -> Json:
        try:
            async with self._searching:
                path = await self._find()
        except AxiomError as error:
            return failure(str(error))
        # A connection file is named after its Blender's process id, so another path means another Blender.
        is_another, self._last_used = self._last_used not in (None, path), path
        report = await self._links[path].calls.call(replace(call, is_read_only=self._is_read_only), on_state, orders)
        if is_another and not self._is_one_scene:
            report["hints"].append("This Blender is not the one of your last call, so its scene may differ.")
        return report

    async def _find(self) -> Path:
        self._links = {path: link for path, link in self._links.items() if not link.listening.done()}
        for path in (files := set(self._folder.glob("*.json"))) - self._links.keys():
            if link := await _connect(path):
                self._links[path] = link
        ports = {path: link.info.http_port for path, link in self._links.items() if path in files}
        if not (found := [path for path, port in ports.items() if self._http_port in (None, port)]):
            raise AxiomError(_NONE_OPEN.format(where=f" on port {self._http_port}" if self._http_port else ""))
        if len(found) > 1:
            raise AxiomError(
                f"Several Blenders are serving MCP, on ports {' and '.join(sorted(map(str, ports.values())))}, so "
                "nothing was done. Ask the user to turn MCP Server off in all but one, or to give `axiom mcp` --port."
            )
        return found[0]


async def _connect(path: Path) -> _Link | None:
    try:
        info = ConnectionInfo(**json.loads(path.read_bytes()))
        async with asyncio.timeout(_GREETING_SECONDS):
            reader, writer = await asyncio.open_connection("127.0.0.1", info.link_port, limit=MAX_MESSAGE_BYTES)
            writer.write(info.secret.encode())
            if await reader.readline() == b"axiom\n":
                return _Link(info, reader, writer)
            writer.close()
    except ConnectionRefusedError:
        path.unlink(missing_ok=True)  # Its worker was killed.
    except (OSError, ValueError, TypeError):
        pass
    return None
