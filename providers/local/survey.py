"""What an Ollama has, and which model would suit this machine."""

import asyncio

import psutil

from ...core.network import is_loopback, public_form
from ...core.report import Json
from ..faults import ModelError
from ..ollama import OllamaServer
from . import library
from .choice import DEFAULT_MODEL
from .downloads import readable_size

# One family, all with tool calling and sight. A row has the name, the download in GB,
# and the GB of memory needed to run the model beside Blender.
_BY_MEMORY = (
    ("qwen3.5:27b", 17, 48),
    ("qwen3.5:9b", 6.6, 16),
    (DEFAULT_MODEL, 3.4, 8),
    ("qwen3.5:2b", 2.7, 6),
    ("qwen3.5:0.8b", 1.0, 0),
)
# The system reports a little less memory than is installed.
_USABLE_SHARE = 0.9
_MAX_DESCRIBED = 50


def suited_model(memory_gb: float) -> tuple[str, float]:
    return next((name, size) for name, size, needed in _BY_MEMORY if memory_gb >= _USABLE_SHARE * needed)


async def survey(server: OllamaServer | None) -> Json:
    """Describes the server's models, if there is a server, and suggests one to download.

    Another machine's memory is unknown, so a remote server is offered the default model.
    """
    is_here = not server or is_loopback(server.address)
    memory_gb = psutil.virtual_memory().total / 2**30 if is_here else None
    name, size_gb = suited_model(memory_gb or 8)
    sizes = await server.installed_sizes() if server else {}
    described = await asyncio.gather(
        *(_describe(server, *item) for item in list(sizes.items())[:_MAX_DESCRIBED] if server)
    )
    is_installed = name in sizes or library.pulled_name(name) in sizes
    return {
        "version": await server.version() if server else None,
        "host": None if is_here or not server else public_form(server.address),
        "memory_gb": round(memory_gb) if memory_gb else None,
        "models": sorted(filter(None, described), key=lambda model: not model["calls_tools"]),
        "suggestion": None if is_installed else {"name": name, "size": readable_size(size_gb * 1e9)},
    }


async def _describe(server: OllamaServer, name: str, size: int) -> Json | None:
    """None for a model that cannot chat, or that Ollama cannot read."""
    try:
        abilities = (await server.describe(name)).capabilities
    except ModelError:
        return None
    flags = {"calls_tools": "tools" in abilities, "sees": "vision" in abilities, "thinks": "thinking" in abilities}
    return {"name": name, "size": readable_size(size), **flags} if "completion" in abilities else None
