"""OpenAI's Chat Completions format, which most servers speak."""

import json
from typing import Any

import httpx2
import openai

from ..core.report import Json
from . import faults
from .http import TIMEOUT, client_for
from .messages import Message, OnDelta, ToolCall, function_tools


class ChatCompletionsModel:
    def __init__(self, address: str, model: str, key: str | None) -> None:
        self.address, self.model, self._key = address, model, key
        self._client = openai.AsyncOpenAI(
            base_url=address, api_key=key or "none", http_client=client_for(address), timeout=TIMEOUT, max_retries=0
        )

    async def available_models(self) -> list[str]:
        try:
            return [model.id async for model in self._client.models.list(timeout=10)]
        except openai.APIConnectionError:
            raise faults.unreachable(self.address) from None
        except (openai.APIError, AttributeError, TypeError, ValueError):  # Listing is optional for a server.
            return []

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        request: Json = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, *map(_encode, messages)],
        }
        if tools:
            request["tools"] = function_tools(tools)
        reply = _Reply(on_delta)
        try:
            async with await self._client.chat.completions.create(stream=True, **request) as stream:
                async for chunk in stream:
                    reply.add(chunk.to_dict(warnings=False))
        except openai.APIConnectionError:
            raise (faults.cut_off() if reply.has_begun else faults.unreachable(self.address)) from None
        except openai.APIError as error:
            raise await self._explain(error) from None
        except (httpx2.HTTPError, ValueError):
            raise faults.cut_off() from None
        return reply.finished()

    async def _explain(self, error: openai.APIError) -> faults.ModelError:
        status = getattr(error, "status_code", None)
        detail = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or error)
        fault = faults.rejected(self.address, status, detail.replace(self._key, "[key]") if self._key else detail)
        if not isinstance(fault, faults.ToolsUnsupported) and (status == 404 or error.code == "model_not_found"):
            return faults.UnknownModel(self.model, self.address, await self.available_models())
        return fault


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.wire_role, "content": message.full_text}
    if message.wire_role == "tool" and message.answers:
        encoded["tool_call_id"] = message.answers.id
    if message.native_calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.replayable())},
            }
            for call in message.native_calls
        ]
    return encoded


class _Reply:
    """Puts a reply together from its chunks."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.has_begun = False
        self._on_delta = on_delta
        self._message = Message("assistant")
        self._calls_by_index: dict[Any, ToolCall] = {}
        self._finish_reason: str | None = None

    def add(self, chunk: Json) -> None:
        self.has_begun = True
        for choice in chunk.get("choices") or ():
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            delta = choice.get("delta") or {}
            if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
                self._message.reasoning += reasoning
                self._on_delta("reasoning", reasoning)
            if text := delta.get("content"):
                self._message.text += text
                self._on_delta("text", text)
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)

    def _add_to_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        call = self._calls_by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none, and tell them apart by id alone.
        if call is None or (function.get("name") and piece.get("id") not in (None, "", call.id)):
            call = self._calls_by_index[piece.get("index")] = ToolCall("", "")
            call.id = piece.get("id") or call.id
            self._message.calls.append(call)
        call.name = function.get("name") or call.name
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def finished(self) -> Message:
        if self._finish_reason is None:  # The SDK ends a cut stream silently.
            raise faults.cut_off()
        if self._finish_reason == "length":
            raise faults.too_long()
        return self._message
