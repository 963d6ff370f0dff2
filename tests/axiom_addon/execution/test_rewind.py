"""A tweak goes back through Blender's undo history, and must not take the artist's later work along."""

import bpy
import pytest
from axiom.axiom_addon.execution.pipeline import end_request
from axiom.axiom_addon.execution.registry import SCHEMAS
from axiom.axiom_addon.execution.request import CallerOptions, Request
from axiom.axiom_addon.session.tweak import Tweak
from axiom.core.errors import AxiomError
from axiom.storage.fields import AdjustableStep
from support.steps import call

pytestmark = pytest.mark.full

BOX = "SIZE = 1.0\ntools.create_object('CUBE', name='Box', size=SIZE, location=(0, 5, 0))"
WHITE, BLACK = (1, 1, 1, 1), (0, 0, 0, 1)


@pytest.fixture
def request_(scene):
    yield (made := Request("test", options=CallerOptions(rehearses=False, marks_steps=True)))
    end_request(made)


def push():
    bpy.context.view_layer.update()
    bpy.ops.ed.undo_push(message="Edit")


def tweakable(request, code=BOX):
    push()
    assert call("execute_code", request=request, code=code)["status"] == "ok"
    return Tweak(request, AdjustableStep("execute_code", {"code": code}))


def enlarge(tweak):
    tweak.redo(tweak.step.with_values({"SIZE": 2.0}, SCHEMAS))
    assert bpy.data.objects["Box"].dimensions.x == 2


def invert():
    with bpy.context.temp_override(edit_image=bpy.data.images["Paint"]):
        bpy.ops.image.invert("EXEC_DEFAULT", True, invert_r=True, invert_g=True, invert_b=True)


def new_image(*, is_painted):
    (image := bpy.data.images.new("Paint", 1, 1)).use_fake_user = True
    if is_painted:
        image.pixels = BLACK


def paint():
    return bpy.data.images["Paint"].pixels[:]


def animate():
    bpy.ops.object.armature_add()
    cube, bone = bpy.data.objects["Cube"], bpy.context.object.pose.bones[0]
    bone.name, limit = 'The "arm"', bone.constraints.new("LIMIT_SCALE")
    cube.driver_add("scale", 1).driver.expression = "frame"
    for frame, value in ((9, 1.0), (1, 0.0)):
        cube.location.x = cube.rotation_euler.z = bone.location.y = bone["switch"] = limit.influence = value
        bone.rotation_quaternion.x = bone.bbone_easein = value
        cube.keyframe_insert("location", index=0, frame=frame)
        cube.keyframe_insert("rotation_euler", frame=frame)
        limit.keyframe_insert("influence", frame=frame)
        for path in ("location", "rotation_quaternion", '["switch"]', "bbone_easein"):
            bone.keyframe_insert(path, frame=frame)
    bpy.context.scene.frame_set(1)


@pytest.mark.parametrize("path", ["location", "scale", "pose.bones[0].scale"])
def test_a_channel_that_is_not_animated_is_the_artists(request_, path):
    def channel():
        return bpy.data.objects["Armature" if "bones" in path else "Cube"].path_resolve(path)

    animate()
    tweak = tweakable(request_)
    channel().z = 7
    push()
    with pytest.raises(AxiomError, match="has changed"):
        enlarge(tweak)
    assert channel().z == 7


def test_playing_the_animation_is_no_edit(request_):
    animate()
    tweak = tweakable(request_)
    bpy.context.scene.frame_set(9)
    enlarge(tweak)
    assert bpy.data.objects["Cube"].location.x == 1


def test_the_first_paint_on_an_image_withdraws_the_fields(request_):
    new_image(is_painted=False)
    tweak = tweakable(request_)
    invert()
    assert (tweak.is_current(), paint()) == (False, WHITE)


@pytest.mark.parametrize("is_saved", [False, True])
def test_other_paint_outlasts_a_tweak(request_, tmp_path, is_saved):
    new_image(is_painted=True)
    if is_saved:
        bpy.data.images["Paint"].filepath_raw = str(tmp_path / "paint.png")
        bpy.data.images["Paint"].save()
    tweak = tweakable(request_)
    invert()
    if is_saved:
        bpy.data.images["Paint"].save()
    enlarge(tweak)
    assert paint() == WHITE


def test_paint_on_the_steps_own_image_withdraws_the_fields(request_):
    tweak = tweakable(request_, f"{BOX}\nbpy.data.images.new('Paint', 1, 1).pixels = {BLACK}")
    enlarge(tweak)
    invert()
    assert (tweak.is_current(), paint()) == (False, WHITE)
