import itertools
import math

import bpy
import pytest
from mathutils import Vector
from support.measuring import box, centre, near, volume
from support.steps import call, done, names, refused, succeed
from support.web_models import node


@pytest.fixture(autouse=True)
def empty_scene(scene):
    """In centimetres, where a length that was not converted shows."""
    bpy.data.objects.remove(get("Cube"))
    bpy.context.scene.unit_settings.scale_length = 0.01


def make(name, size, location=(0, 0, 0), type="CUBE", **more):
    succeed("create_object", type=type, name=name, size=size, location=location, **more)
    return get(name)


def get(name):
    """A step makes every earlier reference stale."""
    return bpy.data.objects[name]


def copies(stem):
    return [name for name in names() if name.partition(".")[0] == stem]


def gap(first, second):
    return succeed("measure", object_names=[first, second])["pairs"][0]["gap"]


def chair(name="Chair", **more):
    parts = [
        {"name": "Seat", "size": [0.4, 0.4, 0.05]},
        {"name": "Leg", "size": [0.04, 0.04, 0.4], "relation": "UNDER", "at": "CORNERS"},
        {"name": "Back", "size": [0.4, 0.04, 0.5], "relation": "ON", "at": "BACK"},
    ]
    return done("model_from_scratch", name=name, parts=parts, **more)


def test_a_model_stands_on_its_location_with_its_parts_touching():
    assert chair(location=[1, 2, 0], color="brown")["dimensions"] == near([0.4, 0.4, 0.95])
    assert box("Chair Back") == near([0.8, 2.16, 0.45, 1.2, 2.2, 0.95])
    assert sorted(box(name)[:3] for name in copies("Chair Leg")) == [
        near([x, y, 0]) for x in (0.8, 1.16) for y in (1.8, 2.16)
    ]
    assert len({child.active_material for child in get("Chair").children}) == 1


def test_shelves_and_wheels():
    side = {"size": [0.02, 0.3, 2]}
    shelves = {"name": "Shelf", "size": [1, 0.3, 0.02], "relation": "RIGHT", "count": 5, "along": "Z"}
    parts = [{"name": "A", **side}, shelves, {"name": "B", **side, "relation": "RIGHT", "target": "Shelf"}]
    assert done("model_from_scratch", name="Case", parts=parts)["dimensions"] == near([1.04, 0.3, 2])
    assert [centre(name).z for name in copies("Case Shelf")] == near([0.01, 0.505, 1, 1.495, 1.99])
    wheel = {"name": "Wheel", "type": "CYLINDER", "size": [0.6, 0.6, 0.2], "rotation": [0, 90, 0]}
    wheel |= {"relation": "LEFT_AND_RIGHT", "at": "BOTTOM_CORNERS", "offset": [0, 0, -0.3]}
    done("model_from_scratch", name="Car", parts=[{"name": "Body", "size": [2, 4, 1]}, wheel], location=[9, 0, 0])
    assert [gap(name, "Car Body") for name in copies("Car Wheel")] == [0] * 4
    assert box("Car Body")[2] == pytest.approx(0.3, abs=1e-3)


@pytest.mark.parametrize(("top", "turn"), [("CUBE", 0), ("CUBE", 30), ("CYLINDER", 0)])
def test_four_legs_go_under_a_tops_real_corners(top, turn):
    make("Top", [2, 1 + (top == "CYLINDER"), 0.1], (3, 0, 0.75), top, rotation=[0, 0, turn])
    make("Leg", [0.1, 0.1, 0.7], type="CYLINDER")
    done("place_object", object_name="Leg", target_object_name="Top", relation="UNDER", at="CORNERS", inset=0.05)
    legs = copies("Leg")
    assert [(gap(leg, "Top"), round(box(leg)[2], 3)) for leg in legs] == [(0, 0)] * 4
    reach = math.hypot(0.9, 0.4) if top == "CUBE" else 1 - 0.05 - 0.05 * math.sqrt(2)
    assert [(centre(leg).xy - Vector((3, 0))).length for leg in legs] == near([reach] * 4, 0.01)


def test_a_thing_comes_to_rest_on_the_surface_and_not_on_the_box():
    chair()
    make("Ball", 0.2, type="SPHERE")
    done("place_object", object_name="Ball", target_object_name="Chair")
    assert box("Ball")[2] == pytest.approx(0.45, abs=1e-3)
    done("transform_object", object_name="Ball", location=[5, 0, 3])
    done("place_object", object_name="Ball")
    assert box("Ball")[:3] == near([4.9, -0.1, 0])


def test_two_chairs_face_a_table():
    make("Table", [1, 1, 0.7], (0, 0, 0.35))
    chair(location=[5, 5, 0])
    done(
        "place_object",
        object_name="Chair",
        target_object_name="Table",
        relation="LEFT_AND_RIGHT",
        gap=0.1,
        face_target=True,
    )
    assert sorted(centre(name).x for name in copies("Chair Back")) == near([-0.98, 0.98])
    assert len(get("Chair.001").children) == 6


def test_placing_a_keyed_or_hidden_object_lasts():
    make("Base", 2, (4, 0, 1))
    item = make("Box", 1)
    item.keyframe_insert("location", frame=1)
    item.modifiers.new("Array", "ARRAY").relative_offset_displace = (0, 0, -1)
    item.hide_viewport = True
    succeed("place_object", object_name="Box", target_object_name="Base")
    assert get("Box").hide_viewport
    get("Box").hide_viewport = False
    bpy.context.scene.frame_set(5)
    assert box("Box") == near([3.5, -0.5, 2, 4.5, 0.5, 4])


def test_aligning_and_spreading():
    for name, size, x in (("A", 1, 0), ("B", 2, 2), ("C", 3, 10)):
        make(name, size, (x, 0, 5))
    done("align_objects", object_names=["A", "B", "C"], axis="Z", side="MIN", position=0)
    done("align_objects", object_names=["A", "B", "C"], axis="X", distribute=True)
    assert [box(name)[::2][:2] for name in "ABC"] == [near([-0.5, 0]), near([3.5, 0]), near([8.5, 0])]
    done("align_objects", object_names=["B", "A"], axis="Y", side="MAX")
    assert box("A")[4] == pytest.approx(1)
    done("align_objects", object_names=["A", "B", "C"], axis="X", gap=0.5)
    assert [box(name)[0] for name in "ABC"] == near([-0.5, 1, 3.5])


def test_a_line_and_a_grid():
    make("Step", [1, 0.3, 0.2], (0, 0, 0.1))
    assert done("duplicate_object", object_name="Step", count=10, relative_offset=[0, 1, 1])["count"] == 10
    assert box("Step.009") == near([-0.5, 2.55, 1.8, 0.5, 2.85, 2])
    make("Tile", 1, (5, 0, 0.5))
    result = done("duplicate_object", object_name="Tile", pattern="GRID", grid=[3, 2, 1], gap=0.5, linked=True)
    assert (result["dimensions"], get("Tile").data.users) == (near([4, 2.5, 1]), 6)
    assert get("Step").data.users == 1


@pytest.mark.parametrize("start", [(0, 0, 1.5), (5, 0, 1.5)])
def test_a_circle_is_even_wherever_the_first_one_stood(start):
    make("Column", [0.5, 0.5, 3], start, "CYLINDER")
    done("duplicate_object", object_name="Column", pattern="CIRCLE", count=12, radius=5)
    found = sorted(
        (round(math.degrees(math.atan2(*c.yx))) % 360, c.xy.length, c.z) for c in map(centre, copies("Column"))
    )
    assert found == [near([30 * step, 5, 1.5], 0.01) for step in range(12)]


def test_chairs_around_an_object_face_it_and_an_arc_reaches_both_ends():
    make("Table", 1, (4, 4, 0.5))
    chair(location=[4, 4, 0])
    done("duplicate_object", object_name="Chair", pattern="ARC", count=3, radius=2, center_object_name="Table")
    assert [list(centre(name).xy) for name in copies("Chair Back")] == [
        near([6.18, 4]),
        near([4, 6.18]),
        near([1.82, 4]),
    ]


def test_a_spiral_rises_and_widens():
    make("Ball", 0.3, (0, 0, 0.15), "SPHERE")
    done("duplicate_object", object_name="Ball", pattern="SPIRAL", count=20, radius=1, end_radius=2.9, height=3.8)
    assert [(c.xy.length, c.z) for c in map(centre, copies("Ball"))] == [
        near([1 + 0.1 * step, 0.15 + 0.2 * step], 0.01) for step in range(20)
    ]


def test_an_arch_stands_on_the_ground_and_its_stones_touch():
    make("Stone", [0.3, 0.5, 0.4])
    result = done("duplicate_object", object_name="Stone", pattern="ARCH", count=15, radius=2)
    assert result["bounds"] == {"min": near([-2.21, -0.25, 0], 0.01), "max": near([2.21, 0.25, 2.2], 0.01)}
    assert succeed("get_object", object_name="Stone")["bounds"]["min"] == near(box("Stone")[:3])
    stones = copies("Stone")
    assert [gap(*pair) for pair in itertools.pairwise(stones)] == [0] * 14
    assert sum(map(volume, stones)) == pytest.approx(math.pi * 2 * 0.4 * 0.5, rel=0.01)


def test_a_copys_modifiers_point_into_its_own_family():
    make("Pivot", 1, (1, 0, 0), "EMPTY")
    get("Pivot").parent = make("Body", 1)
    get("Body").modifiers.new("Mirror", "MIRROR").mirror_object = get("Pivot")
    done("duplicate_object", object_name="Body", offset=[0, 3, 0])
    assert box("Body.001") == near([-0.5, 2.5, -0.5, 2.5, 3.5, 0.5])


def test_parenting_and_unparenting_move_nothing_even_with_keyframes():
    make("Parent", 1, (3, 1, 2), rotation=[10, 20, 30]).scale = (2, 2, 2)
    make("Child", 1, (0, 0, 0.5)).keyframe_insert("location", frame=1)
    before = box("Child")
    done("set_parent", object_names=["Child"], parent_object_name="Parent")
    bpy.context.scene.frame_set(2)
    assert box("Child") == near(before)
    succeed("transform_object", object_name="Parent", location=[0, 0, 1], rotation=[0, 0, 90], relative=True)
    carried = box("Child")
    assert carried[2] == pytest.approx(before[2] + 1, abs=1e-3)
    assert "loop" in refused("set_parent", object_names=["Parent"], parent_object_name="Child")
    succeed("set_parent", object_names=["Child"])
    bpy.context.scene.frame_set(3)
    assert (get("Child").parent, box("Child")) == (None, near(carried))


def test_grouping_and_following_a_bone():
    make("A", 1, (2, 0, 0.5)), make("B", 1, (4, 0, 0.5))
    done("set_parent", object_names=["A", "B"], parent_object_name="Pair", create=True)
    assert succeed("get_object", object_name="Pair")["location"] == near([3, 0, 0])
    bpy.ops.object.armature_add(location=(0, 1, 0))
    done("set_parent", object_names=["A"], parent_object_name="Armature", bone_name="Bone")
    assert list(centre("A")) == near([2, 0, 0.5])
    get("Armature").pose.bones["Bone"].location.y = 1 / bpy.context.scene.unit_settings.scale_length
    assert list(centre("A")) == near([2, 0, 1.5])


def test_applying_transforms_changes_nothing_that_is_seen():
    item = make("Box", [1, 2, 3], (1, 0, 0), rotation=[0, 0, 30])
    twin = item.copy()
    bpy.context.scene.collection.objects.link(twin)
    twin.parent, twin.location, item.scale = item, twin.location * 9, (-2, 1, 1)
    before = box("Box"), box("Box.001")
    done("apply_transforms", object_name="Box")
    assert (box("Box"), box("Box.001")) == (near(before[0]), near(before[1]))
    item = get("Box")
    assert (item.scale[:], item.rotation_euler[:], volume("Box")) == ((1, 1, 1), (0, 0, 0), pytest.approx(12, 1e-3))
    item.scale = (2, 2, 2)
    item.keyframe_insert("scale")
    assert "animated" in refused("apply_transforms", object_names=["Box"])


@pytest.mark.parametrize(
    ("to", "origin"), [("BOTTOM", [1, 0, -1]), ("CENTER_OF_MASS", [1, 0, -0.5]), ([4, 5, 6], [4, 5, 6])]
)
def test_the_origin_moves_and_the_shape_does_not(to, origin):
    make("Child", 1, (3, 0, 0))
    get("Child").parent = make("Cone", 2, (1, 0, 0), "CONE", rotation=[0, 0, 90])
    before = box("Cone"), box("Child")
    assert succeed("set_origin", object_names=["Cone"], to=to)["objects"][0]["location"] == near(origin)
    assert (box("Cone"), box("Child")) == (near(before[0]), near(before[1]))


@pytest.mark.parametrize(("coordinates", "warned"), [("Object", True), ("Generated", False)])
def test_applying_a_scale_warns_if_a_texture_shifts(coordinates, warned):
    make("Box", 1, color="red").scale *= 2
    node(get("Box"), "TexCoord", node(get("Box"), "TexChecker", "Base Color").inputs[0], coordinates)
    codes = [finding["code"] for finding in call("apply_transforms", object_names=["Box"])["findings"]]
    assert ("not_preserved" in codes, get("Box").scale[:]) == (warned, (1, 1, 1))


def test_joining_keeps_the_look_of_every_part():
    make("A", 1, (0, 0, 0.5), color="red").modifiers.new("Array", "ARRAY")
    make("C", 1, (0, 5, 0.5), color="blue").scale.x = -1
    make("Rider", 0.2, (0, 0, 0.6))
    get("Rider").parent = make("B", 1, (0, 3, 0.5))
    get("B").hide_set(True)
    rider = box("Rider")
    get("A").hide_render = True
    assert "'A' does not render" in refused("join_objects", object_names=["A", "B", "C"])
    get("A").hide_render = False
    result = done("join_objects", object_names=["A", "B", "C"], name="All")
    assert (result["faces"], volume("All"), box("Rider")) == (24, pytest.approx(4, 1e-3), near(rider))
    item = get("All")
    shown = [item.material_slots[face.material_index].name for face in item.data.polygons]
    assert sorted(shown) == [""] * 6 + ["A"] * 12 + ["C"] * 6
    assert names() == ["All", "Camera", "Light", "Rider"]


def test_joining_a_group_and_a_text():
    chair()
    bpy.ops.object.text_add()
    before = box("Text")
    assert done("join_objects", object_names=["Text", "Chair"])["joined"] == 7
    assert (get("Text").type, box("Text")[3]) == ("MESH", pytest.approx(max(before[3], 0.2), 1e-3))


def test_selecting():
    chair(color="red")
    get("Chair Leg.003").hide_set(True)
    result = done("select_objects", pattern="*leg*", material_name="Chair Seat")
    assert (len(bpy.context.selected_objects), "Chair Leg.003" in result["note"]) == (3, True)
    done("select_objects", type="light", action="ADD")
    done("select_objects", object_names=["Chair"], with_children=True, action="REMOVE")
    assert [item.name for item in bpy.context.selected_objects] == ["Light"]
    assert "no object matches" in refused("select_objects", pattern="Sofa")
    assert done("select_objects", object_names=[])["count"] == 0


def test_renaming():
    make("A", 1), make("B", 2, (5, 0, 0))
    done("rename_objects", object_names=["A", "B"], new_names=["B", "A"])
    assert centre("A").x == pytest.approx(5)
    assert "another object" in refused("rename_objects", object_names=["A"], new_names="Light")
    done("rename_objects", object_names=["A", "B"], new_names="箱", prefix="SM_")
    done("rename_objects", object_names=["SM_箱.002"], find=".002", replace=" small")
    assert (names()[2:], get("SM_箱.001").data.name) == (["SM_箱 small", "SM_箱.001"], "SM_箱.001")


def test_filing_in_collections():
    chair()
    done("move_to_collection", object_names=["Chair"], collection_name="Props", parent_collection_name="Collection")
    assert len(bpy.data.collections["Collection"].children["Props"].objects) == 7
    assert sorted(bpy.data.collections["Collection"].objects.keys()) == ["Camera", "Light"]
    bpy.context.view_layer.layer_collection.children[0].children[0].exclude = True
    assert "excluded" in succeed("move_to_collection", object_names=["Light"], collection_name="Props")["note"]


def test_settings_are_in_metres_and_degrees():
    make("Box", 1).modifiers.new("Shell", "SOLIDIFY").offset = 1
    get("Box").modifiers["Shell"].use_even_offset = True
    done("set_property", object_name="Box", modifier_name="Shell", property="thickness", value=0.25)
    done("set_property", object_name="Box", property="rotation_euler.z", value=45)
    assert box("Box")[3] == pytest.approx(0.75 * math.sqrt(2), 1e-3)
    done("set_property", property="render.fps", value=30)
    assert bpy.context.scene.render.fps == 30


def test_a_setting_of_shared_data_changes_one_object():
    twin = get("Light").copy()
    bpy.context.scene.collection.objects.link(twin)
    assert succeed("set_property", object_name="Light", property="energy", value=5)["was"] == 1000
    succeed("set_property", object_name="Light", property="color", value="red")
    lights = [bpy.data.objects[name].data for name in ("Light", "Light.001")]
    assert [(light.energy, light.color.g) for light in lights] == [(5, 0), (1000, 1)]


@pytest.mark.parametrize(
    ("tool", "arguments", "mentions"),
    [
        ("set_property", {"object_name": "Light", "property": "data.enrgy", "value": 1}, "'energy'"),
        ("set_property", {"object_name": "Light", "property": "type", "value": "LASER"}, "SPOT"),
        ("set_property", {"object_name": "Box", "property": 'modifiers["Smooth"].levels', "value": 11}, "limit"),
        ("set_property", {"property": "render.fps", "value": -3}, "must be from"),
        ("set_property", {"property": "__class__.__name__", "value": "x"}, "no property"),
        ("set_property", {"property": "render.fps; import os", "value": 1}, "no property path"),
        ("duplicate_object", {"object_name": "Box", "count": 10**8}, "20000"),
        ("duplicate_object", {"object_name": "Box", "count": 5, "radius": 2}, "no use for radius"),
        ("duplicate_object", {"object_name": "Box", "pattern": "GRID", "grid": [999, 999, 1]}, "limit"),
        ("place_object", {"object_name": "Box", "target_object_name": "Box"}, "cannot be its target"),
        ("place_object", {"object_name": "Box", "target_object_name": "Light", "at": "TOP"}, "no place"),
        ("join_objects", {"object_names": ["Box", "Light"]}, "type LIGHT"),
        ("model_from_scratch", {"name": "It", "parts": [{"name": "A", "size": [1, 1, 1], "target": "B"}]}, "earlier"),
    ],
)
def test_bad_input_gets_a_clear_error(tool, arguments, mentions):
    make("Box", 1).modifiers.new("Smooth", "SUBSURF")
    assert mentions in refused(tool, **arguments)
