"""The class that speaks each vendor's format."""

from .served import ServedModel
from .vendors import Vendor


def model_class(vendor: Vendor) -> type[ServedModel]:
    """Imports only this vendor's SDK, since each takes seconds to import."""
    assert vendor.wire
    match vendor.wire:
        case "ollama":
            from .ollama import OllamaModel

            return OllamaModel
        case "chat_completions":
            from .chat_completions import ChatCompletionsModel

            return ChatCompletionsModel
        case "responses":
            from .responses import ResponsesModel

            return ResponsesModel
        case "chatgpt_plan":
            from .chatgpt_plan import ChatGptModel

            return ChatGptModel
        case "anthropic_messages":
            from .anthropic_messages import AnthropicModel

            return AnthropicModel
        case "gemini":
            from .gemini import GeminiModel

            return GeminiModel
        case "any_litellm":
            from .any_litellm import LiteLlmModel

            return LiteLlmModel
