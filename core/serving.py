"""What Blender, the worker and `axiom mcp` share about serving outside clients."""

import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from .home import home, write_atomically
from .report import Json, Report
from .versioned_json import parse_versioned, reading

FORMAT_VERSION = 1
TOOL_PREFIX = "blender_"
TOKEN_VARIABLE = "AXIOM_MCP_TOKEN"
MAX_REQUEST_BYTES = 10 * 2**20
# A call that Blender has not started within this time is dropped.
WAIT_SECONDS = 120


@dataclass(frozen=True)
class ListenerConfig:
    """The ports that the worker listens on. None turns a listener off, and 0 picks any free port."""

    http_port: int | None = None
    bridge_port: int | None = None
    # Where to write the file that lets `axiom mcp` find this Blender. With None, no file is written.
    endpoints_folder: str | None = None

    def __bool__(self) -> bool:
        return self != ListenerConfig()


def endpoints_folder() -> Path:
    return home() / "endpoints"


def http_url(port: int) -> str:
    return f"http://127.0.0.1:{port}/mcp"


def access_token() -> str:
    """Returns the MCP server's token. The token is stored, so that clients still work after Blender restarts."""
    if given := os.environ.get(TOKEN_VARIABLE, "").strip():
        return given
    path = home() / "mcp.json"
    if not path.exists():
        content = {"version": FORMAT_VERSION, "token": secrets.token_urlsafe(32)}
        write_atomically(path, json.dumps(content), private=True)
    with reading(path, "Delete it to get a new token."):
        token: str = parse_versioned(path.read_bytes(), FORMAT_VERSION, {"token": str})["token"].strip()
        if not token:
            raise ValueError("the token is empty")
    return token


def failure(message: str, status: str = "error") -> Json:
    """The report of a call that never reached Blender, or never came back."""
    return Report(hints=[message]).to_json() | {"status": status}
