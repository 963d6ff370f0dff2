"""The messages and chunks of Chat Completions, which the openai SDK and litellm both use."""

import json
from typing import Any

from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .adapting import with_pictures_from_user
from .facts import whole_number
from .messages import Message, ToolCall
from .served import StreamedReply

# A streamed piece of OpenRouter's `reasoning_details` appends to these fields, and replaces the others.
_APPENDED_FIELDS = ("text", "summary")
_FAILED_ENDINGS = ("error", "network_error", "insufficient_system_resource", "malformed_response")


def encode_messages(system: str, messages: list[Message], *, with_reasoning: bool = False) -> list[Json]:
    shown = with_pictures_from_user(messages)  # A tool's message is text only.
    return [{"role": "system", "content": system}, *(_encode(message, with_reasoning) for message in shown)]


def _content(text: str, urls: list[str]) -> Any:
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *pictures] if pictures else text


def _encode(message: Message, with_reasoning: bool) -> Json:
    if message.wire_role == "tool" and message.answers:
        return {"role": "tool", "content": message.full_text, "tool_call_id": message.answers.id}
    encoded = {"role": message.wire_role, "content": _content(message.full_text, message.picture_urls)}
    if message.role == "assistant" and with_reasoning:
        encoded["reasoning_content"] = ""
    encoded |= message.original.get("message", {})
    if message.native_calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.replayable())},
                **message.original.get("calls", {}).get(call.id, {}),
            }
            for call in message.native_calls
        ]
    return encoded


class ChunkReader:
    def __init__(self, reply: StreamedReply) -> None:
        self._reply = reply
        self._calls_by_index: dict[Any, ToolCall] = {}
        self._vendor_fields: Json = {}
        self._vendor_fields_by_call: dict[str, Json] = {}
        self._is_refusal = False
        reply.message.original = {"message": self._vendor_fields, "calls": self._vendor_fields_by_call}

    def add(self, chunk: Json) -> None:
        if usage := chunk.get("usage"):
            self._reply.message.usage = _usage(usage)
        for choice in chunk.get("choices") or ():
            self._add_delta(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                # litellm and OpenRouter call some failures "stop", and give the vendor's own word beside it.
                native = (choice.get("provider_specific_fields") or choice).get("native_finish_reason")
                if self._is_refusal:
                    self._reply.fault = faults.Refused()
                else:
                    self._reply.fault = _fault_of(str(native)) or _fault_of(reason)

    def _add_delta(self, delta: Json) -> None:
        self._reply.add_reasoning(delta.get("reasoning_content") or delta.get("reasoning"))
        self._reply.add_text(delta.get("content") or delta.get("refusal"))
        self._is_refusal |= bool(delta.get("refusal"))
        if reasoning := delta.get("reasoning_content"):
            self._vendor_fields["reasoning_content"] = self._vendor_fields.get("reasoning_content", "") + reasoning
        for piece in delta.get("reasoning_details") or ():
            _merge_detail(self._vendor_fields.setdefault("reasoning_details", []), piece)
        for piece in delta.get("thinking_blocks") or ():
            _merge_thinking(self._vendor_fields.setdefault("thinking_blocks", []), piece)
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _add_to_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        call = self._calls_by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none, and tell them apart by id alone.
        if call is None or (function.get("name") and piece.get("id") not in (None, "", call.id)):
            call = self._calls_by_index[piece.get("index")] = ToolCall("", "")
            call.id = piece.get("id") or call.id
            self._reply.message.calls.append(call)
        call.name = function.get("name") or call.name
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        # Gemini's signature, from litellm and from Google's own compatible endpoint.
        for name in ("provider_specific_fields", "extra_content"):
            if piece.get(name):
                self._vendor_fields_by_call.setdefault(call.id, {})[name] = piece[name]


def _merge_detail(details: list[Json], piece: Json) -> None:
    if piece.get("type") != "reasoning.encrypted":  # An encrypted piece is complete in itself.
        for detail in details:
            if (detail.get("index"), detail.get("type")) == (piece.get("index"), piece.get("type")):
                for name, value in piece.items():
                    if value:
                        detail[name] = (detail.get(name) or "") + value if name in _APPENDED_FIELDS else value
                return
    details.append(dict(piece))


def _merge_thinking(blocks: list[Json], piece: Json) -> None:
    """Joins the pieces of Claude's thinking blocks, as litellm streams them. A signature ends a block."""
    if blocks and blocks[-1]["type"] == piece["type"] == "thinking" and not blocks[-1].get("signature"):
        blocks[-1]["thinking"] = (blocks[-1].get("thinking") or "") + (piece.get("thinking") or "")
        blocks[-1]["signature"] = piece.get("signature")
    else:
        blocks.append(dict(piece))


def _fault_of(finish_reason: str) -> faults.ModelError | None:
    if finish_reason.lower() in _FAILED_ENDINGS:
        return faults.cut_off()
    if finish_reason.lower() == "malformed_function_call":
        return faults.MalformedCall("malformed function call")
    return {"length": faults.too_long(), "content_filter": faults.Refused()}.get(finish_reason)


def _usage(counts: Json) -> Usage | None:
    details = counts.get("prompt_tokens_details") or {}
    cost = counts.get("cost")  # OpenRouter's own figure.
    usage = Usage(
        whole_number(counts.get("prompt_tokens")) or 0,
        whole_number(details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens")) or 0,
        whole_number(details.get("cache_write_tokens") or counts.get("cache_creation_input_tokens")) or 0,
        whole_number(counts.get("completion_tokens")) or 0,
        cost if isinstance(cost, int | float) else None,
    )
    return usage if usage.tokens else None
