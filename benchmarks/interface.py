"""What find_in_interface costs, and how often the right place is among its first three.

uv run -p 3.13 python benchmarks/interface.py [QUESTIONS.jsonl] [--misses]
"""

import json
import math
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.worker_link.places import current_index
from axiom.rst_search.places import Places, is_answer

TUNING = Path(__file__).parents[1] / "tests/rst_search/gold/places_tuning.jsonl"


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), (time.perf_counter() - started) * 1000


def find(query):
    report = call_tool("find_in_interface", {"query": query}, Request("benchmark", Permissions(), CallerOptions()))
    assert report.status == "ok", report
    return [place["python"] for place in report.result["places"]]


def built_index():
    """Builds the index as the window's timer does. Returns it with the milliseconds of each slice."""
    waiting, slices = current_index(), []
    indexing, is_done = next(waiting), False
    while not is_done:
        is_done, took = timed(indexing.is_done)
        slices.append(took)
    try:
        next(waiting)
    except StopIteration as end:
        return end.value, slices


def is_right(case, found):
    return any(is_answer(python, answer) for python in found for answer in case["answers"])


def main() -> None:
    path = Path(next((given for given in sys.argv[1:] if given != "--misses"), TUNING))
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    bpy.utils.keyconfig_init()
    bpy.utils.keyconfig_set(bpy.utils.preset_find("Blender", "keyconfig"))  # So that finding shortcuts has its cost.
    bpy.context.window_manager.keyconfigs.update()
    index, slices = built_index()
    print(f"Blender {bpy.app.version_string}: {len(index.places):,} places")
    print(f"Indexing: {sum(slices) / 1000:.1f} s in {len(slices)} slices, the longest {max(slices):.0f} ms")
    print(f"The first query, for which the worker indexes: {timed(find, 'cube')[1] / 1000:.1f} s")
    results, times = zip(*(timed(find, case["question"]) for case in cases), strict=True)
    slow = sorted(times)[math.ceil(0.95 * len(times)) - 1]
    print(f"A query: median {statistics.median(times):.0f} ms, 95% within {slow:.0f}, longest {max(times):.0f}")
    missed = [(case, found) for case, found in zip(cases, results, strict=True) if not is_right(case, found)]
    print(f"{path.name}: {len(cases) - len(missed)} of {len(cases)} in the first three")
    plain = Places(index.entries, with_artists_words=False)
    best = (plain.best(case["question"], 3, bpy.context.mode, bpy.context.engine) for case in cases)
    right = sum(
        is_right(case, [index.entries[n]["id"] for n in found]) for case, found in zip(cases, best, strict=True)
    )
    print(f"Control, by Blender's own words alone: {right} of {len(cases)}")
    for case, found in missed if "--misses" in sys.argv else ():
        print(case["question"], case["answers"], found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
