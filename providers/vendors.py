"""The table of providers. Blender imports this too, so it must not import an SDK."""

import os
from dataclasses import dataclass
from typing import Literal

from ..core.errors import AxiomError


@dataclass(frozen=True)
class Vendor:
    name: str
    label: str
    description: str
    wire: Literal["ollama", "chat_completions"]
    key_variable: str | None = None

    def key(self) -> str:
        return os.environ.get(self.key_variable or "", "").strip()


VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor("ollama", "Ollama", "A local model. With no address, Axiom finds Ollama or sets it up", "ollama"),
        Vendor(
            "compatible",
            "OpenAI-compatible",
            "LM Studio, llama.cpp, vLLM or another server that speaks Chat Completions",
            "chat_completions",
            key_variable="AXIOM_COMPATIBLE_API_KEY",
        ),
    )
}


def find_vendor(name: str) -> Vendor:
    if name not in VENDORS:
        raise AxiomError(f"There is no provider {name!r}. Choose one of: {', '.join(VENDORS)}.")
    return VENDORS[name]
