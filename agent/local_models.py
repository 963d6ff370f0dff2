"""What the panel asks about Ollama between requests. Nothing here downloads."""

from contextlib import suppress
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.wire import ModelChoice
from ..providers.local.choice import installed_choice
from ..providers.local.server import available_server
from ..providers.local.survey import survey
from ..providers.ollama import OllamaModel, OllamaServer
from .connecting import find_endpoint


async def _server(choice: ModelChoice) -> OllamaServer | None:
    address = (await find_endpoint(choice)).address
    return OllamaServer(address) if address else await available_server(choice.online)


async def survey_ollama(choice: Json) -> Json:
    return await survey(await _server(ModelChoice(**choice)))


async def preload_model(choice: Json) -> bool:
    """Loads the model that a request would use, if it is installed. Errors are left for that request to report."""
    with suppress(AxiomError):
        chosen = ModelChoice(**choice)
        if server := await _server(chosen):
            endpoint = replace(await find_endpoint(chosen), address=server.address)
            if name := await installed_choice(server, chosen.model):
                model = OllamaModel(replace(endpoint, model=name))
                await model.learn_facts()
                await model.load()
                return True
    return False
