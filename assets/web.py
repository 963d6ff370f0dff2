"""Talking to an asset service: its rate limit, its redirects, and downloads that stream. No error shows a link."""

import asyncio
import hashlib
import json
import math
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx2

from ..core.errors import AxiomError
from ..core.home import manifest
from ..core.network import is_loopback
from ..core.report import Json
from ..providers.http import client_for
from .store import CHUNK_BYTES, OnProgress

_REQUEST_GAP_SECONDS = 0.25
_SILENCE_SECONDS = 60
_MAX_WAIT_SECONDS = 60
_MAX_ATTEMPTS = 4
_MAX_REDIRECTS = 5
_MAX_ANSWER_BYTES = 32 * 2**20


class HttpError(AxiomError):
    def __init__(self, service: str, status: int) -> None:
        advice = " Try again later." if status >= 500 else ""
        super().__init__(f"{service} answered with HTTP {status}.{advice}")
        self.status = status


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int
    md5: str | None = None


class Service:
    def __init__(self, name: str, variable: str, address: str) -> None:
        """The environment variable `variable` overrides `address`, for example with a studio's mirror."""
        self.name, self._variable, self._default_address = name, variable, address
        self._next_request_at = 0.0

    @property
    def address(self) -> str:
        return os.environ.get(self._variable, self._default_address).rstrip("/")

    def checked_id(self, asset_id: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", asset_id, re.ASCII):
            raise AxiomError(f"That is not the id of an asset on {self.name}. search_assets gives each one's asset_id.")
        return asset_id

    async def get(self, path: str, on_progress: OnProgress, query: Json | None = None, token: str = "") -> Any:
        start = max(self._next_request_at, time.monotonic())
        self._refuse_long_wait(start - time.monotonic())
        self._next_request_at = start + _REQUEST_GAP_SECONDS
        await asyncio.sleep(start - time.monotonic())
        body = bytearray()
        async with self._open(str(httpx2.URL(self.address + path, params=query)), on_progress, token) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_ANSWER_BYTES:
                    raise AxiomError(f"{self.name}'s answer is over {_MAX_ANSWER_BYTES // 2**20} MiB.")
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            raise AxiomError(f"The answer is not {self.name}'s. A network's login page may be in the way.") from None

    async def download(self, files: dict[Path, RemoteFile], activity: str, on_progress: OnProgress) -> None:
        total, done = sum(remote.size for remote in files.values()), 0

        def on_bytes(count: int) -> None:
            nonlocal done
            done += count
            on_progress(activity, done / total)

        for target, remote in files.items():
            await self._download(remote, target, on_progress, on_bytes)

    async def _download(
        self, remote: RemoteFile, target: Path, on_progress: OnProgress, on_bytes: Callable[[int], None]
    ) -> None:
        digest, size = hashlib.md5(usedforsecurity=False), 0
        target.parent.mkdir(parents=True, exist_ok=True)
        async with self._open(remote.url, on_progress) as response:
            with target.open("wb") as file:
                async for chunk in response.aiter_bytes(CHUNK_BYTES):
                    if (size := size + len(chunk)) > remote.size:  # So the limit holds, whatever the server sends.
                        break
                    digest.update(chunk)
                    on_bytes(file.write(chunk))
        if size != remote.size:
            raise AxiomError(f"{target.name} is not of the size that {self.name} stated, so it was refused.")
        if remote.md5 is not None and digest.hexdigest() != remote.md5.lower():
            raise AxiomError(f"{target.name} from {self.name} fails its checksum, so it was refused. Try again.")

    @asynccontextmanager
    async def _open(self, url: str, on_progress: OnProgress, token: str = "") -> AsyncIterator[httpx2.Response]:
        attempts = 0
        # Poly Haven's terms ask that each program names itself.
        headers = {"User-Agent": f"Axiom-Blender/{manifest()['version']}", "Accept-Encoding": "identity"}
        try:
            for _ in range(_MAX_ATTEMPTS + _MAX_REDIRECTS):
                self._check_link(url)
                secret = {"Authorization": f"Token {token}"} if token and url.startswith(f"{self.address}/") else {}
                request = client_for(url).stream("GET", url, headers=headers | secret, timeout=_SILENCE_SECONDS)
                async with request as response:
                    if response.is_success:
                        yield response
                        return
                if response.has_redirect_location:
                    url = urljoin(url, response.headers["location"])
                elif response.status_code in (429, 503) and (attempts := attempts + 1) < _MAX_ATTEMPTS:
                    await self._wait(response.headers.get("retry-after", ""), attempts, on_progress)
                elif response.status_code == 429:
                    raise AxiomError(f"{self.name}'s rate limit is reached. Try again in a few minutes.")
                else:
                    raise HttpError(self.name, response.status_code)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = f"The connection to {self.name} failed ({type(error).__name__})"
            raise AxiomError(
                f"{cause}. Check that this computer is online, and the proxy in Axiom's preferences."
            ) from None
        raise AxiomError(f"{self.name} redirects without end.")

    def _check_link(self, url: str) -> None:
        """Refuses a link to a program on this computer, or over plain HTTP, which others could tamper with."""
        is_same_origin = urlsplit(url)[:2] == urlsplit(self.address)[:2]
        # A mirror on this computer may keep its files on another port.
        is_local_mirror = is_loopback(self.address) and is_loopback(url) and url.startswith(("http://", "https://"))
        if not (is_same_origin or is_local_mirror) and (not url.startswith("https://") or is_loopback(url)):
            raise AxiomError(f"{self.name} gave a link that is not a secure, public one, so it was not followed.")

    def _refuse_long_wait(self, seconds: float) -> None:
        if seconds > _MAX_WAIT_SECONDS:
            raise AxiomError(f"{self.name}'s rate limit is reached. Try again in {math.ceil(seconds / 60)} minutes.")

    async def _wait(self, asked: str, attempt: int, on_progress: OnProgress) -> None:
        seconds = int(asked) if re.fullmatch("[0-9]{1,9}", asked) else 2**attempt
        self._next_request_at = time.monotonic() + seconds  # A model that tries again at once must wait too.
        self._refuse_long_wait(seconds)
        on_progress(f"{self.name} is busy; waiting {seconds} s", None)
        await asyncio.sleep(seconds)
