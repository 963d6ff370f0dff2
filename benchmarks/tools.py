"""What a tool's own body costs in a large scene, how a batch grows, and how often find_tools is right.

uv run -p 3.13 python benchmarks/tools.py
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.tools import catalog
from steps import add_objects

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.search_quality import gold, missed_tools

TIMED_SCRIPT = """
import time
result = []
for n in range(15):
    started = time.perf_counter()
    {}
    result.append((time.perf_counter() - started) * 1000)
"""
BODIES = (
    "tools.create_object('CUBE', location=(n * 3, -9, 0))",
    "tools.create_object('SPHERE', location=(n * 3, -19, 0))",
    "tools.transform_object(f'Box {9000 + n}', location=(n * 3, -29, 0))",
    "tools.set_color(f'Box {9000 + n}', 'red')",
)


def run(tool, **arguments):
    report = call_tool(tool, arguments, Request("benchmark", Permissions(timeout=600), CallerOptions(rehearses=False)))
    assert report.status == "ok", report
    return report


def main() -> None:
    print(f"Blender {bpy.app.version_string}")
    add_objects(10_000, own_meshes=False)
    for body in BODIES:
        times = run("execute_code", code=TIMED_SCRIPT.format(body)).result
        print(f"{statistics.median(times):6.2f} ms, longest {max(times):6.2f}  {body}")
    for count in (1_000, 10_000):
        bpy.ops.wm.read_factory_settings()
        places = ([n % 100 * 3, n // 100 * 3 + 5, 1] for n in range(count))
        audit = run(
            "run_batch", steps=[{"tool": "create_object", "args": {"type": "CUBE", "location": at}} for at in places]
        ).audit
        print(f"A batch of {count:,}: {audit.elapsed_ms - audit.blender_ms} ms + {audit.blender_ms} ms in Blender")
    for part in ("tools_tuning", "tools_aside"):
        print(f"find_tools, {part}: {len(missed_tools(part, catalog()))} of {len(gold(part))} missed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
