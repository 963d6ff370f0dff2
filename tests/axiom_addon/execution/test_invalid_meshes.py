"""A step that makes an invalid mesh fails, and Blender lives. Without the watch, most of these end the process."""

import bpy
import pytest
from axiom.axiom_addon.inspection.mesh_faults import Validity, mesh_faults
from hypothesis import given
from hypothesis import strategies as st
from support.fingerprint import fingerprint
from support.steps import call, names, run

pytestmark = pytest.mark.usefixtures("scene")

POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 0.5, 1)]
FROM_ONE = [(1, 2, 3, 4), (1, 2, 5), (2, 3, 5), (3, 4, 5), (4, 1, 5)]
NEW = f"m = bpy.data.meshes.new('P'); POINTS = {POINTS}\n"
LINK = "o = bpy.data.objects.new('P', m); bpy.context.collection.objects.link(o); o.modifiers.new('S', 'SUBSURF')\n"
PYRAMID = f"{NEW}m.from_pydata(POINTS, [], {FROM_ONE}); m.update()\n"
CUBE = "o = bpy.data.objects['Cube']; m = o.data; o.modifiers.new('S', 'SUBSURF')\n"
FAR = "m.loops[5].vertex_index = 10**9\n"


def fails_cleanly(code, policy="normal"):
    before = fingerprint()
    report = run(code, policy)
    assert (report["status"], report["rolled_back"], fingerprint() == before) == ("error", True, True), report
    assert not any(mesh.validate() for mesh in bpy.data.meshes)
    return " ".join([*report["hints"], report["traceback"] or ""])


@pytest.mark.parametrize(
    ("edges", "faces", "words"),
    [
        ([], FROM_ONE, "face 1 uses vertex 5, but the mesh has 5 vertices"),
        ([], [(0, 1, 2), (0, 2, -1)], "face 1 uses vertex -1"),
        ([(0, 1), (2, 70000)], [], "edge 1 uses vertex 70000"),
        ([(3, 3)], [], "edge 0 joins vertex 3 to itself"),
        ([], [(0, 1, 2), (3, 4)], "face 1 has 2 corners"),
        ([], [(0, 1, 2), (0, 3, 4, 3)], "face 1 uses vertex 3 more than once"),
    ],
)
def test_a_new_mesh_is_refused_by_face_and_index(edges, faces, words):
    for ending in ("", LINK):
        assert words in fails_cleanly(f"{NEW}m.from_pydata(POINTS, {edges}, {faces})\n{ending}")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (FAR, "face 1 uses vertex 1000000000"),
        ("m.polygons[2].vertices = (0, 1, 2, 8)", "face 2 uses vertex 8"),
        ("corners = m.polygons[2].vertices; corners[0] = 9", "face 2 uses vertex 9"),
        ("m.edges[3].vertices[1] += 100", "edge 3 uses vertex 10"),
        ("m.edges[3].vertices.foreach_set([0, 50])", "edge 3 uses vertex 50"),
        ("setattr(m.loops[0], 'edge_index', 12)", "face 0 uses edge 12, but the mesh has 12 edges"),
        ("m.loops[0].edge_index = m.loops[2].edge_index", "face 0 goes from vertex 0 to 4 along edge"),
        ("m.loops.foreach_set('vertex_index', range(24))", "face 2 uses vertex 8"),
        ("m.attributes['.corner_vert'].data.foreach_set('value', [-4] * 24)", "face 0 uses vertex -4"),
        ("m.attributes['.edge_verts'].data[1].value = (0, 99)", "edge 1 uses vertex 99"),
        ("m.polygons[2].loop_start = 10**9; m.update(calc_edges=True)", "face 2 has loop_start 1000000000"),
        ("m.polygons.foreach_set('loop_start', [0, 8, 4, 12, 16, 20]); m.polygons[1].vertices[:]", "face 1 has loop"),
        ("m.polygons[0].loop_start = 1", "first 1 loops belong to no face"),
        ("m.polygons.add(3); m.uv_layers.new()", "is invalid"),
    ],
)
def test_an_edited_mesh_is_refused_and_restored(edit, words):
    assert words in fails_cleanly(CUBE + edit)


@pytest.mark.parametrize(
    "use",
    [
        "bpy.ops.object.mode_set(mode='EDIT')",
        "update()",
        "bpy.context.evaluated_depsgraph_get()",
        "bpy.context.scene.frame_set(2)",
        "o.ray_cast((0, 0, 5), (0, 0, -1))",
        "bpy.data.meshes.new_from_object(o)",
        "tools.get_object('Cube')",
        "import bmesh; bmesh.new().from_mesh(m)",
        "m.polygons[1].normal",
        "m.vertices.foreach_get('normal', [0.0] * 24)",
        "m.calc_loop_triangles()",
        "o.data = m.copy(); m.validate()",
    ],
)
def test_the_script_stops_at_the_line_that_would_read_it(use):
    code = f"update = bpy.context.view_layer.update\n{CUBE}{FAR}{use}"
    assert fails_cleanly(code).startswith("Line 4: The mesh 'Cube' is invalid")


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "SCULPT"])
def test_a_script_that_then_raises_is_rolled_back(mode):
    bpy.data.objects["Cube"].shape_key_add()
    bpy.ops.object.mode_set(mode=mode)
    assert "ZeroDivisionError" in fails_cleanly(f"{CUBE}{FAR}{PYRAMID}{LINK}1 / 0")


def test_catching_the_error_does_not_save_the_mesh():
    code = f"{PYRAMID}{LINK}try:\n    bpy.context.view_layer.update()\nexcept Exception:\n    pass"
    assert "face 1 uses vertex 5" in fails_cleanly(code)


def test_a_privileged_script_is_watched_too(monkeypatch):
    monkeypatch.setenv("AXIOM_ALLOW_BYPASS", "1")
    assert "Line 3" in fails_cleanly(f"{CUBE}{FAR}bpy.ops.object.mode_set(mode='EDIT')", "privileged")
    assert "face 1 uses vertex 5" in fails_cleanly(f"exec({PYRAMID + LINK!r})", "privileged")


def test_a_batch_stops_before_its_next_step():
    steps = [
        {"tool": "execute_code", "args": {"code": PYRAMID + LINK}},
        {"tool": "get_object", "args": {"object_name": "P"}},
    ]
    report = call("run_batch", steps=steps)
    assert (report["status"], "P" in names()) == ("error", False)
    assert "Step 1 (execute_code): The mesh 'P' is invalid" in report["hints"][0]


@pytest.mark.parametrize(
    "code",
    [
        f"{PYRAMID}{LINK}m.uv_layers.new(); m.shade_smooth(); m.validate(); bpy.context.view_layer.update()",
        f"{CUBE}m.polygons[2].loop_start = 1; m.validate()",
        f"{PYRAMID}bpy.data.meshes.remove(m); bpy.context.view_layer.update()",
        f"{CUBE}for p in m.polygons:\n    p.normal; p.vertices = p.vertices[:][::-1]\nm.update(calc_edges=True)",
        f"""{NEW}m.vertices.add(5); m.loops.add(7); m.polygons.add(2)
tools.create_object('CONE'); bpy.ops.mesh.primitive_plane_add()
m.vertices.foreach_set('co', [part for point in POINTS for part in point])
m.polygons.foreach_set('loop_start', [0, 4]); {LINK}m.polygons.foreach_set('vertices', [0, 1, 2, 3, 1, 0, 4])
m.uv_layers.new(); m.update(calc_edges=True)""",
    ],
)
def test_a_mesh_may_be_built_in_stages_mended_or_dropped(code):
    report = run(code)
    assert report["status"] == "ok", report
    assert not any(mesh.validate() for mesh in bpy.data.meshes)


def add_faulty(faces):
    (mesh := bpy.data.meshes.new("Old")).from_pydata(POINTS, [], faces)
    bpy.context.collection.objects.link(bpy.data.objects.new("Old", mesh))


@pytest.mark.parametrize("faces", [FROM_ONE, [(0, 1, 2), (0, 2, 3, 10**9)]])
def test_a_mesh_that_was_already_faulty_blocks_nothing(faces):
    add_faulty(faces)
    for code in ("tools.create_object('CONE')", "bpy.data.objects['Old'].location.z = 1", "tools.find_problems()"):
        report = run(code)
        assert (report["status"], "unchecked" in str(report)) == ("ok", False), report
    assert run("bpy.data.meshes['Old'].validate()")["status"] == "ok"
    assert not bpy.data.meshes["Old"].validate()


def test_a_tool_that_brings_in_an_invalid_mesh_fails(tmp_path):
    add_faulty(FROM_ONE)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "old.blend")), copy=True)
    bpy.data.batch_remove([bpy.data.objects["Old"], bpy.data.meshes["Old"]])
    report = call("import_file", path=path, object_names=["Old"], named_paths=[path])
    assert (report["status"], "Old" in names()) == ("error", False)
    assert "face 1 uses vertex 5" in report["hints"][0]


def test_only_the_faults_that_a_step_adds_count():
    add_faulty([(0, 1, 2), (0, 3, 4, 3)])
    assert run("m = bpy.data.meshes['Old']; m.copy(); m.loops[0].vertex_index = 0")["status"] == "ok"
    assert "face 0 uses vertex 7" in run("bpy.data.meshes['Old'].loops[0].vertex_index = 7")["hints"][0]
    assert bpy.data.meshes["Old"].loops[0].vertex_index == 0


@given(st.lists(st.lists(st.integers(-1, 5), min_size=1, max_size=5), max_size=4, unique_by=frozenset))
def test_the_check_agrees_with_blenders_own(faces):
    (mesh := bpy.data.meshes.new("Any")).from_pydata(POINTS, [], faces)
    is_faulty = any(mesh_faults(mesh, Validity.VALID))
    assert is_faulty == mesh.validate()
    bpy.data.meshes.remove(mesh)
