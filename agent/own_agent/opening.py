"""Gets the chosen agent ready for a request, once the user has agreed to it."""

import asyncio
import importlib
from dataclasses import replace

from ...core.errors import AxiomError
from ...core.network import OFFLINE_ADVICE
from ...core.settings import load_settings, save_settings
from ...core.wire import Prompt
from ...providers.vendors import OUTSIDE_THE_GUARD
from ..channel import RequestChannel
from ..connecting import endpoint_without_key
from ..request import OpenedModel
from .finding import Command, find_command


async def open_agent(prompt: Prompt, channel: RequestChannel) -> OpenedModel:
    endpoint = endpoint_without_key(prompt.choice)
    command = await asyncio.to_thread(find_command, prompt.choice.model)
    if not prompt.choice.online:
        raise AxiomError(f"Blender's online access is off, and {command.name} may go online. {OFFLINE_ADVICE}")
    await _require_consent(command, channel)
    if prompt.spending_limit_usd and not prompt.history:
        channel.notice(f"Axiom does not know what {command.name} costs, so the spending limit cannot stop it.")
    await asyncio.to_thread(importlib.import_module, "acp")  # That takes a second, in which Stop must work.
    from .model import AgentModel

    endpoint = replace(endpoint, model=command.name)
    model = AgentModel(command, endpoint, channel)
    return OpenedModel(model, endpoint, can_see=lambda: model.can_see, on_end=model.end)


async def _require_consent(command: Command, channel: RequestChannel) -> None:
    if command.text in load_settings().allowed_agents:
        return
    if not await channel.agrees("agent", f"Start {command.name}? {OUTSIDE_THE_GUARD}", " ".join(command.arguments)):
        raise AxiomError(f"{command.name} was not started.")
    (settings := load_settings()).allowed_agents.append(command.text)
    save_settings(settings)
