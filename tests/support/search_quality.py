"""Scores search on the gold set, whose labels are model-labelled."""

import json
from pathlib import Path

from axiom.rst_search.tools import best_tools

GOLD = Path(__file__).parents[1] / "rst_search/gold"


def gold(part):
    return [json.loads(line) for line in (GOLD / f"{part}.jsonl").read_text(encoding="utf-8").splitlines()]


def rank_of(case, hits):
    """A recipe counts for the symbols that it covers. A symbol that this Blender lacks is a miss."""
    right = (rank for rank, hit in enumerate(hits[:10], 1) if {hit["symbol"], *hit["covers"]} & set(case["symbols"]))
    return next(right, None)


def score(cases, search):
    ranks = [rank_of(case, search(case["query"])) or float("inf") for case in cases]
    return {
        "top5": round(sum(rank <= 5 for rank in ranks) / len(ranks), 3),
        "mrr10": round(sum(1 / rank for rank in ranks) / len(ranks), 3),
    }


def missed_tools(part, catalog):
    """The requests that have no right tool among find_tools' first three."""
    found = ((case, {tool["name"] for tool in best_tools(case["request"], 3, catalog)}) for case in gold(part))
    return [case for case, names in found if names.isdisjoint(case["tools"])]
