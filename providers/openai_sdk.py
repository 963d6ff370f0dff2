"""What the two formats that the openai SDK speaks have in common."""

from abc import ABC

import httpx2
import openai

from ..core.report import Json
from .endpoint import Endpoint
from .facts import ModelFacts, whole_number
from .http import CONNECT_SECONDS, LISTING_SECONDS, client_for
from .served import ServedModel

# What servers that run a model themselves list as its owner. A gateway to a paid service may be on this computer too.
_LOCAL_OWNERS = ("llamacpp", "vllm", "sglang", "koboldcpp")


class OpenAiSdkModel(ServedModel, ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.address,
            api_key=endpoint.key.secret or "none",
            http_client=client_for(endpoint.address, checked=True),
            timeout=httpx2.Timeout(endpoint.timeout_seconds, connect=CONNECT_SECONDS),
            max_retries=0,
        )

    async def _list_models(self) -> list[ModelFacts]:
        listed = [model.to_dict(warnings=False) async for model in self._client.models.list(timeout=LISTING_SECONDS)]
        return [_facts(model) for model in sorted(listed, key=lambda model: -(whole_number(model.get("created")) or 0))]


def _facts(model: Json) -> ModelFacts:
    """OpenAI lists only names. OpenRouter, vLLM, llama.cpp and Groq add the context size, each in its own field."""
    windows = [model.get(name) for name in ("context_length", "max_model_len", "context_window")]
    modalities = (model.get("architecture") or {}).get("input_modalities")
    parameters = model.get("supported_parameters")
    return ModelFacts(
        str(model["id"]),
        context_tokens=next(filter(None, map(whole_number, [*windows, (model.get("meta") or {}).get("n_ctx")])), None),
        max_output_tokens=whole_number((model.get("top_provider") or {}).get("max_completion_tokens")),
        is_local=model.get("owned_by") in _LOCAL_OWNERS,
        can_see="image" in modalities if modalities else None,
        calls_tools="tools" in parameters if parameters else None,
    )
