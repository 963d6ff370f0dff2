import bpy
import numpy as np
import pytest
from PIL import Image
from support.node_scenes import add_twin
from support.pixels import front_view
from support.steps import done, refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def mean(picture):
    return picture.reshape(-1, 3).mean(axis=0)


def textured(tmp_path, content, name="木 目.png", **arguments):
    Image.fromarray(np.array(content, "u1")).save(path := tmp_path / name)
    return done("assign_image_texture", object_name="Cube", path=str(path), named_paths=[path], **arguments)


def test_a_new_material_renders_on_what_it_is_assigned_to_and_nothing_else():
    add_twin("Cube")
    assert done("create_material", name="Material", color="blue")["name"] == "Material.001"
    done("assign_material", material_name="Material.001", object_names=["Cube"])
    red, _, blue = mean(front_view())
    assert (red < 0.1, blue > 0.8, bpy.data.objects["Twin"].active_material.name) == (True, True, "Material")
    assert succeed("get_material", material_name="Material.001")["materials"][0]["objects"] == ["Cube"]


def test_only_the_faces_asked_for_take_a_material():
    succeed("create_object", type="CUBE", name="Box", location=[5, 0, 0])
    done("create_material", name="Lid", color="red")
    assert done("assign_material", material_name="Lid", object_names=["Box"], direction="TOP")["faces"] == 1
    box = bpy.data.objects["Box"]
    assert [face.normal.z for face in box.data.polygons if box.material_slots[face.material_index].material] == [1]


def test_a_glow_lights_itself_in_its_own_colour_and_spares_a_twin():
    add_twin("Cube")
    done("set_material", object_name="Cube", color="lime", emission_strength=1)
    assert list(mean(front_view(sky=0))) == pytest.approx([0, 1, 0], abs=0.05)
    assert "emission" not in succeed("get_material", object_name="Twin")["materials"][0]


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"transmission": 1, "color": "white"}])
def test_what_is_behind_shows_through(settings):
    succeed("create_object", type="CUBE", name="Wall", size=[9, 0.1, 9], location=[0, 3, 0])
    done("create_material", name="Red", color="red", emission_strength=1, object_names=["Wall"])
    done("set_material", material_name="Material", **settings)
    red, green, _ = mean(front_view(sky=0))
    assert (red > 0.7, green < 0.05) == (True, True)


def test_metal_and_roughness_replace_their_textures():
    tree = bpy.data.materials["Material"].node_tree
    (shader := tree.nodes["Principled BSDF"]).name = "プリンシプルBSDF"
    tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[0], shader.inputs["Roughness"])
    assert succeed("get_material", object_name="Cube")["materials"][0]["roughness"] == "from a node"
    assert "replaced" in done("set_material", object_name="Cube", metallic=1, roughness=0, color="gold")["note"]
    assert list(mean(front_view())) == pytest.approx([1, 0.68, 0], abs=0.05)  # A mirror of the white sky.


def test_an_image_shows_with_or_without_a_uv_map(tmp_path):
    assert textured(tmp_path, [[[255, 0, 0]] * 4] * 2)["pixels"] == [4, 2]
    assert mean(front_view()) == pytest.approx([1, 0, 0], abs=0.1)
    mesh = bpy.data.objects["Cube"].data
    mesh.uv_layers.remove(mesh.uv_layers[0])
    assert "six sides" in textured(tmp_path, [[[0, 0, 0]] * 8] * 8 + [[[255] * 3] * 8] * 8, "stripes.png")["note"]
    assert front_view().std() > 0.3


@pytest.mark.parametrize("role", ["ROUGHNESS", "METALLIC", "NORMAL", "BUMP", "ALPHA"])
def test_one_file_serves_as_colour_and_as_data(tmp_path, role):
    textured(tmp_path, [[[128, 128, 255]]])
    (material,) = textured(tmp_path, [[[128, 128, 255]]], role=role)["materials"]
    assert sorted(image["color_space"] for image in material["images"]) == ["Non-Color", "sRGB"]


@pytest.mark.parametrize(("content", "mentions"), [(b"", "empty"), (b"\x89PNG\r\n", "damaged"), (None, "wood.png")])
def test_a_bad_image_is_refused(tmp_path, content, mentions):
    (tmp_path / "wood.png").write_bytes(content or b"")
    path = tmp_path / ("wod.png" if content is None else "wood.png")
    assert mentions in refused("assign_image_texture", object_name="Cube", path=str(path), named_paths=[tmp_path])


def test_a_vertex_gradient_renders_from_bottom_to_top():
    add_twin("Cube")
    done("add_vertex_color", object_name="Cube", color="red", to_color="blue")
    picture = front_view()
    assert (mean(picture[0]).argmax(), mean(picture[-1]).argmax()) == (0, 2)
    assert not bpy.data.objects["Twin"].data.color_attributes


@pytest.mark.parametrize("style", ["WOOD", "METAL", "GLASS", "STONE", "FABRIC", "PLASTIC"])
def test_a_procedural_material_has_its_colour(style):
    done("colorize_from_scratch", style=style, object_names=["Cube"], color="#2060d0")
    picture = front_view()
    assert mean(picture)[2] > 2 * mean(picture)[0]
    assert picture[..., 2].std() > 0.03 or style not in ("WOOD", "STONE")


@pytest.mark.parametrize(("size", "grain"), [([3, 2, 2], 1), ([2, 2, 3], 0)])
def test_wood_grain_runs_along_the_part(size, grain):
    succeed("delete_objects", object_names=["Cube"])
    succeed("create_object", type="CUBE", name="Beam", size=size)
    done("colorize_from_scratch", style="WOOD", object_names=["Beam"], scale=4)
    picture = front_view()[..., 0]
    assert np.abs(np.diff(picture, axis=grain)).mean() < np.abs(np.diff(picture, axis=1 - grain)).mean() / 1.5


@pytest.mark.parametrize(
    ("tool", "arguments", "mentions"),
    [
        ("set_material", {"object_name": "Cube"}, "something to set"),
        ("set_material", {"object_name": "Cube", "roughness": 50}, "0 to 1"),
        ("assign_material", {"material_name": "Materal"}, "'Material'"),
        ("colorize_from_scratch", {"style": "WOOD", "object_names": ["Camera"]}, "no surface"),
        ("add_vertex_color", {"object_name": "Cube", "color": "red", "name": "position"}, "another name"),
    ],
)
def test_bad_input_gets_a_clear_error(tool, arguments, mentions):
    assert mentions in refused(tool, **arguments)
