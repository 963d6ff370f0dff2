"""Chat Completions, which DeepSeek, OpenRouter and most other servers speak."""

from contextlib import suppress
from dataclasses import replace

import httpx2

from ..core.network import is_loopback
from ..core.report import Json
from .chat_format import ChunkReader, encode_messages
from .facts import ModelFacts, whole_number
from .http import LISTING_SECONDS, client_for
from .messages import Message, function_tools
from .openai_sdk import OpenAiSdkModel
from .served import LOCAL_CONTEXT_TOKENS, Option, StreamedReply


class ChatCompletionsModel(OpenAiSdkModel):
    async def learn_facts(self) -> None:
        known = self.facts  # A refusal may have shown what the server does not list.
        await super().learn_facts()
        if self.endpoint.vendor.is_self_hosted:
            facts = (
                self.facts if self.facts.context_tokens else (await self._lm_studio_facts()).completed_by(self.facts)
            )
            is_local = facts.is_local and is_loopback(self.endpoint.address)
            self.facts = replace(facts.completed_by(known), is_local=is_local)

    async def _lm_studio_facts(self) -> ModelFacts:
        """Only LM Studio's own list says what context a model was loaded with, which is often 4,096 tokens."""
        address, key = self.endpoint.address.removesuffix("/v1"), self.endpoint.key.secret
        headers = {"authorization": f"Bearer {key}"} if key else {}
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            listed = await client_for(address).get(f"{address}/api/v0/models", headers=headers, timeout=LISTING_SECONDS)
            for model in listed.json()["data"]:
                if model["id"] == self.endpoint.model and "state" in model:
                    return ModelFacts(model["id"], whole_number(model.get("loaded_context_length")), is_local=True)
        return ModelFacts(self.endpoint.model)

    @property
    def context_advice(self) -> str | None:
        window = self.facts.context_tokens
        if not (self.endpoint.vendor.is_self_hosted and window and window < LOCAL_CONTEXT_TOKENS):
            return None
        return f"its server loaded it with {window:,} tokens, so load it there with {LOCAL_CONTEXT_TOKENS:,} or more"

    async def get_ready(self) -> list[str]:
        return [f"The model's context is small: {self.context_advice}."] if self.context_advice else []

    def _options(self, messages: list[Message]) -> list[Option]:
        options: list[Option] = [
            [{"stream_options": {"include_usage": True}}],
            [{"max_tokens": self.reply_tokens}, {"max_completion_tokens": self.reply_tokens}],
        ]
        if self.endpoint.model.startswith("anthropic/"):  # Other models on OpenRouter cache prompts by default.
            options.append([{"cache_control": {"type": "ephemeral"}}])
        return options + self._thinking_options()

    def _thinking_options(self) -> list[Option]:
        if not (effort := self.endpoint.effort):
            return []
        thinks, efforts = effort != "none", (effort, "low")  # Some models cannot do without.
        if self.endpoint.vendor.name == "openrouter":
            return [[{"reasoning": {"effort": level}} for level in efforts]]
        levels = [{"reasoning_effort": level} for level in efforts]
        if self.endpoint.vendor.name == "deepseek":
            return [[{"thinking": {"type": "enabled" if thinks else "disabled"}}], levels if thinks else []]
        # llama.cpp and vLLM pass the second on to the model's template.
        return [levels, [{"chat_template_kwargs": {"enable_thinking": thinks}}]]

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        with_reasoning = self.endpoint.vendor.requires_reasoning_back
        body = {
            "messages": encode_messages(system, messages, with_reasoning=with_reasoning),
            **({"tools": function_tools(tools)} if tools else {}),
            **options,
        }
        reader = ChunkReader(reply)
        # The history goes in `extra_body`, which the SDK does not walk against its types before each request.
        stream = await self._client.chat.completions.create(
            model=self.endpoint.model, messages=[], stream=True, extra_body=body
        )
        async with stream:
            async for chunk in stream:
                reader.add(chunk.to_dict(warnings=False))
