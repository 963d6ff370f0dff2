"""Stands between the loop and the model: keeps to the context and the spending limit, and gets over passing faults."""

import asyncio
from collections.abc import Callable
from typing import TypeGuard

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.usage import Usage, dollars
from ..core.wire import Prompt
from ..providers import faults, keys
from ..providers.messages import Message, Model, OnDelta, User, ignore_deltas
from ..providers.ollama import Model as OllamaModel
from ..providers.served import ServedModel
from . import tokens
from .calls_in_text import CallsInText
from .command_reader.reader import CommandReader
from .context import ContextBudget
from .conversation import Conversation, without_reasoning
from .retries import with_retries

_MAX_RECOVERIES = 3


def needs_reader(served: ServedModel) -> TypeGuard[OllamaModel]:
    """Only Ollama says how large a model is, and holds it to a schema."""
    return isinstance(served, OllamaModel) and served.is_small and served.facts.calls_tools is False


class SupervisedModel:
    def __init__(
        self,
        served: ServedModel,
        prompt: Prompt,
        conversation: Conversation,
        user: User,
        on_usage: Callable[[Usage], None],
    ) -> None:
        self._served, self._conversation, self._user, self._on_usage = served, conversation, user, on_usage
        self._spent, self._spending_limit = prompt.spent_usd, prompt.spending_limit_usd
        self._budget = ContextBudget(served, conversation, user, self._ask_aside)
        self._told: set[str] = set()
        self._model: Model = served
        self.reader: CommandReader | None = None
        if needs_reader(served) and "tools" not in prompt.without:
            self._model = self.reader = CommandReader(served, prompt, conversation.messages[:-1])
        elif served.facts.calls_tools is False or (
            served.endpoint.vendor.may_lack_tools and not served.facts.calls_tools
        ):
            self._model = CallsInText(served, prompt.tools)

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        """`messages` is the conversation's, which this may first have to shorten."""
        conversation, fixed = self._conversation, tokens.fixed_text(system, tools)
        if not self.reader:  # That sends no history.
            await self._budget.keep_within(fixed)
        recoveries = iter(range(_MAX_RECOVERIES))
        while True:
            try:
                return await self._ask(self._model, system, conversation.messages, tools, on_delta)
            except faults.StaleReasoning:
                if not any(message.original for message in conversation.messages):
                    raise
                conversation.rewrite(list(map(without_reasoning, conversation.messages)))
            except faults.ContextOverflow as overflow:
                if next(recoveries, None) is None or not await self._budget.recover(fixed, overflow):
                    conversation.withdraw_request()
                    raise
            except faults.Refused:
                conversation.withdraw_request()
                raise
            except faults.BadKey:
                keys.look_again()
                raise

    async def _ask_aside(self, system: str, message: Message) -> Message:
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

        reply = await with_retries(attempt, self._user)
        if reply.usage:
            self._record(reply.usage)
        elif reply.author:  # A server wrote it, and gave no counts.
            read = await asyncio.to_thread(tokens.estimate, tokens.fixed_text(system, tools), messages)
            self._record(self._served.priced(Usage(read, output_tokens=tokens.count_message(reply), is_estimate=True)))
        if self._served.facts.can_see is False and messages[-1].pictures:
            self._tell_once(
                f"{self._served.endpoint.model} cannot see pictures, so it was sent none, and nothing was looked at."
            )
        return reply

    def _check_spending(self) -> None:
        if self._spending_limit and self._spent >= self._spending_limit:
            raise AxiomError(
                f"This conversation has cost {dollars(self._spent)} and reached its limit of "
                f"{dollars(self._spending_limit)}; raise the Spending Limit, or start a new conversation."
            )

    def _record(self, usage: Usage) -> None:
        self._spent += usage.cost_usd or 0
        self._on_usage(usage)
        if usage.has_unpriced and self._spending_limit:
            self._tell_once(
                f"The price of {self._served.endpoint.model} is unknown, so the spending limit cannot stop it."
            )

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._user.notice(text)
