import bpy
import numpy as np
import pytest
from support.node_scenes import add_twin
from support.shots import (
    assert_one_undo_takes_back,
    empty_stage,
    matte,
    save_map,
    shader_of,
    shoot,
    show_input,
    sun_from,
    view_from,
)
from support.steps import done, refused, succeed

pytestmark = pytest.mark.usefixtures("scene")
BUILD = "create_pbr_material_from_textures"
FLAT = (0.5, 0.5, 1)


def build(folder, name="Floor", **arguments):
    return done(BUILD, object_name=name, named_paths=[folder], **arguments)


def floor(unit=1, sky=0):
    empty_stage(unit, sky)
    matte("PLANE", "Floor", size=2)
    view_from((0, 0, 5), width=2)


def hill(green=1):
    """The normal map of one round hill."""
    x, y = np.meshgrid(np.linspace(-1, 1, 32), np.linspace(1, -1, 32))
    slope = 4 * np.exp(-4 * (x * x + y * y))
    normals = np.dstack([x * slope, green * y * slope, np.ones_like(x)])
    return normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5


@pytest.mark.parametrize("placing", [{}, {"texture_size_m": 2}], ids=["UV", "WORLD"])
def test_directx_and_opengl_maps_of_one_hill_shade_alike(tmp_path, placing):
    floor()
    bpy.data.objects["Floor"].location = (1, 1, 0)
    view_from((1, 1, 5), width=2, target=(1, 1, 0))
    sun_from((1, 2, 2))
    gl, dx = save_map(tmp_path / "a_nor_gl.png", hill()), save_map(tmp_path / "a_NormalDX.png", hill(-1))
    pictures = []
    for maps in ({"normal": gl}, {"normal": dx}, {"normal": dx, "normal_convention": "OPENGL"}):
        build(tmp_path, **maps, **placing)
        pictures.append(shoot()[..., 0])
    opengl, directx, wrong = pictures
    alike, unlike = np.abs(opengl - directx).mean(), np.abs(opengl - wrong).mean()
    assert alike < 0.003 and unlike > 0.15
    assert opengl[:16].mean() > opengl[16:].mean() + 0.15  # The slopes that face the sun.
    assert opengl[:, 16:].mean() > opengl[:, :16].mean() + 0.07


@pytest.mark.parametrize("side", [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
def test_a_world_texture_is_upright_and_raised_on_every_wall(tmp_path, side):
    empty_stage()
    matte("CUBE", "Box", size=2, location=[1, 1, 1], rotation=[90, 0, 90])
    view_from(1 + 5 * np.array(side), width=2, target=(1, 1, 1))
    sun_from(2 * np.array(side) + np.cross((0, 0, 1), side) + (0, 0, 2))
    build(tmp_path, "Box", normal=save_map(tmp_path / "a_nor_gl.png", hill()), texture_size_m=2)
    picture = shoot((16, 16))[..., 0]
    assert picture[:8].mean() > picture[8:].mean() + 0.15
    assert picture[:, 8:].mean() > picture[:, :8].mean() + 0.07


@pytest.mark.parametrize(
    ("name", "layout", "stored"),
    [
        ("a_ORM.png", None, (0.6, 0.2, 0.8)),
        ("a_arm_1k.png", None, (0.6, 0.2, 0.8)),
        ("a.png", "RMA", (0.2, 0.8, 0.6)),
        ("a.png", "MRA", (0.8, 0.2, 0.6)),
        ("a.png", {"R": "metallic", "G": "Occlusion", "A": "smoothness"}, (0.8, 0.6, 0, 0.8)),
    ],
)
def test_packed_channels_land_in_their_roles(tmp_path, name, layout, stored):
    floor()
    white = save_map(tmp_path / "white.png", (1, 1, 1))
    build(tmp_path, base_color=white, packed_map=save_map(tmp_path / name, stored), packed_layout=layout)
    seen = []
    for socket in ("Base Color", "Roughness", "Metallic"):
        show_input("Floor", socket)
        seen.append(shoot((4, 4), 1).mean())
    assert seen == pytest.approx([0.6, 0.2, 0.8], abs=0.005)


@pytest.mark.parametrize(("unit", "scale"), [(1, 1), (0.01, 1), (0.01, 3)])
def test_a_world_texture_keeps_its_size(tmp_path, unit, scale):
    floor(unit)
    bpy.data.objects["Floor"].scale *= scale
    stripes = save_map(tmp_path / "stripes.png", [[0] * 16 + [1] * 16] * 32)
    build(tmp_path, base_color=stripes, texture_size_m=0.5)
    show_input("Floor", "Base Color")
    row = shoot((64, 4))[2, :, 0] > 0.5
    assert row.tolist() == ([False] * 8 + [True] * 8) * 4


def test_a_download_is_read_from_its_folder_past_the_clutter(tmp_path):
    floor()
    folder = tmp_path / "Téléchargements" / "rusty metal"
    maps = {"diff": (0.5, 0.5, 0.5), "rough": (0.4,) * 3, "arm": (1, 0.9, 0.2), "nor_gl": FLAT, "nor_dx": FLAT}
    for word, color in maps.items():
        save_map(folder / "textures" / f"rusty_metal_{word}_1k.PNG", color)
    save_map(folder / "rusty_metal.png", (1, 0, 0))
    save_map(folder / "textures" / "rusty_metal_disp_1k (1).png", (1, 0, 0))
    (folder / "textures" / "._rusty_metal_ao_1k.png").write_bytes(b"macOS")
    checked = done("validate_texture_set", texture_dir=str(folder), named_paths=[folder])
    assert (checked["is_ready"], checked["normal_convention"]) == (True, "OPENGL")
    assert "rusty_metal_disp_1k (1).png" in checked["note"]
    assert build(folder, texture_dir=str(folder))["maps"] == checked["maps"]
    for socket, value in {"Base Color": 0.216, "Roughness": 0.4, "Metallic": 0.2}.items():
        show_input("Floor", socket)
        assert shoot((4, 4), 1).mean() == pytest.approx(value, abs=0.005)


def test_one_file_can_be_both_colour_and_opacity(tmp_path):
    floor()
    leaf = save_map(tmp_path / "leaf.png", (0.5, 0.5, 0.5, 1))
    build(tmp_path, base_color=leaf, opacity=leaf, roughness=leaf)
    for socket, value in {"Base Color": 0.216, "Alpha": 1, "Roughness": 0.502}.items():
        show_input("Floor", socket)
        assert shoot((4, 4), 1).mean() == pytest.approx(value, abs=0.005)


def test_what_cannot_be_known_is_asked_and_what_is_wrong_is_named(tmp_path):
    save_map(tmp_path / "Mur_BaseColor.png", (1, 0, 0))
    grey = save_map(tmp_path / "Mur_Normal.png", (0.5, 0.5, 0.5))
    (tmp_path / "Mur_Height.png").write_bytes(b"cut short")
    given = {"texture_dir": str(tmp_path), "named_paths": [tmp_path]}
    checked = succeed("validate_texture_set", **given)
    assert (checked["is_ready"], len(checked["problems"]), len(checked["questions"])) == (False, 2, 1)
    assert "OPENGL or DIRECTX" in refused(BUILD, object_name="Cube", **given)
    given |= {"normal_convention": "DIRECTX", "object_name": "Cube"}
    assert "Mur_Height.png is damaged" in refused(BUILD, **given)
    assert not [image for image in bpy.data.images if image.source == "FILE"]
    assert "packed_layout" in refused(BUILD, packed_map=grey, **given)
    assert "twice" in refused(BUILD, packed_map=grey, packed_layout="ORM", glossiness=grey, **given)
    assert "twice" in refused(BUILD, packed_map=grey, packed_layout={"R": "ao", "G": "occlusion"}, **given)
    assert "texture_size_m" in refused(BUILD, coordinate_space="WORLD", **given)
    assert "tiling" in refused(BUILD, texture_size_m=1, tiling=4, **given)
    save_map(tmp_path / "Sol_BaseColor.png", (1, 0, 0))
    assert "'Mur', 'Sol'" in refused(BUILD, **given)


@pytest.mark.parametrize(("unit", "scale"), [(1, 1), (0.01, 4)])
def test_displacement_is_in_metres(tmp_path, unit, scale):
    floor(unit)
    bpy.data.objects["Floor"].scale *= scale
    bpy.context.scene.render.film_transparent = True
    build(tmp_path, height=save_map(tmp_path / "ridge.png", [[0] * 8 + [1] * 16 + [0] * 8] * 32))
    assert done("configure_displacement", object_name="Floor", height_m=0.5, midlevel=0)["faces"] == 256
    view_from((20, 0, 0), width=2)
    rows = np.flatnonzero(shoot((4, 64), alpha=True)[:, 2] > 0.5)
    assert (rows[0], rows[-1]) == (16, 31)
    assert "replace_existing" in refused("configure_displacement", object_name="Floor", noise_size_m=1)
    again = done("configure_displacement", object_name="Floor", noise_size_m=1, replace_existing=True, method="BUMP")
    assert (again["faces"], shoot((4, 64), alpha=True).max()) == (1, 0)


@pytest.mark.parametrize("pattern", ["NOISE", "PORES", "BRUSHED"])
def test_micro_detail_lies_on_top_of_the_normal_map(tmp_path, pattern):
    floor()
    sun_from((1, 2, 2))
    build(tmp_path, normal=save_map(tmp_path / "a_nor_gl.png", hill()))
    plain = shoot()[..., 0]
    done("add_micro_surface_detail", object_name="Floor", feature_size_mm=150, depth_mm=12, pattern=pattern)
    detailed = shoot()[..., 0]
    assert np.abs(detailed - plain).mean() > 0.01
    assert np.corrcoef(plain.ravel(), detailed.ravel())[0, 1] > 0.85


def test_micro_detail_is_seeded_and_the_same_at_any_scale():
    pictures = []
    for unit, scale, seed in ((1, 1, 1), (0.01, 2, 1), (1, 1, 2)):
        bpy.ops.wm.read_factory_settings()
        floor(unit)
        sun_from((1, 2, 2))
        bpy.data.objects["Floor"].scale *= scale
        done("add_micro_surface_detail", object_name="Floor", feature_size_mm=300, depth_mm=40, seed=seed)
        pictures.append(shoot())
    assert np.abs(pictures[0] - pictures[1]).mean() < 0.003 < 0.03 < np.abs(pictures[0] - pictures[2]).mean()


def test_dust_settles_only_on_what_faces_up():
    empty_stage()
    matte("CUBE", "Box", size=2, rotation=[90, 0, 0])
    done("set_color", object_name="Box", color="black")
    done("add_surface_imperfections", object_name="Box", dust=1, dust_color="red")
    show_input("Box", "Base Color")
    reds = []
    for side in ((0, 0, 5), (0, -5, 0), (0, 0, -5)):
        view_from(side, width=1.8)
        reds.append(shoot((8, 8), 1)[..., 0].mean())
    assert reds == pytest.approx([1, 0, 0], abs=0.01)


@pytest.mark.parametrize("wear", ["scratches", "grain"])
def test_wear_varies_the_gloss_and_spares_a_twin(wear):
    floor()
    done("set_material", object_name="Floor", roughness=0.2)
    add_twin("Floor")
    bpy.data.objects["Twin"].hide_render = True
    done("add_surface_imperfections", object_name="Floor", scale_mm=200, **{wear: 1})
    show_input("Floor", "Roughness")
    assert np.ptp(shoot((64, 64), 1)) > 0.3
    assert not shader_of("Twin").inputs["Roughness"].is_linked


def test_detail_that_cannot_be_made_is_refused():
    assert "at least one" in refused("add_surface_imperfections", object_name="Cube")
    assert "height or noise_size_m" in refused("configure_displacement", object_name="Cube")
    assert "no surface" in refused("add_micro_surface_detail", object_name="Camera")
    done("create_text", text="Hi", name="Sign")
    assert "Only a mesh" in refused("configure_displacement", object_name="Sign", noise_size_m=1)


def test_one_undo_takes_back_each_change(tmp_path):
    save_map(tmp_path / "a_diff.png", (1, 0, 0))
    assert_one_undo_takes_back(BUILD, object_name="Cube", texture_dir=str(tmp_path), named_paths=[tmp_path])
    assert_one_undo_takes_back("configure_displacement", object_name="Cube", noise_size_m=0.2)
    assert_one_undo_takes_back("add_micro_surface_detail", object_name="Cube")
    assert_one_undo_takes_back("add_surface_imperfections", object_name="Cube", scratches=1, grain=1, dust=1)
