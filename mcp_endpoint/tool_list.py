"""The tools that an MCP client is offered. It can call the others by name too."""

import functools
import json

import mcp_types as types

from ..core.home import PACKAGE_ROOT
from ..core.serving import TOOL_PREFIX

# VS Code refuses a request with over 128 tools, its own included, so List All Tools adds only these domains.
_EVERYDAY_DOMAINS = (
    "analysis",
    "animation",
    "assets",
    "files",
    "materials",
    "modeling",
    "nodes",
    "render",
    "scene",
    "uv",
)


@functools.cache
def listed_tools(with_all: bool) -> list[types.Tool]:
    """Reads the tools from a file, since clients ask for the list before any Blender is open."""
    catalog = json.loads((PACKAGE_ROOT / "data/tool_catalog.json").read_bytes())
    return [
        types.Tool(
            name=TOOL_PREFIX + tool["name"],
            description=tool["description"],
            input_schema=tool["schema"],
            annotations=types.ToolAnnotations(
                read_only_hint=tool["effect"] == "reads", destructive_hint=tool["effect"] == "destroys"
            ),
        )
        for tool in catalog
        if tool["core"] or (with_all and tool["domain"] in _EVERYDAY_DOMAINS)
    ]
