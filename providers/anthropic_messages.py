"""Anthropic's Messages format."""

import itertools
import json

import anthropic
import httpx2

from ..core.pictures import media_type
from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .endpoint import Endpoint
from .facts import ModelFacts
from .http import CONNECT_SECONDS, LISTING_SECONDS, client_for
from .messages import Message, ToolCall
from .served import Option, ServedModel, StreamedReply

_THINKING_BUDGETS = {None: 2_048, "low": 1_024, "medium": 4_096, "high": 16_384}
# The field of a block that each kind of delta appends to.
_DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class AnthropicModel(ServedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = anthropic.AsyncAnthropic(
            base_url=endpoint.address.removesuffix("/v1"),  # The SDK adds it.
            api_key=endpoint.key.secret or "none",
            http_client=client_for(endpoint.address, checked=True),
            timeout=httpx2.Timeout(endpoint.timeout_seconds, connect=CONNECT_SECONDS),
            max_retries=0,
            open_telemetry=False,
        )

    async def _list_models(self) -> list[ModelFacts]:
        listed = [
            model.to_dict(warnings=False)
            async for model in self._client.models.list(limit=1000, timeout=LISTING_SECONDS)
        ]
        return [_facts(model) for model in listed if model.get("lifecycle") != "retired"]

    def _options(self, messages: list[Message]) -> list[Option]:
        return [[{"cache_control": {"type": "ephemeral"}}], *self._thinking_options(messages)]

    def _thinking_options(self, messages: list[Message]) -> list[Option]:
        effort = self.endpoint.effort
        if effort == "none":  # A model that always thinks refuses the first.
            return [[{"thinking": {"type": "disabled"}}, {"output_config": {"effort": "low"}}]]
        if self.facts.reasons_adaptively:
            levels = [{"output_config": {"effort": effort}}] if effort else []
            return [[{"thinking": {"type": "adaptive", "display": "summarized"}}], levels]
        budget = min(_THINKING_BUDGETS[effort], self.reply_tokens // 2)
        if self.facts.reasons and budget >= _THINKING_BUDGETS["low"] and _can_enable_thinking(messages):
            return [[{"thinking": {"type": "enabled", "budget_tokens": budget}}]]
        return []

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        # The results of one reply's calls must be in one message.
        runs = itertools.groupby(messages, lambda message: "assistant" if message.role == "assistant" else "user")
        turns = [{"role": role, "content": [block for m in run for block in _blocks(m)]} for role, run in runs]
        body = {"messages": turns, **options}
        if tools:
            body["tools"] = [
                {"name": t["name"], "description": t["description"], "input_schema": t["schema"]} for t in tools
            ]
        stream = await self._client.messages.create(
            model=self.endpoint.model,
            max_tokens=self.reply_tokens,
            system=system,
            messages=[],
            stream=True,
            extra_body=body,
        )
        reader = _EventReader(reply)
        async with stream:
            async for event in stream:
                reader.add(event.to_dict(warnings=False))


def _facts(model: Json) -> ModelFacts:
    abilities = model.get("capabilities") or {}
    thinking = abilities.get("thinking") or {}
    return ModelFacts(
        model["id"],
        context_tokens=model.get("max_input_tokens"),
        max_output_tokens=model.get("max_tokens"),
        can_see=abilities.get("image_input", {}).get("supported"),
        reasons=thinking.get("supported"),
        reasons_adaptively=thinking.get("types", {}).get("adaptive", {}).get("supported"),
    )


def _can_enable_thinking(messages: list[Message]) -> bool:
    """With a thinking budget, a turn that is under way must have begun with a thinking block."""
    turn = list(itertools.takewhile(lambda message: message.wire_role != "user", reversed(messages)))
    return not turn or any("thinking" in block["type"] for block in turn[-1].original.get("blocks", ()))


def _blocks(message: Message) -> list[Json]:
    if message.original:
        blocks = message.original["blocks"]
    else:
        blocks = [
            *(
                {"type": "image", "source": {"type": "base64", "media_type": media_type(picture), "data": picture}}
                for picture in message.pictures
            ),
            {"type": "text", "text": message.full_text},
            *({"type": "tool_use", "id": c.id, "name": c.name, "input": c.replayable()} for c in message.native_calls),
        ]
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]  # The API refuses blanks.
    if message.wire_role == "tool" and message.answers:
        return [{"type": "tool_result", "tool_use_id": message.answers.id, "content": blocks}]
    return blocks


class _EventReader:
    def __init__(self, reply: StreamedReply) -> None:
        self._reply = reply
        self._blocks: dict[int, Json] = {}
        self._calls: dict[int, ToolCall] = {}
        self._counts: Json = {}

    def add(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self._reply.add_text(block.get("text"))
                if block["type"] == "tool_use":
                    self._calls[event["index"]] = ToolCall(block["name"], "", block["id"])
            case "content_block_delta":
                self._add_delta(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                if reason := event["delta"].get("stop_reason"):
                    self._finish(reason)

    def _add_delta(self, index: int, delta: Json) -> None:
        if name := _DELTA_FIELDS.get(delta["type"]):
            self._blocks[index][name] = self._blocks[index].get(name, "") + delta[name]
            self._reply.add_text(delta.get("text"))
            self._reply.add_reasoning(delta.get("thinking"))
        elif index in self._calls:
            self._calls[index].arguments += delta.get("partial_json", "")

    def _count(self, counts: Json | None) -> None:
        self._counts |= {name: count for name, count in (counts or {}).items() if count}
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        fresh, cached, written, output = (self._counts.get(name, 0) for name in names)
        self._reply.message.usage = Usage(fresh + cached + written, cached, written, output) if self._counts else None

    def _finish(self, reason: str) -> None:
        message = self._reply.message
        for index, call in self._calls.items():
            call.arguments = call.arguments or json.dumps(self._blocks[index].get("input"))
            self._blocks[index]["input"] = call.replayable()
        message.calls, message.original = list(self._calls.values()), {"blocks": list(self._blocks.values())}
        message.is_paused = reason == "pause_turn"
        self._reply.fault = {
            "max_tokens": faults.too_long(),
            "refusal": faults.Refused(),
            "model_context_window_exceeded": faults.ContextOverflow(),
            "schema_enforcement_failed": faults.cut_off(),
        }.get(reason)
