"""The HTTP clients that providers share, with the user's proxy and certificates."""

import functools
import json
import os
import ssl
import urllib.request
from collections.abc import Callable
from typing import Any, TypeVar

import httpx2

from ..core.errors import AxiomError
from ..core.network import is_loopback

Client = TypeVar("Client")
CONNECT_SECONDS = 10
# The timeout for listing a server's models.
LISTING_SECONDS = 10
_KEEP_ALIVE_SECONDS = 60
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_VARIABLES = (*_PROXY_VARIABLES, "no_proxy", "SSL_CERT_FILE")

_inherited = {name: os.environ.get(name) for name in _VARIABLES}
_in_use: tuple[str, str] | None = None


class BadResponse(Exception):
    """An error, a redirect or a web page, as it came over the wire."""

    def __init__(self, status: int, text: str, retry_after: str | None) -> None:
        super().__init__(f"HTTP {status}")
        self.status, self.text, self.retry_after = status, text, retry_after


def use_network(proxy: str, certificate_file: str) -> bool:
    """Puts the user's choices in the environment, where every library finds them. Returns whether they changed."""
    global _in_use
    if _in_use == (proxy, certificate_file):
        return False
    _in_use = (proxy, certificate_file)
    for name, value in _inherited.items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value
    system = urllib.request.getproxies()  # The environment's, or else the system's.
    for name in _PROXY_VARIABLES:
        if chosen := proxy or system.get(name.removesuffix("_proxy")):
            os.environ[name] = chosen
    os.environ["no_proxy"] = ",".join(filter(None, (system.get("no"), "localhost,127.0.0.1,::1")))
    if bundle := certificate_file or os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE"):
        os.environ["SSL_CERT_FILE"] = bundle
    _certificates.cache_clear()
    _shared_client.cache_clear()
    return True


@functools.cache
def _certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError:
        path = os.environ.get("SSL_CERT_FILE")
        raise AxiomError(f"Axiom cannot read certificates from {path}; choose a PEM file that exists.") from None


def client_for(address: str, *, checked: bool = False) -> httpx2.AsyncClient:
    # A proxy cannot reach this computer's loopback, and must not see what is meant for it.
    return _shared_client(not is_loopback(address), checked)


@functools.cache
def _shared_client(uses_proxy: bool, checked: bool) -> httpx2.AsyncClient:
    client: httpx2.AsyncClient = new_client(httpx2, uses_proxy=uses_proxy, checked=checked)
    return client


def new_client(library: Any, *, uses_proxy: bool, checked: bool) -> Any:
    """A `checked` client raises BadResponse. No client follows redirects, which could take a key to another host."""
    make = functools.partial(
        library.AsyncClient,
        timeout=library.Timeout(600, connect=CONNECT_SECONDS),
        limits=library.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
        event_hooks={"response": [check_response] if checked else []},
    )
    return with_users_network(make, library, uses_proxy=uses_proxy)


def with_users_network(make: Callable[..., Client], library: Any, *, uses_proxy: bool) -> Client:
    """Makes a client of httpx or httpx2, the `library`, with the user's certificates and proxy."""
    try:
        return make(verify=_certificates(), trust_env=uses_proxy)
    except (ValueError, library.InvalidURL):  # Its text would show the proxy's password.
        raise AxiomError("The proxy's address is not usable; write it like http://proxy.example:8080.") from None


async def check_response(response: Any) -> None:
    """Raises BadResponse before an SDK sees the response.

    Each SDK words and hides errors in its own way, and takes a web page or an error under HTTP 200 for an empty stream.
    """
    kind = response.headers.get("content-type", "")
    if response.is_success and not kind.startswith(("text/html", "application/json")):
        return
    await response.aread()
    if not response.is_success or is_web_page(response.text) or error_in(response.text):
        raise BadResponse(response.status_code, response.text, response.headers.get("retry-after"))


def is_web_page(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith("<")


def error_in(text: str) -> Any:
    """The `error` member of a JSON body, if it has one."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return None
    content = content[0] if isinstance(content, list) and content else content  # Gemini streams a list.
    return content.get("error") if isinstance(content, dict) else None
