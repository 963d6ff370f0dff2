"""Ollama's native API. Its OpenAI-style API cannot set the context size, and cuts a long prompt silently."""

import json
from collections import deque
from contextlib import aclosing
from dataclasses import replace

import httpx2

from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .endpoint import Endpoint
from .facts import ModelFacts
from .http import CONNECT_SECONDS
from .local.hardware import advice_on_speed
from .messages import Message, OnDelta, ToolCall, function_tools, ignore_deltas
from .ollama_server import OllamaServer
from .served import LOCAL_CONTEXT_TOKENS, Option, ServedModel, StreamedReply

# Below this size, a model that was not trained to call tools makes wild edits unless its replies are constrained.
_SMALL_MODEL_PARAMETERS = 3e9
_LOADING_SECONDS = 600
_REPEATS = 20
_MAX_PLAN_TOKENS = 1_000
_MAX_ANSWER_TOKENS = 500
# With less than this on a graphics card, a model writes at about a CPU's speed.
_QUICK_GPU_SHARE = 0.8


class OllamaModel(ServedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._server = OllamaServer(endpoint.address)
        self.is_small = True
        self._takes_levels = False
        # None until the model is loaded, and if the server does not say.
        self._gpu_share: float | None = None

    async def _list_models(self) -> list[ModelFacts]:
        return [ModelFacts(name) for name in await self._server.installed_models()]

    async def learn_facts(self) -> None:
        info = await self._server.describe(self.endpoint.model)
        # An unknown size counts as small: a wrong "small" costs a refusal, and a wrong "large" a wrecked scene.
        self.is_small = (info.parameters or 0) < _SMALL_MODEL_PARAMETERS
        # None, not True: a server that lists tools may still drop them silently.
        calls_tools = None if "tools" in info.capabilities else False
        self.facts = replace(
            self.facts,
            context_tokens=info.context_tokens,
            can_see="vision" in info.capabilities,
            calls_tools=calls_tools,
            reasons="thinking" in info.capabilities,
            is_local=not info.is_remote,
        )
        self._takes_levels = info.family == "gptoss"

    @property
    def context_tokens(self) -> int:
        wanted = self.endpoint.context_tokens or LOCAL_CONTEXT_TOKENS
        return min(wanted, self.facts.context_tokens or wanted)

    async def get_ready(self) -> list[str]:
        """Loads the model, since only then does Ollama say what it runs on."""
        if self.facts.is_local:
            name = self.endpoint.model
            await self._server.fetch("/api/chat", self._body([], {}), timeout=_LOADING_SECONDS)
            shares = {loaded.lower(): share for loaded, share in (await self._server.gpu_shares()).items()}
            self._gpu_share = shares.get(name.lower(), shares.get(f"{name.lower()}:latest"))
        return advice_on_speed(self._server, self._gpu_share)

    @property
    def _think(self) -> bool | str:
        """Always sent, since Ollama takes a missing value as true."""
        is_slow = self._gpu_share is not None and self._gpu_share < _QUICK_GPU_SHARE
        effort = self.endpoint.effort or ("none" if is_slow else "medium")
        if self._takes_levels:  # It ignores true and false.
            return "low" if effort == "none" else effort
        return bool(self.facts.reasons) and effort != "none"

    def _body(self, messages: list[Json], options: Json) -> Json:
        """Ollama loads the model again when `num_ctx` or `shift` differs, so all requests are made here."""
        return {
            "model": self.endpoint.model,
            "messages": messages,
            "stream": True,
            "think": self._think,
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": self.context_tokens, "num_predict": self.reply_tokens, **options},
        }

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        extra = {"tools": function_tools(tools), **options} if tools else {}
        written = await self._chat(system, messages, reply, extra, {})
        message = reply.message
        # With many models, Ollama drops a call without a word if it is not valid JSON or its tool was not offered.
        if "{" in written and not (reply.fault or message.calls or message.text.strip() or message.reasoning):
            reply.fault = faults.MalformedCall("it is not valid JSON, or there is no such tool", written)

    def _options(self, messages: list[Message]) -> list[Option]:
        """Only the tokens' probabilities show what the model wrote before Ollama parsed it."""
        return [[{"logprobs": True}]] if self.facts.is_local else []

    async def fill_in(self, system: str, messages: list[Message], schema: Json) -> Message:
        """Returns the likeliest reply that fits a JSON schema, with no penalty on repeating the request's words."""
        options = {"temperature": 0, "repeat_penalty": 1, "num_predict": _MAX_PLAN_TOKENS}
        reply = StreamedReply(ignore_deltas)
        await self._chat(system, messages, reply, {"format": schema, "think": False}, options)
        return self._finished(reply)

    async def answer(self, system: str, messages: list[Message], on_delta: OnDelta) -> Message:
        """Returns the likeliest plain reply. A small model may never stop, so reaching the limit is not an error."""
        reply = StreamedReply(on_delta)
        await self._chat(
            system, messages, reply, {"think": False}, {"temperature": 0, "num_predict": _MAX_ANSWER_TOKENS}
        )
        if isinstance(reply.fault, faults.TooLong):
            reply.fault = None
        return self._finished(reply)

    async def _chat(
        self, system: str, messages: list[Message], reply: StreamedReply, extra: Json, options: Json
    ) -> str:
        """Returns the model's own text, if `logprobs` were asked for."""
        body = self._body([{"role": "system", "content": system}, *map(_encode, messages)], options) | extra
        timeout = httpx2.Timeout(self.endpoint.timeout_seconds, connect=CONNECT_SECONDS)
        latest: deque[str] = deque(maxlen=_REPEATS)
        written = bytearray()
        async with aclosing(self._server.stream("/api/chat", body, self.endpoint, timeout=timeout)) as parts:
            async for part in parts:
                _add_to_reply(reply, part)
                written.extend(byte for token in part.get("logprobs") or () for byte in token.get("bytes") or ())
                if text := (part.get("message") or {}).get("content"):
                    latest.append(text.strip())
        # Ollama drops a reply that is stuck on one token, and gives no reason. That is no fault of the connection.
        if isinstance(reply.fault, faults.Transient) and len(latest) == _REPEATS and len(set(latest)) == 1:
            reply.fault = faults.too_long()
        return written.decode(errors="replace")


def _add_to_reply(reply: StreamedReply, part: Json) -> None:
    delta = part.get("message") or {}
    reply.add_reasoning(delta.get("thinking"))
    reply.add_text(delta.get("content"))
    for call in delta.get("tool_calls") or ():
        arguments = call["function"].get("arguments")
        reply.message.calls.append(
            ToolCall(call["function"]["name"], arguments if isinstance(arguments, str) else json.dumps(arguments))
        )
    if part.get("done"):
        reply.fault = faults.too_long() if part.get("done_reason") == "length" else None
        if "eval_count" in part:
            reply.message.usage = Usage(part.get("prompt_eval_count", 0), output_tokens=part["eval_count"])


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.wire_role, "content": message.full_text}
    if message.pictures:
        encoded["images"] = message.pictures
    if message.reasoning:
        encoded["thinking"] = message.reasoning
    if message.wire_role == "tool" and message.answers:
        encoded["tool_name"] = message.answers.name
    if message.native_calls:
        encoded["tool_calls"] = [
            {"function": {"name": c.name, "arguments": c.replayable()}} for c in message.native_calls
        ]
    return encoded
