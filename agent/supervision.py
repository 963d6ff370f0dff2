"""Wraps a model for the loop: keeps to its context and the limits on spending, and retries after temporary errors."""

import asyncio
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.usage import Usage, dollars
from ..core.wire import Prompt
from ..providers import faults, keys
from ..providers.messages import Message, Model, OnDelta, ignore_deltas
from ..providers.served import ServedModel
from . import tokens
from .channel import RequestChannel
from .context_budget import ContextBudget
from .conversation import Conversation, without_reasoning
from .retries import with_retries

_MAX_RECOVERIES = 3


class SupervisedModel:
    """`model` gives the replies. It is `served`, the model on a server, or an adapter around that."""

    def __init__(
        self,
        model: Model,
        served: ServedModel,
        prompt: Prompt,
        conversation: Conversation,
        channel: RequestChannel,
        *,
        compacts_history: bool,
    ) -> None:
        self._model, self._served, self._conversation, self._channel = model, served, conversation, channel
        self._spent, self._spending_limit = prompt.spent_usd, prompt.spending_limit_usd
        self._unpriced_tokens, self._token_limit = prompt.unpriced_tokens, prompt.token_limit
        self._budget = ContextBudget(served, conversation, channel, self._ask_outside_conversation)
        self._compacts_history = compacts_history
        self._sent_notices: set[str] = set()

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        """Sends the conversation's messages in place of `messages`, since it may have to shorten them first."""
        conversation, fixed = self._conversation, tokens.fixed_text(system, tools)
        if self._compacts_history:
            await self._budget.keep_within(fixed)
        recoveries = 0
        while True:
            try:
                return await self._ask(self._model, system, conversation.messages, tools, on_delta)
            except faults.StaleReasoning:
                if not any(message.original for message in conversation.messages):
                    raise
                conversation.rewrite(list(map(without_reasoning, conversation.messages)))
            except faults.ContextOverflow as overflow:
                recoveries += 1
                if recoveries > _MAX_RECOVERIES or not await self._budget.recover(fixed, overflow):
                    conversation.withdraw_request()
                    if not (advice := self._served.context_advice):
                        raise
                    # The user is about to load the model with another window.
                    self._served.facts = replace(self._served.facts, context_tokens=None)
                    raise faults.ContextOverflow(advice=advice) from None
            except faults.BadKey:
                keys.clear_cache()
                raise

    async def _ask_outside_conversation(self, system: str, message: Message) -> Message:
        return await self._ask(self._served, system, [message], [], ignore_deltas)

    async def _ask(
        self, model: Model, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta
    ) -> Message:
        async def attempt() -> Message:
            self._check_spending()
            try:
                return await model.reply(system, messages, tools, on_delta)
            except faults.ModelError as fault:
                if fault.usage:
                    self._record(fault.usage)
                raise

        reply = await with_retries(attempt, self._channel)
        is_in_context = self._compacts_history and messages is self._conversation.messages
        if reply.usage:
            self._record(reply.usage, is_in_context=is_in_context)
        elif reply.author:  # The reply came from a server that gave no token counts.
            input_tokens = await asyncio.to_thread(tokens.estimate, tokens.fixed_text(system, tools), messages)
            usage = Usage(input_tokens, output_tokens=tokens.count_message(reply), is_estimate=True)
            self._record(self._served.priced(usage), is_in_context=is_in_context)
        if self._served.facts.can_see is False and messages[-1].pictures:
            self._notice_once(
                f"{self._served.endpoint.model} cannot see pictures, so it was sent none, and nothing was looked at."
            )
        return reply

    def _check_spending(self) -> None:
        facts = self._served.facts
        if facts.is_in_plan:
            return
        if self._spending_limit and self._spent >= self._spending_limit:
            raise AxiomError(
                f"This conversation has cost {dollars(self._spent)} and reached its limit of "
                f"{dollars(self._spending_limit)}; raise the Spending Limit, or start a new conversation."
            )
        if 0 < self._token_limit <= self._unpriced_tokens and not (facts.prices or facts.is_local):
            raise AxiomError(
                f"This conversation has used {self._unpriced_tokens:,} tokens at an unknown price, and reached its "
                f"limit of {self._token_limit:,}; raise the Token Limit, or start a new conversation."
            )

    def _record(self, usage: Usage, *, is_in_context: bool = False) -> None:
        self._spent += usage.cost_usd or 0
        self._unpriced_tokens += usage.unpriced_tokens
        context = {"used": usage.tokens, "limit": self._served.context_tokens}
        self._channel.usage(usage, context if is_in_context else None)
        if usage.has_unpriced and self._spending_limit:
            instead = f" The Token Limit stops it at {self._token_limit:,} tokens." if self._token_limit else ""
            self._notice_once(
                f"The price of {self._served.endpoint.model} is unknown, so the spending limit cannot stop it.{instead}"
            )

    def _notice_once(self, text: str) -> None:
        if text not in self._sent_notices:
            self._sent_notices.add(text)
            self._channel.notice(text)
