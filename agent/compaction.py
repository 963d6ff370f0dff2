"""Shortens a conversation that has filled the model's context. What matters least is dropped first."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ..providers.messages import Message
from . import tokens
from .conversation import latest_request

_SHORT_OUTPUT_CHARACTERS = 400
_SHORT_NEWEST_CHARACTERS = 1_500
_REMOVED_PICTURE = "\n(Its picture was removed to save room.)"

Summariser = Callable[[list[Message]], Awaitable[str]]


@dataclass
class Compaction:
    messages: list[Message]
    # What was dropped, in words for the user.
    losses: list[str]


def clipped(text: str, characters: int) -> str:
    """The text with its middle left out, if it is clearly longer than `characters`."""
    if len(text) <= characters + 100:  # So that clipping twice changes nothing.
        return text
    half = characters // 2
    gap = f"\n[... {len(text) - 2 * half:,} characters left out to save room ...]\n"
    return text[:half] + gap + text[len(text) - half :]


def _shortened(message: Message, characters: int) -> Message:
    if message.role == "assistant":
        return message
    text = clipped(message.text, characters) if message.role == "tool" else message.text
    if message.pictures:
        text += _REMOVED_PICTURE
    # An old scene and old docs mislead more than they help.
    return replace(message, text=text, pictures=[], context="")


async def compact(messages: list[Message], limit: int, summarise: Summariser) -> Compaction:
    """Shortens to well below `limit` tokens. Every edit empties the provider's cache, so edits should be rare."""
    target = limit * 2 // 3
    request = latest_request(messages)
    newest = max(position for position, message in enumerate(messages) if message.role != "tool")
    kept, size, losses = list(messages), tokens.count_messages(messages), []

    def shorten(positions: range, characters: int, goal: int, loss: str) -> None:
        nonlocal size
        for position in positions:
            shorter = _shortened(kept[position], characters)
            if size > goal and shorter != kept[position]:
                size += tokens.count_message(shorter) - tokens.count_message(kept[position])
                kept[position] = shorter
                losses.append(loss)

    old_loss = "shortened old tool output and pictures"
    shorten(range(request), _SHORT_OUTPUT_CHARACTERS, target, old_loss)
    shorten(range(request + 1, newest), _SHORT_OUTPUT_CHARACTERS, target, old_loss)
    if size > (target + limit) // 2 and (cut := _place_to_cut(kept, request, newest, target // 2)):
        # A cut inside the present request keeps the artist's own words, at the head.
        opening, rest = (kept[request], kept[cut:]) if cut > request else (kept[cut], kept[cut + 1 :])
        summarised = [replace(opening, summary=await summarise(kept[:cut])), *rest]
        if (smaller := tokens.count_messages(summarised)) < size:
            kept, size = summarised, smaller
            losses.append("summarised its earlier part")
    # Output that the model has not yet seen is shortened last, and only as far as is needed.
    shorten(range(len(kept) - 1, -1, -1), _SHORT_NEWEST_CHARACTERS, limit, "shortened the newest output")
    return Compaction(kept, list(dict.fromkeys(losses)))


def _place_to_cut(messages: list[Message], request: int, newest: int, room: int) -> int | None:
    """Where the longest tail that fits in `room` starts.

    That is at a request, or at a reply to the present request, so that no result is parted from its call.
    """
    places = [
        p
        for p in range(1, newest + 1)
        if messages[p].role == "user" or (p > request and messages[p].role == "assistant")
    ]
    if request == 0 and places[:1] == [1]:  # Only the request lies before that cut, and it is kept anyway.
        places.pop(0)
    size, fitting = 0, set()
    for position in range(len(messages) - 1, 0, -1):
        size += tokens.count_message(messages[position])
        if size <= room:
            fitting.add(position)
    if not places:
        return None
    return next((place for place in places if place in fitting), places[-1])


def transcript(messages: list[Message], room: int) -> str:
    """The messages as JSON lines, in at most `room` tokens. It has no native tool calls, so any model can read it."""
    characters = 4_000
    while True:
        lines = []
        for message in messages:
            calls = "".join(f" {call.name}({call.arguments})" for call in message.calls)
            if message.summary:
                lines.append({"earlier notes": message.summary})
            lines.append({message.role: clipped(message.text + calls, characters)})
        text = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
        size = tokens.count(text)
        if size <= room:
            return text
        if characters < 100:
            return clipped(text, len(text) * room // size * 9 // 10)
        characters //= 2
