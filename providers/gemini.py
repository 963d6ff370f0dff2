"""Google's Gemini, through litellm, which carries its thought signatures."""

import re

from ..core.report import Json
from . import any_litellm, faults
from .facts import ModelFacts, whole_number
from .http import LISTING_SECONDS, client_for
from .messages import Message


class GeminiModel(any_litellm.LiteLlmModel):
    @property
    def _litellm_name(self) -> str:
        name = self.endpoint.model.removeprefix("models/").removeprefix("gemini/")
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):  # It becomes part of the URL.
            raise faults.UnknownModel(name, self.endpoint.name, [])
        return f"gemini/{name}"

    async def learn_facts(self) -> None:
        await super().learn_facts()
        # For a model that is newer than its table, litellm would move the system prompt into the user's message.
        entry = {"litellm_provider": "gemini", "mode": "chat", "supports_system_messages": True}
        any_litellm.register_if_unknown(self._litellm_name, entry)

    async def _list_models(self) -> list[ModelFacts]:
        address, headers = self.endpoint.address, {"x-goog-api-key": self.endpoint.key.secret}
        client = client_for(address, checked=True)
        response = await client.get(f"{address}/models?pageSize=1000", headers=headers, timeout=LISTING_SECONDS)
        return [
            ModelFacts(
                model["name"].removeprefix("models/"),
                context_tokens=whole_number(model.get("inputTokenLimit")),
                max_output_tokens=whole_number(model.get("outputTokenLimit")),
                reasons=model.get("thinking"),
            )
            for model in response.json()["models"]
            if "generateContent" in model.get("supportedGenerationMethods", ())
        ]

    def _options(self, messages: list[Message]) -> Json:
        # Gemini thinks by default, but sends its thoughts only on request.
        thoughts = {"thinkingConfig": {"includeThoughts": True}} if self.facts.reasons else {}
        return super()._options(messages) | thoughts
