"""Tools keep what they were not asked to change, and the pipeline holds them to it."""

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.execution.preserving import Preserved
from axiom.axiom_addon.execution.registry import TOOLS, tool
from axiom.axiom_addon.inspection.animation import action_curves
from support import awkward
from support.awkward import NAME, block, key
from support.drawn import distance_between, drawn_points
from support.fingerprint import fingerprint
from support.steps import call, refused, run, succeed

pytestmark = pytest.mark.usefixtures("scene")


def shapes(*names, frames=(1, 10, 20)):
    clouds = [drawn_points(frame) for frame in frames]
    return [np.concatenate([cloud[name] for name in names or [NAME]]) for cloud in clouds]


def moved_since(before, **frames):
    return max(map(distance_between, before, shapes(**frames)))


def warned(report):
    return [found["message"] for found in report["findings"] if found["code"] == "not_preserved"]


@pytest.fixture
def careless():
    """A tool that promises to keep the subject's shape, and then does whatever the test gives it."""
    deeds = []

    @tool("changes", preserves=lambda: Preserved([bpy.data.objects[NAME]]))
    def careless_tool() -> None:
        """Does the deed."""
        deeds[0](bpy.data.objects[NAME])

    yield deeds.append
    del TOOLS["careless_tool"]


def shift_the_last_key(item):
    last = item.location.copy()
    item.location.z += 1
    item.keyframe_insert("location", frame=20)
    item.location = last


def move_the_child(item):
    item.children[0].location.x += 1


@pytest.mark.parametrize(
    ("make", "deed", "words"),
    [
        (awkward.travelling, shift_the_last_key, "at frame 20"),
        (awkward.shape_keyed, lambda item: item.shape_key_remove(item.data.shape_keys.key_blocks["Frown"]), "'Frown'"),
        (awkward.skinned, lambda item: item.modifiers.clear(), "lose the rig 'Rig'"),
        (lambda: awkward.under(block(), block("Child")), move_the_child, "'Child' move or change shape by 1 m"),
        (awkward.AWKWARD["node instances"], lambda item: item.modifiers.clear(), "change shape"),
    ],
)
def test_a_tool_that_breaks_its_promise_is_rolled_back(careless, make, deed, words):
    make()
    bpy.context.scene.frame_set(1)
    bpy.ops.ed.undo_push()
    careless(deed)
    assert words in refused("careless_tool")


def test_a_tool_that_spoils_only_a_muted_clip_is_rolled_back(careless):
    awkward.skinned(name="Body").parent.name = NAME
    bpy.ops.ed.undo_push()

    def stretch_the_jump(_):
        for curve in action_curves(bpy.data.actions["Jump"]):
            curve.keyframe_points[1].co.y *= 2

    careless(stretch_the_jump)
    assert "in the clip 'Jump'" in refused("careless_tool")


def test_a_script_cannot_catch_the_refusal_and_keep_the_damage():
    awkward.mirrored()
    bpy.ops.ed.undo_push()
    before = fingerprint()
    report = run(f"try:\n    tools.set_origin([{NAME!r}], 'RIGHT')\nexcept Exception:\n    pass")
    assert (report["status"] != "ok", fingerprint() == before) == (True, True)


def test_a_change_that_is_allowed_is_made_and_reported():
    awkward.mirrored()
    before = shapes()
    report = call("set_origin", object_names=[NAME], to="RIGHT", allow_change=True)
    assert (len(warned(report)), moved_since(before) > 0.1) == (1, True)


def test_applying_a_rigs_scale_keeps_its_active_muted_and_unused_clips():
    rig = awkward.skinned().parent
    walk = rig.animation_data.action
    rig.animation_data.action = None
    key(rig.pose.bones["Root"], "location", {1: (0, 0, 0), 10: (0, 0, 3)})
    rig.animation_data.action.use_fake_user = True
    clips = ["Jump", rig.animation_data.action.name, walk.name]

    def play(name):
        animation = bpy.data.objects["Rig"].animation_data
        animation.action = bpy.data.actions[name]
        if hasattr(animation, "action_slot"):
            animation.action_slot = animation.action.slots[0]
        return shapes()

    before = [play(name) for name in clips]
    succeed("apply_transforms", object_names=["Rig"])
    assert bpy.data.objects["Rig"].scale[:] == (1, 1, 1)
    for name, clouds in zip(clips, before, strict=True):
        assert max(map(distance_between, clouds, play(name))) < 1e-4, name


def test_checking_other_frames_keeps_the_frame_and_a_pose_that_is_not_keyed():
    rig = awkward.skinned().parent
    bpy.context.scene.frame_set(7)
    rig.pose.bones["Tip"].rotation_quaternion = (0.7, 0, 0.7, 0)
    before = drawn_points()[NAME]
    succeed("apply_transforms", object_names=["Rig"])
    assert distance_between(before, drawn_points()[NAME]) < 1e-4
    assert (bpy.context.scene.frame_current, len(bpy.data.scenes)) == (7, 1)


def test_a_hat_joined_to_a_character_leaves_it_its_shape_keys_and_its_rig():
    body = awkward.shape_keyed(awkward.skinned())
    awkward.on_a_bone(body.parent, "Hat")
    before = shapes(NAME, "Hat")
    succeed("join_objects", object_names=["Hat", NAME], name=NAME)
    body = bpy.data.objects[NAME]
    assert body.data.shape_keys.key_blocks.keys() == ["Basis", "Smile", "Frown"]
    assert (body.find_armature().name, "Hat" in bpy.data.objects) == ("Rig", False)
    assert moved_since(before) < 1e-4


def test_parts_on_different_bones_become_one_skinned_mesh():
    rig = awkward.on_a_bone().parent
    awkward.on_a_bone(rig, "Foot").parent_bone = "Root"
    before = shapes(NAME, "Foot")
    succeed("join_objects", object_names=[NAME, "Foot"])
    assert (moved_since(before) < 1e-4, sorted(bpy.data.objects[NAME].vertex_groups.keys())) == (True, ["Root", "Tip"])


def test_parts_that_move_apart_are_not_joined():
    awkward.travelling()
    block("Post")
    bpy.ops.ed.undo_push()
    assert "Parts that move apart" in refused("join_objects", object_names=[NAME, "Post"])


def test_an_origin_moves_under_a_keyed_path_but_not_under_a_keyed_turn():
    awkward.travelling()
    before = shapes()
    succeed("set_origin", object_names=[NAME], to="BOTTOM")
    assert moved_since(before) < 1e-4
    assert bpy.data.objects[NAME].matrix_world.translation.z == pytest.approx(drawn_points()[NAME][:, 2].min())
    key(bpy.data.objects[NAME], "rotation_euler", {1: (0, 0, 0), 10: (1.5, 0, 0)})
    bpy.context.scene.frame_set(1)
    bpy.ops.ed.undo_push()
    assert "rotation of 'Subject' is animated" in refused("set_origin", object_names=[NAME], to="TOP")


@pytest.mark.parametrize("make", [lambda: awkward.turned(block()), awkward.travelling, awkward.moved_by_a_strip])
def test_leaving_an_unevenly_scaled_parent_keeps_the_shape_at_every_frame(make):
    awkward.under(awkward.turned(block("Parent"), (3, 1, 0.5)), make())
    before = shapes()
    succeed("set_parent", object_names=[NAME])
    assert (bpy.data.objects[NAME].parent, moved_since(before) < 1e-4) == (None, True)


def test_leaving_a_moving_parent_keeps_this_frame_and_warns_of_the_others():
    parent = awkward.travelling()
    parent.name = "Cart"
    awkward.under(parent, block())
    before = shapes(frames=[10])
    report = call("set_parent", object_names=[NAME])
    assert (moved_since(before, frames=[10]) < 1e-4, "at frame" in warned(report)[0]) == (True, True)


def test_moving_a_skinned_mesh_without_its_rig_is_warned_of():
    awkward.skinned()
    assert "move the rig" in warned(call("place_object", object_name=NAME))[0]
    assert warned(call("place_object", object_name="Rig")) == []


def test_a_move_that_an_nla_strip_will_override_says_so():
    awkward.moved_by_a_strip()
    assert "lost when the frame changes" in succeed("transform_object", object_name=NAME, location=[0, 0, 9])["note"]


def test_colouring_an_instance_names_the_objects_to_colour_and_spares_its_children():
    awkward.under(awkward.collection_instance(), block("Child"))
    bpy.ops.ed.undo_push()
    assert "'Inner part'" in refused("set_color", object_name=NAME, color="red")


def test_a_new_object_does_not_take_a_linked_ones_name(tmp_path):
    awkward.from_a_library(tmp_path)
    assert succeed("create_object", type="CONE", name=NAME)["name"] == "Subject.001"


def test_the_result_says_what_was_rewritten_and_checked():
    awkward.skinned()
    note = succeed("apply_transforms", object_names=["Rig"])["note"]
    assert ("rewritten: Jump, Walk" in note, "at frames 1, 8, 14, 20" in note) == (True, True)


def test_a_scaled_rig_is_left_exactly_on_its_keys():
    rig = awkward.skinned().parent
    rig.scale = (0.2547,) * 3
    bpy.context.scene.frame_set(7)
    succeed("apply_transforms", object_names=["Rig"])
    left = rig.pose.bones["Root"].location[:]
    bpy.context.scene.frame_set(7)
    assert rig.pose.bones["Root"].location[:] == left
