"""Tokens and what they cost."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    # Every token that the model read, including those counted in the next two fields.
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    # The cost of the replies whose price is known, or None if no price is known.
    cost_usd: float | None = None
    # Some reply had no known price, so the real cost is higher.
    has_unpriced: bool = False
    # Some server gave no counts, so Axiom estimated them.
    is_estimate: bool = False
    # The tokens of the replies that had no known price.
    unpriced_tokens: int = 0
    # The tokens of the replies that a plan covered, which have no price of their own.
    plan_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.output_tokens + other.output_tokens,
            round(sum(costs), 10) if costs else None,
            self.has_unpriced or other.has_unpriced,
            self.is_estimate or other.is_estimate,
            self.unpriced_tokens + other.unpriced_tokens,
            self.plan_tokens + other.plan_tokens,
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def describe(self, translate: Callable[[str], str] = str) -> str:
        if self.cost_usd is None:
            cost = translate("cost unknown")
        elif self.has_unpriced:
            cost = translate("at least {}").format(dollars(self.cost_usd))
        else:
            cost = dollars(self.cost_usd) if self.cost_usd else translate("free")
        if self.plan_tokens and (self.cost_usd or self.has_unpriced):
            cost = translate("{} besides your plan").format(cost)
        elif self.plan_tokens:
            cost = translate("part of your plan")
        return translate("about {:,} tokens, {}" if self.is_estimate else "{:,} tokens, {}").format(self.tokens, cost)


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
