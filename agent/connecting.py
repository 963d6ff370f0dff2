"""Turns the user's choice of provider, model and address into a model on a server that is ready to reply."""

import asyncio
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.network import OFFLINE_ADVICE, require_access, web_address
from ..core.wire import ModelChoice
from ..providers import keys
from ..providers.diagnosis import missing_key
from ..providers.endpoint import Endpoint
from ..providers.faults import UnknownModel
from ..providers.http import use_network
from ..providers.local.choice import choose_model
from ..providers.local.server import find_server
from ..providers.messages import User
from ..providers.model_classes import model_class
from ..providers.ollama_server import OllamaServer, names_cloud_model
from ..providers.served import ServedModel
from ..providers.vendors import find_vendor, key_account
from ..storage import chatgpt_account
from .retries import with_retries

_MAX_NAMED_MODELS = 15

# A model is reused for what it has learnt of its server, such as the real context size and the refused options.
_opened: dict[Endpoint, ServedModel] = {}


def endpoint_without_key(choice: ModelChoice) -> Endpoint:
    """Also puts the user's proxy and certificates in force."""
    vendor = find_vendor(choice.provider)
    if choice.address and not vendor.takes_address:
        raise AxiomError(f"The provider {vendor.label} takes no address.")
    if use_network(choice.proxy, choice.certificate_file):
        _opened.clear()
    usual = chatgpt_account.api_address() if vendor.name == "chatgpt" else vendor.address
    return Endpoint(
        vendor,
        web_address(choice.address) if choice.address else usual,
        choice.model,
        silence_seconds=choice.silence_seconds,
        context_tokens=choice.context_tokens,
        thinking=choice.thinking,
    )


async def find_endpoint(choice: ModelChoice) -> Endpoint:
    """The provider's address and key. No server is contacted."""
    endpoint = endpoint_without_key(choice)
    vendor, address = endpoint.vendor, endpoint.address
    if vendor.name == "compatible" and not address:
        raise AxiomError(f"{vendor.label} needs the server's address, such as http://localhost:1234/v1.")
    if not vendor.takes_key:
        if address:
            require_access(address, endpoint.name, choice.online)
        return endpoint
    account = key_account(vendor.name, choice.model)
    require_access(address, endpoint.name, choice.online)
    endpoint = replace(endpoint, key=await asyncio.to_thread(keys.find_key, account))
    # At another address there may be a gateway that holds the key.
    if vendor.address and address == vendor.address and not endpoint.key.secret:
        raise missing_key(endpoint)
    return endpoint


async def connect(endpoint: Endpoint) -> ServedModel:
    """Imports only the chosen provider's SDK. That takes seconds, so it runs in a thread, and Stop still works."""
    chosen_class = await asyncio.to_thread(model_class, endpoint.vendor)
    return chosen_class(endpoint)


async def open_served_model(choice: ModelChoice, user: User, *, asks_for_download: bool = False) -> ServedModel:
    endpoint = await find_endpoint(choice)
    needs_local = endpoint.vendor.name == "ollama" and not choice.online
    if needs_local and names_cloud_model(choice.model):  # Even a question about it may be passed on.
        raise _in_the_cloud(choice.model)
    if endpoint.vendor.name == "ollama":
        server = await find_server(user, choice.online, endpoint.address)
        # A server with an address is the user's own, and a name that it lacks is most likely a typing mistake.
        may_pull = asks_for_download or server.address != OllamaServer(endpoint.address).address
        name = await choose_model(server, choice.model, user, online=choice.online, may_pull=may_pull)
        endpoint = replace(endpoint, address=server.address, model=name)
    model = await with_retries(lambda: open_endpoint(endpoint), user)
    if needs_local and not model.facts.is_local:
        raise _in_the_cloud(endpoint.model)
    return model


def _in_the_cloud(name: str) -> AxiomError:
    return AxiomError(f"Blender's online access is off, and {name} runs in Ollama's cloud. {OFFLINE_ADVICE}")


async def open_endpoint(endpoint: Endpoint) -> ServedModel:
    if not endpoint.model:
        endpoint = replace(endpoint, model=await _default_model(endpoint))
    # The user's own server may have loaded the model differently by now, and is quick to ask.
    known = _opened.get(endpoint)
    if not known or endpoint.vendor.name == "ollama" or known.facts.is_local or known.context_advice:
        model = known or await connect(endpoint)
        await model.learn_facts()
        _opened[endpoint] = model
    return _opened[endpoint]


async def _default_model(endpoint: Endpoint) -> str:
    """The server's only model, or the first of a ChatGPT plan, where no choice can cost more than another."""
    try:
        names = [model.name for model in await (await connect(endpoint)).available_models()]
    except UnknownModel:  # A 404: listing is optional for a server.
        names = []
    if len(names) != 1 and not (names and endpoint.vendor.name == "chatgpt"):
        listing = f", such as: {', '.join(names[:_MAX_NAMED_MODELS])}" if names else ""
        raise AxiomError(f"Choose a model for {endpoint.vendor.label}{listing}.")
    return names[0]
