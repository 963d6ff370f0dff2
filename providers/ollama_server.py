"""An Ollama server: its models, what they can do, and what they run on."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

import httpx2

from ..core.network import public_form
from ..core.report import Json
from . import faults
from .diagnosis import diagnose, diagnosing
from .endpoint import Endpoint
from .facts import whole_number
from .http import check_response, client_for
from .vendors import VENDORS


@dataclass(frozen=True)
class ModelInfo:
    capabilities: list[str]
    # The context size that the model was trained for.
    context_tokens: int | None
    family: str
    parameters: int | None
    # Whether the server passes its requests on to Ollama's cloud.
    is_remote: bool


def names_cloud_model(name: str) -> bool:
    return name.lower().endswith((":cloud", "-cloud"))


class OllamaServer:
    def __init__(self, address: str) -> None:
        self.address = address.removesuffix("/v1").removesuffix("/api")

    @property
    def http(self) -> httpx2.AsyncClient:
        return client_for(self.address)

    async def stream(
        self, path: str, body: Json | None = None, endpoint: Endpoint | None = None, **options: Any
    ) -> AsyncGenerator[Json]:
        """Each JSON line of the response. With no body it is a GET."""
        endpoint = endpoint or Endpoint(VENDORS["ollama"], self.address, (body or {}).get("model", ""))
        with diagnosing(endpoint):
            async with self.http.stream(
                "POST" if body else "GET", self.address + path, json=body, **options
            ) as response:
                if response.status_code == 404 and "json" not in response.headers.get("content-type", ""):
                    raise faults.ModelError(f"{endpoint.name} does not answer as Ollama does; check the address.")
                await check_response(response)
                async for line in response.aiter_lines():
                    if not line.strip():
                        continue
                    if "error" in (part := json.loads(line)):
                        raise diagnose(endpoint, 200, line)
                    yield part

    async def fetch(self, path: str, body: Json | None = None, **options: Any) -> Json:
        parts = [part async for part in self.stream(path, body, **options)]
        return parts[-1] if parts else {}

    async def version(self) -> str | None:
        return (await self.fetch("/api/version", timeout=2)).get("version")

    async def is_running(self) -> bool:
        try:
            return await self.version() is not None
        except faults.ModelError:
            return False

    async def installed_sizes(self) -> dict[str, int]:
        """Each model's size in bytes. Ollama's cloud models are omitted, since they would send the scene away."""
        models = (await self.fetch("/api/tags")).get("models") or []
        return {model["name"]: model.get("size", 0) for model in models if not model.get("remote_host")}

    async def installed_models(self) -> list[str]:
        return list(await self.installed_sizes())

    async def gpu_shares(self) -> dict[str, float]:
        """For each model that is loaded, the share of it that is on a graphics card."""
        try:
            loaded = (await self.fetch("/api/ps")).get("models") or []
        except faults.ModelError:  # A proxy in front of Ollama may not pass this on.
            return {}
        return {model["name"]: model.get("size_vram", 0) / model["size"] for model in loaded if model.get("size")}

    async def describe(self, model: str) -> ModelInfo:
        try:
            shown = await self.fetch("/api/show", {"model": model})
        except faults.UnknownModel:
            raise faults.UnknownModel(model, public_form(self.address), await self.installed_models()) from None
        lengths = [value for key, value in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
        # A server that lists no capabilities is assumed to support tools. If it does not, it refuses the request.
        capabilities = shown.get("capabilities") or ["completion", "tools"]
        parameters = whole_number((shown.get("model_info") or {}).get("general.parameter_count"))
        family = (shown.get("details") or {}).get("family", "")
        is_remote = bool(shown.get("remote_host")) or names_cloud_model(model)
        return ModelInfo(capabilities, min(lengths, default=None), family, parameters, is_remote)
