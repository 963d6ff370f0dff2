"""A rebuild changes what its values change, and keeps what the artist did around it."""

import math

import bpy
import pytest
from mathutils import Euler, Matrix
from support.fingerprint import fingerprint
from support.furniture import CHAIR, LEGS, TABLE, TABLE_PARTS, box, move, named, select, top_of, unused_data
from support.steps import agreeing, call, names, refused, succeed, undo


@pytest.fixture(autouse=True)
def built(scene):
    bpy.ops.ed.undo_push(message="Original")
    succeed("execute_code", code=TABLE)
    bpy.data.orphans_purge(do_recursive=True)
    succeed("execute_code", code=CHAIR)


def rebuild(name="Top", **values):
    report = call("edit_build", object_name=name, values=values)
    assert report["status"] == "ok", report
    assert unused_data() == []
    return report


def test_a_rebuild_is_one_undo_step_and_repeats_nothing_else():
    bpy.ops.mesh.primitive_cube_add(location=(5, 5, 0))
    bpy.ops.ed.undo_push(message="Add Cube")
    before = fingerprint()
    report = rebuild(LEG_HEIGHT=1.0)
    assert (top_of("Top"), box("Leg")[0][2], top_of("Leg.003")) == (1.04, 0, 1)
    assert (report["changes"]["added"], report["changes"]["removed"], report["audit"]["rehearsed"]) == ([], [], True)
    assert sorted(report["changes"]["modified"]) == TABLE_PARTS
    assert bpy.context.object.name == "Cube"
    undo()
    assert fingerprint() == before


def test_all_that_the_artist_did_around_it_stays():
    top, leg = named("Top"), named("Leg.001")
    for name in TABLE_PARTS:
        named(name).matrix_basis = (
            Matrix.Translation((3, 0, 1)) @ Matrix.Rotation(math.pi / 2, 4, "Z") @ named(name).matrix_basis
        )
    top.name, top["note"] = "天板", "mine"
    top.data.materials[0] = bpy.data.materials.new("Marble")
    top.modifiers.new("Soft", "BEVEL").width = 0.01
    bpy.context.scene.collection.children.link(home := bpy.data.collections.new("Furniture"))
    leg.users_collection[0].objects.unlink(leg)
    home.objects.link(leg)
    named("Camera").constraints.new("TRACK_TO").target = top
    rebuild("Leg", LEG_HEIGHT=1.0, WIDTH=2.0)
    assert box("天板") == [(2.6, -1, 2), (3.4, 1, 2.04)]
    top = named("天板")  # Blender's undo, which a step uses, ends the life of earlier references.
    assert (top.active_material.name, top.modifiers.keys(), top["note"]) == ("Marble", ["Soft"], "mine")
    assert [home.name for home in named("Leg.001").users_collection] == ["Furniture"]
    assert named("Camera").constraints[0].target == top


def test_values_in_meshes_modifiers_and_materials_follow():
    seat, post = named("Seat"), named("Post")
    move(["Chair"], (1, 0, 0))
    seat.modifiers["Edge"].segments = 3
    post.data.materials.append(bpy.data.materials.new("Steel"))
    post.data.shade_smooth()
    rebuild("Chair", SEAT_HEIGHT=0.8, SIDES=12, BEVEL=0.01)
    assert (box("Seat"), top_of("Post")) == ([(0.8, -2.2, 0.8), (1.2, -1.8, 0.84)], 0.8)
    seat, post = named("Seat"), named("Post")
    assert (len(post.data.vertices), post.data.name, post.active_material.name) == (24, "Post", "Steel")
    assert all(face.use_smooth for face in post.data.polygons)
    assert (seat.modifiers["Edge"].width, seat.modifiers["Edge"].segments) == (pytest.approx(0.01), 3)
    bpy.data.materials["Wood"].roughness = 0.9
    rebuild(WOOD_COLOR="#0000ff")
    wood = named("Leg").active_material
    assert (wood.name, wood.diffuse_color[:], wood.roughness) == ("Wood", (0, 0, 1, 1), pytest.approx(0.9))


def test_a_child_rides_along_without_stretching():
    bpy.ops.mesh.primitive_cylinder_add(radius=0.05, depth=0.2, location=(0, 0, 0.84))
    select("Top", "Cylinder")
    bpy.ops.object.parent_set()
    rebuild(LEG_HEIGHT=1.0, WIDTH=3.0)
    assert (box("Cylinder"), named("Cylinder").parent.name) == ([(-0.05, -0.05, 1.04), (0.05, 0.05, 1.24)], "Top")


def test_what_only_stood_on_it_stays_and_is_named():
    bpy.ops.mesh.primitive_cylinder_add(radius=0.05, depth=0.2, location=(0, 0, 0.84))
    (found,) = (found for found in rebuild(LEG_HEIGHT=0.4)["findings"] if found["code"] == "left_behind")
    assert (top_of("Cylinder"), found["subject"], "by -0.3 m" in found["message"]) == (0.94, "Cylinder", True)


def test_parts_that_the_artist_parented_to_each_other_stay_together():
    select("Top", *LEGS)
    bpy.ops.object.parent_set()
    move(["Top"], (0, 4, 0))
    rebuild(LEG_HEIGHT=1.0, WIDTH=2.2)
    assert (box("Leg"), named("Leg").parent.name) == ([(-1.03, 3.67, 0), (-0.97, 3.73, 1)], "Top")


def test_the_artists_animation_moves_along():
    for frame in (1, 11):
        named("Top").keyframe_insert("location", frame=frame)
        move(["Top"], (2, 0, 0))
    bpy.context.scene.frame_set(11)
    rebuild(LEG_HEIGHT=1.0)
    rebuild(LEG_HEIGHT=1.2)
    for frame, x in ((1, -0.8), (11, 1.2)):
        bpy.context.scene.frame_set(frame)
        assert box("Top")[0] == (x, -0.4, 1.2)


def test_the_steps_own_animation_follows_its_values():
    code = "RISE = 2.0\ntools.create_object('CUBE', name='Lift', size=1)\nlift = bpy.data.objects['Lift']\n"
    code += (
        "lift.keyframe_insert('location', frame=1)\nlift.location.z = RISE\nlift.keyframe_insert('location', frame=9)"
    )
    succeed("execute_code", code=code)
    bpy.context.scene.frame_set(5)
    rebuild("Lift", RISE=4)
    for frame, z in ((1, 0.5), (9, 4.5)):
        bpy.context.scene.frame_set(frame)
        assert top_of("Lift") == z


def test_new_parts_take_after_their_kin_and_spare_ones_go():
    move(TABLE_PARTS, (0, 5, 0))
    steel = bpy.data.materials.new("Steel")
    for name in LEGS:
        named(name).data.materials[0] = steel
        named(name).modifiers.new("Soft", "BEVEL")
    rebuild(LEG_COUNT=6)
    legs = [item for item in bpy.data.objects if item.name.startswith("Leg")]
    assert [(leg.active_material.name, leg.modifiers.keys()) for leg in legs] == [("Steel", ["Soft"])] * 6
    assert sorted((round(leg.location.x, 3), round(leg.location.y, 3)) for leg in legs) == [
        (x, y) for x in (-0.7, 0, 0.7) for y in (4.7, 5.3)
    ]
    rebuild(LEG_COUNT=2)
    assert [name for name in names() if name.startswith("Leg")] == LEGS[:2]


def test_new_code_adds_a_part_and_brings_its_own_values():
    move(TABLE_PARTS, (0, 5, 0))
    code = f"SHELF = 0.2\n{TABLE}box('Shelf', (1, 0.6, 0.02), (0, 0, SHELF))"
    result = succeed("edit_build", object_name="Leg", code=code, values={"leg height": 0.9})
    assert (box("Shelf"), top_of("Top")) == ([(-0.5, 4.7, 0.19), (0.5, 5.3, 0.21)], 0.94)
    assert (named("Shelf").active_material.name, result["values"]["SHELF"]) == ("Wood", 0.2)
    rebuild("Shelf", SHELF=0.4)
    assert (top_of("Shelf"), top_of("Top")) == (0.41, 0.94)


def test_new_code_keeps_the_values_that_it_does_not_change():
    rebuild(LEG_HEIGHT=1.0, WIDTH=2.0)
    assert "LEG_HEIGHT = 1.0" in succeed("get_object", object_name="Top")["build"]["code"]
    succeed("edit_build", object_name="Top", code=TABLE.replace("WIDTH = 1.6", "WIDTH = 3.0"))
    assert box("Top") == [(-1.5, -0.4, 1), (1.5, 0.4, 1.04)]


def test_a_location_is_a_value_only_while_it_is_true():
    succeed("create_object", type="CONE", size=1, location=[5, 0, 0])
    rebuild("Cone", location=[6, 0, 0])
    move(["Cone"], (0, 0, 1))
    assert "Use transform_object" in refused("edit_build", object_name="Cone", values={"location": [6, 0, 1]})
    assert (rebuild("Cone", size=2)["result"]["values"], named("Cone").location[:]) == ({"size": 2}, (6, 0, 1))


def test_tools_and_their_parts_are_builds():
    parts = [
        {"name": "Lid", "size": [1, 1, 0.1]},
        {"name": "Foot", "size": [0.1, 0.1, 0.4], "relation": "UNDER", "at": "CORNERS"},
    ]
    succeed("run_batch", steps=[{"tool": "model_from_scratch", "args": {"name": "Stool", "parts": parts}}])
    assert succeed("get_object", object_name="Stool")["build"]["values"]["Foot.size"] == [0.1, 0.1, 0.4]
    succeed(
        "run_batch",
        steps=[{"tool": "edit_build", "args": {"object_name": "Stool", "values": {"Foot.size": [0.1, 0.1, 0.9]}}}],
    )
    assert (box("Stool Foot")[0][2], top_of("Stool Lid")) == (0, 1)


def test_it_works_inside_a_script():
    succeed("execute_code", code="bpy.data.objects['Top'].location.y += 1\ntools.edit_build('Top', {'WIDTH': 2})")
    assert box("Top") == [(-1, 0.6, 0.7), (1, 1.4, 0.74)]


def test_random_choices_come_out_the_same():
    code = "import random\nSIZE = 1.0\nfor n in range(3):\n"
    succeed(
        "execute_code",
        code=code + "    tools.create_object('CUBE', name='Rock', size=SIZE, location=(random.random(), 0, 9))",
    )
    places = [item.location[:] for item in bpy.data.objects if item.name.startswith("Rock")]
    rebuild("Rock", SIZE=0.5)
    assert ([item.location[:] for item in bpy.data.objects if item.name.startswith("Rock")], top_of("Rock")) == (
        places,
        9.25,
    )


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_duplicate_is_a_build_of_its_own(is_linked):
    select(*TABLE_PARTS)
    bpy.ops.object.duplicate(linked=is_linked)
    copies = sorted(item.name for item in bpy.context.selected_objects)
    move(copies, (0, 3, 0))
    originals = {name: box(name) for name in TABLE_PARTS}
    rebuild("Top.001", LEG_HEIGHT=1.0, WOOD_COLOR=[0, 1, 0, 1])
    assert {name: box(name) for name in TABLE_PARTS} == originals
    assert [top_of(name) for name in copies] == [1, 1, 1, 1, 1.04]
    assert {named(name).active_material.diffuse_color[1] for name in copies} == {1}
    assert named("Top").active_material.diffuse_color[1] == pytest.approx(0.2)
    rebuild("Leg", LEG_HEIGHT=0.5)
    assert (top_of("Top"), top_of("Top.001")) == (0.54, 1.04)


def test_a_copy_that_a_tool_made_keeps_the_builds_values():
    succeed("duplicate_object", object_name="Chair", offset=[1, 0, 0])
    rebuild("Seat.001", SEAT_HEIGHT=0.9)
    assert (top_of("Seat"), top_of("Seat.001"), top_of("Post.001")) == (0.49, 0.94, 0.9)


def test_a_mesh_that_was_edited_by_hand_is_asked_about():
    named("Leg").data.vertices[0].co.x -= 1
    assert "by hand, which would be lost: the mesh of Leg." in refused(
        "edit_build", object_name="Top", values={"LEG_HEIGHT": 1}
    )
    report, asked = agreeing("edit_build", object_name="Top", values={"LEG_HEIGHT": 1})
    assert (report["status"], len(asked), box("Leg")) == ("ok", 1, [(-0.73, -0.33, 0), (-0.67, -0.27, 1)])
    rebuild(LEG_HEIGHT=0.5)


def test_applied_transforms_leave_it_in_its_place():
    move(TABLE_PARTS, (0, 2, 0))
    select(*TABLE_PARTS)
    bpy.ops.object.transform_apply()
    agreeing("edit_build", object_name="Top", values={"LEG_HEIGHT": 1})
    assert box("Top") == [(-0.8, 1.6, 1), (0.8, 2.4, 1.04)]


def test_uvs_stay_while_they_fit_and_are_asked_about_when_they_would_not():
    named("Post").data.uv_layers.new(name="Label").data[0].uv = (0.25, 0.75)
    rebuild("Post", SEAT_HEIGHT=0.6)
    assert named("Post").data.uv_layers["Label"].data[0].uv[:] == (0.25, 0.75)
    assert "Post (Label)" in refused("edit_build", object_name="Post", values={"SIDES": 5})


@pytest.mark.full
def test_a_few_weights_on_a_large_mesh_stay_or_are_asked_about():
    code = "CUTS = 60\nSIZE = 2.0\nbpy.ops.mesh.primitive_grid_add(x_subdivisions=CUTS, y_subdivisions=CUTS, size=SIZE)"
    succeed("execute_code", code=code)
    named("Grid").vertex_groups.new(name="Pin").add([60, 3660], 1, "REPLACE")
    rebuild("Grid", SIZE=3.0)
    assert "Grid (weights)" in refused("edit_build", object_name="Grid", values={"CUTS": 70})
    assert [vertex.index for vertex in named("Grid").data.vertices if vertex.groups] == [60, 3660]


def test_a_part_that_would_go_with_the_artists_work_on_it_is_asked_about():
    named("Light").parent = named("Leg.003")
    assert "Leg.003 (its use by Light)" in refused("edit_build", object_name="Top", values={"LEG_COUNT": 3})


def test_a_deleted_part_is_named_and_stays_deleted():
    bpy.data.meshes.remove(named("Leg.002").data)
    assert "Deleted, and would stay so: Leg" in refused("edit_build", object_name="Top", values={"LEG_HEIGHT": 1})
    agreeing("edit_build", object_name="Top", values={"LEG_HEIGHT": 1})
    rebuild(LEG_HEIGHT=1.1)
    assert ("Leg.002" in names(), top_of("Leg.003")) == (False, 1.1)


def test_what_it_was_placed_by_can_move_without_moving_it_twice():
    code = "SIZE = 0.2\nat = bpy.data.objects['Top'].location\n"
    succeed(
        "execute_code",
        code=code + "tools.create_object('CUBE', name='Box', size=SIZE, location=(at.x, at.y, 0.74 + SIZE / 2))",
    )
    move([*TABLE_PARTS, "Box"], (4, 0, 0))
    rebuild("Box", SIZE=0.4)
    assert box("Box") == [(3.8, -0.2, 0.74), (4.2, 0.2, 1.14)]


@pytest.mark.parametrize("level", ["0.0", "max(item.location.z for item in bpy.data.objects)"])
def test_in_a_crowded_scene_it_still_finds_what_it_looked_at(level):
    for number in range(60):
        bpy.context.collection.objects.link(bpy.data.objects.new(f"Marker {number}", None))
    named("Marker 7").location.z = 20
    succeed(
        "execute_code",
        code=f"SIZE = 1.0\ntools.create_object('CUBE', name='Flag', size=SIZE, location=(0, 0, {level}))",
    )
    for size in (2, 4):
        rebuild("Flag", SIZE=size)
        assert top_of("Flag") == size / 2 + (0 if level == "0.0" else 20)


def test_it_says_when_what_it_was_made_from_is_gone():
    bpy.ops.mesh.primitive_monkey_add()
    code = "GAP = 2.0\nhead = bpy.data.objects.new('Twin', bpy.data.objects['Suzanne'].data.copy())\n"
    succeed("execute_code", code=code + "head.location.x = GAP\nbpy.context.collection.objects.link(head)")
    rebuild("Twin", GAP=3)
    bpy.data.meshes.remove(named("Suzanne").data)
    assert "has changed or is gone: Suzanne" in refused("edit_build", object_name="Twin", values={"GAP": 4})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"values": {"LEG_HIGHT": 1}}, "nearest first: LEG_HEIGHT"),
        ({"values": {"LEG_HEIGHT": "__import__('os')"}}, "takes a number"),
        ({"values": {"LEG_HEIGHT": float("inf")}}, "LEG_HEIGHT|values"),
        ({}, "needs values, code or both"),
        ({"code": "import socket"}, "socket"),
        ({"code": "SIZE = 1"}, "0 objects"),
        ({"object_name": "Camera", "values": {"A": 1}}, "not part of a build"),
    ],
)
def test_bad_arguments_are_named(arguments, expected):
    message = refused("edit_build", **{"object_name": "Top"} | arguments)
    assert any(part in message for part in expected.split("|"))


def test_a_value_that_makes_the_script_fail_leaves_the_build_whole():
    before = fingerprint()
    report = call("edit_build", object_name="Seat", values={"SEAT_HEIGHT": -1})
    assert (report["status"], "greater than 0" in report["traceback"], fingerprint()) == ("error", True, before)


def test_blender_knows_the_new_size_of_a_mesh_whose_points_only_moved():
    code = "SIZE = 1.0\nbpy.ops.mesh.primitive_cube_add(size=SIZE, location=(9, 9, 0))\nbpy.context.object.name = 'Box'"
    succeed("execute_code", code=code)
    rebuild("Box", SIZE=3.0)
    bpy.context.view_layer.update()
    assert named("Box").dimensions[:] == (3, 3, 3)


@pytest.mark.full
def test_a_part_that_was_moved_by_itself_is_asked_about_before_it_goes():
    for name in TABLE_PARTS:
        named(name).matrix_basis = Matrix.LocRotScale((30, 7, 1), Euler((1, 2, 3)), None) @ named(name).matrix_basis
    rebuild(LEG_COUNT=3)
    move(["Leg.002"], (0, 0, 5))
    assert "Leg.002 (placement)" in refused("edit_build", object_name="Top", values={"LEG_COUNT": 2})
    assert "Leg.002" in names()
