"""The text that adds Axiom to each MCP client's configuration file."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ...core.report import Json

# Longer than Codex's own 60 s, since a call may wait for the user.
_CODEX_CALL_SECONDS = 900


@dataclass(frozen=True)
class Client:
    file: str
    # Makes the configuration's text from the command that serves MCP on stdio.
    text: Callable[[list[str]], str]


def _json(content: Json) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False)


def _most_clients(command: list[str]) -> str:
    return _json({"mcpServers": {"blender": {"command": command[0], "args": command[1:]}}})


def _vs_code(command: list[str]) -> str:
    return _json({"servers": {"blender": {"type": "stdio", "command": command[0], "args": command[1:]}}})


def _opencode(command: list[str]) -> str:
    return _json({"mcp": {"blender": {"type": "local", "command": command}}})


def _codex(command: list[str]) -> str:
    settings = {"command": command[0], "args": command[1:], "tool_timeout_sec": _CODEX_CALL_SECONDS}
    lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items())
    return "[mcp_servers.blender]\n" + "".join(lines)


CLIENTS = {
    "Claude Desktop": Client("claude_desktop_config.json", _most_clients),
    "Claude Code": Client(".mcp.json", _most_clients),
    "Cursor": Client("~/.cursor/mcp.json", _most_clients),
    "VS Code": Client(".vscode/mcp.json", _vs_code),
    "Codex": Client("~/.codex/config.toml", _codex),
    "opencode": Client("opencode.json", _opencode),
}


def over_http(url: str, token: str) -> str:
    return _json(
        {"mcpServers": {"blender": {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}}}
    )
