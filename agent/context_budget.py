"""Keeps a conversation within the model's context window."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..prompts import read_prompt
from ..providers import faults
from ..providers.messages import Message, User
from ..providers.served import ServedModel
from . import tokens
from .compaction import clipped, compact, transcript
from .conversation import Conversation, latest_request, without_reasoning

_MAX_SUMMARY_CHARACTERS = 6_000


class ContextBudget:
    """`ask` sends the model a system prompt and one message outside the conversation. It is used for summaries."""

    def __init__(
        self,
        model: ServedModel,
        conversation: Conversation,
        user: User,
        ask: Callable[[str, Message], Awaitable[Message]],
    ) -> None:
        self._model, self._conversation, self._user, self._ask = model, conversation, user, ask

    @property
    def _limit(self) -> int:
        return self._model.context_tokens - self._model.reply_tokens

    async def keep_within(self, fixed: str) -> None:
        """Shortens the conversation if it is too long. `fixed` is the text of the system prompt and the tools."""
        messages = self._conversation.messages
        if tokens.upper_bound(fixed, messages) <= self._limit:
            return
        estimate, scale = await asyncio.to_thread(self._measure, fixed)
        if estimate * scale > self._limit:
            await self._make_room(fixed, scale)

    async def recover(self, fixed: str, overflow: faults.ContextOverflow) -> bool:
        """Shortens a conversation that the server found too long. Returns whether it is any shorter."""
        estimate, scale = await asyncio.to_thread(self._measure, fixed)
        if overflow.window and overflow.window < self._model.context_tokens:
            self._model.facts = replace(self._model.facts, context_tokens=overflow.window)
        # If a smaller window does not explain the overflow, the estimate was too low.
        return await self._make_room(fixed, max(scale, 1.25 * self._limit / estimate))

    def _measure(self, fixed: str) -> tuple[int, float]:
        """Returns tiktoken's count, and the factor by which this model counts more, as its last reply shows."""
        messages, scale = self._conversation.messages, 1.0
        for position, message in reversed(list(enumerate(messages))):
            if message.usage and message.author == self._model.identity:
                scale = max(scale, message.usage.input_tokens / tokens.estimate(fixed, messages[:position]))
                break
        return tokens.estimate(fixed, messages), scale

    async def _make_room(self, fixed: str, scale: float) -> bool:
        before = self._conversation.messages
        # Gemini and DeepSeek need the present request's reasoning back. Claude refuses any once history is edited.
        stale = len(before) if self._model.signs_history else latest_request(before)
        stripped = [*map(without_reasoning, before[:stale]), *before[stale:]]
        room = max(0, int(self._limit / scale) - tokens.count(fixed))
        compaction = await compact(stripped, room, self._summarise)
        if tokens.count_messages(compaction.messages) >= tokens.count_messages(before):
            return False
        # The provider's counts were of the longer history, and would mislead `_measure`.
        self._conversation.rewrite([replace(message, usage=None) for message in compaction.messages])
        losses = " and ".join(compaction.losses) or "dropped old reasoning"
        self._user.notice(f"The conversation filled the model's context, so Axiom {losses}.")
        return True

    async def _summarise(self, messages: list[Message]) -> str:
        self._user.progress("Summarising the conversation")
        text = await asyncio.to_thread(transcript, messages, self._limit // 2)
        try:
            summary = (await self._ask(read_prompt("summary.md"), Message("user", text))).text
        except (faults.ContextOverflow, faults.Refused):
            summary = ""
        self._user.progress("Thinking")
        # If the model wrote no summary, the artist's own requests are the best substitute.
        summary = summary.strip() or transcript(
            [message for message in messages if message.role == "user"], self._limit // 8
        )
        return clipped(summary, min(_MAX_SUMMARY_CHARACTERS, self._limit // 3))
