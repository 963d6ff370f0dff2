"""How long it takes to remember a build, to rebuild it, and to take a step back.

uv run -p 3.13 python benchmarks/builds.py
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.memory import CallerMemory
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import CallerOptions, Request
from axiom.axiom_addon.session import headless
from steps import think

REPEATS = 9
TABLE = """
LEG_HEIGHT = 0.7
SLATS = {slats}
wood = bpy.data.materials.new("Wood")
def box(name, size, place):
    bpy.ops.mesh.primitive_cube_add(size=1, location=place)
    part = bpy.context.object
    part.name, part.scale = name, size
    {apply}
    part.data.materials.append(wood)
for n in range(SLATS):
    box("Slat", (0.1, 0.8, 0.04), (n * 0.1, 4, LEG_HEIGHT + 0.02))
for x in (0, (SLATS - 1) * 0.1):
    for y in (3.7, 4.3):
        box("Leg", (0.06, 0.06, LEG_HEIGHT), (x, y, LEG_HEIGHT / 2))
"""
APPLY = "bpy.ops.object.transform_apply(location=False, rotation=False)"
# The number of parts, whether their sizes are in their meshes, and the number of other objects.
CASES = [(20, False, 0), (20, True, 0), (200, False, 0), (20, False, 2_500)]


def timed(work: Callable[[], object]) -> float:
    think()  # An artist pauses between two changes of a field, too.
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def measure(parts: int, has_sized_meshes: bool, others: int) -> dict[str, float]:
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    for number in range(others):
        item = bpy.data.objects.new(f"Box {number}", bpy.data.meshes["Cube"])
        item.location = (number % 100 * 3, -5 - number // 100 * 3, 0)
        bpy.context.scene.collection.objects.link(item)
    bpy.ops.ed.undo_push(message="Furnished")
    request = Request("benchmark", options=CallerOptions(marks_steps=True), memory=CallerMemory())

    def call(tool: str, **arguments: object) -> Callable[[], None]:
        def work() -> None:
            report = call_tool(tool, arguments, request)
            assert report.changes, report

        return work

    code = TABLE.format(slats=parts - 4, apply=APPLY if has_sized_meshes else "")
    without_fields = code.replace("LEG_HEIGHT = 0.7", "LEG_HEIGHT = 0.7 + 0").replace("SLATS = ", "SLATS = 0 + ")
    times: dict[str, list[float]] = {"building": [], "with no fields": [], "taking back": []}
    for _ in range(3):
        for kind, script in (("with no fields", without_fields), ("building", code)):
            times[kind].append(timed(call("execute_code", code=script)))
            times["taking back"].append(timed(call("undo_step")))
    call("execute_code", code=code)()
    rebuilds = [timed(call("edit_build", object_name="Leg", values={"LEG_HEIGHT": 1 + n / 10})) for n in range(REPEATS)]
    times |= {"first rebuild": rebuilds[:1], "rebuild": rebuilds[1:]}
    return {kind: statistics.median(found) for kind, found in times.items()}


def main() -> None:
    print(f"Blender {bpy.app.version_string}. Medians, in ms")
    for parts, has_sized_meshes, others in CASES:
        name = f"{parts} parts{', sized meshes' if has_sized_meshes else ''}, {others:,} other objects"
        times = measure(parts, has_sized_meshes, others)
        print(f"{name:<44}", *(f"| {kind}: {ms:.0f}" for kind, ms in times.items()), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    headless.exit_process(0)
