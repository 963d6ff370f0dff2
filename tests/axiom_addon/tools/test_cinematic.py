import bpy
import numpy as np
import OpenEXR
import pytest
from support.shots import assert_one_undo_takes_back, empty_stage, matte, save_map, shoot, sun_from, view_from
from support.steps import done, refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def glowing(kind, name, strength=1, **placing):
    done("create_object", type=kind, name=name, **placing)
    done("create_material", name=name, color="white", emission_strength=strength, object_names=[name])


def panorama(folder):
    """Grey, with a red patch in its middle, which Blender puts at +X."""
    pixels = np.full((16, 32, 3), 0.5, "f4")
    pixels[6:10, 14:18] = (4, 0.5, 0.5)
    OpenEXR.File({}, {"RGB": pixels}).write(str(path := folder / "ciel d'été.exr"))
    return {"path": str(path), "named_paths": [path]}


def sky_towards(direction):
    view_from((0, 0, 0), target=direction)
    return shoot((4, 4)).mean(axis=(0, 1))


@pytest.mark.parametrize(
    ("shot", "aspect", "least"), [("WIDE", 2.39, 0.5), ("HERO", 10, 0.75), ("PORTRAIT", 0.1, 0.8), ("MACRO", 1, 0.9)]
)
def test_the_subject_fits_at_any_aspect(shot, aspect, least):
    empty_stage(0.01)
    matte("CUBE", "Crate", size=[3, 1, 2], location=[4, 5, 6])
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y, render.film_transparent = 400 if aspect != 1 else 200, 100, True
    assert done("setup_cinematic_camera", shot=shot, aspect_ratio=aspect)["all_in_view"]
    covered = shoot(None, 1, alpha=True) > 0.5
    assert covered.shape[1] / covered.shape[0] == pytest.approx(aspect, rel=0.01)
    assert not (covered[[0, -1]].any() or covered[:, [0, -1]].any())
    assert max(covered.any(axis=0).mean(), covered.any(axis=1).mean()) > least


@pytest.mark.parametrize("unit", [1, 0.01])
def test_the_blur_is_that_of_a_real_lens(unit):
    empty_stage(unit)
    glowing("CUBE", "Card", size=[1, 0.001, 1], location=[0.5, 0, 0])
    view_from((0, -2, 0))
    bpy.context.scene.camera.data.lens = 200

    def blurred_pixels():
        row = shoot((64, 4), 64).mean(axis=(0, 2))
        return ((row > 0.03) & (row < 0.97)).sum()

    result = succeed("configure_depth_of_field", focus_distance_m=1, f_stop=2)
    assert (result["f_stop"], result["sharp_from_m"] < 1 < result["sharp_to_m"]) == (2, True)
    # The opening is 0.1 m wide, and so is the blur twice as far away, where the picture is 0.36 m wide.
    assert blurred_pixels() == pytest.approx(0.86 * 64 * 0.1 / 0.36, abs=2)
    done("configure_depth_of_field", enabled=False)
    assert succeed("configure_depth_of_field")["f_stop"] == 2
    assert done("configure_depth_of_field", focus_object_name="Card")["focus_distance_m"] == pytest.approx(2, abs=0.01)
    assert blurred_pixels() <= 1


def test_an_hdri_turns_anticlockwise(tmp_path):
    empty_stage()
    for rotation, where in ((0, (1, 0, 0)), (90, (0, 1, 0))):
        done("load_hdri", rotation=rotation, **panorama(tmp_path))
        assert sky_towards(where)[0] > 2 > 0.6 > sky_towards(-np.array(where))[0]
    # `shoot` edited the first one's settings, so it is kept.
    assert sorted(bpy.data.worlds.keys()) == ["HDRI", "HDRI.001", "World"]


@pytest.mark.parametrize(("light", "background"), [(2, 0.2), (0, 1)])
def test_light_and_background_have_their_own_strengths(tmp_path, light, background):
    empty_stage()
    matte("PLANE", "Floor", size=1)
    view_from((0, 0, 5), width=2)
    bpy.context.scene.world.mist_settings.depth = 7
    done("load_hdri", strength=light, background_strength=background, **panorama(tmp_path))
    green = shoot((16, 16), 16)[..., 1]
    assert (green[6:10, 6:10].mean(), green[0].mean()) == pytest.approx((light / 2, background / 2), abs=0.04)
    assert bpy.context.scene.world.mist_settings.depth == 7


@pytest.mark.parametrize(("azimuth", "towards"), [(90, (1, 0)), (-30, (-0.5, -0.866))])
@pytest.mark.full
def test_the_sky_is_brightest_where_its_sun_lamp_stands(azimuth, towards):
    empty_stage()
    done("setup_sky")
    done("setup_sky", sun_azimuth=azimuth, sun_elevation=15)
    (sun,) = (item for item in bpy.data.objects if item.type == "LIGHT")
    assert sun.matrix_world.col[2].xy.normalized()[:] == pytest.approx(towards, abs=0.01)
    x, y = towards
    ahead, *others = (sky_towards((*way, 0.4)).sum() for way in ((x, y), (-x, -y), (y, -x), (-y, x)))
    assert ahead > 1.5 * max(others)
    assert others[1] == pytest.approx(others[2], rel=0.1)


@pytest.mark.full
def test_daylight_is_well_exposed_and_evening_is_warm():
    empty_stage()
    matte("PLANE", "Floor", size=4)
    view_from((0, 0, 5), width=2)
    grounds = []
    for elevation in (60, 8, -3):
        done("setup_sky", sun_elevation=elevation)
        grounds.append(shoot((8, 8), 8).mean(axis=(0, 1)))
    noon, evening, dusk = grounds
    assert noon.min() > 0.8 and noon.max() < 1.5
    assert noon.mean() > evening.mean() > dusk.mean() > 0
    assert bpy.data.lights["Sun"].energy == 0


@pytest.mark.parametrize("unit", [1, 0.01])
def test_fog_dims_by_the_metre(unit):
    empty_stage(unit, sky=0)
    glowing("PLANE", "Panel", size=0.2)
    view_from((0, 0, 5), width=0.1)
    done("add_fog")
    result = done("add_fog", density=0.5, color="white", location=[0, 0, 3], dimensions=[2, 2, 2])
    assert (result["name"], result["light_through"]) == ("Fog", pytest.approx(np.exp(-1), abs=0.001))
    assert shoot((16, 16), 16).mean() == pytest.approx(np.exp(-1), abs=0.03)


def test_fog_shows_a_beam_and_lets_the_sun_in():
    empty_stage()
    matte("CUBE", "Crate", size=2)
    sun_from((0, -1, 0))
    view_from((0, -8, 0), width=4)
    done("add_fog")
    picture = shoot((16, 16), 16)[..., 0]
    assert (0.5 < picture[6:10, 6:10].mean() < 0.9, picture[:2].mean() > 0.01) == (True, True)


def lit_floor(unit=1):
    empty_stage(unit)
    matte("PLANE", "Floor", size=2)
    done("create_light", type="SPOT", name="Spot", location=[0, 0, 4], look_at=[0, 0, 0], spot_angle=40)
    view_from((0, 0, 6), width=2)


@pytest.mark.parametrize("unit", [1, 0.01])
def test_blinds_cast_stripes_and_are_not_seen(unit):
    lit_floor(unit)
    done("add_gobo", light_object_name="Spot", pattern="LEAVES")
    done("add_gobo", light_object_name="Spot", repeats=6, softness=0)
    picture = shoot()[..., 0]
    lit = picture[:, 16] > 0.3
    assert (np.count_nonzero(np.diff(lit)), lit.mean()) == (7, 0.5)  # The beam is 3 m wide there.
    assert picture[lit, 12:20].min() > 0.3 > 0.01 > picture[~lit, 12:20].mean()


def test_a_gobo_throws_its_image_upright_and_shades_no_other_light(tmp_path):
    lit_floor()
    path = save_map(tmp_path / "corner.png", np.kron([[1, 0], [0, 0]], np.ones((16, 16))))
    done("add_gobo", light_object_name="Spot", path=path, named_paths=[path])
    quarters = shoot()[..., 0].reshape(2, 16, 2, 16).mean(axis=(1, 3))
    assert (quarters > 0.3).tolist() == [[True, False], [False, False]]
    bpy.data.objects["Spot"].data.energy = 0
    sun_from((0, 0, 1))
    assert (shoot()[..., 0] > 0.9).mean() > 0.98


def test_what_cannot_be_done_is_refused(tmp_path):
    assert "SPOT" in refused("add_gobo", light_object_name="Light")
    assert "no file" in refused("add_gobo", path=str(tmp_path / "lost.png"), named_paths=[tmp_path])
    (path := tmp_path / "sky.hdr").write_bytes(b"cut short")
    assert "damaged" in refused("load_hdri", path=str(path), named_paths=[path])
    assert "greater than 0" in refused("add_fog", dimensions=[1, 0, 1])
    assert "to be sharp" in refused("configure_depth_of_field", f_stop=2)
    assert "no size" in refused("setup_cinematic_camera", object_names=["Light"], aspect_ratio=0.5)
    done("create_object", type="CUBE", name="Behind", location=[20, -20, 15])
    assert "behind" in refused("configure_depth_of_field", focus_object_name="Behind")
    assert not bpy.context.scene.camera.data.dof.use_dof


def test_one_undo_takes_back_each_change(tmp_path):
    assert_one_undo_takes_back("setup_cinematic_camera", aspect_ratio=2.39)
    assert_one_undo_takes_back("configure_depth_of_field", focus_object_name="Cube", follow=True)
    assert_one_undo_takes_back("load_hdri", **panorama(tmp_path))
    for tool in ("setup_sky", "add_fog", "add_gobo", "setup_cinematic_compositor"):
        assert_one_undo_takes_back(tool)
    aovs = [{"name": "Mask", "object_names": ["Cube"]}]
    assert_one_undo_takes_back("configure_render_passes", passes=["MIST"], aovs=aovs, motion_blur=True)


@pytest.mark.full
def test_a_second_call_deletes_only_what_is_as_the_first_left_it(tmp_path):
    tools = ("setup_sky", "add_fog", "setup_cinematic_compositor")
    kinds = ("worlds", "objects", "meshes", "materials", "node_groups")
    for tool in tools:
        done(tool)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "set.blend"))
    bpy.ops.wm.revert_mainfile()
    before = [getattr(bpy.data, kind).keys() for kind in kinds]
    for tool in tools:
        done(tool)
    assert [getattr(bpy.data, kind).keys() for kind in kinds] == before

    next(node for node in bpy.data.worlds["Sky"].node_tree.nodes if node.type == "TEX_SKY").ozone_density = 7
    bpy.data.node_groups["Cinematic Look"].nodes.new("CompositorNodeBlur").name = "Mine"
    bpy.context.scene.collection.objects.link(mist := bpy.data.objects["Fog"].copy())
    mist.name, mist.data = "Mist", mist.data.copy()
    mist.active_material = mist.active_material.copy()
    volume = next(node for node in bpy.data.materials["Fog"].node_tree.nodes if node.type == "VOLUME_SCATTER")
    volume.inputs["Density"].default_value = 3
    bpy.ops.ed.undo_push()
    for tool in tools:
        assert "kept as" in succeed(tool)["note"]
        succeed(tool)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    skies = (node for world in bpy.data.worlds for node in world.node_tree.nodes if node.type == "TEX_SKY")
    assert sorted(node.ozone_density for node in skies) == [1, 7]
    assert sorted("Mine" in group.nodes for group in bpy.data.node_groups if "Look" in group.name) == [False, True]
    fogs = {item.name: item.hide_render for item in bpy.data.objects if "axiom_effect" in item}
    assert fogs == {"Fog": False, "Mist": False, "Kept (Fog)": True}


@pytest.mark.full
def test_fog_of_the_first_release_makes_way_and_is_kept():
    for name in ("Fog", "Mist"):
        bpy.ops.mesh.primitive_cube_add()
        bpy.context.object.name, bpy.context.object["axiom_effect"] = name, "fog"
    succeed("add_fog")
    fogs = {item.name: item.hide_render for item in bpy.data.objects if "axiom_effect" in item}
    assert fogs == {"Fog": False, "Mist": False, "Kept (Fog)": True}
