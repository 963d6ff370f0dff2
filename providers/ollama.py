"""Ollama's native API. Its OpenAI-style one cannot set the context size, and cuts a long prompt silently."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import httpx2

from ..core.report import Json
from . import faults
from .http import client_for
from .messages import Message, OnDelta, ToolCall, function_tools

# Ollama's default of 4,096 holds little more than the tools. Much more would not fit a laptop's memory.
CONTEXT_TOKENS = 16_384
_MAX_PLAN_TOKENS = 2_000


@dataclass(frozen=True)
class ModelInfo:
    capabilities: list[str]
    context_tokens: int
    has_chat_template: bool


class OllamaServer:
    def __init__(self, address: str) -> None:
        self.address = address.removesuffix("/v1").removesuffix("/api")
        self.http = client_for(address)

    async def stream(self, path: str, body: Json | None = None, **options: Any) -> AsyncGenerator[Json]:
        """Each JSON line of the response. With no body it is a GET."""
        has_begun = False
        try:
            async with self.http.stream(
                "POST" if body else "GET", self.address + path, json=body, **options
            ) as response:
                if response.is_error or "html" in response.headers.get("content-type", ""):
                    await response.aread()
                    raise await self._explain(response, body)
                async for line in response.aiter_lines():
                    has_begun = True
                    if not line.strip():
                        continue
                    if "error" in (part := json.loads(line)):
                        raise faults.rejected(self.address, None, str(part["error"]))
                    yield part
        except httpx2.HTTPError:
            raise (faults.cut_off() if has_begun else faults.unreachable(self.address)) from None
        except ValueError:
            raise faults.cut_off() from None

    async def _explain(self, response: httpx2.Response, body: Json | None) -> faults.ModelError:
        try:
            detail = str(response.json()["error"])
        except (ValueError, KeyError, TypeError):
            return faults.rejected(self.address, response.status_code, f"{response.text[:200]} (is this Ollama?)")
        if response.status_code == 404 and body:
            return faults.UnknownModel(body["model"], self.address, await self.installed_models())
        return faults.rejected(self.address, response.status_code, detail)

    async def _fetch(self, path: str, body: Json | None = None, **options: Any) -> Json:
        parts = [part async for part in self.stream(path, body, **options)]
        return parts[-1] if parts else {}

    async def is_running(self) -> bool:
        try:
            return "version" in await self._fetch("/api/version", timeout=2)
        except faults.ModelError:
            return False

    async def installed_models(self) -> list[str]:
        """Without Ollama's cloud models, which would send the scene away."""
        models = (await self._fetch("/api/tags")).get("models") or []
        return [model["name"] for model in models if not model.get("remote_host")]

    async def describe(self, model: str) -> ModelInfo:
        shown = await self._fetch("/api/show", {"model": model})
        lengths = [value for key, value in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
        has_template = shown.get("template", "").strip() != "{{ .Prompt }}" or "RENDERER" in shown.get("modelfile", "")
        # Servers that list no capabilities are asked for tools, and refuse if they must.
        capabilities = shown.get("capabilities") or ["completion", "tools"]
        return ModelInfo(capabilities, min([CONTEXT_TOKENS, *lengths]), has_template)


class OllamaModel:
    def __init__(self, server: OllamaServer, name: str, info: ModelInfo) -> None:
        self.server, self.name, self.info = server, name, info

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        return await self._chat(system, messages, on_delta, {"tools": function_tools(tools)} if tools else {}, {})

    async def fill_in(self, system: str, messages: list[Message], schema: Json) -> str:
        """A reply that fits a JSON schema. The likeliest is taken, with no penalty on repeating the request's words."""
        options = {"temperature": 0, "repeat_penalty": 1, "num_predict": _MAX_PLAN_TOKENS}
        return (await self._chat(system, messages, lambda *_: None, {"format": schema}, options)).text

    async def _chat(
        self, system: str, messages: list[Message], on_delta: OnDelta, extra: Json, options: Json
    ) -> Message:
        body = {
            "model": self.name,
            "messages": [{"role": "system", "content": system}, *map(_encode, messages)],
            "stream": True,
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": self.info.context_tokens, **options},
            **extra,
        }
        reply = Message("assistant")
        async with aclosing(self.server.stream("/api/chat", body)) as parts:
            async for part in parts:
                _add_to_reply(reply, part.get("message") or {}, on_delta)
                if part.get("done_reason") == "length":
                    raise faults.too_long()
                if part.get("done"):
                    return reply
        raise faults.cut_off()


def _add_to_reply(reply: Message, delta: Json, on_delta: OnDelta) -> None:
    if reasoning := delta.get("thinking"):
        reply.reasoning += reasoning
        on_delta("reasoning", reasoning)
    if text := delta.get("content"):
        reply.text += text
        on_delta("text", text)
    for call in delta.get("tool_calls") or ():
        arguments = call["function"].get("arguments")
        reply.calls.append(
            ToolCall(call["function"]["name"], arguments if isinstance(arguments, str) else json.dumps(arguments))
        )


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.wire_role, "content": message.full_text}
    if message.reasoning:
        encoded["thinking"] = message.reasoning
    if message.wire_role == "tool" and message.answers:
        encoded["tool_name"] = message.answers.name
    if message.native_calls:
        encoded["tool_calls"] = [
            {"function": {"name": c.name, "arguments": c.replayable()}} for c in message.native_calls
        ]
    return encoded
