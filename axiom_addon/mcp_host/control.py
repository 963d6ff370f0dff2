"""Starting and stopping the MCP server from Python. The package's root offers these functions."""

import math
import time

from ...core.errors import AxiomError
from ...core.serving import Listening, access_token, http_url, notes_folder
from ...core.settings import load_settings
from .host import endpoint


def start_server(port: int | None = None, *, bridge_port: int | None = None) -> dict[str, object]:
    """Returns its `url`, `port` and `token` once it listens. With `bridge_port`, it serves existing bridges too.

    The port defaults to that of the preferences, and 0 takes any free one. No preference is changed.
    """
    before = endpoint.wanted
    if port is None:
        port = before.http_port if is_server_running() else load_settings().mcp_port
    try:
        endpoint.listen_now(
            Listening(port, before.bridge_port if bridge_port is None else bridge_port, str(notes_folder()))
        )
    except AxiomError:
        endpoint.listen(before)
        raise
    port = endpoint.ports["mcp"] or 0
    return {"url": http_url(port), "port": port, "token": access_token(), "bridge_port": endpoint.ports.get("bridges")}


def stop_server() -> None:
    """Closes both ports. Calls that have not started never will."""
    endpoint.listen_now(Listening())


def restart_server(port: int | None = None) -> dict[str, object]:
    ports = dict(endpoint.ports)
    stop_server()
    return start_server(ports.get("mcp") if port is None else port, bridge_port=ports.get("bridges"))


def is_server_running() -> bool:
    return "mcp" in endpoint.ports


def serve(seconds: float = math.inf) -> None:
    """Runs clients' calls for this long. A Blender with no window has no timers, so a script there must call it."""
    until = time.monotonic() + seconds
    while endpoint.ports and time.monotonic() < until:
        endpoint.tick(wait=0.05)
