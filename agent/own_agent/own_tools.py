"""Tells an agent's own tools from Axiom's, and puts a use of one into words. The calls are in the protocol's JSON."""

import json
import re

from ...core.report import Json
from ...core.serving import TOOL_PREFIX

# Not "blender" or "axiom", which may already be among the agent's servers.
SERVER_NAME = "axiom3d"
_FULL_NAME = re.compile(rf"(mcp_+)?{SERVER_NAME}_+{TOOL_PREFIX}\w+")


def is_axioms(product: str, call: Json) -> bool:
    """The protocol does not say which server a tool is from, and a title may be the model's own words.

    So this reads the field where each agent itself puts the tool's name. With any other agent the answer is no.
    """
    match product, call:
        case _, {"_meta": {"claudeCode": {"toolName": str(name)}} | {"toolName": str(name)}}:
            return bool(_FULL_NAME.fullmatch(name))
        case _, {"_meta": {"is_mcp_tool_call": True}, "rawInput": {"server": server}}:
            return bool(server == SERVER_NAME)
        case "gemini-cli", {"kind": "other", "toolCallId": name}:
            return bool(_FULL_NAME.match(name))
        case "OpenCode", {"kind": "other", "title": name}:
            return bool(_FULL_NAME.fullmatch(name))
    return False


def details(call: Json) -> str:
    """All that the agent says about what it wants to do."""
    parts = [call.get("title", ""), *(place["path"] for place in call.get("locations", ()))]
    if given := call.get("rawInput"):
        parts.append(json.dumps(given, indent=1, ensure_ascii=False))
    for part in call.get("content", ()):
        parts += [part.get("path"), part.get("newText"), part.get("content", {}).get("text")]
    return "\n".join(dict.fromkeys(filter(None, parts))) or "(The agent does not say what for.)"
