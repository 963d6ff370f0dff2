import json
import math
import random

import bpy
import pytest
from support.reading import MODEL_LIMIT, add_action, add_rig, all_pages, by_name, push_down
from support.steps import refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def cube():
    return bpy.data.objects["Cube"]


def read(detail=None, name="Cube"):
    return succeed("get_object", object_name=name, detail=detail)


def test_the_plain_description_names_the_animation_of_all_that_belongs_to_the_object():
    add_action(cube(), "Hop", "location", [(0, 0, 0), (0, 0, 1)])
    push_down(cube())
    cube().shape_key_add(name="Basis")
    add_action(cube().shape_key_add(name="Smile"), "Grin", "value", [0, 1])
    shader = cube().active_material.node_tree.nodes["Principled BSDF"]
    add_action(shader.inputs["Roughness"], "Dull", "default_value", [0, 1])
    plain = read()
    assert plain["animation"] == {"nla_tracks": [{"name": "Hop", "strips": [{"action": "Hop", "frames": [1, 11]}]}]}
    assert [part["action"] for part in plain["animation_of_data"]] == ["Grin", "Dull"]
    assert {"animation", "shape_keys"} <= set(plain["details"])
    full = read("animation")
    assert full["strips"][0]["animates"] == {"properties": ["location"]}
    assert full["active_actions"][0]["animates"] == {"shape_keys": ["Smile"]}
    assert [(row["first"], row["last"]) for row in full["active_channels"]] == [([0], [1])] * 2


def random_stack(chance):
    """Each clip holds X at a value of its own, so that X tells which one Blender plays."""
    cube().animation_data_clear()
    values = {}

    def add_clip():
        value = len(values) + 1
        values[add_action(cube(), f"Clip {value}", "location", [(value, 0, 0)] * 2, index=0).name] = value

    for _ in range(3):
        track = cube().animation_data_create().nla_tracks.new()
        for start in sorted(chance.sample([1, 16, 31], chance.randint(1, 2))):
            add_clip()
            strip = push_down(cube(), start + chance.randint(0, 3), track)
            strip.extrapolation = chance.choice(["HOLD", "HOLD_FORWARD", "NOTHING", "NOTHING"])
            strip.mute = chance.random() < 0.15
        track.mute = chance.random() < 0.2
    animation = cube().animation_data
    if chance.random() < 0.5:
        add_clip()
        animation.action_extrapolation = chance.choice(["HOLD", "HOLD_FORWARD", "NOTHING", "NOTHING"])
    if chance.random() < 0.2:
        chance.choice(animation.nla_tracks[:]).is_solo = True
    animation.use_nla = chance.random() > 0.1
    return values


def test_a_strip_is_said_to_be_off_or_hidden_exactly_where_blender_does_not_play_it():
    chance, outcomes = random.Random(7), set()
    for _ in range(60):
        values = random_stack(chance)
        for strip in read("animation")["strips"]:
            hiders = strip.get("hidden_by", [])
            for frame in range(int(strip["frames"][0]), int(strip["frames"][1])):
                cube().location.x = 0
                bpy.context.scene.frame_set(frame, subframe=0.5)
                spans = [strip["frames"] if hider.get("completely") else hider["frames"] for hider in hiders]
                is_hidden = any(start < frame + 0.5 < end for start, end in spans)
                plays = math.isclose(cube().location.x, values[strip["action"]], abs_tol=1e-4)
                assert plays == (not is_hidden and "off" not in strip), (frame, strip)
                outcomes.add((is_hidden, "off" in strip))
    assert len(outcomes) == 4


def test_only_a_replacing_strip_hides_and_only_the_channels_that_it_has():
    add_action(cube(), "Walk", "location", [(0, 0, 0), (1, 1, 1)])
    push_down(cube())
    add_action(cube(), "Bob", "location", [(0, 0, 0), (0, 0, 1)], index=2)
    upper = push_down(cube())
    assert by_name(read("animation")["strips"])["Walk"]["hidden_by"][0]["channels"] == "1 of 3"
    upper.blend_type = "ADD"
    assert "hidden_by" not in by_name(read("animation")["strips"])["Walk"]


def test_a_child_does_not_get_the_credit_for_its_rigs_action():
    rig = add_rig({"Root": None})
    action = add_action(rig.pose.bones["Root"], "Wave", "location", [(0, 0, 0), (1, 0, 0)])
    cube().parent, cube().parent_type, cube().parent_bone = rig, "BONE", "Root"
    cube().animation_data_create().action = action
    plain = read()
    assert (plain["parent_bone"], plain["animation"]["action_without_effect"]) == ("Root", "Wave")
    assert not {"action", "keys"} & plain["animation"].keys()


def test_a_driver_comes_with_its_expression_and_its_sources():
    driver = cube().driver_add("scale", 2).driver
    variable = driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = bpy.data.objects["Light"], "location.z"
    driver.expression = "var * 2"
    (found,) = read("animation")["drivers"]
    assert (found["path"], found["index"], found["expression"]) == ("scale", 2, "var * 2")
    assert found["variables"][0]["targets"] == [{"id": "Light", "path": "location.z"}]


def test_bones_have_parents_and_places_in_world_metres_in_any_mode():
    bpy.context.scene.unit_settings.scale_length = 0.5
    rig = add_rig({"Root": None, "Arm": "Root"})
    rig.location.x, rig.data.bones["Root"].use_deform, rig.pose.bones["Arm"].location.y = 4, False, 2
    constraint = rig.pose.bones["Root"].constraints.new("COPY_SCALE")
    constraint.target = cube()
    root, arm = read("bones", "Rig")["bones"]
    assert (root["deform"], root["constraints"][0]["settings"]) == (False, {"target": "Cube"})
    assert (arm["parent"], arm["head"], arm["posed_head"]) == ("Root", [2, 0, 0.5], [2, 0, 1.5])
    assert read("constraints", "Rig")["constraints"][0]["bone"] == "Root"
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("New").tail = (0, 2, 0)
    assert by_name(read("bones", "Rig")["bones"])["New"]["tail"] == [2, 1, 0]
    assert read(name="Rig")["armature"]["parents"] == {"Root": None, "Arm": "Root", "New": None}


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_only_the_groups_of_deforming_bones_count_as_weights(mode):
    rig = add_rig(dict.fromkeys("ABCDEF"))
    cube().modifiers.new("Armature", "ARMATURE").object = rig
    for name in "ABCDE":
        cube().vertex_groups.new(name=name).add([0] if name != "A" else range(6), 0.2, "REPLACE")
    cube().vertex_groups.new(name="Mask").add(range(8), 1, "REPLACE")
    bpy.context.view_layer.objects.active = cube()
    bpy.ops.object.mode_set(mode=mode)
    found = read("vertex_groups")
    weights = found["weights"]
    assert (weights["unweighted_vertices"], weights["most_influences"], weights["vertices_not_normalised"]) == (2, 5, 5)
    assert [example["index"] for example in weights["unweighted_examples"]] == [6, 7]
    assert (by_name(found["vertex_groups"])["Mask"]["deforms"], found["deforming_bones_without_weights"]) == (
        False,
        ["F"],
    )


def test_shape_keys_say_how_much_they_move():
    cube().shape_key_add(name="Basis")
    cube().shape_key_add(name="Dent").data[0].co.z -= 0.25
    cube().scale.z = 2
    dent = read("shape_keys")["shape_keys"][1]
    assert (dent["moved_vertices"], dent["largest_move"]) == (1, 0.5)


def test_modifiers_give_their_targets_and_settings_in_the_tools_units():
    cube().modifiers.new("Mirror", "MIRROR").mirror_object = bpy.data.objects["Light"]
    cube().modifiers.new("Bevel", "BEVEL").angle_limit = math.radians(45)
    succeed("add_geometry_nodes_modifier", object_name="Cube")
    group = cube().modifiers[2].node_group
    group.interface.new_socket("Rows", socket_type="NodeSocketInt")
    succeed("add_geometry_nodes_modifier", object_name="Cube", name=cube().modifiers[2].name, inputs={"Rows": 3})
    mirror, bevel, nodes = read()["modifiers"]
    assert (mirror["settings"]["mirror_object"], bevel["settings"]["angle_limit"]) == ("Light", 45)
    assert nodes["settings"]["node_group"] == cube().modifiers[2].node_group.name
    full = read("modifiers")["modifiers"]
    assert (full[0]["settings"]["use_clip"], full[2]["inputs"]) == (False, [{"name": "Rows", "value": 3}])


def test_custom_properties_and_changed_settings():
    cube()["health"], cube()["target"], cube().data["notes"] = 5, bpy.data.objects["Light"], {"long": "x" * 5000}
    cube().visible_shadow = False
    plain = read()["custom_properties"]
    assert (plain["health"], plain["target"], len(json.dumps(plain)) < 400) == (5, "Light", True)
    full = read("properties")
    assert by_name(full["custom_properties"])["notes"]["value"] == {"long": "x" * 5000}
    assert {"setting": "visible_shadow", "value": False, "default": True} in full["changed_settings"]
    assert {"setting": "data.lens", "value": 50} in read("properties", "Camera")["data_settings"]


def test_materials_and_relations():
    cube().data.materials.append(bpy.data.materials.new("Lid"))
    cube().data.polygons[0].material_index = 1
    bpy.data.objects["Light"].parent = cube()
    assert [(row["name"], row["faces"]) for row in read("materials")["materials"]] == [("Material", 5), ("Lid", 1)]
    assert read("relations")["children"] == [{"name": "Light", "type": "LIGHT"}]
    assert by_name(succeed("get_scene")["objects"])["Cube"]["other_materials"] == 1
    for _ in range(21):
        cube().data.materials.append(cube().active_material)
    assert read()["left_out"] == {"materials": 3}


def test_a_large_rig_is_read_whole_in_pages_that_fit():
    names = [f"とても長い名前の骨でございます{number}" for number in range(1000)]
    rig = add_rig(dict.fromkeys(names))
    action = add_action(rig.pose.bones[0], "Clip", "location", [(0, 0, 0), (1, 0, 0)])
    for name in names[:300]:
        rig.animation_data.action = action.copy()
        rig.animation_data.action.name = name
        push_down(rig)
    assert [bone["name"] for bone in all_pages("get_object", object_name="Rig", detail="bones")["bones"]] == names
    strips = all_pages("get_object", object_name="Rig", detail="animation")["strips"]
    assert [strip["action"] for strip in strips] == names[299::-1]
    assert len(all_pages("get_scene", detail="actions")["actions"]) == 301
    assert len(json.dumps(read(name="Rig"), ensure_ascii=False).encode()) < MODEL_LIMIT / 2


def test_an_offset_needs_a_detail():
    assert "give detail" in refused("get_object", object_name="Cube", offset=5)
