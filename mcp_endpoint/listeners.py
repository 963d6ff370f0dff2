"""The worker's side of serving outside clients: opening and closing the ports that Blender asks for."""

import asyncio
import errno
import functools
import json
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.report import Json
from ..core.serving import ListenerConfig, failure
from ..core.wire import MAX_MESSAGE_BYTES
from .bridges import BridgeConnection
from .calls import Caller, Calls, OnState, Orders, OutsideCall
from .limits import RateLimits
from .link import ConnectionInfo, serve_link

_MAX_CONNECTIONS = 200
_LAST_ANSWERS_SECONDS = 0.15
Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


class _Server(Protocol):
    async def close(self) -> None: ...


def _listen(port: int) -> socket.socket:
    try:
        # Only with its protocol stated does asyncio turn off Nagle's delay, which costs 40 ms a call.
        return socket.socket(proto=socket.IPPROTO_TCP, fileno=socket.create_server(("127.0.0.1", port)).detach())
    except (OSError, OverflowError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "is in use, perhaps by another Blender" if is_taken else f"cannot be opened ({error})"
        raise AxiomError(f"Port {port} {cause}. Choose another port.") from None


def _import_web_server() -> Callable[[Caller, socket.socket], _Server]:
    from .web import WebServer

    return WebServer


class SocketServer:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._connections: dict[asyncio.StreamWriter, None] = {}

    async def start(self, listener: socket.socket, limit: int = 2**16) -> "SocketServer":
        self._server = await asyncio.start_server(self._serve, sock=listener, limit=limit)
        return self

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections[writer] = None
        if len(self._connections) > _MAX_CONNECTIONS:  # Clients that never close must not keep new ones out.
            self._connections.pop(oldest := next(iter(self._connections)))
            oldest.close()
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                await self._handler(reader, writer)
        finally:
            self._connections.pop(writer, None)
            writer.close()

    def stop(self) -> None:
        self._server.close()
        for writer in self._connections:
            writer.close()

    async def close(self) -> None:
        self.stop()


async def open_link(caller: Caller, connection_file: Path, http_port: int | None = None) -> SocketServer:
    """Serves each `axiom mcp` that can read the file, which the caller deletes when it is done."""
    listener = _listen(0)
    info = ConnectionInfo(listener.getsockname()[1], secrets.token_hex(32), http_port)
    write_atomically(connection_file, json.dumps(vars(info)), private=True)
    return await SocketServer(functools.partial(serve_link, caller, info.secret)).start(listener, MAX_MESSAGE_BYTES)


class Listeners:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self.calls = Calls(lambda message: send({"type": "outside", **message}))
        self._limits = RateLimits()
        self._listening = ListenerConfig()
        self._servers: dict[str, list[_Server]] = {"mcp": [], "bridges": []}
        self._ports: dict[str, int | None] = {}
        self._connection_file: Path | None = None
        self._changing = asyncio.Lock()

    async def call(self, call: OutsideCall, on_state: OnState, orders: Orders) -> Json:
        try:
            with self._limits.admitting(call.client_key):
                return await self.calls.call(call, on_state, orders)
        except AxiomError as error:
            return failure(str(error), "blocked")

    async def listen(self, wanted: Json, blender_pid: int) -> Json:
        """Opens and closes servers to match `wanted`. Returns the open ports, and why any server failed to start."""
        async with self._changing:
            old, new, errors = self._listening, ListenerConfig(**wanted), {}
            self._listening = new
            changes = {
                "mcp": (old.http_port, old.endpoints_folder) != (new.http_port, new.endpoints_folder),
                "bridges": old.bridge_port != new.bridge_port,
            }
            for name in (name for name, has_changed in changes.items() if has_changed or name not in self._ports):
                await self._close(name, "The server was turned off")
                try:
                    if name == "mcp":
                        await self._start_mcp(new, blender_pid)
                    else:
                        await self._start_bridges(new)
                except (AxiomError, OSError) as error:
                    await self._close(name, "")
                    errors[name] = str(error)
            return {"ports": self._ports, "errors": errors}

    async def _start_mcp(self, wanted: ListenerConfig, blender_pid: int) -> None:
        port = None
        if wanted.http_port is not None:
            # Importing the MCP SDK takes a second. On the event loop, that would stall a reply that is streaming.
            start_web_server = await asyncio.to_thread(_import_web_server)
            listener = _listen(wanted.http_port)
            port = listener.getsockname()[1]
            self._servers["mcp"].append(start_web_server(self.call, listener))
        if wanted.endpoints_folder:
            self._connection_file = Path(wanted.endpoints_folder, f"{blender_pid}.json")
            self._servers["mcp"].append(await open_link(self.call, self._connection_file, port))
        if self._servers["mcp"]:
            self._ports["mcp"] = port

    async def _start_bridges(self, wanted: ListenerConfig) -> None:
        if wanted.bridge_port is not None:
            listener = _listen(wanted.bridge_port)
            self._ports["bridges"] = listener.getsockname()[1]
            server = SocketServer(lambda reader, writer: BridgeConnection(self.call, reader, writer).serve())
            self._servers["bridges"].append(await server.start(listener))

    async def _close(self, name: str, cause: str) -> None:
        if name == "mcp" and self._connection_file:
            with suppress(OSError):
                self._connection_file.unlink()
            self._connection_file = None
        servers, self._servers[name] = self._servers[name], []
        if servers and self.calls.fail_all(cause, lambda call: (call.protocol == "mcp") == (name == "mcp")):
            await asyncio.sleep(_LAST_ANSWERS_SECONDS)
        for server in servers:
            await server.close()
        self._ports.pop(name, None)

    async def shut_down(self) -> None:
        await asyncio.gather(*(self._close(name, "Blender closed") for name in self._servers))
