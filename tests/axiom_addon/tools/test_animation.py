import math

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from support.steps import done, refused, undo

pytestmark = pytest.mark.usefixtures("scene")


def near(values, tolerance=1e-3):
    return pytest.approx(values, abs=tolerance)


def keys(*pairs):
    return [{"frame": frame, "value": value} for frame, value in pairs]


def at(frame, name="Cube"):
    bpy.context.scene.frame_set(frame)
    return bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())


def points(frame, name="Cube"):
    item = at(frame, name)
    return np.array([item.matrix_world @ vertex.co for vertex in item.data.vertices])


def heading(matrix):
    return math.degrees(math.atan2(matrix[1][0], matrix[0][0]))


def turned(frames, matrix_at):
    angles = np.unwrap([heading(matrix_at(frame)) for frame in frames], period=360)
    return angles - angles[0]


def add(name, data=None, **settings):
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    for setting, value in settings.items():
        setattr(item, setting, value)
    return item


def play(last, name="Cube"):
    return [points(frame, name) for frame in range(1, last + 1)]


def test_locations_are_world_metres_under_any_parent_and_unit_scale():
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.data.objects["Cube"].parent = add("Holder", location=(5, 0, 0), rotation_euler=(1, 0, 1), scale=(2, -3, 1))
    bpy.ops.object.mode_set(mode="EDIT")
    done("animate", object_name="Cube", property="location", keys=keys((1, [0, 0, 0]), (11, [1, 2, 3])))
    assert bpy.context.mode == "EDIT_MESH"
    assert at(11).matrix_world.translation[:] == near((100, 200, 300))
    assert at(3).matrix_world.translation.x < 15
    done("set_keyframe_interpolation", object_name="Cube", interpolation="LINEAR", property="location")
    assert at(3).matrix_world.translation[:] == near((20, 40, 60))
    lift = done(
        "animate", object_name="Cube", property="location.z", keys=keys((1, 0), (5, 1)), replace=True, loop=True
    )
    assert "share keyframes" in lift["note"]
    assert at(3).matrix_world.translation[:] == near((20, 40, 50))
    assert at(43).matrix_world.translation.z == near(50)


def test_replacing_an_earlier_key_is_reported():
    def lift(*pairs):
        return done("animate", object_name="Cube", property="location.z", keys=keys(*pairs)).get("note", "")

    assert lift((1, 1), (20, 0), (40, 1)) == ""
    assert lift((1, 1), (10, 3)) == ""
    assert lift((1, 0), (20, 0), (40, 2)).endswith("at frame 1, 40.")
    assert [at(frame).location.z for frame in (1, 10, 20, 40)] == near([0, 3, 0, 2])


def test_full_turns_are_kept_in_every_rotation_mode():
    add("Tilted", rotation_euler=(0.5, 0.2, 0))
    for mode, parent in (("XYZ", ""), ("ZXY", ""), ("QUATERNION", ""), ("AXIS_ANGLE", ""), ("XYZ", "Tilted")):
        item = add("Top", rotation_mode=mode, parent=bpy.data.objects.get(parent))
        name, turn = item.name, keys((1, [0, 0, 0]), (21, [0, 0, 720]))
        done("animate", object_name=name, property="rotation", keys=turn, interpolation="LINEAR")
        assert turned(range(1, 22), lambda f, name=name: at(f, name).matrix_world) == near(np.arange(21) * 36, 0.1)
        assert bpy.data.objects[name].rotation_mode == mode


def test_a_bone_turns_in_degrees_and_moves_in_metres():
    rig = bpy.context.view_layer.objects.active = add("Rig", bpy.data.armatures.new("Rig"), scale=(2, 2, 2))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Arm").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="POSE")
    done("animate", object_name="Rig", bone_name="Arm", property="rotation.x", keys=keys((1, 0), (11, 90), (31, 450)))
    done("animate", object_name="Rig", bone_name="Arm", property="location.z", keys=keys((11, 0), (31, 1)))
    tails = [(rig := at(frame, "Rig")).matrix_world @ rig.pose.bones["Arm"].tail for frame in (11, 31)]
    assert (tails[0][:], tails[1][:]) == (near((0, -2, 0)), near((0, -2, 1)))
    assert at(20, "Rig").pose.bones["Arm"].vector.y > 0.5
    done("animate", object_name="Rig", bone_name="Arm", property="rotation.z", keys=keys((1, 0), (11, 30)))
    assert at(11, "Rig").pose.bones["Arm"].rotation_quaternion.to_euler()[:] == near(np.radians([90, 0, 30]))
    assert "'Arm'" in refused("animate", object_name="Rig", bone_name="Amr", property="scale", keys=keys((1, 1)))


def test_data_materials_the_world_and_visibility_are_animated_apart_from_what_shares_them():
    add("Twin", bpy.data.objects["Cube"].data, location=(4, 0, 0))
    add("Lamp", bpy.data.objects["Light"].data)
    done("animate", object_name="Cube", property="color", keys=keys((1, "red"), (9, "blue")))
    done("animate", object_name="Light", property="energy", keys=keys((1, 0), (9, 50)))
    done("animate", object_name="Camera", property="data.type", keys=keys((1, "PERSP"), (9, "ORTHO")))
    done("animate", property="world.strength", keys=keys((1, 1), (9, 3)))
    done("animate", material_name="Material", property="roughness", keys=keys((1, 1), (9, 0)))
    done("animate", object_name="Cube", property="visible", keys=keys((1, True), (20, False)))
    assert bpy.data.objects["Cube"].select_get()
    at(9)
    objects = bpy.data.objects
    cube, twin = (objects[name].active_material.node_tree.nodes["Principled BSDF"].inputs for name in ("Cube", "Twin"))
    assert (cube["Base Color"].default_value[:3], cube["Roughness"].default_value) == (near((0, 0, 1)), 0.5)
    assert (twin["Base Color"].default_value[:3], twin["Roughness"].default_value) == (near((0.8, 0.8, 0.8)), 0)
    assert (objects["Light"].data.energy, objects["Lamp"].data.energy) == (50, 1000)
    assert objects["Cube"].active_material.diffuse_color[:3] == near((0, 0, 1))
    assert objects["Camera"].data.type == "ORTHO"
    assert bpy.context.scene.world.node_tree.nodes["Background"].inputs[1].default_value == 3
    done("set_keyframe_interpolation", object_name="Light", interpolation="CONSTANT")
    assert at(8, "Light").data.energy == 0
    at(20)
    assert bpy.data.objects["Cube"].hide_render


def test_a_shared_action_is_copied_and_clips_are_kept():
    done("create_action", object_name="Cube", name="Rise")
    done("animate", object_name="Cube", property="location.z", keys=keys((1, 0), (9, 2)))
    add("Twin")
    done("create_action", object_name="Twin", name="Rise", use_existing=True)
    assert "shared" in done("animate", object_name="Twin", property="location.z", keys=keys((9, 5)))["note"]
    assert (at(9).location.z, at(9, "Twin").location.z, at(1, "Twin").location.z) == (2, 5, 0)
    assert done("create_action", object_name="Cube", name="Slide", previous="PUSH_DOWN")["previous_action"] == "Rise"
    assert done("animate", object_name="Cube", property="location.x", keys=keys((1, 0), (9, 3)))["action"] == "Slide"
    assert at(9).location[:] == near((3, 0, 2))
    done("create_action", object_name="Twin", name="Copy", from_action_name="Slide")
    assert at(5, "Twin").location.x == near(1.5)


def test_a_shape_key_has_the_shape_that_was_asked_for():
    cube = bpy.data.objects["Cube"]
    add("Twin", cube.data, location=(9, 0, 0))
    cube.scale, cube.rotation_euler = (2, 1, 3), (0, 0, math.pi / 2)
    done("add_shape_key", object_name="Cube", name="Squash", scale=[1, 1, 0.5], scale_about="BOTTOM")
    lean = done("add_shape_key", object_name="Cube", name="Lean", move=[1, 0, 0], region_min=[-9, -9, 0])
    assert (lean["moved_vertices"], lean["farthest"], bpy.data.objects["Twin"].data.shape_keys) == (4, 1, None)
    done("animate", object_name="Cube", shape_key_name="Squash", property="value", keys=keys((1, 0), (9, 1)))
    done("animate", object_name="Cube", shape_key_name="Lean", property="value", keys=keys((9, 0), (19, 2)))
    assert (points(1).max(axis=0), points(9).max(axis=0)) == (near((1, 2, 3)), near((1, 2, 0)))
    assert points(19).max(axis=0) == near((3, 2, 0))
    done("add_shape_key", object_name="Twin", name="Puff", inflate=math.sqrt(3), value=1)
    assert points(1, "Twin").max(axis=0) == near((11, 2, 2))


@pytest.mark.parametrize(("unit", "shape", "scale"), [(1, None, (0.1, 0.2, 0.05)), (0.01, "BOX", (-10, 20, 5))])
def test_a_scaled_body_falls_as_on_earth_and_rests_on_the_floor(unit, shape, scale):
    bpy.context.scene.unit_settings.scale_length = unit
    cube = bpy.data.objects["Cube"]
    cube.scale, cube.location.z = scale, 1 / unit
    if shape:
        cube.data.transform(Matrix.Translation((3, 0, 1)))
    done("create_object", type="PLANE", name="Floor", size=4)
    before = points(1)
    done("add_rigid_body", object_names=["Floor"], type="PASSIVE")
    done("add_rigid_body", object_names=["Cube"], shape=shape)
    heights = [cloud[:, 2].min() * unit for cloud in play(40)]
    assert points(1) == near(before)
    assert (heights[0] - heights[6], heights[-1]) == (near(9.81 / 32, 0.02), near(0, 0.005))
    assert done("set_gravity", gravity=1.62)["gravity"] == near([0, 0, -1.62])
    assert heights[0] - play(13)[-1][:, 2].min() * unit == near(1.62 / 8, 0.02)


def test_the_frame_range_is_set_in_seconds_and_carries_the_simulation():
    done("add_rigid_body")
    result = done("set_frame_range", fps=29.97, seconds=10)
    scene = bpy.context.scene
    assert (scene.frame_end, scene.render.fps, scene.render.fps_base, result["fps"]) == (300, 30, near(1.001), 29.97)
    fall = play(280)
    assert fall[-1][0, 2] < fall[-2][0, 2]


def test_a_group_turns_about_its_own_middle_without_a_seam():
    cube = bpy.data.objects["Cube"]
    cube.parent, cube.location = add("Group", rotation_mode="QUATERNION", scale=(2, 2, 2)), (3, 1, 0)
    done("set_frame_range", frame_end=24)
    start = points(1)
    for frame in (1, 9):  # A second call replaces the first, wherever the playhead is.
        at(frame)
        assert done("animate_from_scratch", object_name="Group", motion="TURNTABLE")["center"] == near([6, 2, 0])
    assert all(cloud.mean(axis=0) == near((6, 2, 0)) for cloud in play(30))
    assert turned(range(1, 31), lambda frame: at(frame).matrix_world) == near(np.arange(30) * 15, 0.01)
    assert points(1) == near(start)


def test_spin_bounce_and_orbit_combine():
    done("set_frame_range", frame_end=48)
    bpy.data.objects["Cube"].rotation_euler = tilt = Euler((0.3, 0.4, 0.5))
    done("animate_from_scratch", object_name="Cube", motion="SPIN", axis="Y", clockwise=True)
    done("animate_from_scratch", object_name="Cube", motion="BOUNCE", height=4)
    done("animate_from_scratch", object_name="Cube", motion="ORBIT", radius=5)
    for frame, height in ((1, 0), (7, 3), (13, 4), (25, 0), (61, 4)):
        matrix, angle = at(frame).matrix_world, math.tau * (frame - 1) / 48
        assert matrix.translation[:] == near((5 * math.cos(angle), 5 * math.sin(angle), height))
        assert np.array(matrix.to_3x3()) == near(np.array(Matrix.Rotation(-angle, 3, "Y") @ tilt.to_matrix()))
    assert undo()
    assert at(13).location[:] == near((0, 0, 4))


def test_a_camera_circles_the_subject_and_looks_at_it():
    bpy.data.objects["Cube"].location = middle = Vector((1, 2, 0))
    done("animate_from_scratch", object_name="Camera", motion="TURNTABLE")
    matrices = [at(frame, "Camera").matrix_world.copy() for frame in (1, 60, 126)]
    assert all((matrix.inverted() @ middle).xy[:] == near((0, 0)) for matrix in matrices)
    assert (matrices[0].translation + matrices[2].translation).xy[:] == near((2, 4))


def test_a_path_is_followed_at_a_steady_speed_facing_forwards():
    bpy.ops.curve.primitive_bezier_circle_add(location=(0, 0, 2))
    track = bpy.context.object
    track.name, track.scale, track.data.bevel_depth = "Track", (5, 5, 5), 0.02
    done("set_frame_range", frame_end=40)
    done("animate_from_scratch", object_name="Cube", motion="FOLLOW_PATH", path_object_name="Track")
    matrices = [at(frame).matrix_world.copy() for frame in range(1, 44)]
    places = np.array([matrix.translation for matrix in matrices])
    assert np.linalg.norm(places - (0, 0, 2), axis=1) == near([5] * 43, 0.01)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1) == near([math.tau * 5 / 40] * 42, 0.01)
    assert (-matrices[9].col[1].xyz).angle(Vector(places[10] - places[8])) < 0.01
    bpy.data.objects["Track"].data.splines[0].use_cyclic_u = False
    done("animate_from_scratch", object_name="Cube", motion="FOLLOW_PATH", path_object_name="Track")
    assert [at(frame).location[:] for frame in (40, 50)] == [near(places[30], 0.01)] * 2
    assert (len(bpy.data.curves), len(bpy.data.objects)) == (1, 4)


def test_linked_objects_are_refused_and_hidden_ones_or_linked_meshes_work(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "props.blend"), {add("Linked", bpy.data.objects["Cube"].data)})
    bpy.data.objects.remove(bpy.data.objects["Linked"])
    with bpy.data.libraries.load(str(tmp_path / "props.blend"), link=True) as (_, loaded):
        loaded.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    add("Hidden", loaded.objects[0].data, location=(5, 0, 0), hide_viewport=True)
    for tool, arguments in [
        ("animate", {"property": "color", "keys": keys((1, "red"), (9, "blue"))}),
        ("add_shape_key", {"name": "Large", "scale": 1.5, "value": 2}),
        ("create_action", {"name": "Hop"}),
        ("animate_from_scratch", {"motion": "BOUNCE", "cycles": 25}),
    ]:
        assert "linked" in refused(tool, object_name="Linked", **arguments)
        done(tool, object_name="Hidden", **arguments)
    hidden = bpy.data.objects["Hidden"]
    assert hidden.hide_viewport
    hidden.hide_viewport = False
    assert points(6, "Hidden").max(axis=0) == near((7, 2, 6))


def test_bad_input_is_refused_with_its_cause():
    cube = bpy.data.objects["Cube"]
    cube.modifiers.new("Smooth", "SUBSURF")
    cube.driver_add("scale", 0).driver.expression = "1"
    add("Hollow", bpy.data.meshes.new("Hollow"))
    moving = {"object_name": "Cube", "keys": keys((1, 0), (9, 11))}
    for tool, arguments, cause in [
        ("animate", moving | {"property": "locaton.x"}, "'location'"),
        ("animate", moving | {"property": "rotation"}, "rotation.z"),
        ("animate", moving | {"property": "name"}, "cannot animate"),
        ("animate", moving | {"property": "scale"}, "driver"),
        ("animate", moving | {"property": "rotation_quaternion.w"}, "rotation mode"),
        ("animate", moving | {"property": 'modifiers["Smooth"].levels'}, "limit"),
        ("animate", moving | {"property": "alpha", "keys": keys((1, 0), (1, 1))}, "Two keys"),
        ("animate", moving | {"property": "location.x", "keys": keys((1, math.nan))}, "finite"),
        ("animate", {"property": "location", "keys": keys((1, 0))}, "object_name"),
        ("set_keyframe_interpolation", {"object_name": "Cube", "interpolation": "LINEAR"}, "no such keyframes"),
        ("create_action", {"object_name": "Cube", "name": "A", "from_action_name": "B"}, "no action"),
        ("add_shape_key", {"object_name": "Hollow", "name": "A"}, "no vertices"),
        ("add_shape_key", {"object_name": "Cube", "name": "A", "from_object_name": "Hollow"}, "must match"),
        ("add_rigid_body", {"object_names": ["Light"]}, "MESH"),
        ("add_rigid_body", {"object_names": ["Cube", "Hollow"]}, "no faces"),
        ("set_frame_range", {"frame_start": 300}, "end after"),
        ("animate_from_scratch", {"object_name": "Cube", "motion": "ORBIT"}, "radius"),
        ("animate_from_scratch", {"object_name": "Cube", "motion": "FOLLOW_PATH"}, "path_object_name"),
        ("animate_from_scratch", {"object_name": "Cube", "motion": "SPIN", "cycles": 200}, "too few"),
    ]:
        assert cause in refused(tool, **arguments)
