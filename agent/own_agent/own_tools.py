"""Tells an agent's own tools from Axiom's, and puts a use of one into words. The calls are in the protocol's JSON."""

import json

from ...core.report import Json

SERVER_NAME = "axiom"


def is_axioms(product: str, call: Json) -> bool:
    return False


def details(call: Json) -> str:
    """All that the agent says about what it wants to do."""
    parts = [call.get("title", ""), *(place["path"] for place in call.get("locations", ()))]
    if given := call.get("rawInput"):
        parts.append(json.dumps(given, indent=1, ensure_ascii=False))
    for part in call.get("content", ()):
        parts += [part.get("path"), part.get("newText"), part.get("content", {}).get("text")]
    return "\n".join(dict.fromkeys(filter(None, parts)))
