"""Axiom, the assistant in Blender's sidebar.

The worker and the command line import this package too, so nothing here may import bpy at load time.
"""

from typing import Any

_SERVER_FUNCTIONS = ("start_server", "stop_server", "restart_server", "is_server_running", "serve")


def __getattr__(name: str) -> Any:
    """Loads the MCP server's functions on first use."""
    if name not in _SERVER_FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .axiom_addon.mcp_host import control

    return getattr(control, name)


def script_tools() -> Any:
    """Returns the `tools` of an exported script. Scripts that users have exported depend on this name."""
    from .axiom_addon.session.exported_tools import ExportedTools

    return ExportedTools()


def register() -> None:
    from .axiom_addon import ui

    ui.register()


def unregister() -> None:
    from .axiom_addon import ui

    ui.unregister()
