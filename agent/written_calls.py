"""Tool calls that a model wrote out in its reply, in the forms that open models are trained on."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..core.report import Json
from ..providers.messages import ToolCall

_MAX_CALLS = 100
# Qwen's and Llama's XML, Mistral's markers, and the JSON object that most others write.
_START = re.compile(
    r'<function=(?P<xml>\w+)>|\[TOOL_CALLS\]\s*(?P<marked>\w+)\[ARGS\]|\{\s*"(?:name|tool|arguments|parameters)"\s*:'
)
_NAME = re.compile(r'\{\s*"name"\s*:\s*"(\w+)"')
_TAG = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_WRAPPING = re.compile(rf"(?:{_TAG.pattern}|```(?:json)?|[\s\[\],;])*")
_SHOWN = re.compile(r"```text\b.*?(?:```|$)", re.DOTALL)


@dataclass(frozen=True)
class WrittenCall:
    call: ToolCall
    start: int
    end: int
    # A bare object may be a mere illustration.
    is_tagged: bool


def written_calls(text: str, schemas: Mapping[str, Json]) -> list[WrittenCall]:
    """Only of the tools in `schemas`, and not from a ```text block."""
    text = _SHOWN.sub(lambda block: " " * len(block[0]), text)
    found, position = [], 0
    for _ in range(_MAX_CALLS):
        if not (start := _START.search(text, position)):
            break
        is_tagged = bool(start["xml"] or start["marked"] or _TAG.search(text, position, start.start()))
        name, arguments, position = _read(text, start, schemas)
        if name in schemas and (arguments is not None):
            found.append(WrittenCall(ToolCall(name, arguments), start.start(), position, is_tagged))
    return found


def _read(text: str, start: re.Match[str], schemas: Mapping[str, Json]) -> tuple[str, str | None, int]:
    """The tool's name, its arguments as JSON, and where the call ends."""
    if name := start["xml"]:
        body, closing, _ = text[start.end() :].partition("</function>")
        arguments = body if "<parameter=" not in body else json.dumps(dict(_parameters(body, schemas.get(name, {}))))
        return name, arguments if closing else None, start.end() + len(body + closing)
    try:
        content, end = json.JSONDecoder(strict=False).raw_decode(
            text, start.end() if start["marked"] else start.start()
        )
    except (ValueError, RecursionError):
        # A broken call is passed on, so that the model hears what is wrong with it.
        body, closing, _ = text[start.start() :].partition("</tool_call>")
        named = _NAME.match(body)
        return (named[1], body, start.start() + len(body)) if named and closing else ("", None, start.end())
    if start["marked"]:
        return start["marked"], json.dumps(content), end
    given = next((content[key] for key in ("arguments", "parameters", "args") if key in content), None)
    written = given if given is None or isinstance(given, str) else json.dumps(given)
    return str(content.get("name") or content.get("tool")), written, end


def _parameters(body: str, schema: Json) -> Iterator[tuple[str, Any]]:
    for part in body.split("<parameter=")[1:]:
        name, _, rest = part.partition(">")
        value = rest.partition("</parameter>")[0].strip("\r\n")
        if schema.get("properties", {}).get(name, {}).get("type") != "string":
            with suppress(ValueError, RecursionError):
                value = json.loads(value.lower() if value in ("True", "False") else value)
        yield name, value


def closing_calls(text: str, found: list[WrittenCall]) -> list[WrittenCall]:
    """Those with which the text ends. Earlier in a thought, a call is only being considered."""
    end, first = len(text), len(found)
    while first and _WRAPPING.fullmatch(text, found[first - 1].end, end):
        first -= 1
        end = found[first].start
    return found[first:]


def without(text: str, found: list[WrittenCall]) -> str:
    edges = [0, *(edge for written in found for edge in (written.start, written.end)), len(text)]
    parts = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    prose = (
        re.sub(rf"{_TAG.pattern}|```(?:json)?", "", part).strip() for part in parts if not _WRAPPING.fullmatch(part)
    )
    return "\n".join(prose)
