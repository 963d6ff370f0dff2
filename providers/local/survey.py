"""What an Ollama has, and which model would suit this machine."""

import asyncio
import math

from ...core.network import is_loopback, public_form
from ...core.report import Json
from ..faults import ModelError
from ..ollama_server import OllamaServer
from . import hardware, library
from .choice import DEFAULT_MODEL
from .downloads import readable_size

# One family, all with tool calling and sight. A row has the name, the download in GB, and the GB of memory that it
# needs beside Blender on a graphics card and on the CPU. The larger ones are too slow for a CPU, whatever its memory.
_SIZES = (
    ("qwen3.5:27b", 17, 24, math.inf),
    ("qwen3.5:9b", 6.6, 10, math.inf),
    (DEFAULT_MODEL, 3.4, 6, 8),
    ("qwen3.5:2b", 2.7, 4, 6),
    ("qwen3.5:0.8b", 1.0, 0, 0),
)
# The system reports a little less memory than is installed.
_USABLE_SHARE = 0.9
_SMALLEST_USEFUL_CARD_GB = 3.5
_MAX_DESCRIBED = 50


def suited_model(memory_gb: float, *, is_gpu: bool) -> tuple[str, float]:
    return next(
        (name, size) for name, size, gpu, cpu in _SIZES if memory_gb >= _USABLE_SHARE * (gpu if is_gpu else cpu)
    )


async def survey(server: OllamaServer | None) -> Json:
    """Describes the server's models, if there is a server, and suggests one to download.

    Another machine's memory is unknown, so a remote server is offered the default model.
    """
    is_here = not server or is_loopback(server.address)
    shares = list((await server.gpu_shares()).values()) if server else []
    card_gb = await asyncio.to_thread(hardware.graphics_memory_gb) if is_here else 0
    has_card = card_gb >= _SMALLEST_USEFUL_CARD_GB
    # A loaded model shows what Ollama really uses.
    is_gpu = has_card and (any(shares) if shares else not hardware.lacks_gpu_support(server))
    memory_gb = card_gb if is_gpu else hardware.memory_gb() if is_here else None
    name, size_gb = suited_model(memory_gb or 8, is_gpu=is_gpu)
    sizes = await server.installed_sizes() if server else {}
    described = await asyncio.gather(
        *(_describe(server, *item) for item in list(sizes.items())[:_MAX_DESCRIBED] if server)
    )
    is_installed = name in sizes or library.pulled_name(name) in sizes
    is_on_cpu = not any(shares) if shares else hardware.lacks_gpu_support(server)
    return {
        "version": await server.version() if server else None,
        "host": None if is_here or not server else public_form(server.address),
        "memory_gb": round(memory_gb) if memory_gb else None,
        "is_gpu": is_gpu,
        "advice": hardware.advice_on_speed(server, 0) if server and is_on_cpu else [],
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
