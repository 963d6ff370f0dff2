"""How long the summary, the briefing, the findings and measurements take.

uv run -p 3.13 python benchmarks/inspection.py
"""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import Request
from axiom.axiom_addon.inspection.summary import describe_scene
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.tools.scene.briefing import briefing

REPEATS = 7
FIFTY_PARTS = {
    "10 tables": """
for table in range(10):
    tools.create_object('CUBE', 'Top', dimensions=(2, 1, 0.1), location=(3 * table, -9, 0.75))
    for x in (-0.9, 0.9):
        for y in (-0.4, 0.4):
            tools.create_object('CYLINDER', 'Leg', radius=0.05, height=0.7, location=(3 * table + x, y - 9, 0.35))
""",
    "a column of spheres": "for n in range(50): tools.create_object('SPHERE', radius=0.6, location=(0, -9, 0.6 + n))",
    "a floating spiral": """
import math
for n in range(50): tools.create_object('SPHERE', radius=0.2, location=(2 * math.cos(n), 2 * math.sin(n) - 9, n / 5))
""",
}


def furnish(count: int) -> None:
    bpy.ops.wm.read_factory_settings()
    mesh = bpy.data.meshes["Cube"]
    # Blender's own work grows faster than a collection does, so they are kept small.
    for number in range(count):
        if not number % 1_000:
            bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Boxes"))
        item = bpy.data.objects.new(f"Box {number:06}", mesh)
        item.location = (3 + number % 100 * 3, number // 100 * 3, 0)
        collection.objects.link(item)
    bpy.context.view_layer.update()


def scatter(side: int) -> None:
    """Adds Field, whose nodes put a randomly turned ball on each point of a grid."""
    bpy.ops.wm.read_factory_settings()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side - 1, y_subdivisions=side - 1, size=side)
    bpy.context.object.name = "Field"
    bpy.ops.node.new_geometry_nodes_modifier()
    tree = bpy.context.object.modifiers[0].node_group
    kinds = ("GeometryNodeInstanceOnPoints", "GeometryNodeMeshIcoSphere", "FunctionNodeRandomValue")
    placed, ball, turn = map(tree.nodes.new, kinds)
    turn.data_type = "FLOAT_VECTOR"
    tree.links.new(tree.nodes["Group Input"].outputs[0], placed.inputs["Points"])
    tree.links.new(ball.outputs[0], placed.inputs["Instance"])
    tree.links.new(turn.outputs[0], placed.inputs["Rotation"])
    tree.links.new(placed.outputs[0], tree.nodes["Group Output"].inputs[0])
    bpy.context.view_layer.update()


def read(tool: str, **arguments: object) -> None:
    assert call_tool(tool, arguments, Request("benchmark")).status == "ok"


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> None:
    print(f"Blender {bpy.app.version_string}, median of {REPEATS}")
    for side in (317, 1_000):
        scatter(side)
        for name in ("Cube", "Field"):
            described = milliseconds(partial(read, "get_object", object_name=name))
            measured = milliseconds(partial(read, "measure", object_names=[name]))
            print(f"{name}, with {side**2:,} instances: get_object {described:.0f} ms, measure {measured:.0f} ms")
        print(f"summary with {side**2:,} instances: {milliseconds(describe_scene):.0f} ms", flush=True)
    for count in (0, 10_000):
        for name, code in FIFTY_PARTS.items():
            furnish(count)
            report = call_tool("execute_code", {"code": code}, request := Request("benchmark"))
            assert len(report.changes.added) == 50
            assert all(finding.code == "outside_camera" for finding in report.findings), report.findings
            taken = milliseconds(request.steps[0].checker.findings)
            print(f"findings for {name} beside {count:,} objects: {taken:.0f} ms", flush=True)
    for count in (1_000, 10_000, 100_000):
        furnish(count)
        size = len(json.dumps(describe_scene()))
        print(f"summary of {count:,} objects: {milliseconds(describe_scene):.0f} ms, {size:,} bytes", flush=True)
        brief = partial(briefing, "Give the cube the material of Box 000007", [bpy.data.objects["Cube"]], [])
        print(f"briefing on {len(brief())} things among them: {milliseconds(brief):.0f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
