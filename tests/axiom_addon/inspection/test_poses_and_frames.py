"""A character's size at rest and at other frames, read without disturbing the scene."""

import bpy
import numpy as np
import pytest
from support import awkward
from support.awkward import NAME
from support.drawn import drawn_box
from support.fingerprint import fingerprint
from support.steps import refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def box(bounds):
    return pytest.approx(np.array([bounds["min"], bounds["max"]]), abs=1e-4)


@pytest.mark.parametrize("make", [awkward.skinned, awkward.on_a_bone])
def test_a_posed_character_has_its_size_at_rest_too(make):
    item = make()
    item.modifiers.new("Row", "ARRAY")
    (rig := item.parent).data.pose_position = "REST"
    at_rest = drawn_box(NAME)
    assert "posed" not in succeed("get_object", object_name=NAME)
    rig.data.pose_position = "POSE"
    bpy.context.scene.frame_set(10)
    rig.pose.bones["Tip"].rotation_quaternion = (0.7, 0, 0.7, 0)
    posed, before = drawn_box(NAME), fingerprint()
    results = [
        succeed("get_object", object_name=NAME),
        succeed("get_object", object_name="Rig")["with_children"],
        succeed("measure", object_names=[NAME])["objects"][0],
    ]
    for result in results:
        assert posed == box(result["bounds"])
        assert at_rest == box(result["at_rest"]["bounds"])
    assert (fingerprint() == before, (drawn_box(NAME) == posed).all()) == (True, True)
    listed = {entry["name"]: entry for entry in succeed("get_scene")["objects"]}
    assert (listed[NAME]["posed"], listed["Rig"]["scale"]) == (True, [0.5, 0.5, 0.5])


def test_a_played_cloth_keeps_its_cache_and_is_not_jumped_through():
    cache = awkward.skinned().modifiers.new("Cloth", "CLOTH").point_cache
    for frame in range(1, 6):
        bpy.context.scene.frame_set(frame)
    played = drawn_box(NAME)
    described = succeed("get_object", object_name=NAME)
    assert (described["posed"], "at_rest" in described, cache.is_outdated) == (True, False, False)
    assert (drawn_box(NAME) == played).all()
    assert "simulated" in refused("measure", object_names=[NAME], frames=[20])


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
@pytest.mark.parametrize("kind", ["skinned and shape-keyed", "on a bone", "moved by a strip"])
def test_bounds_at_other_frames(kind, mode):
    bpy.context.view_layer.objects.active = awkward.AWKWARD[kind]()
    wanted = []
    for frame in (20, 3, 10):
        bpy.context.scene.frame_set(frame)
        wanted.append(drawn_box(NAME))
    bpy.ops.object.mode_set(mode=mode)
    rows = succeed("measure", object_names=[NAME], frames=[20, 3])["objects"][0]["at_frames"]
    assert (bpy.context.scene.frame_current, len(bpy.data.scenes), bpy.context.object.mode) == (10, 1, mode)
    assert [row["frame"] for row in rows] == [20, 3]
    for row, expected in zip(rows, wanted, strict=False):
        assert expected == box(row)


@pytest.mark.parametrize("make", [awkward.skinned, awkward.on_a_bone])
@pytest.mark.parametrize("is_unused", [False, True])
def test_bounds_in_a_clip_that_is_not_playing(make, is_unused):
    animation, jump = make().parent.animation_data, bpy.data.actions["Jump"]
    jump.use_fake_user = True
    if is_unused:
        animation.nla_tracks.remove(animation.nla_tracks[0])
    bpy.context.scene.frame_set(5)
    before = fingerprint()
    rows = succeed("measure", object_names=["Rig"], action_name="Jump")["objects"][0]["at_frames"]
    assert (fingerprint() == before, rows[0]["frame"], rows[-1]["frame"]) == (True, 1, 10)
    animation.action = jump
    bpy.data.objects["Rig"].pose.bones["Tip"].rotation_quaternion = (1, 0, 0, 0)
    if hasattr(animation, "action_slot"):
        animation.action_slot = jump.slots[0]
    for row in rows:
        bpy.context.scene.frame_set(int(row["frame"]), subframe=row["frame"] % 1)
        assert drawn_box(NAME) == box(row)
    assert "does not animate 'Cube'" in refused("measure", object_names=["Cube"], action_name="Jump")
