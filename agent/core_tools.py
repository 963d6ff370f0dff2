"""The tools that go with every request, in few words. A model on a CPU reads about fifty bytes a second."""

import re

from ..core.report import Json

# A call that breaks a limit is told of it.
_LIMITS = re.compile(r"(?:^|; )-?[\d.e+]+ to [\d.e+]+$")


def core_tools(catalog: list[Json]) -> list[Json]:
    """A rare argument is only named, in the description. find_tools has the whole schema."""
    return [_brief(tool) for tool in sorted(catalog, key=lambda tool: tool["name"]) if tool["core"]]


def _brief(tool: Json) -> Json:
    rare, schema = tool.get("rare", ()), tool["schema"]
    usual = {name: part for name, part in schema["properties"].items() if name not in rare}
    description = tool["description"] + (f" Also takes {', '.join(rare)}." if rare else "")
    return tool | {"description": description, "schema": _without_limits(schema | {"properties": usual})}


def _without_limits(schema: Json) -> Json:
    brief = {key: value for key, value in schema.items() if key not in ("minItems", "maxItems", "description")}
    if description := _LIMITS.sub("", schema.get("description", "")):
        brief["description"] = description
    if "properties" in schema:
        brief["properties"] = {name: _without_limits(part) for name, part in schema["properties"].items()}
    if "anyOf" in schema:
        brief["anyOf"] = list(map(_without_limits, schema["anyOf"]))
        if brief["anyOf"][0] == {"type": "string"}:  # A list can be given as text too.
            brief |= brief.pop("anyOf")[0]
    if "items" in schema:
        brief["items"] = _without_limits(schema["items"])
    return brief
