"""The tools' reference page, and the comparison that keeps their schemas compatible."""

import inspect
import itertools
import json
from pathlib import Path

from axiom.axiom_addon.tools import find_tool

ROOT = Path(__file__).parents[2]
CATALOG = ROOT / "data/tool_catalog.json"
REFERENCE = ROOT / "docs/tool-reference.md"
HEAD = """# Tool reference

`.dev/write_tool_reference.py` writes this page from the tools' own signatures. [Tools](tools.md) has their conventions
and limits. Required arguments are in bold.
"""


def _kind(schema):
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if schema["type"] == "array":
        return f"{schema.get('maxItems', 'list of')} ({_kind(schema['items'])})"
    return schema["type"]


def _arguments(schema, defaults, indent=""):
    for name, entry in schema["properties"].items():
        shown = f"**`{name}`**" if name in schema.get("required", ()) else f"`{name}`"
        default = f" = `{json.dumps(defaults[name])}`" if name in defaults else ""
        about = f": {entry['description']}" if "description" in entry else ""
        yield f"{indent}- {shown} [{_kind(entry)}]{default}{about}"
        if "properties" in (inner := entry.get("items", entry)):
            yield from _arguments(inner, {}, indent + "  ")


def _defaults(name):
    parameters = inspect.signature(find_tool(name).function).parameters
    return {key: entry.default for key, entry in parameters.items() if entry.default not in (None, entry.empty)}


def reference(catalog):
    parts = [HEAD]
    ordered = sorted(catalog, key=lambda tool: (tool["domain"], tool["name"]))
    for domain, tools in itertools.groupby(ordered, key=lambda tool: tool["domain"]):
        parts.append(f"## {domain}\n")
        for tool in tools:
            parts.append(f"### `{tool['name']}` ({tool['effect']}{', core' * tool['core']})\n\n{tool['description']}\n")
            if listed := list(_arguments(tool["schema"], _defaults(tool["name"]))):
                parts.append("\n".join(listed) + "\n")
    return "\n".join(parts)


def by_name(catalog):
    return {tool["name"]: tool for tool in sorted(catalog, key=lambda tool: tool["name"])}


def _accepts(new, old):
    if "anyOf" in old:
        return all(_accepts(new, option) for option in old["anyOf"])
    if "anyOf" in new:
        return any(_accepts(option, old) for option in new["anyOf"])
    known = old.get("properties", {})
    return (
        all(new.get(key) == old.get(key) for key in ("type", "minItems", "maxItems"))
        and ("enum" not in new or set(old.get("enum", [None])) <= set(new["enum"]))
        and set(new.get("required", ())) <= set(old.get("required", ()))
        and ("items" not in old or _accepts(new["items"], old["items"]))
        and list(new.get("properties", {}))[: len(known)] == list(known)  # Scripts pass arguments by position too.
        and all(_accepts(new["properties"][name], entry) for name, entry in known.items())
    )


def breaks(old, new):
    """The tools that no longer take every call that they took."""
    return [name for name in old if name not in new or not _accepts(new[name]["schema"], old[name]["schema"])]
