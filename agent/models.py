"""From the user's choice of provider, model and address to a model that is ready to reply."""

import asyncio
import importlib

from ..core.errors import AxiomError
from ..core.network import require_access, web_address
from ..core.wire import Prompt
from ..providers.local.choice import choose_model
from ..providers.local.server import find_server
from ..providers.messages import Model, User
from ..providers.ollama import OllamaModel, OllamaServer
from ..providers.vendors import Vendor, find_vendor
from .fenced import FencedCodeFallback
from .planner import Planner


async def open_model(prompt: Prompt, user: User) -> Model:
    vendor = find_vendor(prompt.provider)
    address = prompt.address and web_address(prompt.address)
    if address:
        require_access(address, prompt.online)
    if vendor.wire == "ollama":
        return await _open_ollama(prompt, address, user)
    return await _open_chat_completions(vendor, prompt, address)


async def _open_ollama(prompt: Prompt, address: str, user: User) -> Model:
    server = OllamaServer(address) if address else await find_server(user, prompt.online)
    # A server with an address is someone's own, where a model name that it lacks is most likely a typing mistake.
    name = await choose_model(server, prompt.model, user, online=prompt.online, may_pull=not address)
    model = OllamaModel(server, name, await server.describe(name))
    return FencedCodeFallback(model) if "tools" in model.info.capabilities else Planner(model, prompt)


async def _open_chat_completions(vendor: Vendor, prompt: Prompt, address: str) -> Model:
    if not address:
        raise AxiomError(f"{vendor.label} needs the server's address, such as http://localhost:1234/v1.")
    # The SDK takes a second to import, and Stop must work meanwhile.
    wire = await asyncio.to_thread(importlib.import_module, "..providers.chat_completions", __package__)
    model = wire.ChatCompletionsModel(address, prompt.model, vendor.key())
    if not prompt.model:
        available = await model.available_models()
        if len(available) != 1:
            listing = f" The server has: {', '.join(available[:15])}." if available else ""
            raise AxiomError(f"Choose a model for {vendor.label}.{listing}")
        model.model = available[0]
    return FencedCodeFallback(model)
