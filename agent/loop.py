"""The loop: ask the model, run what it calls, tell it what happened. It knows only a model and a tool caller."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..core.errors import AxiomError
from ..core.report import Json, summarize, without_empty_fields
from ..providers.messages import Message, Model, OnDelta, ToolCall
from .conversation import Conversation

ToolCaller = Callable[[ToolCall], Awaitable[Json]]


@dataclass
class Agent:
    model: Model
    call_tool: ToolCaller
    system: str
    tools: list[Json]
    step_limit: int

    async def run(self, conversation: Conversation, on_delta: OnDelta) -> None:
        """Works until the model has nothing more to call. Raises AxiomError unless the work ended well."""
        offered = [tool for tool in self.tools if tool["core"]]
        reading = {tool["name"] for tool in self.tools if tool["effect"] == "reads"}
        failure: Json | None = None
        for _ in range(self.step_limit):
            reply = await self.model.reply(self.system, conversation.messages, offered, on_delta)
            if not reply.calls and not reply.text.strip() and conversation.messages[-1].role == "user":
                raise AxiomError("The model replied with nothing. Send the request again, or choose another model.")
            if reply.calls or reply.text:
                conversation.append(reply)
            if not reply.calls:
                # Whatever the model claims, a change that failed and was never repaired is a failure.
                if failure:
                    raise AxiomError(f"The last step did not work: {summarize(failure)}")
                return
            for call in reply.calls:
                report = await self.call_tool(call)
                text = json.dumps(without_empty_fields(report), ensure_ascii=False)
                conversation.append(Message("tool", text, answers=call))
                if call.name not in reading:
                    failure = None if report["status"] == "ok" else report
        raise AxiomError(f"Axiom stopped at the limit of {self.step_limit} steps. Say 'go on' to continue.")
