"""Opens the model for a request. This is the one place that decides how a model will act on the scene."""

from typing import TypeGuard

from ..core.report import Json
from ..core.wire import Prompt
from ..providers.messages import Model, User
from ..providers.ollama import OllamaModel
from ..providers.served import ServedModel
from ..storage.scores import NO_MODEL
from .calls_in_text import CallsInText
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


def for_the_loop(served: ServedModel, catalog: list[Json]) -> Model:
    calls_tools = served.facts.calls_tools
    may_not_call = calls_tools is False or (calls_tools is None and served.endpoint.vendor.may_lack_tools)
    return CallsInText(served, catalog) if may_not_call else served


async def try_chosen_model(prompt: Prompt, channel: RequestChannel) -> None:
    """Gets the model ready and has it answer once. `axiom eval` also learns whether its scores need a control run."""
    served = await open_served_model(prompt.choice, channel, asks_for_download=prompt.asks_for_download)
    channel.send({"type": "context", "model": served.endpoint.model, "docs": [], "needs_control": needs_reader(served)})
    channel.progress("Waiting for the model")
    channel.notice(await try_model(served))


def needs_reader(served: ServedModel) -> TypeGuard[OllamaModel]:
    """Only Ollama says how large a model is, and can hold a model's reply to a schema."""
    return isinstance(served, OllamaModel) and served.is_small and served.facts.calls_tools is False
