"""The MCP server, whatever its transport: the list of tools, and a report as a tool's result."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.server import Server

from ..core.errors import AxiomError
from ..core.home import manifest
from ..core.report import Json
from ..core.serving import TOOL_PREFIX, failure
from ..core.settings import load_settings
from ..prompts import read_prompt
from .calls import Caller, OutsideCall
from .result_size import fitted
from .tool_list import listed_tools

# The key, in an HTTP request's scope, of a future that is done once nobody is listening for the answer.
GONE = "axiom.gone"
_PROGRESS_SECONDS = 0.5


def make_server(caller: Caller, *, lists_all_tools: bool = False) -> Server[Any]:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        with_all = lists_all_tools
        with suppress(AxiomError):  # Broken settings are reported when a tool is called.
            with_all = with_all or load_settings().lists_all_tools
        return types.ListToolsResult(tools=listed_tools(with_all))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = OutsideCall(params.name.removeprefix(TOOL_PREFIX), params.arguments or {}, *_identity(context))
        return _as_result(fitted(await _with_progress(caller, call, context)))

    server: Server[Any] = Server(
        "axiom",
        title="Axiom for Blender",
        version=manifest()["version"],
        instructions=read_prompt("mcp.md"),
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


async def _with_progress(caller: Caller, call: OutsideCall, context: Any) -> Json:
    latest, started = {"state": "Waiting for Blender"}, time.monotonic()
    gone = context.request.scope.get(GONE) if context.request else None
    running = asyncio.ensure_future(caller(call, latest.update))
    try:
        while True:
            awaited = [running, gone] if gone else [running]
            await asyncio.wait(awaited, timeout=_PROGRESS_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                return running.result()
            if gone and gone.done():
                return failure("The client went away.")
            await context.session.report_progress(round(time.monotonic() - started, 1), message=latest["state"])
    finally:
        running.cancel()


def _as_result(report: Json) -> types.CallToolResult:
    pictures = [types.ImageContent(data=data, mime_type="image/png") for data in report.pop("pictures", ())]
    # A script can print half of a surrogate pair, which no client could be sent.
    text = json.dumps(report, ensure_ascii=False).encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(text=text), *pictures], is_error=report["status"] != "ok")
