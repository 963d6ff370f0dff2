"""Google's Gemini, through litellm, which carries its thought signatures."""

import re

from ..core.report import Json
from . import any_litellm, faults
from .facts import ModelFacts, whole_number
from .http import LISTING_SECONDS, client_for
from .messages import Message
from .served import Option


class GeminiModel(any_litellm.LiteLlmModel):
    @property
    def _litellm_name(self) -> str:
        name = self.endpoint.model.removeprefix("models/").removeprefix("gemini/")
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):  # It becomes part of the URL.
            raise faults.UnknownModel(name, self.endpoint.name, [])
        return f"gemini/{name}"

    async def learn_facts(self) -> None:
        await super().learn_facts()
        # For a model that is newer than its table, litellm would move the system prompt into the user's message, and
        # drop the Thinking setting.
        entry: Json = {"litellm_provider": "gemini", "mode": "chat", "supports_system_messages": True}
        entry["supports_reasoning"] = bool(self.facts.reasons)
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

    def _options(self, messages: list[Message]) -> list[Option]:
        options = super()._options(messages)
        # Gemini thinks by default, but sends its thoughts only on request. With an effort, litellm asks for them.
        if self.facts.reasons and not self.endpoint.effort:
            options.append([{"thinkingConfig": {"includeThoughts": True}}])
        if self.endpoint.effort == "none" and "-pro" in self.endpoint.model:  # These cannot do without.
            options.append([{"reasoning_effort": "low"}])
        return options
