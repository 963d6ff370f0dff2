"""What stands between the loop and a model on a server, by what that model can do."""

from typing import TypeGuard

from ..core.report import Json
from ..providers.messages import Model
from ..providers.ollama import OllamaModel
from ..providers.served import ServedModel
from .calls_in_text import CallsInText


def for_the_loop(served: ServedModel, catalog: list[Json]) -> Model:
    calls_tools = served.facts.calls_tools
    may_not_call = calls_tools is False or (calls_tools is None and served.endpoint.vendor.may_lack_tools)
    return CallsInText(served, catalog) if may_not_call else served


def needs_reader(served: ServedModel) -> TypeGuard[OllamaModel]:
    """Only Ollama says how large a model is, and can hold a model's reply to a schema."""
    return isinstance(served, OllamaModel) and served.is_small and served.facts.calls_tools is False
