"""Hints for names from the interface, for values that another setting unlocks, and for objects in no scene."""

import re

import bpy
import pytest
from axiom.axiom_addon.session.mentions import describe_mentions
from support.fingerprint import fingerprint
from support.steps import refused, run, succeed

pytestmark = pytest.mark.usefixtures("scene")

START = """
scene, cube, light = bpy.context.scene, bpy.data.objects['Cube'], bpy.data.objects['Light']
image = scene.render.image_settings
"""
needs_media_type = pytest.mark.skipif(bpy.app.version < (5, 0), reason="media_type came with Blender 5")


def first_suggestion(text):
    return re.search(r"The nearest(?: names)?: '?([\w.]+\w)", text)[1]


@pytest.mark.parametrize(
    ("code", "meant"),
    [
        ("light.data.power = 5", "energy"),
        ("light.power = 5", "data.energy"),
        ("[light][0].strength = 5", "data.energy"),
        ("[bpy.data.lights.new('Sun', 'SUN')][0].power = 5", "energy"),
        ("light.data.radius = 5", "shadow_soft_size"),
        ("scene.camera.data.focal_length = 85", "lens"),
        ("scene.camera.data.f_stop = 2", "dof.aperture_fstop"),
        ("cube.modifiers.new('B', 'BEVEL').amount = 1", "width"),
        ("cube.modifiers.new('Bevel', 'BEVEL')\ncube.modifiers['Bevel'].amount = 1", "width"),
        ("cube.modifiers.new('B', 'BEVEL')\ncube.modifiers[0].amount = 1", "width"),
        ("cube.modifiers.new('S', 'SUBSURF').levels_viewport = 1", "levels"),
        ("cube.modifiers.new('S', 'SOLIDIFY').even_thickness = True", "use_even_offset"),
        ("scene.render.frame_rate = 30", "fps"),
        ("scene.frame_rate = 30", "render.fps"),
        ("scene.render.resolution_percent = 50", "resolution_percentage"),
        ("cube.locaton = (0, 0, 1)", "location"),
        ("bpy.ops.mesh.bevel(width=0.1)", "offset"),
    ],
)
def test_a_script_that_uses_a_label_is_told_the_property(code, meant):
    assert first_suggestion(run(START + code)["hints"][0]) == meant


@pytest.mark.parametrize(
    ("name", "path", "meant"),
    [
        ("Light", "power", "data.energy"),
        ("Light", "data.power", "energy"),
        ("Camera", "Focal Length", "data.lens"),
        (None, "render.frame_rate", "fps"),
        (None, "fps", "render.fps"),
    ],
)
def test_set_property_names_a_path_that_works(name, path, meant):
    assert first_suggestion(refused("set_property", object_name=name, property=path, value=30)) == meant
    corrected = ".".join([*path.split(".")[:-1], meant])
    assert succeed("set_property", object_name=name, property=corrected, value=30)["value"] == 30


def test_a_modifier_setting_is_found_by_its_label():
    assert (
        first_suggestion(refused("add_modifier", object_name="Cube", type="BEVEL", settings={"amount": 1})) == "width"
    )


def test_an_enum_value_may_be_given_by_its_label():
    succeed("add_modifier", object_name="Cube", type="SHRINKWRAP", settings={"wrap_method": "target_normal_project"})
    succeed("set_property", property="unit_settings.length_unit", value="Millimeters")
    succeed("set_property", object_name="Cube", property="track_axis", value="-x")
    cube, units = bpy.data.objects["Cube"], bpy.context.scene.unit_settings
    assert (cube.modifiers[0].wrap_method, cube.track_axis, units.length_unit) == (
        "TARGET_PROJECT",
        "NEG_X",
        "MILLIMETERS",
    )


@pytest.mark.parametrize(
    ("setup", "owner", "name", "value", "setting"),
    [
        pytest.param("", "image", "file_format", "FFMPEG", "media_type", marks=needs_media_type),
        pytest.param("", "image", "file_format", "OPEN_EXR_MULTILAYER", "media_type", marks=needs_media_type),
        pytest.param("image.media_type = 'VIDEO'", "image", "file_format", "PNG", "media_type", marks=needs_media_type),
        pytest.param(
            "image.media_type = 'VIDEO'", "image", "color_mode", "RGBA", "render.ffmpeg.codec", marks=needs_media_type
        ),
        ("", "image", "color_depth", "32", "file_format"),
        ("image.file_format = 'JPEG'", "image", "color_mode", "RGBA", "file_format"),
        ("image.file_format = 'OPEN_EXR'; image.color_depth = '32'", "image", "exr_codec", "B44", "color_depth"),
        ("", "scene.view_settings", "look", "High Contrast", "view_transform"),
        ("", "scene.unit_settings", "length_unit", "INCHES", "system"),
        (
            "curve = bpy.data.curves.new('C', 'CURVE'); curve.dimensions = '2D'",
            "curve",
            "fill_mode",
            "HALF",
            "dimensions",
        ),
    ],
)
def test_a_locked_value_is_told_the_setting_that_unlocks_it(setup, owner, name, value, setting):
    before, assignment = fingerprint(), f"{owner}.{name} = {value!r}"
    (hint,) = run(f"{START}{setup}\n{assignment}")["hints"]
    assert fingerprint() == before
    choice = re.search(rf"first set {setting} to ('.*?')", hint)[1]
    unlocking = f"{'scene' if '.' in setting else owner}.{setting} = {choice}"
    assert run(f"{START}{setup}\n{unlocking}\n{assignment}\nresult = {owner}.{name}")["result"] == value


def test_set_property_is_told_the_setting_too_and_asking_changes_nothing():
    assert "first set file_format to 'OPEN_EXR" in refused(
        "set_property", property="render.image_settings.color_depth", value=32
    )
    before = fingerprint()
    report = run(
        "try:\n    tools.set_property('view_settings.look', 'High Contrast')\nexcept Exception as e:\n    print(e)"
    )
    assert ("first set view_transform" in report["stdout"], fingerprint() == before) == (True, True)


def test_a_value_that_needs_other_data_says_which():
    assert "Set its parent first" in run(START + "cube.parent_type = 'BONE'")["hints"][0]


def test_a_near_name_that_is_not_in_the_scene_is_marked():
    bpy.data.objects.new("Cube old", None).use_fake_user = True
    assert "'Cube', 'Cube old' (not in the scene)" in refused("get_object", object_name="Cub")
    assert "Cube, Cube old (not in the scene)" in run("bpy.data.objects['Cub']")["hints"][0]
    assert "but not in the scene" in run("bpy.context.scene.objects['Cube old']")["hints"][0]
    assert describe_mentions("@Cub")["Cub"]["not_in_the_scene"] == ["Cube old"]
