"""The MCP server, whatever its transport: the list of tools, and a report as a tool's result."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import mcp_types as types
from mcp.server import Server

from ..core.errors import AxiomError
from ..core.home import manifest
from ..core.pictures import media_type
from ..core.report import Json
from ..core.serving import TOOL_PREFIX
from ..core.settings import Settings, load_settings
from ..prompts import read_prompt
from .calls import OutsideCall
from .long_calls import Listener, LongCalls
from .result_size import fitted
from .tool_list import listed_tools

# The key, in an HTTP request's scope, of a future that is done once nobody is listening for the answer.
GONE = "axiom.gone"
# The rest of the time is for the answer to reach the client.
_SHARE_FOR_WAITING = 0.96


def make_server(calls: LongCalls, *, lists_all_tools: bool = False) -> Server[Any]:
    @asynccontextmanager
    async def connection(server: Server[Any]) -> AsyncIterator[set[str]]:
        """Over SSE and stdio, this lasts as long as one client's connection. It gives the keys of that client."""
        keys: set[str] = set()
        try:
            yield keys
        finally:
            for key in keys:
                calls.hold_calls_of(key)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed_tools(lists_all_tools or _settings().lists_all_tools))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = OutsideCall(params.name.removeprefix(TOOL_PREFIX), params.arguments or {}, *_identity(context))
        listener = _listener(context)
        if not listener.gone:  # Streamable HTTP has no lasting connection.
            context.lifespan_context.add(call.client_key)
        return _as_result(fitted(await calls.answer(call, listener)))

    server: Server[Any] = Server(
        "axiom",
        title="Axiom for Blender",
        version=manifest()["version"],
        instructions=read_prompt("mcp.md"),
        lifespan=connection,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: None,
    )
    server.middleware.clear()  # The SDK's default middleware only reports to OpenTelemetry.
    return server


def _identity(context: Any) -> tuple[str, str]:
    """Returns the client's name and key. The newest protocol has no sessions, so there the name is the key too."""
    known, request = context.session.client_params, context.request
    name = known.client_info.name if known else "MCP client"
    session = request and (request.headers.get("mcp-session-id") or request.query_params.get("session_id"))
    return name[:60], (session or name)[:100]


def _listener(context: Any) -> Listener:
    async def on_progress(seconds: float, state: str) -> None:
        await context.session.report_progress(seconds, message=state)

    seconds = _settings().mcp_answer_seconds or Settings.mcp_answer_seconds
    gone = context.request.scope.get(GONE) if context.request else None
    return Listener(seconds * _SHARE_FOR_WAITING, on_progress, context.request is not None, gone)


def _settings() -> Settings:
    try:
        return load_settings()
    except AxiomError:  # Blender reports broken settings when a tool is called.
        return Settings()


def _as_result(report: Json) -> types.CallToolResult:
    pictures = [types.ImageContent(data=data, mime_type=media_type(data)) for data in report.pop("pictures", ())]
    # A script can print half of a surrogate pair, which no client could be sent.
    text = json.dumps(report, ensure_ascii=False).encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(text=text), *pictures], is_error=report["status"] != "ok")
