"""Opening a project of 1,000 stages, and what a stage costs beyond its own step.

uv run -p 3.13 python benchmarks/projects.py
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.session import headless

STAGES = 1_000


def main(folder: Path) -> None:
    request = Request("benchmark", Permissions(named_paths=(folder,)))

    def timed(tool, **arguments):
        started = time.perf_counter()
        report = call_tool(tool, arguments, request)
        assert report.status == "ok", report
        return (time.perf_counter() - started) * 1000

    print(f"Blender {bpy.app.version_string}")
    moves = [{"object_name": "Cube", "location": [n / 100, 0, 0]} for n in range(STAGES)]
    timed("create_generation_project", project_dir=str(folder))
    stages = [{"id": f"move {n}", "op": "transform_object", "params": move} for n, move in enumerate(moves)]
    print(f"{timed('add_generation_stages', stages=stages):6.1f} ms  to add {STAGES:,} stages")
    alone = sum(timed("transform_object", **move) for move in moves) / STAGES
    staged = timed("run_generation_project") / STAGES
    print(f"{staged - alone:6.1f} ms  of bookkeeping and saving for a stage: {staged:.1f} ms, and {alone:.1f} alone")
    for limit in (20, STAGES):
        median = statistics.median(timed("open_generation_project", limit=limit) for _ in range(15))
        print(f"{median:6.1f} ms  to open it and list {limit:,} stages")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AXIOM_HOME"] = scratch
        main(Path(scratch, "project").resolve())
    headless.exit_process(0)
