"""What all wire formats share: the base class of a model on a server, and how it gets round what a server refuses."""

import asyncio
import copy
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

from ..core.errors import nearest
from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .adapting import history_for, with_open_objects_as_text, with_pictures_from_user
from .diagnosis import diagnosing
from .endpoint import Endpoint
from .facts import ModelFacts, is_for_chat, listed_facts
from .messages import UNREADABLE_CALL, Message, OnDelta, ToolCall

# The ways to ask for one thing in a request, best first. Each is tried until the server refuses it.
Option = Sequence[Json]

# Much more would not fit a laptop's memory, and much less holds little besides the tools.
LOCAL_CONTEXT_TOKENS = 16_384
_ASSUMED_CONTEXT_TOKENS = 128_000
_ASSUMED_OUTPUT_TOKENS = 16_384
_MIN_USEFUL_REPLY_TOKENS = 500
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
        self._refused_ways: list[Json] = []
        self._wants_reply_before_pictures = False
        self._max_reply_tokens = _MAX_OUTPUT_TOKENS

    @abstractmethod
    async def _list_models(self) -> list[ModelFacts]:
        """The models that the server lists."""

    def _options(self, messages: list[Message]) -> list[Option]:
        """Fields of the request that are useful, but that some servers, models or accounts refuse."""
        return []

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
        """The length limit of a reply, thinking included. The context keeps this much room for it."""
        longest = self.facts.max_output_tokens or _ASSUMED_OUTPUT_TOKENS
        return min(longest, self._max_reply_tokens, self.context_tokens // 4)

    def limited_to(self, reply_tokens: int) -> Self:
        limited = copy.copy(self)
        limited._max_reply_tokens = reply_tokens
        return limited

    @property
    def context_advice(self) -> str | None:
        """What to do if the server gives the model a smaller context than it need have."""
        return None

    async def get_ready(self) -> list[str]:
        """Does what must precede the first reply, and returns any sentences on why replies will be poor or slow."""
        return []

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
        usable = ([way for way in option if way not in self._refused_ways] for option in self._options(shown))
        ways = [option[0] for option in usable if option]
        options = {name: value for way in ways for name, value in way.items()}
        # Gemini may also be reached through OpenRouter, litellm or a gateway.
        offered = with_open_objects_as_text(tools) if "gemini" in self.endpoint.model else tools
        reply = StreamedReply(on_delta)
        try:
            with diagnosing(self.endpoint):
                await self._stream(system, shown, offered, options, reply)
        except faults.MalformedCall as fault:
            reply.fault = fault
        except faults.UnknownModel:
            raise await self._unknown_model() from None
        except faults.NoCredit as fault:
            # OpenRouter wants credit for the longest reply that is allowed, however short the real one will be.
            if not _MIN_USEFUL_REPLY_TOKENS <= fault.affordable_tokens < self.reply_tokens:
                raise
            try:
                return await self.limited_to(fault.affordable_tokens).reply(system, messages, tools, on_delta)
            except faults.TooLong as cut:
                fault.usage = cut.usage
                raise fault from None
        except faults.Rejected as rejection:
            if not self._adapt_to(rejection, shown, ways):
                raise
            return await self.reply(system, messages, tools, on_delta)
        return self._finished(reply)

    def _adapt_to(self, rejection: faults.Rejected, shown: list[Message], ways: list[Json]) -> bool:
        """Stops sending what the server refused. Returns whether the next request will differ."""
        if isinstance(rejection, faults.StaleReasoning):
            return False
        if isinstance(rejection, faults.UserAfterTool) and not self._wants_reply_before_pictures:
            self._wants_reply_before_pictures = True
        elif isinstance(rejection, faults.PicturesUnsupported) and any(message.pictures for message in shown):
            self.facts = replace(self.facts, can_see=False)
        elif refused := [way for way in ways if any(name in rejection.detail for name in way)]:
            self._refused_ways += refused
        else:
            return False
        return True

    def _finished(self, reply: StreamedReply) -> Message:
        usage = self.priced(reply.message.usage) if reply.message.usage else None
        if isinstance(reply.fault, faults.MalformedCall):
            # The same request would fail in the same way, so the model is told, as of any call that failed.
            call = ToolCall(
                UNREADABLE_CALL,
                json.dumps({"error": str(reply.fault), "written": reply.fault.written}),
                is_native=False,
            )
            text = reply.fault.written or reply.message.text.strip() or "(Unreadable.)"
            return Message("assistant", text, calls=[call], usage=usage)
        if isinstance(reply.fault, faults.TooLong) and reply.message.reasoning and not reply.message.text.strip():
            reply.fault = faults.too_long("turn Thinking down in Axiom's preferences, or ask for less at once")
        if reply.fault:
            reply.fault.usage = usage
            raise reply.fault
        return replace(reply.message, author=self.identity, usage=usage)

    def priced(self, usage: Usage) -> Usage:
        if self.facts.is_in_plan:
            return replace(usage, plan_tokens=usage.tokens)
        cost = self.facts.cost_of(usage) if usage.cost_usd is None else usage.cost_usd
        if cost is None and not self.facts.is_local:
            return replace(usage, has_unpriced=True, unpriced_tokens=usage.tokens)
        return replace(usage, cost_usd=cost or 0)

    async def _unknown_model(self) -> faults.UnknownModel:
        names: list[str] = []
        with suppress(faults.ModelError):
            names = [model.name for model in await self.available_models() if model.name != self.endpoint.model]
        return faults.UnknownModel(
            self.endpoint.model, self.endpoint.name, nearest(self.endpoint.model, names) or names
        )

    def _history_to_send(self, messages: list[Message]) -> list[Message]:
        shown = history_for(self.identity, messages, can_see=self.facts.can_see is not False)
        return with_pictures_from_user(shown, after_reply=True) if self._wants_reply_before_pictures else shown
