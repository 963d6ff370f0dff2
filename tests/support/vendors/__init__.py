"""Each vendor's side of the wire: its stream, its errors, and the requests that it rejects."""

import pytest

from .anthropic import Anthropic
from .chat import Chat, DeepSeek, Mistral, OpenRouter
from .gemini import Gemini
from .ollama import Ollama
from .responses import Responses

# For each of Axiom's providers, the vendor that the test server plays. litellm is tried with Mistral.
VENDORS = {
    "openai": Responses,
    "anthropic": Anthropic,
    "google": Gemini,
    "deepseek": DeepSeek,
    "openrouter": OpenRouter,
    "litellm": Mistral,
    "ollama": Ollama,
    "compatible": Chat,
}
# For `parametrize`. A worker needs many seconds to import litellm, so by default only the contract tests use it.
PROVIDERS = [pytest.param(name, marks=pytest.mark.full) if name in ("google", "litellm") else name for name in VENDORS]
