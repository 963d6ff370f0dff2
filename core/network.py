"""Checks on web addresses: their form, whether they are on this computer, and whether Axiom may go online."""

import ipaddress
from urllib.parse import urlsplit

from .errors import AxiomError

OFFLINE_ADVICE = "Turn on Allow Online Access in Preferences > System > Network."


def web_address(text: str) -> str:
    """`text` as a URL with a scheme and no final slash. People often type only "host:port"."""
    address = text.strip()
    address = address if "://" in address else f"http://{address}"
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not address.isprintable() or " " in address:
        raise AxiomError("The model's address is not a web address. It looks like http://localhost:1234/v1.")
    return address.rstrip("/")


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        parsed = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return parsed.is_loopback or parsed.is_unspecified


def public_form(address: str) -> str:
    """The address for use in messages, without its password and query, either of which may hold a key."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def require_access(address: str, name: str, online: bool) -> None:
    if not online and not is_loopback(address):
        raise AxiomError(f"Blender's online access is off, so Axiom cannot reach {name}. {OFFLINE_ADVICE}")
