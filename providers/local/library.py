"""Pulls a model from Ollama's library, or from the mirror that AXIOM_OLLAMA_LIBRARY names."""

import os
from contextlib import aclosing
from urllib.parse import urlsplit

import httpx2

from ...core.network import is_loopback, public_form, web_address
from ..faults import ModelError
from ..http import client_for
from ..messages import User
from ..ollama_server import OllamaServer
from .downloads import NotFetched, require_consent, require_online

MIRROR_VARIABLE = "AXIOM_OLLAMA_LIBRARY"
_LIBRARY = "https://registry.ollama.ai"


def _locate(model: str) -> tuple[str, str, str]:
    """The library's address, and the model's path and tag there."""
    name, _, tag = model.rpartition(":") if ":" in model.rpartition("/")[2] else (model, "", "latest")
    if name.count("/") >= 2:
        host, _, path = name.partition("/")
        return f"{'http' if is_loopback(f'http://{host}') else 'https'}://{host}", path, tag
    return web_address(os.environ.get(MIRROR_VARIABLE) or _LIBRARY), name if "/" in name else f"library/{name}", tag


def pulled_name(model: str) -> str:
    """The name that Ollama gives the model once it is pulled."""
    library, path, tag = _locate(model)
    return (
        f"{path.removeprefix('library/')}:{tag}" if library == _LIBRARY else f"{urlsplit(library).netloc}/{path}:{tag}"
    )


async def pull(server: OllamaServer, model: str, user: User, online: bool) -> str:
    require_online(f"the model {model}", online)
    user.progress(f"Looking up {model}")
    size = await _download_size(model)
    await require_consent(user, f"the model {model}", size)
    received: dict[str, int] = {}
    body = {"model": pulled_name(model), "insecure": _locate(model)[0].startswith("http://")}
    try:
        async with aclosing(server.stream("/api/pull", body)) as parts:
            async for part in parts:
                received[part.get("digest", "")] = part.get("completed", 0)
                user.progress(f"Downloading {model}", min(1, sum(received.values()) / max(size, 1)))
    except ModelError as error:
        raise NotFetched(f"The model {model} could not be fetched. {error}") from None
    return pulled_name(model)


async def _download_size(model: str) -> int:
    """From the model's manifest, since a pull tells its size only once it has begun."""
    library, path, tag = _locate(model)
    try:
        response = await client_for(library).get(
            f"{library}/v2/{path}/manifests/{tag}",
            headers={"Accept": "application/vnd.docker.distribution.manifest.v2+json"},
            follow_redirects=True,
            timeout=15,
        )
        if response.status_code == 404:
            raise NotFetched(f"The model {model} could not be fetched: {public_form(library)} has none of that name.")
        return sum(layer["size"] for layer in response.raise_for_status().json()["layers"])
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError, TypeError):
        raise NotFetched(f"The model {model} could not be fetched: {public_form(library)} is out of reach.") from None
