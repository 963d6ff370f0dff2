"""Search's quality beside plain BM25, its speed, how much of what goes with a request helps, and the speed of
the check before a run.

uv run -p 3.13 python benchmarks/search.py
"""

import ast
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import bpy
from axiom.axiom_addon.bpy_api.check import find_mistakes
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.tools import catalog
from axiom.axiom_addon.worker_link.docs import docs
from axiom.rst_search.loading import GUIDES, load_index
from axiom.rst_search.parsing import DocEntry
from axiom.rst_search.tools import best_tools
from docutils import nodes
from docutils.core import publish_doctree
from rank_bm25 import BM25Okapi
from support.conversation import chat_with
from support.model_server import ModelServer
from support.search_quality import contexts_from, gold, missed_tools, request_scores, score


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return round((time.perf_counter() - started) * 1000, 1)


def plain_bm25(entries: list[DocEntry]) -> Callable[[str], list[dict]]:
    """Over the same entries, recipes included, with words split at anything that is no letter or digit."""

    def split(text: str) -> list[str]:
        return re.findall(r"[a-z0-9]+", text.lower())

    bm25 = BM25Okapi([split(f"{entry.symbol} {entry.text}") for entry in entries])
    return lambda query: [vars(entry) for entry in bm25.get_top_n(split(query), entries, 10)]


def long_script() -> ast.Module:
    text = "\n".join((GUIDES / f"{name}.rst").read_text(encoding="utf-8") for name in ("modeling", "materials"))
    page = publish_doctree(text, settings_overrides={"syntax_highlight": "none"})
    source = ""
    for block in page.findall(nodes.literal_block):
        if source.count("\n") < 200:
            source += f"{block.astext()}\n"
    print(f"Script of {source.count(chr(10))} lines")
    return ast.parse(source)


def main() -> None:
    def search(query: str) -> list[dict]:
        return docs.search(query, 10, wait=True)["hits"]

    def load() -> list[DocEntry]:
        return load_index(Path(docs.reference()), bpy.app.version, [], lambda _: None).entries

    print(f"Blender {bpy.app.version_string}")
    print("First build:", milliseconds(lambda: search("cube")), "ms. Later load:", milliseconds(load), "ms")
    for name, searcher in (("Axiom", search), ("Plain BM25", plain_bm25(load()))):
        times = [milliseconds(lambda: searcher(case["query"])) for case in gold("tuning")]  # noqa: B023
        print(name, {part: score(gold(part), searcher) for part in ("aside", "tuning")})
        print(f"    median {statistics.median(times):.1f} ms, longest {max(times)} ms")
    unrelated = [case["query"] for case in gold("unrelated")]
    print(f"Of {len(unrelated)} unrelated queries, search finds nothing for {sum(not search(q) for q in unrelated)},")
    print(f"    and find_tools for {sum(not best_tools(query, 3, catalog()) for query in unrelated)}")
    for part in ("aside", "tuning"):
        print(f"find_tools misses {len(missed_tools(f'tools_{part}', catalog()))} of the {part} set")
        with ModelServer() as server:
            server.parameters = 4 * 10**9
            context_of = contexts_from(server, chat_with(server, "ollama"))
            print("    With a request:", request_scores(gold(f"requests_{part}"), context_of))
    tree = long_script()
    times = [milliseconds(lambda: find_mistakes(tree)) for _ in range(11)]
    print(f"Check: first {times[0]} ms, then median {statistics.median(times[1:])} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
