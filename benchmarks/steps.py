"""What the guard and the change list add to a step.

uv run -p 3.13 python benchmarks/steps.py
"""

import os
import statistics
import tempfile

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.artist_edits import ArtistEdits
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import CallerOptions, Request
from axiom.axiom_addon.execution.selection import Selection
from axiom.axiom_addon.session import headless

REPEATS = 7
SCRIPTS = {
    "change": "bpy.data.objects['Cube'].location.x += 1",
    "rollback": "bpy.data.objects['Cube'].location.x += 1; 1 / 0",
    # The active mesh is checked before its indices are written, and after.
    "indices": "bpy.data.objects['Cube'].location.x += 1; bpy.context.object.data.loops[0].vertex_index += 0",
}


def add_objects(count: int, *, own_meshes: bool) -> None:
    mesh = bpy.data.meshes["Cube"]
    for number in range(count):
        item = bpy.data.objects.new(f"Box {number}", mesh.copy() if own_meshes else mesh)
        item.location = (number % 100 * 3, number // 100 * 3, 0)
        bpy.context.scene.collection.objects.link(item)


SCENES = {
    "factory": lambda: None,
    "2,500 objects": lambda: add_objects(2_500, own_meshes=False),
    "5,000 objects": lambda: add_objects(5_000, own_meshes=False),
    "10,000 objects": lambda: add_objects(10_000, own_meshes=False),
    "10,000 objects, a mesh each": lambda: add_objects(10_000, own_meshes=True),
    "2 million vertices": lambda: bpy.ops.mesh.primitive_grid_add(x_subdivisions=1414, y_subdivisions=1414),
}


def panel_request() -> Request:
    """Keeps its selection, follows the artist's edits and marks its steps."""
    return Request(
        "benchmark", selection=Selection.current(), artist_edits=ArtistEdits(), options=CallerOptions(marks_steps=True)
    )


def measure(code: str, request: Request) -> str:
    reports = [call_tool("execute_code", {"code": code}, request) for _ in range(REPEATS)]
    assert all(report.changes.modified or report.rolled_back for report in reports)
    own = statistics.median(report.audit.elapsed_ms - report.audit.blender_ms for report in reports)
    return f"{own:>6} ms + {statistics.median(report.audit.blender_ms for report in reports):>5} ms in Blender"


def main() -> None:
    print(f"Blender {bpy.app.version_string}, median of {REPEATS}")
    for name, furnish in SCENES.items():
        bpy.ops.wm.read_factory_settings()
        furnish()
        bpy.ops.ed.undo_push(message="Furnished")
        times = {kind: measure(code, Request("benchmark")) for kind, code in SCRIPTS.items()}
        times["panel"] = measure(SCRIPTS["change"], panel_request())
        print(f"{name:<28}", *(f"| {kind}: {time}" for kind, time in times.items()), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
