"""What all wire formats share: the base class of a model on a server, and the history adapted to that model."""

import asyncio
import hashlib
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace

from ..core.errors import nearest
from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .diagnosis import diagnosing
from .endpoint import Endpoint
from .facts import ModelFacts, is_for_chat, listed_facts
from .messages import Message, OnDelta, ToolCall

UNSEEN_PICTURE = "\n(A picture came with this, but this model cannot see pictures. Do not guess what it shows.)"
_ASSUMED_CONTEXT_TOKENS = 128_000
_ASSUMED_OUTPUT_TOKENS = 8_192
_MAX_OUTPUT_TOKENS = 32_000


class StreamedReply:
    """A reply being put together from a stream."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.message = Message("assistant")
        # A reply counts as cut off until the server says how it ended, since the SDKs end a broken stream silently.
        self.fault: faults.ModelError | None = faults.cut_off()
        self._on_delta = on_delta

    def add_text(self, text: str | None) -> None:
        if text:
            self.message.text += text
            self._on_delta("text", text)

    def add_reasoning(self, text: str | None) -> None:
        if text:
            self.message.reasoning += text
            self._on_delta("reasoning", text)


class ServedModel(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.facts = ModelFacts(endpoint.model)
        self.identity = hashlib.sha256(
            f"{endpoint.vendor.name} {endpoint.address} {endpoint.model}".encode()
        ).hexdigest()[:16]
        self._refused_options: set[str] = set()

    @abstractmethod
    async def _list_models(self) -> list[ModelFacts]:
        """The models that the server lists."""

    def _options(self, messages: list[Message]) -> Json:
        """Optional fields of the request that are useful, but that some servers, models or accounts refuse."""
        return {}

    @abstractmethod
    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        """Sends the request, and adds what comes back to `reply`."""

    @property
    def context_tokens(self) -> int:
        known = filter(None, (self.facts.context_tokens, self.endpoint.context_tokens))
        return min(known, default=_ASSUMED_CONTEXT_TOKENS)

    @property
    def reply_tokens(self) -> int:
        """The room kept for a reply."""
        return min(self.facts.max_output_tokens or _ASSUMED_OUTPUT_TOKENS, _MAX_OUTPUT_TOKENS, self.context_tokens // 4)

    @property
    def signs_history(self) -> bool:
        """Claude's signatures cover all earlier messages, so an edit anywhere voids them, whoever serves it."""
        return self.endpoint.vendor.name == "anthropic" or "claude" in self.endpoint.model

    async def available_models(self) -> list[ModelFacts]:
        with diagnosing(self.endpoint):
            try:
                listed = await self._list_models()
            except (AttributeError, TypeError, LookupError):
                raise faults.ModelError(f"{self.endpoint.name} sent no list of models; check the address.") from None
        vendor = self.endpoint.vendor
        return await asyncio.to_thread(lambda: [model for model in listed if is_for_chat(vendor, model.name)])

    async def learn_facts(self) -> None:
        """Sets `facts` from litellm's table, or from the server if the table does not know the model."""
        self.facts = await asyncio.to_thread(listed_facts, self.endpoint.vendor, self.endpoint.model)
        if not self.facts.context_tokens:
            with suppress(faults.ModelError):  # Listing is optional, and the request itself will show any fault.
                for model in await self.available_models():
                    if model.name == self.endpoint.model:
                        self.facts = model.completed_by(self.facts)

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        shown = self._history_to_send(messages)
        options = {name: value for name, value in self._options(shown).items() if name not in self._refused_options}
        reply = StreamedReply(on_delta)
        try:
            with diagnosing(self.endpoint):
                await self._stream(system, shown, tools, options, reply)
        except faults.UnknownModel:
            raise await self._unknown_model() from None
        except faults.StaleReasoning:
            raise
        except faults.Rejected as rejection:
            if isinstance(rejection, faults.PicturesUnsupported) and any(message.pictures for message in shown):
                self.facts = replace(self.facts, can_see=False)
            elif refused := {name for name in options if name in rejection.detail}:
                self._refused_options |= refused
            else:
                raise
            return await self.reply(system, messages, tools, on_delta)
        return self._finished(reply)

    def _finished(self, reply: StreamedReply) -> Message:
        usage = self.priced(reply.message.usage) if reply.message.usage else None
        if reply.fault:
            reply.fault.usage = usage
            raise reply.fault
        return replace(reply.message, author=self.identity, usage=usage)

    def priced(self, usage: Usage) -> Usage:
        cost = self.facts.cost_of(usage) if usage.cost_usd is None else usage.cost_usd
        return replace(usage, cost_usd=cost, has_unpriced=cost is None)

    async def _unknown_model(self) -> faults.UnknownModel:
        names: list[str] = []
        with suppress(faults.ModelError):
            names = [model.name for model in await self.available_models() if model.name != self.endpoint.model]
        return faults.UnknownModel(
            self.endpoint.model, self.endpoint.name, nearest(self.endpoint.model, names) or names
        )

    def _history_to_send(self, messages: list[Message]) -> list[Message]:
        shown = []
        calls: list[ToolCall] = []
        for position, message in enumerate(messages):
            if message.role == "assistant":
                if message.author != self.identity:
                    message = _portable(message, position)
                calls = list(message.calls)
            elif message.answers and calls:  # Results come in their calls' order.
                message = replace(message, answers=calls.pop(0))
            if message.pictures and self.facts.can_see is False:
                message = replace(message, text=message.text + UNSEEN_PICTURE, pictures=[])
            shown.append(message)
        return shown


def _portable(reply: Message, position: int) -> Message:
    """Strips what only the reply's author accepts. Call ids get nine letters and digits, which all vendors accept."""
    calls = [replace(call, id=f"c{position:05}{number:03}") for number, call in enumerate(reply.calls)]
    return replace(reply, calls=calls, reasoning="", original={})
