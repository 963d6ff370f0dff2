"""What the preferences and `axiom doctor` ask about a provider. Nothing here downloads or starts anything."""

import asyncio
import time
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.usage import dollars
from ..core.wire import ModelChoice
from ..providers import faults, keys
from ..providers.endpoint import Endpoint
from ..providers.facts import litellm_names
from ..providers.local import hugging_face
from ..providers.local.install import installed_program
from ..providers.local.server import running_server
from ..providers.messages import Message, ignore_deltas
from ..providers.served import ServedModel
from .connecting import connect, find_endpoint
from .own_agent.finding import find_command

TRIAL_SYSTEM, TRIAL_PROMPT = "This is a test of the connection.", "Reply with the word OK."
_TRIAL_TOOL = {
    "name": "get_scene",
    "description": "Summarise the scene.",
    "schema": {"type": "object", "properties": {"limit": {"type": "integer"}}},
}


async def key_source(account: str) -> str:
    return (await asyncio.to_thread(keys.find_key, account)).source


async def save_key(account: str, secret: str) -> str:
    """Returns the source of the key that will be used. A key in the environment overrides the saved key."""
    await asyncio.to_thread(keys.save_key, account, secret)
    return await key_source(account)


async def _reachable(choice: Json) -> Endpoint | None:
    """The provider's endpoint, or None for an Ollama that is not running yet."""
    chosen = ModelChoice(**choice)
    endpoint = await find_endpoint(chosen)
    if endpoint.vendor.name != "ollama":
        return endpoint
    server = await running_server(chosen.online, endpoint.address)
    return replace(endpoint, address=server.address) if server else None


async def list_models(choice: Json) -> list[str]:
    if choice["provider"] == "litellm":  # Which key it needs depends on the model that is yet to be chosen.
        return await asyncio.to_thread(litellm_names)
    endpoint = await _reachable(choice)
    return await _names(await connect(endpoint)) if endpoint else []


async def _names(model: ServedModel) -> list[str]:
    try:
        return [facts.name for facts in await model.available_models()]
    except faults.UnknownModel:
        raise AxiomError(f"{model.endpoint.name} lists no models; check the address, or type a model's name.") from None


async def test(choice: Json, sends_prompt: bool = True) -> str:
    """Describes how the provider answers.

    `sends_prompt` costs a few tokens, but only a real request shows that the key has credit and the model takes tools.
    """
    if choice["provider"] == "agent":
        command = await asyncio.to_thread(find_command, choice["model"])
        return f"{command.name} is installed, at {command.arguments[0]}. Connect, in the sidebar, starts it."
    if not (endpoint := await _reachable(choice)):
        if program := installed_program():
            return f"No Ollama is running, so Axiom will start {program}."
        return "No Ollama is running. Axiom will offer to download one, and a model, on the first request."
    model = await connect(endpoint)
    if not sends_prompt or not endpoint.model or endpoint.model.startswith(hugging_face.PREFIX):
        if endpoint.vendor.name == "litellm":
            return f"{endpoint.name} is reached through litellm. Its key: {endpoint.key.source or 'none found'}."
        names = await _names(model)
        if endpoint.model and endpoint.model not in names and not endpoint.model.startswith(hugging_face.PREFIX):
            # This raises if Ollama lacks the model. Other servers accept names that they do not list.
            await model.learn_facts()
        return f"{endpoint.name} answers, with: {', '.join(names[:10]) or 'no models listed'}."
    await model.learn_facts()
    return await try_model(model)


async def try_model(model: ServedModel) -> str:
    endpoint = model.endpoint
    advice, started = await model.get_ready(), time.monotonic()
    try:
        await model.reply(TRIAL_SYSTEM, [Message("user", TRIAL_PROMPT)], [_TRIAL_TOOL], ignore_deltas)
    except faults.ToolsUnsupported:
        return " ".join([f"{endpoint.model} answers, but cannot call tools, so it will manage less.", *advice])
    return " ".join([f"{endpoint.model} answered in {time.monotonic() - started:.1f} s.", *_abilities(model), *advice])


def _abilities(model: ServedModel) -> list[str]:
    facts, sentences = model.facts, []
    if facts.context_tokens:
        sentences.append(f"Its context holds {model.context_tokens:,} tokens.")
    if facts.can_see is not None:
        sentences.append("It can see pictures." if facts.can_see else "It cannot see pictures.")
    if facts.prices:
        read, written = (dollars(facts.prices[f"{kind}_cost_per_token"] * 1e6) for kind in ("input", "output"))
        sentences.append(f"A million tokens cost {read} to read and {written} to write.")
    return sentences
