"""What the panel asks about Ollama between requests. Nothing here downloads."""

from contextlib import suppress
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.wire import Choice
from ..providers.local.choice import installed_choice
from ..providers.local.server import available_server
from ..providers.local.survey import survey
from ..providers.ollama import Model as OllamaModel
from ..providers.ollama import OllamaServer
from .models import find_endpoint


async def _server(choice: Choice) -> OllamaServer | None:
    address = (await find_endpoint(choice)).address
    return OllamaServer(address) if address else await available_server(choice.online)


async def survey_ollama(choice: Json) -> Json:
    return await survey(await _server(Choice(**choice)))


async def load_model(choice: Json) -> bool:
    """Loads the model that a request would get, if it is there. Any fault is left for that request to report."""
    with suppress(AxiomError):
        if server := await _server(chosen := Choice(**choice)):
            endpoint = replace(await find_endpoint(chosen), address=server.address)
            if name := await installed_choice(server, chosen.model):
                await (model := OllamaModel(replace(endpoint, model=name))).learn_facts()
                await model.load()
                return True
    return False
