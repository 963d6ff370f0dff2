"""Ollama's native API. Its OpenAI-style API cannot set the context size, and cuts a long prompt silently."""

import json
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

import httpx2

from ..core.network import public_form
from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .diagnosis import diagnose, diagnosing
from .endpoint import Endpoint
from .facts import ModelFacts, whole_number
from .http import CONNECT_SECONDS, check_response, client_for
from .messages import Message, OnDelta, ToolCall, function_tools, ignore_deltas
from .served import ServedModel, StreamedReply
from .vendors import VENDORS

# Ollama's default of 4,096 holds little more than the tools. Much more would not fit a laptop's memory.
CONTEXT_TOKENS = 16_384
# Below this size, a model that was not trained to call tools makes wild edits unless its replies are constrained.
_SMALL_MODEL_PARAMETERS = 3e9
_LOADING_SECONDS = 600
_REPEATS = 20
_MAX_PLAN_TOKENS = 1_000
_MAX_ANSWER_TOKENS = 500


@dataclass(frozen=True)
class ModelInfo:
    capabilities: list[str]
    # The context size that the model was trained for.
    context_tokens: int | None
    has_chat_template: bool
    parameters: int | None


class OllamaServer:
    def __init__(self, address: str) -> None:
        self.address = address.removesuffix("/v1").removesuffix("/api")

    @property
    def http(self) -> httpx2.AsyncClient:
        return client_for(self.address)

    async def stream(
        self, path: str, body: Json | None = None, endpoint: Endpoint | None = None, **options: Any
    ) -> AsyncGenerator[Json]:
        """Each JSON line of the response. With no body it is a GET."""
        endpoint = endpoint or Endpoint(VENDORS["ollama"], self.address, (body or {}).get("model", ""))
        with diagnosing(endpoint):
            async with self.http.stream(
                "POST" if body else "GET", self.address + path, json=body, **options
            ) as response:
                if response.status_code == 404 and "json" not in response.headers.get("content-type", ""):
                    raise faults.ModelError(f"{endpoint.name} does not answer as Ollama does; check the address.")
                await check_response(response)
                async for line in response.aiter_lines():
                    if not line.strip():
                        continue
                    if "error" in (part := json.loads(line)):
                        raise diagnose(endpoint, 200, line)
                    yield part

    async def _fetch(self, path: str, body: Json | None = None, **options: Any) -> Json:
        parts = [part async for part in self.stream(path, body, **options)]
        return parts[-1] if parts else {}

    async def version(self) -> str | None:
        return (await self._fetch("/api/version", timeout=2)).get("version")

    async def is_running(self) -> bool:
        try:
            return await self.version() is not None
        except faults.ModelError:
            return False

    async def installed_sizes(self) -> dict[str, int]:
        """Each model's size in bytes. Ollama's cloud models are omitted, since they would send the scene away."""
        models = (await self._fetch("/api/tags")).get("models") or []
        return {model["name"]: model.get("size", 0) for model in models if not model.get("remote_host")}

    async def installed_models(self) -> list[str]:
        return list(await self.installed_sizes())

    async def load(self, model: str, context_tokens: int) -> None:
        """Loads the model into memory. A request with another context size would load it again."""
        body = {"model": model, "stream": False, "options": {"num_ctx": context_tokens}}
        await self._fetch("/api/generate", body, timeout=_LOADING_SECONDS)

    async def describe(self, model: str) -> ModelInfo:
        try:
            shown = await self._fetch("/api/show", {"model": model})
        except faults.UnknownModel:
            raise faults.UnknownModel(model, public_form(self.address), await self.installed_models()) from None
        lengths = [value for key, value in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
        has_template = shown.get("template", "").strip() != "{{ .Prompt }}" or "RENDERER" in shown.get("modelfile", "")
        # A server that lists no capabilities is assumed to support tools. If it does not, it refuses the request.
        capabilities = shown.get("capabilities") or ["completion", "tools"]
        parameters = whole_number((shown.get("model_info") or {}).get("general.parameter_count"))
        return ModelInfo(capabilities, min(lengths, default=None), has_template, parameters)


class OllamaModel(ServedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._server = OllamaServer(endpoint.address)
        self.is_small = True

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
        )

    @property
    def context_tokens(self) -> int:
        wanted = self.endpoint.context_tokens or CONTEXT_TOKENS
        return min(wanted, self.facts.context_tokens or wanted)

    async def load(self) -> None:
        await self._server.load(self.endpoint.model, self.context_tokens)

    def priced(self, usage: Usage) -> Usage:
        is_in_cloud = self.endpoint.model.endswith((":cloud", "-cloud"))
        return super().priced(usage if is_in_cloud else replace(usage, cost_usd=0))

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        await self._chat(system, messages, reply, {"tools": function_tools(tools)} if tools else {}, {})

    async def fill_in(self, system: str, messages: list[Message], schema: Json) -> Message:
        """Returns the likeliest reply that fits a JSON schema, with no penalty on repeating the request's words."""
        options = {"temperature": 0, "repeat_penalty": 1, "num_predict": _MAX_PLAN_TOKENS}
        reply = StreamedReply(ignore_deltas)
        await self._chat(system, messages, reply, {"format": schema}, options)
        return self._finished(reply)

    async def answer(self, system: str, messages: list[Message], on_delta: OnDelta) -> Message:
        """Returns the likeliest plain reply. A small model may never stop, so reaching the limit is not an error."""
        reply = StreamedReply(on_delta)
        await self._chat(system, messages, reply, {}, {"temperature": 0, "num_predict": _MAX_ANSWER_TOKENS})
        if isinstance(reply.fault, faults.TooLong):
            reply.fault = None
        return self._finished(reply)

    async def _chat(
        self, system: str, messages: list[Message], reply: StreamedReply, extra: Json, options: Json
    ) -> None:
        body = {
            "model": self.endpoint.model,
            "messages": [{"role": "system", "content": system}, *map(_encode, messages)],
            "stream": True,
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": self.context_tokens, **options},
            **extra,
        }
        timeout = httpx2.Timeout(self.endpoint.timeout_seconds, connect=CONNECT_SECONDS)
        latest: deque[str] = deque(maxlen=_REPEATS)
        async with aclosing(self._server.stream("/api/chat", body, self.endpoint, timeout=timeout)) as parts:
            async for part in parts:
                _add_to_reply(reply, part)
                latest.append(((part.get("message") or {}).get("content") or "").strip())
        # Ollama drops a reply that is stuck on one token, and gives no reason. That is no fault of the connection.
        if isinstance(reply.fault, faults.Transient) and len(latest) == _REPEATS and len(set(latest)) == 1:
            reply.fault = faults.too_long()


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
