import bpy
import pytest
from support.fingerprint import fingerprint
from support.steps import run

pytestmark = pytest.mark.usefixtures("scene")
START = "import bmesh\nmesh = bpy.context.object.data\nother = mesh.copy()\n"
ROUND_TRIP = "bpy.ops.object.mode_set(mode='EDIT'); bpy.ops.object.mode_set(mode='OBJECT')"
REWRITE = "shape = bmesh.new(); shape.from_mesh(mesh); shape.to_mesh(mesh)"


@pytest.mark.parametrize(
    ("keep", "free", "use"),
    [
        ("kept = list(mesh.vertices)", ROUND_TRIP, "kept[0].co.z = 1"),
        ("kept = {'top': [mesh.polygons[0]]}", REWRITE, "print(kept['top'][0].area)"),
        ("kept = mesh.vertices[0].co", ROUND_TRIP, "kept.z += 1"),
        ("kept = mesh.uv_layers.active", ROUND_TRIP, "mesh.uv_layers.active = kept"),
        ("kept = mesh.uv_layers[0].data", "mesh.clear_geometry()", "kept[0]"),
        ("kept = mesh.edges[0]", "tools.bevel_edges('Cube', 0.1)", "kept.index"),
    ],
)
def test_a_freed_part_is_refused_at_the_line_that_uses_it(keep, free, use):
    before = fingerprint()
    report = run(f"{START}{keep}\n{free}\n{use}")
    assert " ".join(report["hints"]).startswith("Line 6: This "), report
    assert "from before line 5" in report["hints"][0]
    assert fingerprint() == before


@pytest.mark.parametrize(
    ("keep", "use"),
    [
        ("kept = mesh.vertices", "kept[0].co.z = 5"),
        ("kept = other.vertices[0]; mesh.vertices", "kept.co.z = 5"),
        ("kept = [vertex.co.copy() for vertex in mesh.vertices]", "mesh.vertices[0].co = kept[1]"),
        ("for vertex in mesh.vertices: vertex.select = True", "for vertex in mesh.vertices: vertex.co.z += 1"),
        ("kept = list(mesh.vertices)", "result = len(kept)"),
        ("kept = mesh.materials[0]; mesh.vertices", "kept.roughness = 1"),
    ],
)
def test_what_outlasts_a_mode_switch_may_be_used(keep, use):
    assert run(f"{START}{keep}\n{ROUND_TRIP}\n{use}")["status"] == "ok"
    assert bpy.context.mode == "OBJECT"
