"""One prompt, from the moment that it reaches the worker until it is done."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from ..core.report import Json, Report
from ..core.wire import Prompt, Sources
from ..providers.endpoint import Endpoint
from ..providers.faults import Refused
from ..providers.messages import UNREADABLE_CALL, Message, Model, ToolCall
from ..providers.served import ServedModel
from ..storage.scores import NO_MODEL
from . import ablation
from .channel import RequestChannel
from .conversation import Conversation, earlier_requests
from .lookups import Lookups
from .loop import Agent
from .request_context import gather_context, standing_instructions
from .supervision import SupervisedModel

_ROOMY_TOKENS = 60_000


@dataclass(frozen=True)
class OpenedModel:
    # What the loop gets its replies from: `served` itself, an adapter around it, or the user's agent.
    model: Model
    # Its provider and name. None if the replies need no model.
    endpoint: Endpoint | None = None
    # The model on a server, with its prices and limits. An agent looks after its own.
    served: ServedModel | None = None
    # If not, the history need not fit the model's context, and the model cannot be asked to repair its work.
    reads_conversation: bool = True
    can_see: Callable[[], bool] = lambda: False
    # Called when the request ends, however it ends.
    on_end: Callable[[], None] = lambda: None


async def run_request(
    prompt: Prompt,
    channel: RequestChannel,
    lookups: Lookups,
    open_model: Callable[[Prompt, RequestChannel], Awaitable[OpenedModel]],
) -> None:
    """Raises AxiomError unless the request ends well."""
    if NO_MODEL not in prompt.without:
        lookups.load(Sources(**prompt.sources))  # The index loads while the model is being opened.
    prompt.tools = ablation.allowed_tools(prompt)
    opened = await open_model(prompt, channel)
    try:
        await _run_with(opened, prompt, channel, lookups)
    finally:
        opened.on_end()


async def _run_with(opened: OpenedModel, prompt: Prompt, channel: RequestChannel, lookups: Lookups) -> None:
    model, endpoint, served = opened.model, opened.endpoint, opened.served
    signs_history = bool(served and served.signs_history)
    conversation = Conversation(earlier_requests(prompt.history, signs_history=signs_history), channel.send)
    has_room = not served or served.context_tokens >= _ROOMY_TOKENS
    context_of = partial(gather_context, lookups=lookups, channel=channel, has_room=has_room)
    context = await context_of(prompt, endpoint) if endpoint else ""
    if served:
        model = SupervisedModel(
            model, served, prompt, conversation, channel, compacts_history=opened.reads_conversation
        )
    conversation.begin_request(await _message_of(prompt, context))
    channel.progress("Thinking")
    steering = (
        _Steering(prompt, partial(context_of, endpoint=endpoint), channel)
        if endpoint and opened.reads_conversation
        else None
    )
    call_tool = partial(_call_tool, prompt, opened.can_see, channel, bool(steering))
    system = ablation.system_prompt(prompt) + standing_instructions(prompt.instructions)
    agent = Agent(model, call_tool, system, prompt.tools, prompt.step_limit, steering=steering)
    if opened.reads_conversation and "findings" not in prompt.without:
        agent.review = partial(channel.ask, {"type": "review"})
    try:
        await agent.run(conversation, channel.delta)
    except Refused:
        conversation.withdraw_request()
        raise


@dataclass(frozen=True)
class _Steering:
    prompt: Prompt
    context_of: Callable[..., Awaitable[str]]
    channel: RequestChannel

    @property
    def is_waiting(self) -> bool:
        return bool(self.channel.steering)

    async def take(self) -> Message:
        added = replace(self.prompt, **self.channel.steering.popleft())
        context = await self.context_of(added, is_addition=True)
        self.channel.send({"type": "steered"})
        return await _message_of(added, context)


async def _message_of(prompt: Prompt, context: str) -> Message:
    message = Message("user", prompt.text, context=context)
    if prompt.pictures:
        from .pictures import for_model  # Its packages would slow the worker's start.

        message.pictures = [await asyncio.to_thread(for_model, picture) for picture in prompt.pictures]
    return message


async def _call_tool(
    prompt: Prompt, can_see: Callable[[], bool], channel: RequestChannel, can_be_steered: bool, call: ToolCall
) -> Json:
    try:
        arguments = call.parsed()
    except ValueError as error:
        hint = f"The arguments of {call.name} are not a valid JSON object: {error}. Send the call again."
        return _refuse(channel, call, hint)
    if call.name == UNREADABLE_CALL:
        hint = f"The tool call could not be read ({arguments.get('error')}), so nothing in that reply was run."
        return _refuse(channel, call, f"{hint} Send it again, in exactly the format that you were given.")
    if prompt.without and call.name not in (tool["name"] for tool in prompt.tools):
        return _refuse(channel, call, f"There is no tool {call.name[:100]!r}.")
    abilities = {"can_see": can_see(), "can_be_steered": can_be_steered}
    report = await channel.ask({"type": "tool_call", "tool": call.name, "arguments": arguments, **abilities})
    return ablation.filtered_report(report, prompt)


def _refuse(channel: RequestChannel, call: ToolCall, hint: str) -> Json:
    """Shows the user a failed step for a call that never reached Blender, and returns its report."""
    report = Report("error", hints=[hint]).to_json()
    channel.send({"type": "step", "tool": call.name, "args": {}, **report})
    return report
