"""How long a step takes, how long the window stands still for it, and what the second Blender takes.

uv run -p 3.13 python benchmarks/steps.py [FILE.blend ...]

Each file is measured as one more scene. Steps are made as the panel makes them.
"""

import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
import psutil
from axiom.axiom_addon.execution.approval_flow import ApprovalFlow
from axiom.axiom_addon.execution.artist_edits import ArtistEdits
from axiom.axiom_addon.execution.request import CallerOptions, Request
from axiom.axiom_addon.execution.selection import Selection
from axiom.axiom_addon.session import headless

REPEATS = 7
MOVE = "bpy.data.objects['Probe'].location.x += 1"
MOVE_TOOL = "transform_object", {"object_name": "Probe", "location": [1, 0, 0], "relative": True}


def add_objects(count: int, *, own_meshes: bool) -> None:
    mesh = bpy.data.meshes["Cube"]
    for number in range(count):
        item = bpy.data.objects.new(f"Box {number}", mesh.copy() if own_meshes else mesh)
        item.location = (number % 100 * 3, number // 100 * 3, 0)
        bpy.context.scene.collection.objects.link(item)


def add_materials(count: int) -> None:
    for number in range(count):
        material = bpy.data.materials["Material"].copy()
        material.use_fake_user, material.name = True, f"Paint {number}"
        for kind in ("ShaderNodeTexNoise", "ShaderNodeMath") * 5:
            material.node_tree.nodes.new(kind)


SCENES = {
    "factory": lambda: None,
    "290 materials of 12 nodes": lambda: add_materials(290),
    "2,500 objects": lambda: add_objects(2_500, own_meshes=False),
    "5,000 objects": lambda: add_objects(5_000, own_meshes=False),
    "10,000 objects": lambda: add_objects(10_000, own_meshes=False),
    "10,000 objects, a mesh each": lambda: add_objects(10_000, own_meshes=True),
    "2 million vertices": lambda: bpy.ops.mesh.primitive_grid_add(x_subdivisions=1414, y_subdivisions=1414),
}


def think() -> None:
    """A model takes seconds to reply, in which the second Blender opens the file. This waits until it has."""
    for child in psutil.Process().children():
        while child.cpu_percent(0.1) > 5:
            pass


def step(tool: str, arguments: dict, request: Request) -> tuple[float, float]:
    """The whole time, and the longest stretch in which a window could not have drawn."""
    flow, started, longest = ApprovalFlow(tool, arguments), time.perf_counter(), 0.0
    while not flow.started:
        if flow.is_rehearsing:
            time.sleep(0.002)
        else:
            began = time.perf_counter()
            flow.attempt(request)
            longest = max(longest, time.perf_counter() - began)
    report = flow.started.result()
    assert report.changes.modified or report.rolled_back or report.result, report
    return time.perf_counter() - started, longest


def measure(tool: str, arguments: dict, *, pause=think, rehearses: bool = True) -> str:
    options = CallerOptions(marks_steps=True, rehearses=rehearses)
    request = Request("benchmark", selection=Selection.current(), artist_edits=ArtistEdits(), options=options)
    times = []
    for _ in range(REPEATS):
        pause()
        times.append(step(tool, arguments, request))
    whole, still = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
    return f"{whole:.0f} ({still:.0f})"


def main() -> None:
    print(f"Blender {bpy.app.version_string}. Medians of {REPEATS}, in ms: the whole step (the window stands still)")
    files = {Path(path).name: partial(bpy.ops.wm.open_mainfile, filepath=path) for path in sys.argv[1:]}
    for name, furnish in (files | SCENES).items():
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        furnish()
        bpy.context.scene.collection.objects.link(bpy.data.objects.new("Probe", None))
        bpy.ops.ed.undo_push(message="Furnished")
        script = partial(measure, "execute_code")
        times = {
            "script": script({"code": MOVE}),
            "with no pause": script({"code": MOVE}, pause=lambda: None),
            "unrehearsed": script({"code": MOVE}, rehearses=False),
            "failing": script({"code": f"{MOVE}; 1 / 0"}),
            "reading": script({"code": "result = len(bpy.data.objects)"}),
            "tool": measure(*MOVE_TOOL),
        }
        think()
        megabytes = sum(child.memory_info().rss for child in psutil.Process().children()) / 1e6
        print(f"{name:<28}", *(f"| {kind}: {ms}" for kind, ms in times.items()), f"| {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
