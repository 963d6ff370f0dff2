"""The tools that an MCP client is offered. It can call the others by name too."""

import functools

import mcp_types as types

from ..core.home import tool_catalog
from ..core.serving import TOOL_PREFIX

WAIT_TOOL = "wait"
_WAIT = types.Tool(
    name=TOOL_PREFIX + WAIT_TOOL,
    description="Get the report of a call whose status is pending. withdraw drops it if not started.",
    input_schema={
        "type": "object",
        "properties": {"handle": {"type": "string"}, "withdraw": {"type": "boolean"}},
        "required": ["handle"],
    },
    annotations=types.ToolAnnotations(read_only_hint=True, destructive_hint=False),
)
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


def only_reads(name: str) -> bool:
    return any(tool["name"] == name and tool["effect"] == "reads" for tool in tool_catalog())


@functools.cache
def listed_tools(with_all: bool) -> list[types.Tool]:
    tools = [
        types.Tool(
            name=TOOL_PREFIX + tool["name"],
            description=tool["description"],
            input_schema=tool["schema"],
            annotations=types.ToolAnnotations(
                read_only_hint=tool["effect"] == "reads", destructive_hint=tool["effect"] == "destroys"
            ),
        )
        for tool in tool_catalog()
        if tool["core"] or (with_all and tool["domain"] in _EVERYDAY_DOMAINS)
    ]
    return [*tools, _WAIT]
