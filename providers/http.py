"""The HTTP client that providers share."""

import functools

import httpx2

from ..core.network import is_loopback

# A local model can take minutes to load and read a prompt before it says anything.
TIMEOUT = httpx2.Timeout(600, connect=10)


def client_for(address: str) -> httpx2.AsyncClient:
    # A proxy cannot reach this computer's loopback, and must not see what is meant for it.
    return _client(trust_env=not is_loopback(address))


@functools.cache
def _client(*, trust_env: bool) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=TIMEOUT, trust_env=trust_env)
