"""What a reply's text asks Axiom to do: a fence marked `run`, or calls in the tags that open models are trained on.

All other code, and any call that is quoted or only thought about, is there to be read.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from ..core.markdown import PYTHON_NAMES, Block, blocks
from ..core.report import Json
from ..providers.messages import ToolCall

_MAX_TRIES = 100
# A tag opens a line, or follows a sentence with no space. Four spaces before a line make it an example in Markdown.
_OPENING = re.compile(r"(?:^ {0,3}|(?<=[.!?\u3002]))(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=)", re.M)
_RUN_MARGIN = re.compile(r" {0,3}[`~]")
_TAGS = ("<tool_call>", "</tool_call>", "</function>", "[TOOL_CALLS]", "<|python_tag|>")
_WRAPPING = re.compile(
    r"(?:<tool_call>(?:\s*```(?:json)?)?|(?:```\s*)?</tool_call>|\[TOOL_CALLS\]|<\|\w+\|>|[\s\[\],;])*"
)
# Qwen's and Llama's XML, Mistral's marker, and the JSON object that most others write.
_CALL = re.compile(r"<function=(?P<xml>\w+)>|(?P<marked>\w+)\[ARGS\]|\{")
_NAME = re.compile(r'\{\s*"name"\s*:\s*"(\w+)"')
_THOUGHT_TAG = re.compile(r"[<\[](?P<closes>/?)(?:think|thinking|thought|reasoning)[>\]]", re.IGNORECASE)


def _outside_thoughts(text: str) -> list[Block]:
    """The Markdown blocks of the text that are outside any thought."""
    kept: list[Block] = []
    is_thinking = False
    for block in blocks(text):
        start = block.start
        for tag in () if block.is_code else _THOUGHT_TAG.finditer(text, block.start, block.end):
            is_thinking, start = not tag["closes"], tag.end()
            if tag["closes"]:  # A server's template may have written the opening tag.
                kept.clear()
        if not is_thinking:
            kept.append(block if start == block.start else Block(text[start : block.end], start, block.end))
    return kept


def code_to_run(text: str) -> str:
    """The code of all closed fences that are marked `run`."""
    return "\n".join(
        block.text
        for block in _outside_thoughts(text)
        if block.is_closed and set(block.info) - PYTHON_NAMES == {"run"} and _RUN_MARGIN.match(text, block.start)
    )


def closing_calls(text: str, schemas: Mapping[str, Json]) -> tuple[str, list[ToolCall]]:
    """Splits a reply into its words and the tagged calls that end it. Only the tools in `schemas` count.

    A model that calls a tool stops to wait for the result. If it talks on, it was quoting.
    """
    prose = (block for block in _outside_thoughts(text) if not block.is_code)
    openings = (tag for block in prose for tag in _OPENING.finditer(text, block.start, block.end))
    for opening in islice(openings, _MAX_TRIES):
        words = text[: opening.start()].rstrip()
        if not words.endswith(_TAGS) and (calls := _calls_to_end(text, opening.start(), schemas)):
            return words, calls
    return text, []


def _calls_to_end(text: str, position: int, schemas: Mapping[str, Json]) -> list[ToolCall]:
    calls = []
    while (wrapping := _WRAPPING.match(text, position)) and wrapping.end() < len(text):
        if not (start := _CALL.match(text, wrapping.end())):
            return []
        name, arguments, position = _parse_call(text, start, schemas)
        if arguments is None:
            return []
        if name in schemas:
            calls.append(ToolCall(name, arguments))
    return calls


def _parse_call(text: str, start: re.Match[str], schemas: Mapping[str, Json]) -> tuple[str, str | None, int]:
    """Returns the tool's name, its arguments as JSON or None if this is no call, and where the call ends."""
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
        if named and closing:
            return named[1], body, start.start() + len(body)
        return "", None, start.end()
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
