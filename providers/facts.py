"""What is known of a model: its limits, its abilities and its prices."""

import functools
import importlib.util
import json
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ..core.report import Json
from ..core.usage import Usage
from .vendors import Vendor

_LONG_CONTEXT_PRICE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


@dataclass(frozen=True)
class ModelFacts:
    """A field is None when its value is unknown."""

    name: str
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    can_see: bool | None = None
    calls_tools: bool | None = None
    reasons: bool | None = None
    # The model decides how long to think. Earlier Claude models need a token budget instead.
    reasons_adaptively: bool | None = None
    # The model runs on this computer, and no one charges for its tokens.
    is_local: bool | None = None
    # Its use is a part of a plan that the user pays for anyway.
    is_in_plan: bool | None = None
    # Dollars for each token, under litellm's names.
    prices: Json | None = field(default=None, repr=False)

    def completed_by(self, other: "ModelFacts") -> "ModelFacts":
        unknown = [entry.name for entry in fields(self) if getattr(self, entry.name) is None]
        return replace(self, **{name: getattr(other, name) for name in unknown})

    def cost_of(self, usage: Usage) -> float | None:
        if not (prices := self.prices):
            return None
        # Past a size, some vendors charge more for the whole request.
        tiers = [(int(found[2]), found[1]) for name in prices if (found := _LONG_CONTEXT_PRICE.fullmatch(name))]
        suffix = max((tier for tier in tiers if usage.input_tokens > tier[0] * 1000), default=(0, ""))[1]

        def price(name: str) -> float:
            return float(prices.get(name + suffix) or prices.get(name) or prices["input_cost_per_token"])

        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        return (
            fresh * price("input_cost_per_token")
            + usage.cached_tokens * price("cache_read_input_token_cost")
            + usage.cache_write_tokens * price("cache_creation_input_token_cost")
            + usage.output_tokens * price("output_cost_per_token")
        )


def whole_number(value: Any) -> int | None:
    """Returns `value` if it is a positive integer. Servers and litellm's table may hold anything for a count."""
    return value if isinstance(value, int) and value > 0 else None


def litellm_folder() -> Path:
    """litellm's folder, found without importing litellm, which takes seconds."""
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent


@functools.cache
def _table() -> Json:
    return dict(json.loads((litellm_folder() / "model_prices_and_context_window_backup.json").read_bytes()))


def listed_facts(vendor: Vendor, model: str) -> ModelFacts:
    """The model's facts, from the table that comes with litellm."""
    if vendor.table_prefix is None:
        return ModelFacts(model)
    entry = _table().get(vendor.table_prefix + model)
    if not entry:  # litellm's "openai/x" is listed as "x", under that provider.
        route, _, bare = model.partition("/")
        entry = _table().get(bare) if _table().get(bare, {}).get("litellm_provider") == route else None
    if entry:
        entry = _table().get(entry.get("alias_of"), entry)
    if not entry:
        return ModelFacts(model)
    return ModelFacts(
        model,
        context_tokens=whole_number(entry.get("max_input_tokens")),
        max_output_tokens=whole_number(entry.get("max_output_tokens")),
        can_see=entry.get("supports_vision"),
        calls_tools=entry.get("supports_function_calling"),
        reasons=entry.get("supports_reasoning", False),
        reasons_adaptively=entry.get("supports_adaptive_thinking", False),
        # The table also holds 0 where it does not know.
        prices=entry if entry.get("input_cost_per_token") and entry.get("output_cost_per_token") else None,
    )


def is_for_chat(vendor: Vendor, model: str) -> bool:
    """False for speech, picture and embedding models. A model that the table lacks may be new, so it counts as chat."""
    entry = _table().get(vendor.table_prefix + model, {}) if vendor.table_prefix is not None else {}
    return entry.get("mode", "chat") in ("chat", "responses")


def litellm_names() -> list[str]:
    """Every chat model in the table that can call tools, as PROVIDER/NAME."""
    usable = {
        name: entry["litellm_provider"]
        for name, entry in _table().items()
        if entry.get("mode") == "chat" and entry.get("supports_function_calling") is True
    }
    return sorted(
        {
            name if "/" in name else f"{provider}/{name}"
            for name, provider in usable.items()
            if "/" in name or provider.isalnum()
        }
    )
