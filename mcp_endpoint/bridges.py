"""The socket that existing scripts and MCP servers for Blender connect to. It has no password."""

import asyncio
import json
import re
from contextlib import suppress

from ..core.errors import AxiomError
from ..core.report import Json
from .bridge_protocols import answer, error_answer
from .calls import Caller
from .framing import Framer

STALL_SECONDS = 10
_READ_BYTES = 2**16
_PROBE_SECONDS = 0.05
_LINGER_SECONDS = 2
_LAB_REQUEST = re.compile(rb'\0|"type"\s*:\s*"execute"')


class BridgeConnection:
    """Answers one client's requests in order, and closes if it cannot find where a request ends."""

    def __init__(self, caller: Caller, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._caller, self._reader, self._writer = caller, reader, writer
        self._framer = Framer()

    async def serve(self) -> None:
        try:
            while text := await self._next_request():
                await self._answer(text)
        except AxiomError as error:
            await self._send(error_answer(str(error)), is_lab=bool(_LAB_REQUEST.search(self._framer.unread)))
            self._writer.write_eof()
            # Closing with input unread would reset the connection, and the answer would be lost.
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while await self._reader.read(_READ_BYTES):
                        pass

    async def _next_request(self) -> bytes | None:
        while not (text := self._framer.next_object()):
            try:
                async with asyncio.timeout(STALL_SECONDS if self._framer.unread else None):
                    received = await self._reader.read(_READ_BYTES)
            except TimeoutError:
                received = b""
            if not received and self._framer.unread:
                raise AxiomError("The request is not valid JSON: it stopped before its end.")
            if not received:
                return None
            self._framer.unread += received
        return text

    async def _answer(self, text: bytes) -> None:
        is_lab = self._framer.unread.startswith(b"\0")
        try:
            request = json.loads(text)
        except ValueError as error:
            is_lab = is_lab or bool(_LAB_REQUEST.search(text))
            await self._send(error_answer(f"The request is not valid JSON: {error}"), is_lab=is_lab)
            return
        is_lab = is_lab or request.get("type") == "execute"
        answering = asyncio.ensure_future(answer(request, self._caller))
        try:
            while not (await asyncio.wait([answering], timeout=_PROBE_SECONDS))[0]:
                await self._check_connected()
        finally:
            answering.cancel()
        await self._send(answering.result(), is_lab=is_lab)

    async def _check_connected(self) -> None:
        """Raises ConnectionResetError if the client has gone.

        A client may close its sending side and still wait for the answer, so only a write shows whether it is there.
        Spaces are safe to write, because JSON may start with them.
        """
        with suppress(TimeoutError):
            if len(self._framer.unread) < _READ_BYTES:  # The end of the stream shows only once earlier data is read.
                self._framer.unread += await asyncio.wait_for(self._reader.read(_READ_BYTES), 0.001)
        if self._reader.at_eof():
            for _ in range(2):  # A closed socket answers the first write with a reset, so the second fails.
                self._writer.write(b" ")
                await asyncio.sleep(0.001)
        if self._writer.is_closing():
            raise ConnectionResetError

    async def _send(self, content: Json, *, is_lab: bool) -> None:
        terminator = b"\0" if is_lab else b""
        self._writer.write(json.dumps(content).encode("ascii") + terminator)
        await asyncio.wait_for(self._writer.drain(), STALL_SECONDS)
