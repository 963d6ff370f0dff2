"""What the panel asks of a local model's server between requests. Nothing here downloads."""

from contextlib import suppress
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.home import tool_catalog
from ..core.network import is_loopback
from ..core.report import Json
from ..core.wire import ModelChoice
from ..prompts import read_prompt
from ..providers.local.choice import installed_choice
from ..providers.local.server import available_server
from ..providers.local.survey import survey
from ..providers.messages import Message, ignore_deltas
from ..providers.ollama_server import names_cloud_model
from ..providers.served import ServedModel
from .adapters import for_the_loop, needs_reader
from .connecting import find_endpoint, open_endpoint
from .conversation import earlier_requests
from .core_tools import core_tools
from .request_context import standing_instructions


async def survey_ollama(choice: Json) -> Json:
    chosen = ModelChoice(**choice)
    return await survey(await available_server(chosen.online, (await find_endpoint(chosen)).address))


async def preload_model(choice: Json, instructions: Json, history: list[Json]) -> bool:
    """Has a local server load the model and read all that the next request will begin with, which it then keeps.

    Errors are left for that request to report.
    """
    with suppress(AxiomError):
        if not ((served := await _installed_model(ModelChoice(**choice))) and served.facts.is_local):
            return False
        await served.get_ready()
        if not needs_reader(served):
            system = read_prompt("system.md") + standing_instructions(instructions)
            messages = [*earlier_requests(history, signs_history=served.signs_history), Message("user", "Hello")]
            core = core_tools(tool_catalog())
            with suppress(AxiomError):  # The reply is cut off at its first token.
                await for_the_loop(served.limited_to(1), core).reply(system, messages, core, ignore_deltas)
        return True
    return False


async def _installed_model(choice: ModelChoice) -> ServedModel | None:
    endpoint = await find_endpoint(choice)
    if endpoint.vendor.name != "ollama":
        return await open_endpoint(endpoint) if is_loopback(endpoint.address) else None
    server = await available_server(choice.online, endpoint.address)
    if server and (name := await installed_choice(server, choice.model)) and not names_cloud_model(name):
        return await open_endpoint(replace(endpoint, address=server.address, model=name))
    return None
