"""Finds where each JSON object ends in a stream of bytes, since one of the bridge protocols does not mark that."""

import re

from ..core.errors import AxiomError
from ..core.serving import MAX_REQUEST_BYTES

MAX_NESTING = 100
_BETWEEN_MESSAGES = b" \t\r\n\0\xef\xbb\xbf"
_DELIMITER = re.compile(rb'["{}\[\]\0]')
_REST_OF_STRING = re.compile(rb'(?:[^"\\\0]+|\\[^\0])*+')


class Framer:
    """Splits the bytes in `unread` into JSON objects. Each byte is scanned once, however the stream arrives."""

    def __init__(self) -> None:
        self.unread = bytearray()
        self._scanned = self._depth = 0
        self._is_in_string = False

    def next_object(self) -> bytes | None:
        """Removes and returns the next whole object, if there is one. After an AxiomError the stream is unusable."""
        if not self._scanned:
            self.unread = self.unread.lstrip(_BETWEEN_MESSAGES)
            if self.unread and not self.unread.startswith(b"{"):  # This also refuses HTTP, and so any web page.
                raise AxiomError("A request here is one JSON object. For MCP or HTTP, use Axiom's MCP endpoint.")
        is_whole = self._scan()
        if self._scanned > MAX_REQUEST_BYTES:
            raise AxiomError(f"The request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MiB.")
        if not is_whole:
            return None
        whole = bytes(self.unread[: self._scanned])
        del self.unread[: self._scanned]
        self._scanned = 0
        return whole

    def _scan(self) -> bool:
        while True:
            if self._is_in_string:
                text = _REST_OF_STRING.match(self.unread, self._scanned)
                self._scanned = text.end() if text else self._scanned
                if bytes(self.unread[self._scanned : self._scanned + 2]) in (b"", b"\\"):
                    return False
            if not (found := _DELIMITER.search(self.unread, self._scanned)):
                self._scanned = len(self.unread)
                return False
            self._scanned, mark = found.end(), found[0]
            if mark == b"\0":
                raise AxiomError(
                    "The request is not valid JSON: it ends before all its quotes and brackets are closed."
                )
            if mark == b'"':
                self._is_in_string = not self._is_in_string
                continue
            self._depth += 1 if mark in b"{[" else -1
            if self._depth > MAX_NESTING:
                raise AxiomError(f"The request is nested more than {MAX_NESTING} levels deep.")
            if not self._depth:
                return True
