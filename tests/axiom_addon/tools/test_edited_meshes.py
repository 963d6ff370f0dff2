"""Reading and selecting the elements of what is being edited."""

import json

import bmesh
import bpy
import pytest
from axiom.axiom_addon.inspection.details import selection
from support.reading import add_rig, all_pages
from support.steps import call, done, refused, run, succeed

pytestmark = pytest.mark.usefixtures("scene")


def edit():
    bpy.ops.object.mode_set(mode="EDIT")
    bm = bmesh.from_edit_mesh(bpy.context.object.data)
    for elements in (bm.verts, bm.edges, bm.faces):
        elements.ensure_lookup_table()
    return bm


def select(mode, elements):
    bpy.ops.mesh.select_mode(type=mode)
    bpy.ops.mesh.select_all(action="DESELECT")
    for element in elements:
        element.select_set(True)


def selected(kind):
    return [element.index for element in getattr(edit(), kind) if element.select]


def described():
    return succeed("get_scene")["selection"]["objects"][0]


def add_faulty_mesh():
    bpy.ops.mesh.primitive_cylinder_add(vertices=6)
    bm = edit()
    first, second = bm.edges[0].verts
    bm.faces.new((first, second, bm.verts.new(first.co)))
    bm.edges.new((bm.verts.new((3, 0, 0)), bm.verts.new((4, 0, 0))))
    bm.verts.new((5, 0, 0))
    bmesh.ops.reverse_faces(bm, faces=[next(face for face in bm.faces if first not in face.verts)])
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.object.modifiers.new("Smooth", "SUBSURF")


BY_BMESH = {
    "ngons": ("faces", lambda face: len(face.verts) > 4),
    "triangles": ("faces", lambda face: len(face.verts) == 3),
    "zero_area_faces": ("faces", lambda face: face.calc_area() < 1e-9),
    "poles": ("verts", lambda v: len(v.link_edges) not in (0, 4) and all(e.is_manifold for e in v.link_edges)),
    "loose_vertices": ("verts", lambda vertex: not vertex.link_edges),
    "boundary_edges": ("edges", lambda edge: edge.is_boundary),
    "non_manifold_edges": ("edges", lambda edge: len(edge.link_faces) > 2),
    "loose_edges": ("edges", lambda edge: edge.is_wire),
    "edges_between_flipped_faces": ("edges", lambda edge: edge.is_manifold and not edge.is_contiguous),
}


@pytest.mark.parametrize("trait", BY_BMESH)
def test_each_trait_is_listed_and_selected_as_bmesh_finds_it(trait):
    add_faulty_mesh()
    kind, has_trait = BY_BMESH[trait]
    done("select_objects", elements=trait)
    assert bpy.context.mode == "EDIT_MESH"
    expected = [element.index for element in getattr(edit(), kind) if has_trait(element)]
    assert expected
    assert selected(kind) == expected
    report = succeed("mesh_analysis", object_name="Cylinder")
    listed = succeed("mesh_analysis", object_name="Cylinder", detail=trait)[report["where"][trait]["element"]]
    assert (report[trait], [entry["index"] for entry in listed]) == (len(expected), expected)


def test_places_are_in_world_metres_and_include_edits_that_are_still_in_edit_mode():
    bpy.context.scene.unit_settings.scale_length, bpy.context.object.location.z = 0.5, 10
    edit().verts.new((2, 4, 6))
    where = succeed("mesh_analysis", object_name="Cube")["where"]
    assert where["loose_vertices"]["examples"] == [{"index": 8, "at": [1, 2, 8]}]


def test_figures_after_modifiers_say_so_and_have_no_indices():
    add_faulty_mesh()
    report = succeed("mesh_analysis", object_name="Cylinder")
    assert ("after modifiers" in report["figures_of"], "before modifiers" in report["where_of"]) == (True, True)
    assert (report["ngons"], report["where"]["ngons"]["count"]) == (0, 2)
    assert report["where_in_result"]
    assert "index" not in json.dumps(report["where_in_result"])


def test_duplicates_are_selected_with_their_twins_and_inside_out_shells_whole():
    bm = edit()
    copy = [part for part in bmesh.ops.duplicate(bm, geom=bm.faces[:])["geom"] if isinstance(part, bmesh.types.BMFace)]
    bmesh.ops.translate(bm, verts=list({vertex for face in copy for vertex in face.verts}), vec=(2, 2, 2))
    bmesh.ops.reverse_faces(bm, faces=copy)
    done("select_objects", elements="duplicate_vertices")
    assert [vertex.co[:] for vertex in edit().verts if vertex.select] == [(1, 1, 1)] * 2
    done("select_objects", elements="inside_out_faces")
    assert selected("faces") == list(range(6, 12))


def test_the_next_tool_in_a_batch_uses_the_selected_faces():
    bpy.ops.mesh.primitive_cylinder_add()
    bpy.context.object.data.materials.append(bpy.data.materials.new("Side"))
    steps = [
        {"tool": "select_objects", "args": {"object_names": ["Cylinder"], "elements": "ngons"}},
        {"tool": "assign_material", "args": {"material_name": "Material", "selected_faces": True}},
    ]
    succeed("run_batch", steps=steps)
    assert bpy.context.mode == "EDIT_MESH"
    assert [len(face.verts) for face in edit().faces if face.material_index] == [32, 32]


def test_selecting_by_index_adds_and_removes_and_leaves_hidden_faces_alone():
    done("select_objects", elements="faces", indices=[0, 1])
    assert call("select_objects", elements="faces", indices=[2], action="ADD")["findings"] == []
    done("select_objects", elements="faces", indices=[0], action="REMOVE")
    assert selected("faces") == [1, 2]
    edit().faces[5].hide_set(True)
    assert "1 of them are hidden" in done("select_objects", elements="faces")["note"]
    assert selected("faces") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"elements": "ngons"}, "no ngons in Cube"),
        ({"elements": "faces", "indices": [6]}, "no index 6"),
        ({"elements": "poles", "indices": [0]}, "vertices, edges or faces"),
        ({"indices": [0]}, "need elements"),
        ({"elements": "poles", "object_names": ["Light"]}, "Only meshes"),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(arguments, message):
    assert message in refused("select_objects", **arguments)
    assert bpy.context.mode == "OBJECT"


def test_the_summary_says_where_the_selected_faces_are():
    cube = bpy.context.object
    cube.location.x, cube.rotation_euler.y = 5, 1.57079633
    bm = edit()
    top = next(face for face in bm.faces if face.normal.z > 0.9)
    select("FACE", [top])
    assert succeed("get_scene")["selection"]["select_mode"] == ["FACE"]
    found = described()
    assert (found["centre"], found["normal"], found["materials"]) == ([6, 0, 0], [1, 0, 0], ["Material"])
    assert (found["bounds"], found["indices"]["faces"]) == ({"min": [6, -1, -1], "max": [6, 1, 1]}, [top.index])


def test_loops_and_pieces_are_recognised():
    bpy.ops.mesh.primitive_cylinder_add(vertices=8)
    bm = edit()
    sides, caps = ([face for face in bm.faces if (len(face.verts) == 4) == is_side] for is_side in (True, False))
    rim = list(caps[0].edges)
    for mode, elements, expected in [
        ("FACE", sides, ("closed face loop", 1)),
        ("FACE", sides[:3], ("open face strip", 1)),
        ("FACE", caps, (None, 2)),
        ("EDGE", rim, ("closed edge loop", 1)),
        ("EDGE", [*rim[:2], rim[4]], ("open edge path", 2)),
    ]:
        select(mode, elements)
        assert (described().get("shape"), described()["pieces"]) == expected


def test_a_selection_is_read_in_the_shape_key_being_edited_which_stays_apart_from_the_basis():
    cube = bpy.context.object
    cube.shape_key_add(name="Basis")
    cube.shape_key_add(name="Tall")
    cube.active_shape_key_index = 1
    vertex = edit().verts[0]
    vertex.co.z = 7
    select("VERT", [vertex])
    assert described()["centre"] == [1, 1, 7]
    assert cube.data.vertices[0].co.z == 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert [key.data[0].co.z for key in cube.data.shape_keys.key_blocks] == [1, 7]


def test_every_object_in_edit_mode_is_read_and_a_large_one_on_request(monkeypatch):
    monkeypatch.setattr(selection, "_BRIEF_VERTICES", 1000)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=50, y_subdivisions=50)
    bpy.data.objects["Cube"].select_set(True)
    edit()
    grid, cube = succeed("get_scene")["selection"]["objects"]
    assert ("detail" in grid["more"], cube["pieces"]) == (True, 1)
    rows = all_pages("get_scene", detail="selection")["indices"]
    assert [index for row in rows for index in row.get("faces", ())] == list(range(2500))


def test_selected_curve_points():
    bpy.ops.curve.primitive_bezier_curve_add(location=(0, 0, 3))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.curve.select_all(action="DESELECT")
    bpy.context.object.data.splines[0].bezier_points[1].select_control_point = True
    assert (described()["centre"], described()["indices"]) == ([1, 0, 3], {"spline_and_point": [[0, 1]]})


@pytest.mark.parametrize("mode", ["EDIT", "POSE"])
def test_selected_bones(mode):
    add_rig({"Hip": None, "Leg": "Hip", "Foot": "Leg"})
    bpy.ops.object.mode_set(mode=mode)
    (bpy.ops.pose if mode == "POSE" else bpy.ops.armature).select_all(action="SELECT")
    assert (described()["bones"], described()["shape"], described()["centre"]) == (3, "chain", [0, 0, 1.5])


def test_a_script_that_reads_a_mesh_sees_all_of_it_and_leaves_the_artist_in_edit_mode():
    bm = edit()
    bmesh.ops.triangulate(bm, faces=bm.faces[:])
    select("FACE", bm.faces[:1])
    before = selected("faces")
    report = run("mesh = bpy.data.meshes['Cube']\nresult = [len(mesh.polygons), len(mesh.uv_layers[0].data)]")
    assert (report["result"], report["audit"]["undo_step"]) == ([12, 36], None)
    assert run("result = bpy.data.meshes['Cube'].vertices[99]")["status"] == "error"
    assert (bpy.context.mode, selected("faces")) == ("EDIT_MESH", before)
