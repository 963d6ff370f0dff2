import bpy
import numpy as np
import OpenEXR
import pytest
from PIL import Image
from support.fingerprint import fingerprint
from support.shots import empty_stage, matte
from support.steps import done, refused

pytestmark = pytest.mark.usefixtures("scene")


def bake(path, **arguments):
    given = {"object_name": "Low", "resolution": 32, "samples": 1, "margin": 0} | arguments
    return done("bake_texture", output_path=str(path), named_paths=[path], **given)


def pyramid_over_plane(unit):
    """The pyramid is 0.5 m high and 2 m wide. The plane gets its size from its scale, which rays must allow for."""
    empty_stage(unit)
    matte("PLANE", "Low", size=0.5)
    bpy.data.objects["Low"].scale *= 4
    mesh = bpy.data.meshes.new("High")
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 0.5)]) / unit
    mesh.from_pydata(corners.tolist(), [], [(side, (side + 1) % 4, 4) for side in range(4)])
    bpy.context.scene.collection.objects.link(high := bpy.data.objects.new("High", mesh))
    high.hide_render = high.hide_viewport = True


def slopes(picture):
    """At the right, left, top and bottom."""
    return np.array([picture[row, column, :3] for row, column in ((16, 28), (16, 3), (3, 16), (28, 16))]) * 2 - 1


PYRAMID = np.array([(1, 0, 2), (-1, 0, 2), (0, 1, 2), (0, -1, 2)]) / 5**0.5


def test_a_baked_normal_map_holds_the_detailed_mesh(tmp_path):
    pyramid_over_plane(1)
    before = fingerprint()
    result = bake(path := tmp_path / "relief é.png", source_object_names=["High"])
    picture = np.array(Image.open(path)) / 255
    assert slopes(picture) == pytest.approx(PYRAMID, abs=0.01)
    assert picture[15, 17, :3] * 2 - 1 == pytest.approx(PYRAMID[0], abs=0.01)  # The tip is within reach unasked.
    assert (fingerprint() == before, result["normal_convention"], "note" in result) == (True, "OPENGL", False)
    assert "overwrite" in refused("bake_texture", object_name="Low", output_path=str(path), named_paths=[path])


def test_rays_start_as_far_out_as_asked_and_directx_flips_green(tmp_path):
    pyramid_over_plane(0.01)
    (path := tmp_path / "relief.exr").write_bytes(b"old")
    rays = {"source_object_names": ["High"], "cage_extrusion_m": 0.25}
    result = bake(path, normal_convention="DIRECTX", overwrite=True, **rays)
    picture = next(iter(OpenEXR.File(str(path)).channels().values())).pixels
    assert slopes(picture) == pytest.approx(PYRAMID * (1, -1, 1), abs=0.01)
    reached = picture[16, 16:, 0] > 0.6
    assert reached.tolist() == [False] * 8 + [True] * 8  # Only the half that is below 0.25 m.
    assert "cage_extrusion_m" in result["note"]


def test_the_colour_of_a_metal_is_baked_through_a_cage(tmp_path):
    pyramid_over_plane(1)
    done("create_material", name="Gold", color="#c08040", metallic=1, object_names=["High"])
    done("create_object", type="PLANE", name="Cage", size=2, location=[0, 0, 0.6])
    bake(path := tmp_path / "color.png", bake_type="BASE_COLOR", source_object_names=["High"], cage_object_name="Cage")
    assert np.abs(np.array(Image.open(path))[2:-2, 2:-2, :3] - np.array([0xC0, 0x80, 0x40])).max() <= 1


@pytest.mark.full
@pytest.mark.parametrize(("kind", "wanted"), [("BASE_COLOR", (0.75, 0, 0.25)), ("METALLIC", (0.25,) * 3)])
def test_mixed_shaders_are_baked_by_their_shares(tmp_path, kind, wanted):
    empty_stage()
    matte("PLANE", "Low")
    tree, group = bpy.data.objects["Low"].active_material.node_tree, bpy.data.node_groups.new("Metal", "ShaderNodeTree")
    red, blue = (each.nodes.new("ShaderNodeBsdfPrincipled") for each in (tree, group))
    red.inputs[0].default_value, blue.inputs[0].default_value = (1, 0, 0, 1), (0, 0, 1, 1)
    blue.inputs["Metallic"].default_value = 1
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    group.links.new(blue.outputs[0], group.nodes.new("NodeGroupOutput").inputs[0])
    kinds = ("Group", "BsdfTransparent", "Emission", "MixShader", "MixShader", "AddShader")
    metal, clear, glow, mix, cutout, glowing = (tree.nodes.new(f"ShaderNode{name}") for name in kinds)
    metal.node_tree, mix.inputs[0].default_value = group, 0.25
    for node, sides in ((mix, (red, metal)), (cutout, (clear, mix)), (glowing, (glow, cutout))):
        for side, socket in zip(sides, node.inputs[:][-2:], strict=True):
            tree.links.new(side.outputs[0], socket)
    tree.links.new(glowing.outputs[0], tree.get_output_node("ALL").inputs[0])
    bake(path := tmp_path / "mixed.exr", bake_type=kind)
    assert next(iter(OpenEXR.File(str(path)).channels().values())).pixels[16, 16, :3] == pytest.approx(wanted, abs=0.01)


def test_occlusion_ignores_fog_and_gobos(tmp_path):
    empty_stage()
    matte("PLANE", "Low", size=2)
    done("add_gobo")
    done("add_fog")
    matte("CUBE", "Block", size=[1, 4, 1], location=[1, 0, 0.55])
    bake(path := tmp_path / "ao.png", bake_type="AO", samples=16)
    picture = np.array(Image.open(path))[..., 0] / 255
    assert (picture[:, :4].mean() > 0.85, picture[:, -4:].mean() < 0.15) == (True, True)


def test_a_bake_that_cannot_work_is_refused_before_it_starts(tmp_path):
    given = {"object_name": "Cube", "named_paths": [tmp_path], "output_path": str(tmp_path / "new" / "a.png")}
    done("create_object", type="SPHERE", name="Ball", location=[5, 0, 0])
    assert "own source" in refused("bake_texture", source_object_names=["Cube"], **given)
    assert "source_object_names" in refused("bake_texture", cage_extrusion_m=1, **given)
    assert "same faces" in refused("bake_texture", source_object_names=["Ball"], cage_object_name="Ball", **given)
    assert "apart" in refused("bake_texture", source_object_names=["Ball"], **given)
    assert ".png" in refused("bake_texture", **given | {"output_path": str(tmp_path / "a.jpg")})
    mesh = bpy.data.objects["Cube"].data
    mesh.uv_layers.remove(mesh.uv_layers[0])
    assert "unwrap_object" in refused("bake_texture", **given)
    assert not list(tmp_path.iterdir())
