"""Opens the model for a request: a model on a server, the user's own agent, or the reader of commands."""

from functools import partial

from ..core.errors import AxiomError
from ..core.wire import Prompt
from ..providers.messages import Message, ignore_deltas
from ..storage.scores import NO_MODEL
from .adapters import for_the_loop, needs_reader
from .channel import RequestChannel
from .command_reader.reader import CommandReader
from .connecting import open_served_model
from .own_agent.opening import open_agent
from .own_agent.process import AgentProcess
from .provider_check import TRIAL_PROMPT, TRIAL_SYSTEM, try_model
from .request import OpenedModel


async def open_model(prompt: Prompt, channel: RequestChannel) -> OpenedModel:
    if NO_MODEL in prompt.without:  # The control run of `axiom eval`, which shows how much of a score is the model's.
        return OpenedModel(CommandReader(None, prompt), reads_conversation=False)
    if prompt.choice.provider == "agent":
        return await open_agent(prompt, channel)
    AgentProcess.end_all()  # One that was chosen before would idle until Blender closes.
    served = await open_served_model(prompt.choice, channel)
    if served.facts.is_local:
        channel.progress("Loading the model")
    if (advice := await served.get_ready()) and not prompt.history:
        channel.notice(" ".join(advice))
    opened = partial(
        OpenedModel, endpoint=served.endpoint, served=served, can_see=lambda: served.facts.can_see is not False
    )
    if needs_reader(served) and "tools" not in prompt.without:
        return opened(CommandReader(served, prompt), reads_conversation=False)
    return opened(for_the_loop(served, prompt.tools))


async def try_chosen_model(prompt: Prompt, channel: RequestChannel) -> None:
    """Gets the model ready and has it answer once. `axiom eval` also learns whether its scores need a control run."""
    if prompt.choice.provider == "agent":
        await _try_agent(prompt, channel)
        return
    served = await open_served_model(prompt.choice, channel, asks_for_download=prompt.asks_for_download)
    channel.send({"type": "context", "model": served.endpoint.model, "docs": [], "needs_control": needs_reader(served)})
    channel.progress("Waiting for the model")
    channel.notice(await try_model(served))


async def _try_agent(prompt: Prompt, channel: RequestChannel) -> None:
    """Some agents say that they are signed out only when they get a prompt."""
    opened = await open_agent(prompt, channel)
    assert opened.endpoint
    channel.send({"type": "context", "model": prompt.choice.model, "docs": [], "needs_control": False})
    try:
        reply = await opened.model.reply(TRIAL_SYSTEM, [Message("user", TRIAL_PROMPT)], [], ignore_deltas)
    finally:
        opened.on_end()
    if not (reply.calls or reply.text.strip()):
        raise AxiomError(f"{opened.endpoint.model} starts, but replied with nothing; try it in a terminal.")
    channel.notice(f"{opened.endpoint.model} answers.")
