"""The browser's part of a sign-in: it is sent to the provider, and comes back to a port on this computer."""

import asyncio
import errno
import html
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from ...core.errors import AxiomError

PATH = "/auth/callback"
# The providers' codes last no longer.
WAIT_SECONDS = 600
_MAX_SHOWN_CHARACTERS = 200


class Callback:
    """One attempt to sign in to the provider called `name`."""

    def __init__(self, name: str, port: int) -> None:
        self.port, self._name = port, name
        self.state, self.verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
        self.is_closed = False
        self._query: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        self._connections: list[asyncio.StreamWriter] = []
        self._browser: asyncio.StreamWriter | None = None

    async def answer(self) -> dict[str, str]:
        """Waits for the browser. Returns its query, which has a `code` and belongs to this attempt."""
        try:
            query = await asyncio.wait_for(self._query, WAIT_SECONDS)
        except TimeoutError:
            raise AxiomError(f"The sign-in was not finished in {WAIT_SECONDS // 60} minutes; sign in again.") from None
        # OpenRouter's refusal has neither a state nor an error.
        is_refusal = not query.get("code") and query.get("state", self.state) == self.state
        if is_refusal and query.get("error", "access_denied") == "access_denied":
            raise AxiomError(f"The sign-in to {self._name} was declined; sign in again, or choose another provider.")
        if not secrets.compare_digest(query.get("state", "").encode(), self.state.encode()):
            raise AxiomError("The browser's answer belongs to another sign-in, so it was not used; sign in again.")
        if is_refusal:
            cause = " ".join((query.get("error_description") or query["error"]).split())[:_MAX_SHOWN_CHARACTERS]
            raise AxiomError(f"{self._name} refused the sign-in ({cause.rstrip('.')}); sign in again.")
        return query

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.append(writer)
        with suppress(OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)
            if method == "GET" and (parts := urlsplit(target)).path == PATH and not self._query.done():
                self._browser = writer  # It is answered once the outcome is known.
                self._query.set_result(dict(parse_qsl(parts.query)))
                return
            writer.write(_page("404 Not Found", "There is nothing here."))
        self._connections.remove(writer)
        writer.close()

    def close(self, outcome: str) -> None:
        self.is_closed = True
        if self._browser:
            self._browser.write(_page("200 OK", outcome))
        for writer in self._connections:
            writer.close()


def _page(status: str, text: str) -> bytes:
    body = f'<!doctype html><title>Axiom</title><p style="font: 1.2em sans-serif; margin: 3em">{html.escape(text)}</p>'
    headers = "Content-Type: text/html; charset=utf-8\r\nCache-Control: no-store\r\nConnection: close"
    return f"HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}".encode()


@asynccontextmanager
async def listening(name: str, port: int) -> AsyncIterator[Callback]:
    """Port 0 is any free one. When the block ends, the browser is shown how the sign-in went."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise AxiomError(f"Port {port} {cause}, so the browser could not answer; choose another port.") from None
    callback = Callback(name, listener.getsockname()[1])
    server = await asyncio.start_server(callback.serve, sock=listener)
    outcome = "The sign-in was not finished."
    try:
        yield callback
        outcome = f"Axiom is signed in to {name}. You can close this tab."
    except AxiomError as error:
        outcome = str(error)
        raise
    finally:
        server.close()
        callback.close(outcome)
