import json
import math

import bmesh
import bpy
import pytest
from axiom.axiom_addon.session import headless
from mathutils import Vector
from support.commands import red_share
from support.fingerprint import fingerprint
from support.steps import call, names, run, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")
SOLIDS = ["CUBE", "SPHERE", "ICO_SPHERE", "CYLINDER", "CONE", "TORUS"]


def evaluated(name):
    bpy.context.view_layer.update()
    return bpy.data.objects[name]


def near(values, tolerance=1e-4):
    return pytest.approx(list(values), abs=tolerance)


def rendered_color(name):
    return succeed("get_object", object_name=name)["materials"][0]["rendered_color"]


@pytest.mark.parametrize("kind", [*SOLIDS, "MONKEY"])
def test_a_primitive_has_the_dimensions_asked_for(kind):
    result = succeed("create_object", type=kind, name="It", dimensions=[3, 2, 0.5], location=[1, 0, 0])
    assert list(evaluated("It").dimensions) == near([3, 2, 0.5]) == result["dimensions"]
    assert list(evaluated("It").scale) == [1, 1, 1]
    assert len(bpy.data.objects["It"].data.uv_layers) == 1


@pytest.mark.parametrize("kind", SOLIDS)
def test_a_solid_is_closed_and_faces_outward(kind):
    succeed("create_object", type=kind, name="It", radius=0.5)
    shape = bmesh.new()
    shape.from_mesh(bpy.data.objects["It"].data)
    assert all(edge.is_contiguous for edge in shape.edges)
    assert shape.calc_volume(signed=True) > 0
    assert max(evaluated("It").dimensions) == pytest.approx(1, abs=0.01)


def test_flat_shapes_empties_and_heights():
    assert succeed("create_object", type="PLANE", size=10)["dimensions"] == [10, 10, 0]
    assert succeed("create_object", type="grid", size=[4, 2, 0])["dimensions"] == [4, 2, 0]
    assert succeed("create_object", type="CYLINDER", radius=0.1, height=3)["dimensions"] == [0.2, 0.2, 3]
    assert evaluated(succeed("create_object", type="EMPTY")["name"]).type == "EMPTY"


def test_the_real_name_comes_back():
    assert succeed("create_object", type="CUBE", name="Cube")["name"] == "Cube.001"
    assert succeed("create_object", type="CUBE", name="机 'x'\"")["name"] == "机 'x'\""


def test_lengths_are_metres_at_any_unit_scale():
    bpy.context.scene.unit_settings.scale_length = 0.001
    result = succeed("create_object", type="CUBE", name="It", size=0.1, location=[0, 0, 1])
    assert [evaluated("It").dimensions.x, evaluated("It").location.z] == near([100, 1000], 0.01)
    assert result["bounds"]["max"] == near([0.05, 0.05, 1.05])


def test_a_new_object_avoids_a_hidden_collection():
    bpy.data.collections["Collection"].hide_viewport = True
    assert evaluated(succeed("create_object", type="CONE")["name"]).visible_get()


@pytest.mark.parametrize("rotation_mode", ["XYZ", "ZYX", "QUATERNION", "AXIS_ANGLE"])
def test_transforms_are_in_world_space_under_a_parent(rotation_mode):
    cube = bpy.data.objects["Cube"]
    cube.parent, cube.rotation_mode = bpy.data.objects["Camera"], rotation_mode
    succeed("transform_object", object_name="Cube", location=[1, 2, 3], rotation=[0, 0, 30], scale=2)
    result = succeed("transform_object", object_name="Cube", location=[0, 0, 1], rotation=[0, 0, 60], relative=True)
    matrix = evaluated("Cube").matrix_world
    assert list(matrix.translation) == near([1, 2, 4]) == result["location"]
    assert list(matrix.to_3x3() @ Vector((1, 0, 0))) == near([0, 2, 0])


def test_a_full_turn_is_kept():
    succeed("transform_object", object_name="Cube", rotation=[0, 0, 360])
    assert bpy.data.objects["Cube"].rotation_euler.z == pytest.approx(math.tau)


def test_deleting_a_parent_leaves_its_children_in_place():
    bpy.data.objects["Cube"].parent = bpy.data.objects["Light"]
    where = list(evaluated("Cube").matrix_world.translation)
    assert succeed("delete_objects", object_names=["Light"])["deleted"] == ["Light"]
    assert list(evaluated("Cube").matrix_world.translation) == near(where)


def test_the_object_being_edited_can_be_deleted():
    bpy.ops.object.mode_set(mode="EDIT")
    succeed("delete_objects", object_names="Cube")
    assert (names(), bpy.context.mode) == (["Camera", "Light"], "OBJECT")


def test_a_colour_shows_in_the_render_and_the_viewport(tmp_path):
    succeed("set_color", object_name="Cube", color="red")
    headless.render_preview(tmp_path / "cube.png", pixels=160)
    assert red_share(tmp_path / "cube.png") > 0.03
    assert list(bpy.data.objects["Cube"].active_material.diffuse_color) == [1, 0, 0, 1]


@pytest.mark.parametrize("shares", ["material", "mesh"])
def test_colouring_one_object_leaves_those_that_share_its_data(shares):
    twin = bpy.data.objects["Cube"].copy()
    twin.name, twin.data = "Twin", twin.data if shares == "mesh" else twin.data.copy()
    bpy.context.scene.collection.objects.link(twin)
    before = rendered_color("Twin")
    succeed("set_color", object_name="Cube", color="#336699")
    assert (rendered_color("Cube"), rendered_color("Twin")) == ("#336699", before)


@pytest.mark.parametrize(("texture", "word"), [("REPLACE", "replaced"), ("TINT", "tinted")])
def test_a_linked_colour_is_replaced_or_tinted(tmp_path, texture, word):
    tree = bpy.data.materials["Material"].node_tree
    shader = tree.nodes["Principled BSDF"]
    shader.name = "プリンシプルBSDF"
    tree.links.new(tree.nodes.new("ShaderNodeTexChecker").outputs[0], shader.inputs["Base Color"])
    assert word in succeed("set_color", object_name="Cube", color=[1, 0, 0], texture=texture)["note"]
    headless.render_preview(tmp_path / "cube.png", pixels=160)
    assert red_share(tmp_path / "cube.png") > 0.02


def test_colouring_a_light_and_a_material_with_no_shader():
    bpy.data.materials["Material"].node_tree.nodes.clear()
    succeed("set_color", object_name="Cube", color="Light Blue")
    succeed("set_color", object_name="Light", color="#f00")
    assert (rendered_color("Cube"), list(bpy.data.lights[0].color)) == ("#add8e6", [1, 0, 0])


def test_get_scene_filters_sorts_and_pages():
    run("for n in range(60): tools.create_object('CUBE', f'Box{n:02}', location=(0, 0, 10 + n))")
    assert succeed("get_scene", sort_by="height", limit=1)["objects"][0]["name"] == "Box59"
    page = succeed("get_scene", name_contains="box", sort_by="name", offset=10, limit=2)
    assert [item["name"] for item in page["objects"]] == ["Box10", "Box11"]
    assert "offset=12" in page["more"]
    assert [item["name"] for item in succeed("get_scene", type="light")["objects"]] == ["Light"]
    assert len(json.dumps(succeed("get_scene"))) < 6000


def test_get_scene_gives_the_selection_in_edit_mode():
    bpy.ops.object.mode_set(mode="EDIT")
    summary = succeed("get_scene")
    assert (summary["mode"], summary["selected"], summary["selected_elements"]["faces"]) == ("EDIT_MESH", ["Cube"], 6)


def test_get_object_measures_modifiers_and_animation():
    cube = bpy.data.objects["Cube"]
    cube.modifiers.new("Array", "ARRAY").count = 3
    for frame in (1, 9):
        cube.keyframe_insert("location", frame=frame)
    result = succeed("get_object", object_name="Cube")
    assert (result["dimensions"], result["face_counts"]["viewport"]) == ([6, 2, 2], 18)
    assert result["animation"]["keys"] == {"location": 2}


def test_a_batch_is_one_undo_step_or_nothing():
    make = {"tool": "create_object", "args": {"type": "CONE"}}
    report = call("run_batch", steps=[make, {"tool": "set_color", "args": {"object_name": "cone", "color": "red"}}])
    assert (report["rolled_back"], "Cone" in names()) == (True, False)
    assert report["hints"][0].startswith(
        "Step 2 (set_color): There is no object named 'cone'. The nearest names: 'Cone'"
    )
    assert [step["name"] for step in succeed("run_batch", steps=[make, make])["steps"]] == ["Cone", "Cone.001"]
    undo()
    assert names() == ["Camera", "Cube", "Light"]


def test_code_in_a_batch_is_guarded():
    assert call("run_batch", steps=[{"tool": "execute_code", "args": {"code": "import socket"}}])["status"] == "blocked"


@pytest.mark.parametrize(
    ("tool", "arguments", "mentions"),
    [
        ("make_object", {}, "create_object"),
        ("create_object", {}, "needs type"),
        ("create_object", {"type": "BALL"}, "SPHERE"),
        ("create_object", {"type": "CUBE", "position": [0, 0, 0]}, "location"),
        ("create_object", {"type": "CUBE", "location": [0, 0]}, "3 numbers"),
        ("create_object", {"type": "CUBE", "size": math.nan}, "finite"),
        ("create_object", {"type": "CUBE", "size": -1}, "greater than 0"),
        ("create_object", {"type": "CUBE", "size": 1, "radius": 1}, "only one"),
        ("create_object", {"type": "CUBE", "segments": 10**6}, "3 to 512"),
        ("create_object", {"type": "CUBE", "name": "a\0b"}, "NUL"),
        ("set_color", {"object_name": "Cube", "color": "reed"}, "red"),
        ("set_color", {"object_name": "Cube", "color": [255, 0, 0]}, "#rrggbb"),
        ("set_color", {"object_name": "Camera", "color": "red"}, "no surface"),
        ("transform_object", {"object_name": "Cube"}, "needs location"),
        ("delete_objects", {"object_names": ["Cube", "Lamp"]}, "no object named 'Lamp'"),
        ("run_batch", {"steps": [{"tool": "run_batch", "args": {}}]}, "cannot hold"),
        ("execute_code", {"code": "def f(:"}, "Line 1: SyntaxError"),
        ("execute_code", {"code": "return 1"}, "outside function"),
    ],
)
def test_bad_input_gets_a_clear_error(tool, arguments, mentions):
    before = fingerprint()
    report = call(tool, **arguments)
    assert report["status"] == "error"
    assert mentions in report["hints"][0]
    assert fingerprint() == before


def make_stool():
    succeed("create_object", type="EMPTY", name="Stool")
    wood = bpy.data.materials["Material"]  # The factory cube has it too.
    for name, size, height in (("Leg", [0.1, 0.1, 0.4], 0.2), ("Seat", [0.5, 0.5, 0.1], 0.45)):
        succeed("create_object", type="CUBE", name=name, size=size, location=[0, 0, height])
        bpy.data.objects[name].parent = bpy.data.objects["Stool"]
        bpy.data.objects[name].data.materials.append(wood)


def test_a_group_is_measured_whole():
    make_stool()
    assert succeed("get_object", object_name="Stool")["with_children"]["dimensions"] == near([0.5, 0.5, 0.5])
    assert "with_children" not in succeed("get_object", object_name="Seat")


def test_a_groups_parts_share_one_new_material():
    make_stool()
    for color in ("red", "#00ff00"):
        (material,) = succeed("set_color", object_name="Stool", color=color)["materials"]
    assert (material["name"], material["rendered_color"].lower()) == ("Material.001", "#00ff00")
    shown = [bpy.data.objects[name].active_material.name for name in ("Leg", "Seat", "Cube")]
    assert shown == ["Material.001", "Material.001", "Material"]


def test_a_transform_that_will_not_last_or_looks_like_radians_says_so():
    bpy.data.objects["Cube"].keyframe_insert("rotation_euler")
    assert "note" not in succeed("transform_object", object_name="Cube", location=[1, 0, 0])
    assert "rotation has keyframes" in succeed("transform_object", object_name="Cube", rotation=[0, 0, 45])["note"]
    assert "radians" in succeed("transform_object", object_name="Light", rotation=[0, 0, 1.5708])["note"]


def test_a_glowing_material_says_so():
    assert "emission" not in succeed("get_object", object_name="Cube")["materials"][0]
    inputs = bpy.data.materials["Material"].node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = (0, 0, 1, 1), 10
    assert succeed("get_object", object_name="Cube")["materials"][0]["emission"] == {"color": "#0000ff", "strength": 10}
