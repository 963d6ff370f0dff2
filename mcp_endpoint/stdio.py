"""MCP on standard input and output."""

import json
import sys
from collections.abc import AsyncIterator
from typing import Any, BinaryIO

import anyio
import anyio.to_thread
import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from ..core.serving import MAX_REQUEST_BYTES


class _Streams:
    """Replaces the SDK's streams, which would read a line of any length, and leave broken JSON unanswered."""

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source, self._sink = source, sink

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(self._read_line, abandon_on_cancel=True):
            try:
                if len(line) > MAX_REQUEST_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
                if text := line.decode("utf-8-sig").strip():
                    json.loads(text)
                    yield text
            except (ValueError, RecursionError) as cause:
                error = {"code": types.PARSE_ERROR, "message": f"The message cannot be read: {cause}"}
                await self.write(json.dumps({"jsonrpc": "2.0", "id": None, "error": error}) + "\n")

    def _read_line(self) -> bytes:
        line = rest = self._source.readline(MAX_REQUEST_BYTES + 1)
        while rest and not rest.endswith(b"\n"):
            rest = self._source.readline(2**20)
        return line

    async def write(self, text: str) -> None:
        await anyio.to_thread.run_sync(self._write_now, text.encode())

    def _write_now(self, content: bytes) -> None:
        self._sink.write(content)  # The stream has its own lock, so messages from two threads do not mix.
        self._sink.flush()

    async def flush(self) -> None:
        """Does nothing, because `write` has already flushed."""


async def serve_stdio(server: Server[Any]) -> None:
    streams: Any = _Streams(sys.stdin.buffer, sys.stdout.buffer)
    async with stdio_server(streams, streams) as (read, write):
        await server.run(read, write, server.create_initialization_options())
