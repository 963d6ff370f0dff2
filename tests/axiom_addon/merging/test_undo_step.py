"""`undo_step` takes a step back exactly, and around the artist's later work."""

import random

import bpy
import pytest
from support import random_scripts
from support.fingerprint import fingerprint
from support.furniture import CHAIR, CHAIR_PARTS, TABLE, box, select, unused_data
from support.steps import agreeing, call, names, refused, run, selection, succeed, undo, user_adds

# Undo does not cover these, or they depend on the mode.
NOT_IN_THE_FILE = (
    "pixels",
    "'Paint'].scale",
    "cursor",
    "window.scene",
    "orphans_purge",
    "mode='EDIT'",
    "mesh.subdivide()",
)
EDITS = [edit for edit in random_scripts.EDITS if not any(word in edit for word in NOT_IN_THE_FILE)]
MORE_EDITS = [
    "bpy.ops.object.mode_set(mode='EDIT'); bpy.ops.mesh.subdivide(); bpy.ops.object.mode_set(mode='OBJECT')",
    "some('MESH').shape_key_add(); some('MESH').shape_key_add(name='Wide').data[0].co.x += 1",
    "some().driver_add('location', 0).driver.expression = 'frame / {n}'",
    "some('MESH').modifiers.new('Thick', 'SOLIDIFY'); some('MESH').modifiers.new('More', 'SUBSURF')",
    "some('MESH').vertex_groups.new().add([0], 1, 'ADD'); some('MESH').vertex_groups.clear(); some().scale.x = 2",
    "some('MESH').data.uv_layers.new(name='Second')",
    "some('MESH').data.materials.append(D.materials.new('Added'))",
    "some('MESH').modifiers.new('Fur', 'PARTICLE_SYSTEM')",
    "C.scene.timeline_markers.new('Cut', frame={n}); C.scene.view_layers.new('Second')",
    "C.scene.cycles.samples = {n}; C.scene.view_settings.exposure = {x}",
    "C.scene.collection.objects.link(some())",
    "C.view_layer.layer_collection.children[0].exclude = True",
    "tools.move_to_collection('Props', [some().name])",
    "D.collections.remove(D.collections[0])",
    "C.view_layer.objects.active = some('MESH'); bpy.ops.rigidbody.object_add()",
    "e = C.scene.sequence_editor_create(); e.channels[1].mute = True",
    "D.objects['Light'].parent = some('MESH'); D.objects['Light'].matrix_parent_inverse[0][3] = 2",
    "C.scene.world = D.worlds.new('Night')",
    "D.lights[0].type = 'SPOT'",
    "tools.setup_three_point_lighting()",
    "C.view_layer.objects.active = D.objects['Rig']; bpy.ops.object.mode_set(mode='EDIT'); "
    "D.objects['Rig'].data.edit_bones.new('Tail').tail.x = 1; bpy.ops.object.mode_set(mode='OBJECT')",
]


@pytest.fixture(autouse=True)
def furnished(scene):
    random_scripts.furnish()
    select("Cube")
    bpy.ops.ed.undo_push(message="Original")


def content():
    """The selection is not taken back."""
    found = fingerprint() | {"active": None}
    for key in [key for key in found if key.startswith("object ")]:
        found[key] = found[key] | {"in layer": found[key]["in layer"] and found[key]["in layer"][0]}
    return found


def script_of(lines, seeded):
    return (random_scripts.PREAMBLE + "\n".join(lines)).format(
        n=seeded.randint(1, 99), x=round(seeded.uniform(0.5, 3), 2)
    )


def take_back(**arguments):
    report = call("undo_step", **arguments)
    assert (report["status"], [f for f in report["findings"] if f["code"] == "not_taken_back"]) == ("ok", []), report[
        "hints"
    ]
    return report


@pytest.mark.parametrize("edit", [*EDITS, *MORE_EDITS])
@pytest.mark.full(keep_one_in=4)
def test_each_kind_of_edit_is_taken_back_around_a_later_one(edit):
    before = content()
    report = run(script_of([edit], random.Random(edit)))
    assert (report["status"], bool(report["audit"]["undo_step"])) == ("ok", True), report
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Mine", None))
    take_back()
    bpy.data.objects.remove(bpy.data.objects["Mine"])
    assert content() == before
    assert not bpy.data.libraries


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.full(keep_one_in=10)
def test_random_steps_are_taken_back_together(seed):
    seeded, before, count = random.Random(seed), content(), 0
    for _ in range(3):
        lines = seeded.sample([*EDITS, *MORE_EDITS], 3)
        count += bool(run(script_of(lines, seeded))["audit"]["undo_step"])
    if count:
        take_back(count=count)
    assert content() == before


@pytest.mark.parametrize(
    ("step", "later"),
    [
        ("cube.location.x = 2", "cube.location.z = 3"),
        ("cube.location.x = 2", "cube.name = 'Mine'"),
        ("cube.modifiers.new('Step', 'BEVEL')", "cube.modifiers.new('Mine', 'SUBSURF')"),
        (
            "cube.driver_add('scale', 0)",
            "cube.location.z = 3; cube.modifiers.new('Mine', 'SUBSURF'); cube.hide_set(True)",
        ),
        ("tools.subdivide_mesh('Cube')", "cube.data.materials[0] = D.materials.new('Mine')"),
        ("cube.data.vertices[0].co.x = 5", "cube.data.uv_layers.new(name='Mine')"),
        ("nodes.new('ShaderNodeTexNoise')", "nodes['Principled BSDF'].inputs['Roughness'].default_value = 0.1"),
        ("nodes['Principled BSDF'].inputs['Roughness'].default_value = 0.1", "nodes.new('ShaderNodeTexNoise')"),
        ("tools.add_rigid_body(['Cube'])", "D.objects['Light'].hide_set(True); C.scene.frame_end = 50"),
        ("C.scene.frame_end = 50", "C.scene.render.resolution_x = 640"),
        ("D.objects.remove(cube)", "D.collections[0].name = 'Mine'; D.objects['Light'].location.z = 1"),
        ("tools.animate_from_scratch('Cube', 'SPIN')", "C.scene.frame_set(17)"),
    ],
)
def test_a_later_edit_to_another_value_stays(step, later):
    preamble = (
        "D, C = bpy.data, bpy.context\ncube, nodes = D.objects.get('Cube'), D.materials['Material'].node_tree.nodes\n"
    )
    exec(preamble + later, {"bpy": bpy})
    expected = content()
    bpy.ops.ed.undo_push(message="Later")
    undo()
    assert run(preamble + step)["status"] == "ok"
    exec(preamble + later, {"bpy": bpy})
    take_back()
    assert content() == expected


@pytest.mark.parametrize(
    ("later", "named"),
    [
        ("D.objects['Chair'].location.x = 4", "Chair (location)"),
        ("D.objects['Seat'].data.vertices[0].co.z = 4", "Mesh: Seat (geometry)"),
        ("D.objects['Light'].parent = D.objects['Seat']", "Light (parent)"),
        ("D.objects['Camera'].constraints.new('TRACK_TO').target = D.objects['Post']", "Camera (constraints)"),
    ],
)
def test_later_work_on_the_same_thing_is_named_and_asked_about(later, named):
    succeed("execute_code", code=CHAIR)
    exec(later, {"D": bpy.data})
    assert named in refused("undo_step")
    report, asked = agreeing("undo_step")
    assert (report["status"], asked, set(CHAIR_PARTS) & set(names()), unused_data()) == ("ok", [named], set(), [])


def test_what_later_work_uses_is_kept():
    code = "bpy.context.scene.collection.children.link(home := bpy.data.collections.new('Set'))\n"
    succeed("execute_code", code=code + "tools.create_object('CONE', color='red')")
    bpy.data.objects["Cube"].active_material = bpy.data.objects["Cone"].active_material
    red = bpy.data.objects["Cone"].active_material.name
    bpy.data.collections["Set"].objects.link(bpy.data.objects["Cube"])
    kept = take_back()["result"]["kept_for_later_work"]
    assert (kept, "Cone" in names()) == (["Collection: Set", f"Material: {red}"], False)
    assert (bpy.data.objects["Cube"].active_material.name, "Set" in bpy.context.scene.collection.children) == (
        red,
        True,
    )


def test_what_a_step_deleted_comes_back_after_its_data_was_purged():
    bpy.data.orphans_purge()
    before = content()
    succeed("execute_code", code=TABLE)
    bpy.data.orphans_purge(do_recursive=True)
    take_back()
    assert content() == before
    assert box("Cube") == [(-1, -1, -1), (1, 1, 1)]


def test_it_is_one_undo_step_and_goes_only_through_the_callers_own_steps():
    succeed("create_object", type="CONE")
    user_adds("Mine")
    succeed("create_object", type="TORUS")
    assert "2 of your steps can be taken back, not 3" in refused("undo_step", count=3)
    assert take_back()["result"] == {"took_back": ["added Torus"]}
    take_back()
    assert selection() == (["Cube"], "Cube")
    assert ({"Cone", "Torus", "Mine"} & set(names()), "0 of your steps" in refused("undo_step")) == ({"Mine"}, True)
    undo()
    assert {"Cone", "Torus", "Mine"} & set(names()) == {"Cone", "Mine"}


def test_a_rebuild_can_be_taken_back_and_done_again():
    succeed("execute_code", code=CHAIR)
    before = content()
    succeed("edit_build", object_name="Seat", values={"SEAT_HEIGHT": 0.9, "SIDES": 5})
    take_back()
    assert (content(), unused_data()) == (before, [])
    succeed("edit_build", object_name="Seat", values={"SIDES": 6})
    assert (len(bpy.data.objects["Post"].data.vertices), box("Post")[1][2]) == (12, 0.45)


def test_what_uses_linked_data_comes_back_whole(tmp_path):
    group = bpy.data.node_groups.new("Tint", "ShaderNodeTree")
    group.interface.new_socket("Amount", socket_type="NodeSocketFloat")
    bpy.data.libraries.write(str(tmp_path / "shaders.blend"), {group}, fake_user=True)
    bpy.data.node_groups.remove(group)
    with bpy.data.libraries.load(str(tmp_path / "shaders.blend"), link=True) as (_, wanted):
        wanted.node_groups = ["Tint"]
    node = bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeGroup")
    node.node_tree = wanted.node_groups[0]
    node.inputs["Amount"].default_value = 0.75
    succeed("execute_code", code="bpy.data.batch_remove([bpy.data.materials['Material'], bpy.data.node_groups[0]])")
    take_back()
    node = bpy.data.objects["Cube"].active_material.node_tree.nodes["Group"]
    assert (node.node_tree.name_full, node.inputs["Amount"].default_value) == ("Tint [shaders.blend]", 0.75)


@pytest.mark.full
@pytest.mark.parametrize("is_float", [False, True])
def test_a_deleted_image_comes_back_with_its_unsaved_paint(is_float):
    image = bpy.data.images.new("Mine", 2, 1, float_buffer=is_float)
    image.pixels = painted = (4 if is_float else 1, 0, 0, 1, 0, 1, 0, 1)
    succeed("execute_code", code="bpy.data.images.remove(bpy.data.images['Mine'])")
    take_back()
    assert bpy.data.images["Mine"].pixels[:] == painted


@pytest.mark.full
def test_paint_that_cannot_come_back_is_reported(tmp_path):
    bpy.data.images.new("Source", 1, 1).save(filepath=str(path := tmp_path / "Mine.png"))
    bpy.data.images.load(str(path)).pixels = (1, 0, 0, 1)
    succeed("execute_code", code="bpy.data.images.remove(bpy.data.images['Mine.png'])")
    path.unlink()
    (found,) = (found for found in call("undo_step")["findings"] if found["code"] == "not_taken_back")
    saved = bpy.data.images.load(found["message"].partition(" is in ")[2].removesuffix("."))
    assert saved.pixels[:] == (1, 0, 0, 1)
