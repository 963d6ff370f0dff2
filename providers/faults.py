"""What can go wrong with a model, each as a sentence that says what to do."""

import re

from ..core.errors import AxiomError
from ..core.network import public_form

_MAX_DETAIL_CHARACTERS = 300


class ModelError(AxiomError):
    pass


class ToolsUnsupported(ModelError):
    pass


class UnknownModel(ModelError):
    def __init__(self, model: str, address: str, available: list[str]) -> None:
        listing = (
            f"Choose one that it has: {', '.join(available[:15])}."
            if available
            else "Check the model's name and the address."
        )
        super().__init__(f"The server at {public_form(address)} has no model {model!r}. {listing}")


def unreachable(address: str) -> ModelError:
    return ModelError(f"Axiom cannot reach {public_form(address)}. Check that the server is running at that address.")


def cut_off() -> ModelError:
    return ModelError("The reply was cut off before it ended, so none of it was run. Send the request again.")


def too_long() -> ModelError:
    return ModelError("The reply ran past the model's length limit, so none of it was run. Ask for less at once.")


def rejected(address: str, status: int | None, detail: str) -> ModelError:
    if re.search(r"tool|function", detail, re.I) and re.search(
        r"support|requires|enable|unknown|permitted", detail, re.I
    ):
        return ToolsUnsupported(detail)
    if re.search(r"context (length|size|window)", detail, re.I):
        return ModelError("The conversation no longer fits the model's context. Start a new conversation.")
    if "<html" in detail.lower():
        detail = "it sent a web page, so check the address and any proxy"
    summary = " ".join(detail.split())[:_MAX_DETAIL_CHARACTERS]
    code = f" (HTTP {status})" if status else ""
    return ModelError(f"The server at {public_form(address)} refused the request{code}: {summary}")
