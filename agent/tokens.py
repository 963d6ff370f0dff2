"""Estimates of how much of a model's context something takes. The provider's own counts correct them afterwards."""

import functools
import json
import os
from typing import Any

from ..core.report import Json
from ..core.wire import as_offered
from ..providers.facts import litellm_folder
from ..providers.messages import Message

PICTURE_TOKENS = 1_500
_MESSAGE_TOKENS = 8
# tiktoken's time grows with the square of the length of text without spaces, so text is counted in slices.
_SLICE_CHARACTERS = 2_000


@functools.cache
def _encoding() -> Any:
    import tiktoken

    # litellm ships the encodings, which tiktoken would otherwise download.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm_folder() / "litellm_core_utils/tokenizers")
    return tiktoken.get_encoding("o200k_base")


@functools.lru_cache(maxsize=4_000)
def count(text: str) -> int:
    slices = (text[start : start + _SLICE_CHARACTERS] for start in range(0, len(text), _SLICE_CHARACTERS))
    return sum(len(_encoding().encode_ordinary(part)) for part in slices)


def fixed_text(system: str, tools: list[Json]) -> str:
    """The text that goes with every request besides the messages."""
    return system + json.dumps(as_offered(tools))


def _text_of(message: Message) -> str:
    return message.full_text + message.reasoning + "".join(call.name + call.arguments for call in message.calls)


def _overhead(message: Message) -> int:
    return _MESSAGE_TOKENS + PICTURE_TOKENS * len(message.pictures)


def count_message(message: Message) -> int:
    return count(_text_of(message)) + _overhead(message)


def count_messages(messages: list[Message]) -> int:
    return sum(map(count_message, messages))


def estimate(fixed: str, messages: list[Message]) -> int:
    return count(fixed) + count_messages(messages)


def upper_bound(fixed: str, messages: list[Message]) -> int:
    """Counts bytes, as no token is shorter. That spares most requests the half second that tiktoken takes to load."""
    texts = (fixed, *map(_text_of, messages))
    return sum(len(text.encode(errors="replace")) for text in texts) + sum(map(_overhead, messages))
