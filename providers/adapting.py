"""The history and the tools, changed into what one model accepts."""

import itertools
from dataclasses import replace

from ..core.report import Json
from .messages import Message, ToolCall

_TOOL_PICTURES = "The pictures from those tool results:"
_UNSEEN_PICTURE = "\n(A picture came with this, but this model cannot see pictures. Do not guess what it shows.)"


def history_for(author: str, messages: list[Message], *, can_see: bool) -> list[Message]:
    shown = []
    calls: list[ToolCall] = []
    for position, message in enumerate(messages):
        if message.role == "assistant":
            if message.author != author:
                message = _portable(message, position)
            calls = list(message.calls)
        elif message.answers and calls:  # Results come in their calls' order.
            message = replace(message, answers=calls.pop(0))
        if message.pictures and not can_see:
            message = replace(message, text=message.text + _UNSEEN_PICTURE, pictures=[])
        shown.append(message)
    return shown


def _portable(reply: Message, position: int) -> Message:
    """Strips what only the reply's author accepts. Call ids get nine letters and digits, which all vendors accept."""
    calls = [replace(call, id=f"c{position:05}{number:03}") for number, call in enumerate(reply.calls)]
    return replace(reply, calls=calls, reasoning="", original={})


def with_pictures_from_user(messages: list[Message], *, after_reply: bool = False) -> list[Message]:
    """Moves the pictures of tools' results to a user's message. Nothing may come between the results of one reply."""
    shown = []
    for role, group in itertools.groupby(messages, lambda message: message.wire_role):
        run = list(group)
        if role == "tool" and (pictures := [picture for message in run for picture in message.pictures]):
            run = [replace(message, pictures=[]) for message in run]
            if after_reply:
                run.append(Message("assistant", "(Waiting for the pictures.)"))
            run.append(Message("user", _TOOL_PICTURES, pictures=pictures))
        shown += run
    return shown


def with_open_objects_as_text(tools: list[Json]) -> list[Json]:
    """Gemini is reported to refuse an object that lists no properties. Axiom reads such an argument from text too."""
    return [tool | {"schema": _with_parts_adapted(tool["schema"])} for tool in tools]


def _adapted(schema: Json) -> Json:
    if schema.get("type") == "object" and not schema.get("properties"):
        description = "; ".join(filter(None, ("a JSON object, as text", schema.get("description"))))
        return {"type": "string", "description": description}
    return _with_parts_adapted(schema)


def _with_parts_adapted(schema: Json) -> Json:
    if "properties" in schema:
        return schema | {"properties": {name: _adapted(part) for name, part in schema["properties"].items()}}
    return schema | {"items": _adapted(schema["items"])} if "items" in schema else schema
