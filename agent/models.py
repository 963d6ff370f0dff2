"""Opens the model for a request: the reader of commands, or a model on a server."""

from ..core.wire import Prompt
from ..providers.messages import User
from ..storage.scores import NO_MODEL
from .adapters import for_the_loop, needs_reader
from .channel import RequestChannel
from .command_reader.reader import CommandReader
from .connecting import open_served_model
from .provider_check import try_model
from .request import OpenedModel


async def open_model(prompt: Prompt, user: User) -> OpenedModel:
    if NO_MODEL in prompt.without:  # The control run of `axiom eval`, which shows how much of a score is the model's.
        return OpenedModel(CommandReader(None, prompt), None, reads_conversation=False)
    served = await open_served_model(prompt.choice, user)
    if served.facts.is_local:
        user.progress("Loading the model")
    if (advice := await served.get_ready()) and not prompt.history:
        user.notice(" ".join(advice))
    if needs_reader(served) and "tools" not in prompt.without:
        return OpenedModel(CommandReader(served, prompt), served, reads_conversation=False)
    return OpenedModel(for_the_loop(served, prompt.tools), served)


async def try_chosen_model(prompt: Prompt, channel: RequestChannel) -> None:
    """Gets the model ready and has it answer once. `axiom eval` also learns whether its scores need a control run."""
    served = await open_served_model(prompt.choice, channel, asks_for_download=prompt.asks_for_download)
    channel.send({"type": "context", "model": served.endpoint.model, "docs": [], "needs_control": needs_reader(served)})
    channel.progress("Waiting for the model")
    channel.notice(await try_model(served))
