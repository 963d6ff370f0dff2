import bpy
import pytest
from axiom.axiom_addon.inspection.animation import animated_paths, keyed_curves, only_turns
from support.reading import push_down

pytestmark = pytest.mark.usefixtures("scene")


def test_what_nla_strips_animate_counts_as_animated():
    cube = bpy.data.objects["Cube"]
    cube.keyframe_insert("rotation_euler", frame=1)
    push_down(cube)
    assert (animated_paths(cube), only_turns(cube)) == ({"rotation_euler"}, True)
    cube.keyframe_insert("location", frame=1)
    push_down(cube).mute = True
    assert (animated_paths(cube), only_turns(cube)) == ({"rotation_euler", "location"}, False)


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Actions have slots from Blender 4.4.")
def test_an_action_animates_nothing_without_a_slot():
    cube, light = bpy.data.objects["Cube"], bpy.data.objects["Light"]
    cube.keyframe_insert("location", frame=1)
    light.animation_data_create().action = cube.animation_data.action
    light.animation_data.action_slot = None
    assert (keyed_curves(light), animated_paths(light)) == ([], set())
    assert len(keyed_curves(cube)) == 3
