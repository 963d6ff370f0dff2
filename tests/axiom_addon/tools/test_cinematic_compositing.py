import bpy
import numpy as np
import OpenEXR
import pytest
from support.shots import empty_stage, matte, shoot, view_from
from support.steps import done, refused, succeed

pytestmark = pytest.mark.usefixtures("scene")
NEUTRAL = {"bloom": 0, "vignette": 0, "contrast": 1}


def graded(size=(16, 16), **look):
    done("setup_cinematic_compositor", **NEUTRAL | look)
    return shoot(size, 1)


def compositor():
    scene = bpy.context.scene
    return scene.compositing_node_group if hasattr(scene, "compositing_node_group") else scene.node_tree


def test_the_grade_does_what_each_setting_says():
    empty_stage(sky=0.72)
    assert graded() == pytest.approx(np.full((16, 16, 3), 0.72), abs=0.002)
    assert graded(contrast=1.5).mean() == pytest.approx(0.18 * 4**1.5, abs=0.005)
    assert graded(tint=[1, 0.5, 0.25])[8, 8] == pytest.approx([0.72, 0.36, 0.18], abs=0.002)
    assert np.ptp(graded(tint="red", saturation=0)) < 0.002
    assert [group.name for group in bpy.data.node_groups if group != compositor()] == ["Cinematic Look"]


@pytest.mark.parametrize("size", [(160, 68), (200, 300)])
def test_the_vignette_fits_any_picture(size):
    empty_stage(sky=1)
    picture = graded(size, vignette=0.5)[..., 0]
    assert picture[size[1] // 2, size[0] // 2] == pytest.approx(1, abs=0.01)
    assert picture[[0, 0, -1, -1], [0, -1, 0, -1]] == pytest.approx([0.53] * 4, abs=0.04)
    assert np.abs(picture - picture[::-1, ::-1]).max() < 0.03


def test_bloom_spreads_only_what_is_brighter_than_white():
    empty_stage(sky=0.2)
    assert graded((64, 64), bloom=1).mean() == pytest.approx(0.2, abs=0.002)
    done("create_object", type="PLANE", name="Bulb", size=0.25)
    done("create_material", name="Bulb", color="white", emission_strength=20, object_names=["Bulb"])
    view_from((0, 0, 5), width=2)
    none, some, full = (graded((64, 64), bloom=bloom)[32, 38, 0] - 0.2 for bloom in (0, 0.25, 1))
    assert (abs(none) < 0.002, full > 0.1, some / full) == (True, True, pytest.approx(0.25, abs=0.03))


def test_fringes_show_at_edges_and_transparency_is_kept():
    empty_stage(sky=1)
    matte("PLANE", "Card", size=1.5)
    view_from((0, 0, 5), width=2)
    bpy.context.scene.render.film_transparent = True
    picture = graded((64, 64), chromatic_aberration=1, bloom=0.2, vignette=0.3, contrast=1.1, saturation=0.9)
    assert np.abs(picture[..., 0] - picture[..., 2]).max() > 0.1
    alpha = shoot((64, 64), 1, alpha=True)
    assert (alpha[32, 32], alpha[2, 2]) == pytest.approx((1, 0), abs=0.01)


def test_the_grade_comes_after_the_artists_nodes():
    empty_stage(sky=0.2)
    succeed(
        "edit_node_tree", tree_type="COMPOSITOR", edits=[{"op": "ADD", "type": "CompositorNodeInvert", "name": "Mine"}]
    )
    tree = compositor()
    (link,) = (link for link in tree.links if link.to_node.type in ("COMPOSITE", "GROUP_OUTPUT"))
    source, end, mine = link.from_socket, link.to_socket, tree.nodes["Mine"]
    tree.links.new(source, mine.inputs["Color"])
    tree.links.new(mine.outputs[0], end)
    places = {node.name: node.location[:] for node in tree.nodes}
    graded(tint="blue")
    assert graded(tint=[1, 0.5, 0])[8, 8] == pytest.approx([0.8, 0.4, 0], abs=0.002)
    assert {name: compositor().nodes[name].location[:] for name in places} == places
    assert len(compositor().nodes) == len(places) + 1


def test_a_multilayer_file_holds_the_passes_and_aovs(tmp_path):
    empty_stage(sky=1)
    matte("PLANE", "Left", size=1, location=[-0.5, 0, 1])
    matte("PLANE", "Right", size=1, location=[0.5, 0, 0])
    view_from((0, 0, 5), width=2)
    done("set_render_settings", width=16, height=16, samples=2)
    done("setup_cinematic_compositor")
    aovs = [
        {"name": "Masqué", "object_names": ["Left"], "value": 0.25},
        {"name": "Team", "object_names": ["Right"], "color": [0.1, 0.2, 0.3]},
    ]
    done("configure_render_passes", passes=["DEPTH", "NORMAL", "DIFFUSE_COLOR", "CRYPTOMATTE_OBJECT"], aovs=aovs)
    result = done("render_multilayer_exr", output_path=str(path := tmp_path / "plan 1.exr"), named_paths=[path])
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    found = {name: channel.pixels for part in parts for name, channel in part.channels.items()}
    assert {f"{layer}.{part}" for layer, parts in result["layers"].items() for part in parts} == found.keys()
    wanted = {"Depth.Z": (4, 5), "Normal.Z": (1, 1), "Masqué.X": (0.25, 0), "Team.B": (0, 0.3), "Combined.A": (1, 1)}
    seen = np.array([found[f"ViewLayer.{name}"][8, [4, 12]] for name in wanted])
    assert seen == pytest.approx(np.array(list(wanted.values())), abs=0.001)
    identities = next(pixels for name, pixels in found.items() if name.lower().endswith("cryptoobject00.r"))
    assert identities[8, 4] != identities[8, 12]
    assert bpy.context.scene.render.image_settings.file_format == "PNG"


def test_a_pass_that_cannot_be_made_is_refused(tmp_path):
    assert "EEVEE has no UV" in refused("configure_render_passes", passes=["MIST", "UV"])
    done("set_render_settings", engine="CYCLES")
    assert "motion blur" in refused("configure_render_passes", passes=["VECTOR"], motion_blur=True)
    assert "own passes" in refused("configure_render_passes", passes=["DEPTH"], aovs=[{"name": "Depth"}])
    assert "both" in refused("configure_render_passes", passes=["DEPTH"], passes_off=["Z"])
    layer = bpy.context.view_layer
    assert not (layer.aovs or layer.use_pass_mist or bpy.context.scene.render.use_motion_blur)
    assert ".exr" in refused("render_multilayer_exr", output_path=str(tmp_path / "a.png"), named_paths=[tmp_path])
