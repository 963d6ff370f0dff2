"""Any provider that litellm reaches. Importing litellm takes seconds, so only this module does."""

import asyncio
import logging
import os
from typing import Any

from ..core.report import Json
from . import faults
from .chat_format import ChunkReader, encode_messages
from .endpoint import Endpoint
from .facts import ModelFacts, litellm_names
from .http import CONNECT_SECONDS, new_client
from .messages import Message, function_tools
from .served import Option, ServedModel, StreamedReply

# Without these, importing litellm fetches tables and reads a .env file.
os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="true", LITELLM_MODE="PRODUCTION")

import httpx
import litellm
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").disabled = True  # It logs servers' errors, which can quote a key.


def _own_client(*_: object, **__: object) -> Any:
    return new_client(httpx, uses_proxy=True, checked=True)


# litellm's own clients follow redirects with the key, and hide what the server said. Its `client` argument cannot
# replace them, since each provider wants another type there.
AsyncHTTPHandler.create_client = _own_client  # type: ignore[method-assign]


def register_if_unknown(name: str, entry: Json) -> None:
    if name not in litellm.model_cost:
        litellm.register_model({name: entry})


class LiteLlmModel(ServedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        # The clients that litellm keeps may be from before the proxy or the certificates changed.
        litellm.module_level_aclient = AsyncHTTPHandler()
        litellm.in_memory_llm_clients_cache.flush_cache()  # type: ignore[no-untyped-call]
        litellm.aclient_session = _own_client()  # For the providers that litellm reaches through the openai SDK.

    @property
    def _litellm_name(self) -> str:
        return self.endpoint.model

    async def _list_models(self) -> list[ModelFacts]:
        """Lists the models in litellm's table, since litellm has no live list."""
        return [ModelFacts(name) for name in await asyncio.to_thread(litellm_names)]

    def _options(self, messages: list[Message]) -> list[Option]:
        options: list[Option] = [[{"stream_options": {"include_usage": True}}], [{"max_tokens": self.reply_tokens}]]
        if "claude" in self.endpoint.model:  # Other models cache prompts by default.
            options.append([{"cache_control_injection_points": [{"location": "message", "index": -1}]}])
        if effort := self.endpoint.effort:
            options.append([{"reasoning_effort": level} for level in (effort, "low")])
        return options

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        endpoint = self.endpoint
        stream = await litellm.acompletion(
            self._litellm_name,
            encode_messages(system, messages, with_reasoning=self._litellm_name.startswith("deepseek/")),
            tools=function_tools(tools) or None,
            stream=True,
            # Given no key, litellm looks for the provider's other variables. A gateway to Gemini may need no key.
            api_key=endpoint.key.secret or ("none" if endpoint.vendor.address else None),
            api_base=endpoint.address or None,
            timeout=httpx.Timeout(endpoint.timeout_seconds, connect=CONNECT_SECONDS),
            max_retries=0,
            drop_params=True,
            **options,
        )
        reader = ChunkReader(reply)
        try:
            async for chunk in stream:
                reader.add(chunk.model_dump(warnings=False))
        finally:
            await stream.aclose()
        # litellm makes up a finish reason for a stream that ended without one.
        if not (
            stream.received_finish_reason or stream.intermittent_finish_reason or stream.received_any_finish_reason
        ):
            reply.fault = faults.cut_off()
