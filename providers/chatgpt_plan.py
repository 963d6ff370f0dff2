"""OpenAI's Responses format as a ChatGPT plan allows it, with a token in place of a key."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from ..core.report import Json
from . import faults
from .diagnosis import diagnosing
from .facts import ModelFacts, whole_number
from .http import LISTING_SECONDS
from .messages import Message
from .responses import ResponsesModel
from .served import Option, StreamedReply
from .sign_in.chatgpt import access_token

Result = TypeVar("Result")
# A plan takes functions only inside a namespace.
_NAMESPACE = "blender"


class ChatGptModel(ResponsesModel):
    async def learn_facts(self) -> None:
        """A plan's limits are not those of the API's models of the same name, so litellm's table is of no use."""
        listed = (model for model in await self.available_models() if model.name == self.endpoint.model)
        self.facts = replace(next(listed, self.facts), is_in_plan=True)

    async def _list_models(self) -> list[ModelFacts]:
        listing = await self._signed_in(
            lambda: self._client.get("/models", cast_to=dict[str, object], options={"timeout": LISTING_SECONDS})
        )
        return _listed_facts(listing)

    def _options(self, messages: list[Message]) -> list[Option]:
        return [option for option in super()._options(messages) if "max_output_tokens" not in option[0]]

    def _tools(self, tools: list[Json]) -> list[Json]:
        about = {"type": "namespace", "name": _NAMESPACE, "description": "The artist's open Blender scene."}
        return [about | {"tools": super()._tools(tools)}]

    def _input(self, message: Message) -> list[Json]:
        items = super()._input(message)
        return [{"namespace": _NAMESPACE} | item if item.get("type") == "function_call" else item for item in items]

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        stream = super()._stream
        await self._signed_in(lambda: stream(system, messages, tools, options, reply))

    async def _signed_in(self, ask: Callable[[], Awaitable[Result]]) -> Result:
        """Only trying to renew a refused token shows whether the user has disconnected Axiom."""
        self._client.api_key = token = await asyncio.to_thread(access_token, self.endpoint)
        try:
            with diagnosing(self.endpoint):
                return await ask()
        except faults.SignedOut:
            self._client.api_key = await asyncio.to_thread(access_token, self.endpoint, token)
            return await ask()


def _listed_facts(listing: Json) -> list[ModelFacts]:
    return [
        ModelFacts(
            str(model["slug"]),
            context_tokens=whole_number(model.get("context_window")),
            can_see="image" in model["input_modalities"] if model.get("input_modalities") else None,
        )
        for model in listing["models"]
        if model.get("visibility") == "list"
    ]
