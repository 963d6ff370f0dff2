"""Starting and stopping the MCP server from Python. The package's root offers these functions."""

import math
import time

from ...core.errors import AxiomError
from ...core.serving import ListenerConfig, access_token, endpoints_folder, http_url
from ...core.settings import load_settings
from .host import mcp_host


def start_server(port: int | None = None, *, bridge_port: int | None = None) -> dict[str, object]:
    """Returns its `url`, `port` and `token` once it listens. With `bridge_port`, it serves existing bridges too.

    The port defaults to that of the preferences, and 0 takes any free one. No preference is changed.
    """
    before = mcp_host.wanted
    if port is None:
        port = before.http_port if is_server_running() else load_settings().mcp_port
    try:
        mcp_host.listen_now(
            ListenerConfig(port, before.bridge_port if bridge_port is None else bridge_port, str(endpoints_folder()))
        )
    except AxiomError:
        mcp_host.listen(before)
        raise
    port = mcp_host.ports["mcp"] or 0
    return {"url": http_url(port), "port": port, "token": access_token(), "bridge_port": mcp_host.ports.get("bridges")}


def stop_server() -> None:
    """Closes both ports. Calls that have not started never will."""
    mcp_host.listen_now(ListenerConfig())


def restart_server(port: int | None = None) -> dict[str, object]:
    ports = dict(mcp_host.ports)
    stop_server()
    return start_server(ports.get("mcp") if port is None else port, bridge_port=ports.get("bridges"))


def is_server_running() -> bool:
    return "mcp" in mcp_host.ports


def serve(seconds: float = math.inf) -> None:
    """Runs clients' calls for this long. A Blender with no window has no timers, so a script there must call it."""
    until = time.monotonic() + seconds
    while mcp_host.ports and time.monotonic() < until:
        mcp_host.tick(wait=0.05)
