"""Cuts a report down to what a client accepts. Claude's desktop apps refuse a result over 1 MB."""

import json
from typing import Any

from ..core.report import Json
from ..safety.truncation import cut_to, size_of

MAX_RESULT_BYTES = 900_000
# Kept free for the JSON-RPC message around the result, and for the hints that say what was left out.
_RESERVED_BYTES = 5_000
_BYTES_AROUND_PICTURE = 100
# A text that is longer than this gives way to the pictures.
_TEXT_BYTES_BEFORE_PICTURES = 100_000


def fitted(report: Json) -> Json:
    """Returns a copy of the report whose result stays under MAX_RESULT_BYTES, with hints on what is missing."""
    fields = dict(report)
    pictures = fields.pop("pictures", [])
    room = MAX_RESULT_BYTES - _RESERVED_BYTES
    for_text = min(_sent_size(fields), _TEXT_BYTES_BEFORE_PICTURES)
    kept, missing, hints = [], [], []
    for number, picture in enumerate(pictures, 1):
        if (size := len(picture) + _BYTES_AROUND_PICTURE) <= room - for_text:
            kept.append(picture)
            room -= size
        else:
            missing.append(str(number))
    if missing:
        hints.append(
            f"Of {len(pictures)} pictures, these were too large to send and are left out: number {', '.join(missing)}. "
            "To see them, ask for fewer or smaller pictures in a call that changes nothing."
        )
    if shortened := _shorten(fields, room):
        hints.append(
            f"This report was too large to send, so these parts are cut where marked: {', '.join(shortened)}. "
            "That does not affect what the call did."
        )
    return fields | {"hints": [*fields["hints"], *hints], "pictures": kept}


def _sent_size(value: Any) -> int:
    """The text is JSON inside JSON, so it is escaped twice. Some transports also escape all that is not ASCII."""
    return len(json.dumps(json.dumps(value, ensure_ascii=False)))


def _shorten(fields: Json, room: int) -> list[str]:
    """Halves the largest field until all fit, and returns the names of those that were cut."""
    whole, limits = dict(fields), dict[str, int]()
    while _sent_size(fields) > room:
        name = max(fields, key=lambda name: _sent_size(fields[name]))
        # Starting from the whole value keeps the counts in the marks true.
        limits[name] = min(room, size_of(fields[name]) // 2)
        value = whole[name]
        fields[name] = _ends_of(value, limits[name]) if isinstance(value, str) else cut_to(value, limits[name])
    return list(limits)


def _ends_of(text: str, limit: int) -> str:
    """Keeps the end too, since that is where a traceback gives its cause."""
    count = len(text) * limit // size_of(text) // 2
    while size_of(text[:count] + text[len(text) - count :]) > limit:  # The ends may hold the widest characters.
        count //= 2
    return f"{text[:count]}[... {len(text) - 2 * count:,} characters left out ...]{text[len(text) - count :]}"
