"""MCP over HTTP: streamable at /mcp, and the older SSE at /sse."""

import asyncio
import hmac
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from ..core.serving import MAX_REQUEST_BYTES, access_token
from .calls import Caller
from .long_calls import LongCalls
from .server import GONE, make_server

_HOSTS = ("127.0.0.1:*", "localhost:*", "[::1]:*")
_MAX_SESSIONS = 1_000
_IDLE_SESSION_SECONDS = 24 * 3_600
STALL_SECONDS = 30


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The worker ends with Blender, not with a terminal's Ctrl+C.


class WebServer:
    def __init__(self, caller: Caller, listener: socket.socket) -> None:
        self._calls = LongCalls(caller)
        self._server = make_server(self._calls)
        self._sessions = StreamableHTTPSessionManager(
            self._server,
            max_request_body_size=MAX_REQUEST_BYTES,
            max_sessions=_MAX_SESSIONS,
            session_idle_timeout=_IDLE_SESSION_SECONDS,
        )
        self._sse = SseServerTransport("/messages/", max_request_body_size=MAX_REQUEST_BYTES)
        origins = [f"http://{host}" for host in _HOSTS]
        self._hosts = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=list(_HOSTS), allowed_origins=origins)
        )
        self._token = access_token().encode()
        options = {"lifespan": "off", "ws": "none", "log_config": None, "access_log": False, "proxy_headers": False}
        config = uvicorn.Config(self._serve, interface="asgi3", http="h11", timeout_graceful_shutdown=0, **options)  # type: ignore[arg-type]
        self._uvicorn = _Uvicorn(config)
        self._running = asyncio.create_task(self._run(listener))

    async def _run(self, listener: socket.socket) -> None:
        async with self._sessions.run():
            await self._uvicorn.serve([listener])

    async def close(self) -> None:
        self._uvicorn.should_exit = True
        await self._running

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := await self._hosts.validate_request(Request(scope)) or self._check_token(Request(scope)):
            await refusal(scope, receive, send)
            return
        try:
            await self._route(scope, _with_stall_timeout(receive), send)
        except TimeoutError:
            await _error(408, f"The request stalled for {STALL_SECONDS} s, and was dropped.")(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (path := scope["path"].rstrip("/")) == "/mcp":
            if scope["method"] == "DELETE" and (session := Request(scope).headers.get("mcp-session-id")):
                self._calls.hold_calls_of(session)
            scope[GONE] = gone = asyncio.get_running_loop().create_future()
            try:
                await self._sessions.handle_request(scope, receive, send)
            finally:
                gone.set_result(None)
        elif path == "/sse" and scope["method"] == "GET":
            async with self._sse.connect_sse(scope, receive, send) as (read, write):
                await self._server.run(read, write, self._server.create_initialization_options())
        elif path == "/messages":
            await self._sse.handle_post_message(scope, receive, send)
        else:
            await _error(404, "Axiom serves MCP at /mcp, and at /sse for older clients.")(scope, receive, send)

    def _check_token(self, request: Request) -> Response | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode("latin-1"), self._token):
            return None
        refusal = _error(401, "The bearer token is missing or wrong. Copy the configuration from Axiom's panel again.")
        refusal.headers["WWW-Authenticate"] = 'Bearer error="invalid_token"'
        return refusal


def _error(status: int, message: str) -> Response:
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}, status)


def _with_stall_timeout(receive: Receive) -> Receive:
    """Wraps `receive` to raise TimeoutError if a client stops in the middle of its request."""
    has_more = True

    async def next_message() -> Message:
        nonlocal has_more
        async with asyncio.timeout(STALL_SECONDS if has_more else None):
            message = await receive()
        has_more = message.get("more_body", False)
        return message

    return next_message
