"""The table of providers. Blender imports this too, so it must not import an SDK."""

from dataclasses import dataclass
from typing import Literal

from ..core.errors import AxiomError

OUTSIDE_THE_GUARD = (
    "An agent has tools of its own, such as a terminal and your files. They are outside Axiom's guard, "
    "and Ctrl+Z does not take back what they do."
)
Wire = Literal["ollama", "chat_completions", "responses", "chatgpt_plan", "anthropic_messages", "gemini", "any_litellm"]


@dataclass(frozen=True)
class Vendor:
    name: str
    label: str
    description: str
    # The module in this folder that speaks its format. None for the user's own agent, which is not on a server.
    wire: Wire | None
    # Empty if the vendor has no default address.
    address: str = ""
    key_variables: tuple[str, ...] = ()
    # What its models' names start with in litellm's table of prices. None if they are not in it.
    table_prefix: str | None = None
    # The vendor serves other makers' models, and some of those cannot call tools.
    may_lack_tools: bool = False
    # The server runs on the user's own hardware, which can take minutes to load a model and read a prompt.
    is_self_hosted: bool = False
    # The server requires `reasoning_content` on every reply in the history, though the value may be empty.
    requires_reasoning_back: bool = False
    # The user can get access in the browser: see sign_in/.
    signs_in: bool = False

    @property
    def takes_key(self) -> bool:
        return bool(self.key_variables) or self.wire == "any_litellm"

    @property
    def takes_address(self) -> bool:
        return self.wire not in (None, "chatgpt_plan")


VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor(
            "ollama",
            "Ollama",
            "A local model. With no address, Axiom finds Ollama or sets it up",
            "ollama",
            may_lack_tools=True,
            is_self_hosted=True,
        ),
        Vendor(
            "compatible",
            "OpenAI-compatible",
            "LM Studio, llama.cpp, vLLM or another server that speaks Chat Completions",
            "chat_completions",
            key_variables=("AXIOM_COMPATIBLE_API_KEY",),
            may_lack_tools=True,
            is_self_hosted=True,
        ),
        Vendor("chatgpt", "ChatGPT", "Your ChatGPT Plus or Pro plan, with no key", "chatgpt_plan", signs_in=True),
        Vendor("agent", "Your Own Agent", "A coding agent that is installed on this computer", None),
        Vendor("openai", "OpenAI", "GPT models", "responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",), ""),
        Vendor(
            "anthropic",
            "Anthropic",
            "Claude models",
            "anthropic_messages",
            "https://api.anthropic.com",
            ("ANTHROPIC_API_KEY",),
            table_prefix="",
        ),
        Vendor(
            "google",
            "Google",
            "Gemini models, with a key from Google AI Studio",
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            table_prefix="gemini/",
        ),
        Vendor(
            "deepseek",
            "DeepSeek",
            "DeepSeek's models",
            "chat_completions",
            "https://api.deepseek.com",
            ("DEEPSEEK_API_KEY",),
            table_prefix="deepseek/",
            requires_reasoning_back=True,
        ),
        Vendor(
            "openrouter",
            "OpenRouter",
            "Many vendors' models behind one key",
            "chat_completions",
            "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",),
            table_prefix="openrouter/",
            may_lack_tools=True,
            signs_in=True,
        ),
        Vendor(
            "litellm",
            "Other (litellm)",
            "Any provider by its litellm name, such as mistral/mistral-large-latest",
            "any_litellm",
            table_prefix="",
            may_lack_tools=True,
        ),
    )
}


def find_vendor(name: str) -> Vendor:
    if name not in VENDORS:
        raise AxiomError(f"There is no provider {name!r}. Choose one of: {', '.join(VENDORS)}.")
    return VENDORS[name]


def key_account(provider: str, model: str) -> str:
    """The account whose key a model needs. litellm reaches many providers, and each must get only its own key."""
    if provider != "litellm":
        return provider
    route = model.partition("/")[0] if "/" in model else ""
    if not route:
        raise AxiomError("Name the model with its provider, as litellm does, such as mistral/mistral-large-latest.")
    for vendor in VENDORS.values():
        if vendor.address and route in (vendor.name, (vendor.table_prefix or "").rstrip("/")):
            return vendor.name
    return f"litellm/{route}"
