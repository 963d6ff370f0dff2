"""Scores search on the gold set, whose labels are model-labelled."""

import json
import re
from pathlib import Path

from axiom.core.usage import Usage
from axiom.rst_search.tools import best_tools

from .model_server import Reply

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


def request_scores(cases, context_of):
    """How much of what goes with each request helps. `context_of` gives the text that a model is sent before it.

    Recall is the share of the requests that got something helpful, among those for which there is any.
    """
    judged = {"passages": [], "tools": [], "guides": []}
    for case in cases:
        text = context_of(case["request"])
        passages = re.search(r"^API passages that may help: (.*)", text, re.M)
        passages = json.loads(passages[1]) if passages else {}
        texts = passages.values() if isinstance(passages, dict) else [passage["text"] for passage in passages]
        sent = {
            "passages": [" ".join(passage.split()[:6]) for passage in texts],
            "tools": re.findall(r"^- (\w+)\(", text, re.M),
            "guides": re.findall(r'"workflow": ?\{"domain": ?"(\w+)"', text),
        }
        helpful = {"passages": case["passages"], "tools": case["tools"], "guides": list(filter(None, [case["guide"]]))}
        for kind, verdicts in judged.items():
            verdicts.append((bool(helpful[kind]), [item in helpful[kind] for item in sent[kind]]))
    return {kind: _precision_and_recall(verdicts) for kind, verdicts in judged.items()}


def _precision_and_recall(verdicts):
    sent = [verdict for _, own in verdicts for verdict in own]
    served = [any(own) for has_help, own in verdicts if has_help]
    return {
        "sent": len(sent),
        "precision": round(sum(sent) / max(len(sent), 1), 2),
        "recall": round(sum(served) / len(served), 2),
    }


def contexts_from(server, chat):
    """For `request_scores`: sends each request as the first of a conversation."""

    def context_of(request):
        server.script = [Reply("Done.")]
        chat.session.switch_to([], Usage())
        chat.ask(request)
        return server.seen[-1].texts[-1]

    return context_of
