"""The JSON schema that a plan must fit. It narrows each choice to what the request spells out, where it does.

A small model tends to copy a value from an example. It cannot when the request's own are the only ones on offer.
"""

import re

from ..core.colors import css_colors
from ..core.report import Json

_MAX_PLAN_STEPS = 12
_MAX_OFFERED_VALUES = 40
NUMBER = r"(?<![\w#.])-?\d{1,9}(?:\.\d{1,9})?"
_TRIPLE = re.compile(rf"({NUMBER})[,\s]+({NUMBER})[,\s]+({NUMBER})")
_GIVEN_NAME = re.compile(r'\b(?:named|called|name it|call it) (?:"([^"]{1,60})"|(\w{1,60}))')


def colors_in(request: str) -> list[str]:
    words = re.findall(r"#[0-9a-f]{6}\b|[a-z]+", request.casefold())
    found = []
    for previous, word in zip(["", *words], words, strict=False):
        if previous + word in css_colors():  # "dark green" is one colour.
            found.append(previous + word)
        elif word in css_colors() or word.startswith("#"):
            found.append(word)
    return list(dict.fromkeys(found))[:_MAX_OFFERED_VALUES]


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)


def _narrowed(name: str, schema: Json, request: str) -> Json | None:
    """The choices that the request gives for one argument, or None if it gives none."""
    if "enum" in schema:
        spelt = [item for item in schema["enum"] if re.search(rf"\b{item.replace('_', ' ?')}s?\b", request, re.I)]
        return {"enum": spelt} if spelt else None
    if name == "color" and (colors := colors_in(request)):
        return {"enum": colors}
    if name == "location" and (triples := _TRIPLE.findall(request)):
        return {"enum": [list(map(_number, triple)) for triple in triples[:_MAX_OFFERED_VALUES]]}
    if name == "name" and (names := _GIVEN_NAME.findall(request)):
        return {"enum": [quoted or word for quoted, word in names[:_MAX_OFFERED_VALUES]]}
    return None


def _step_schema(tool: Json, request: str, names: list[str]) -> Json | None:
    properties, required = dict(tool["schema"]["properties"]), list(tool["schema"].get("required", ()))
    for name, schema in properties.items():
        if narrowed := _narrowed(name, schema, request):
            properties[name] = narrowed
            if len(narrowed["enum"]) == 1 and name not in required:
                required.append(name)
    mentioned = [name for name in names if name.casefold() in request.casefold()]
    if "object_name" in properties:
        if not names:
            return None
        properties["object_name"] = {"enum": mentioned or names}
    if "object_names" in properties:
        if not mentioned:  # A weak plan must not delete what the request did not mention.
            return None
        properties["object_names"] = {"type": "array", "items": {"enum": mentioned}, "minItems": 1, "maxItems": 20}
    step = {
        "tool": {"enum": [tool["name"]]},
        "args": {"type": "object", "properties": properties, "required": required},
    }
    return {"type": "object", "properties": step, "required": ["tool", "args"]}


def plan_schema(tools: list[Json], request: str, object_names: list[str]) -> Json:
    choices = [schema for tool in tools if (schema := _step_schema(tool, request, object_names))]
    steps = {"type": "array", "items": {"anyOf": choices}, "maxItems": _MAX_PLAN_STEPS} if choices else {"enum": [[]]}
    return {"type": "object", "properties": {"steps": steps}, "required": ["steps"]}
