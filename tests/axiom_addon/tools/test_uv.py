import math

import bpy
import numpy as np
import pytest
from mathutils.geometry import area_tri
from PIL import Image, ImageDraw
from support.fingerprint import fingerprint
from support.node_scenes import add_twin, final_mesh, link_a_cube, put_away
from support.steps import done, refused, undo

pytestmark = pytest.mark.usefixtures("scene")


def uv_faces(name, layer=0):
    mesh = bpy.data.objects[name].data
    return [np.array([mesh.uv_layers[layer].uv[i].vector for i in face.loop_indices]) for face in mesh.polygons]


def edge_densities(name):
    """UV length per unit of the world, along each side of each face."""
    mesh, matrix = final_mesh(name), bpy.data.objects[name].matrix_world
    uvs, points = mesh.uv_layers[0].uv, [matrix @ mesh.vertices[loop.vertex_index].co for loop in mesh.loops]
    sides = [(face.loop_indices[i - 1], loop) for face in mesh.polygons for i, loop in enumerate(face.loop_indices)]
    return np.array([(uvs[a].vector - uvs[b].vector).length / (points[a] - points[b]).length for a, b in sides])


def is_packed(*names):
    """Inside the square, and with no pixel of a small texture in two faces."""
    faces, covered = [face for name in names for face in uv_faces(name)], np.zeros((256, 256), int)
    for face in faces:
        picture, middle = Image.new("1", (256, 256)), face.mean(axis=0)
        ImageDraw.Draw(picture).polygon(((middle + (face - middle) * 0.8) * 256).ravel().tolist(), fill=1)
        covered += np.array(picture)
    return covered.max() == 1 and all(face.min() >= 0 and face.max() <= 1 for face in faces)


def signed_areas(name):
    return np.array([(f[:, 0] * np.roll(f[:, 1], -1) - f[:, 1] * np.roll(f[:, 0], -1)).sum() for f in uv_faces(name)])


def bare(kind, **more):
    done("create_object", type=kind, name="It", location=[5, 0, 0], **more)
    layers = bpy.data.objects["It"].data.uv_layers
    layers.remove(layers[0])


@pytest.mark.parametrize("method", ["SMART", "CUBE", "SEAMS"])
def test_a_box_with_unapplied_scale_is_unwrapped_without_stretch(method):
    bare("CUBE")
    done("transform_object", object_name="It", scale=[4, 1, 0.5], rotation=[10, 20, 30])
    result = done("unwrap_object", object_name="It", method=method)
    densities = edge_densities("It")
    assert densities.max() / densities.min() == pytest.approx(1, abs=0.01) == result["stretch"]
    assert (result["islands"], result["unmapped_share"], (signed_areas("It") > 0).all()) == (6, 0, True)
    assert method == "CUBE" or is_packed("It")


@pytest.mark.parametrize(("kind", "method"), [("PLANE", "PLANAR"), ("CUBE", "CUBE"), ("CYLINDER", "CYLINDER")])
def test_a_tile_size_is_in_metres(kind, method):
    bpy.context.scene.unit_settings.scale_length = 0.01
    bare(kind)
    done("unwrap_object", object_name="It", method=method, tile_size=0.5)
    assert np.allclose(edge_densities("It"), 1 / 50, rtol=0.01)
    assert (signed_areas("It") > 0).all()


def test_a_sphere_has_no_face_across_its_seam():
    bare("SPHERE", segments=16)
    result = done("unwrap_object", object_name="It", method="SPHERE")
    assert max(np.ptp(face[:, 0]) for face in uv_faces("It")) == pytest.approx(1 / 16, abs=1e-4)
    assert (result["islands"], (signed_areas("It") > 0).all()) == (1, True)


def test_lettering_is_not_backwards_on_a_mirrored_object():
    bpy.data.objects["Cube"].scale.x = -1
    done("unwrap_object", object_name="Cube", method="CUBE")
    assert (signed_areas("Cube") < 0).all()


def test_seams_are_followed_and_a_closed_shape_needs_them():
    bare("SPHERE", segments=16)
    assert "seams" in refused("unwrap_object", object_name="It", method="SEAMS")
    mesh = bpy.data.objects["It"].data
    equator = [edge.index for edge in mesh.edges if all(abs(mesh.vertices[i].co.z) < 1e-4 for i in edge.vertices)]
    assert done("unwrap_object", object_name="It", method="SEAMS", seam_edges=equator)["islands"] == 2


def test_what_a_projection_misses_is_said():
    result = done("unwrap_object", object_name="Cube", method="PLANAR", margin=0.1)
    assert result["unmapped_share"] == pytest.approx(2 / 3, abs=1e-3)
    assert "streaks" in result["note"]
    assert "margin" in result["note"]


def test_edit_mode_the_selection_and_other_maps_are_left_as_found():
    bpy.context.scene.tool_settings.use_uv_select_sync = False
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    before, old = fingerprint(), done("measure_texel_density")
    done("unwrap_object", object_name="Cube", uv_map_name="Lightmap")
    done("pack_uv_islands", uv_map_name="Lightmap")
    done("set_texel_density", pixels_per_metre=100, uv_map_name="Lightmap")
    assert (fingerprint(), done("measure_texel_density")) == (before, old)
    assert done("measure_texel_density", uv_map_name="Lightmap")["range"] == pytest.approx([100, 100])
    assert not bpy.context.scene.tool_settings.use_uv_select_sync


def test_a_shared_mesh_is_copied_and_undo_shares_it_again():
    add_twin("Cube")
    bpy.ops.ed.undo_push()
    before = uv_faces("Twin")
    done("unwrap_object", object_name="Cube")
    assert (np.allclose(uv_faces("Twin"), before), np.allclose(uv_faces("Cube"), before)) == (True, False)
    assert undo()
    assert bpy.data.objects["Cube"].data.users == 2


def test_undo_brings_the_old_uvs_back():
    before = uv_faces("Cube")
    done("set_texel_density", pixels_per_metre=999)
    assert not np.allclose(uv_faces("Cube"), before)
    assert undo()
    assert np.allclose(uv_faces("Cube"), before)


def test_stacked_islands_of_several_objects_are_packed_at_one_density():
    bare("CUBE")
    done("transform_object", object_name="It", scale=[0.5, 0.5, 0.5])
    for name in ("Cube", "It"):
        done("unwrap_object", object_name=name, method="CUBE")
    assert not is_packed("Cube")
    result = done("pack_uv_islands", object_names=["Cube", "It"])
    assert is_packed("Cube", "It")
    assert np.allclose(edge_densities("Cube"), edge_densities("It"), rtol=0.01)
    faces = uv_faces("Cube") + uv_faces("It")
    assert 0.6 < result["coverage"] == pytest.approx(sum(2 * area_tri(*face[:3]) for face in faces), abs=1e-3)


def test_density_is_measured_from_world_areas_and_the_image():
    assert done("measure_texel_density")["range"] == [128, 128]
    bpy.context.scene.unit_settings.scale_length = 2
    bpy.data.objects["Cube"].scale = (2, 2, 2)
    node = bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new("Wood", 64, 64)
    measured = done("measure_texel_density", object_names=["Cube"])["objects"][0]
    assert (measured["pixels_per_metre"], measured["area_m2"], measured["texture_size"]) == (2, 384, 64)


def test_density_is_set_on_each_object_and_island():
    done("create_object", type="CUBE", name="Small", size=0.5, location=[5, 0, 0])
    done("unwrap_object", object_name="Cube")
    mesh = bpy.data.objects["Cube"].data
    for index in mesh.polygons[0].loop_indices:
        mesh.uv_layers[0].uv[index].vector *= 0.5
    bpy.data.objects["Small"].modifiers.new("Array", "ARRAY")
    result = done("set_texel_density", object_names=["Cube", "Small"], pixels_per_metre=512, texture_size=2048)
    assert np.allclose([*edge_densities("Cube"), *edge_densities("Small")], 0.25, rtol=1e-3)
    assert result["range"] == pytest.approx([512, 512])


@pytest.mark.parametrize("how", ["hidden", "disabled", "excluded"])
def test_an_object_that_is_put_away_works_and_stays_away(how):
    put_away("Cube", how)
    assert done("unwrap_object", object_name="Cube")["islands"] == 6
    done("pack_uv_islands", object_names=["Cube"])
    assert done("set_texel_density", object_names=["Cube"], pixels_per_metre=50)["range"] == pytest.approx([50, 50])
    assert not bpy.data.objects["Cube"].visible_get()


def test_wrong_input_is_refused(tmp_path):
    link_a_cube(tmp_path)
    add_twin("Cube")
    bare("CUBE")
    bpy.data.objects["Twin"].scale = (0, 0, 0)
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Void", bpy.data.meshes.new("Void")))
    for name, word in (
        ("Cueb", "'Cube'"),
        ("Camera", "MESH"),
        ("Linked", "linked"),
        ("Twin", "no area"),
        ("Void", "no"),
    ):
        assert word in refused("unwrap_object", object_name=name)
        assert word in refused("pack_uv_islands", object_names=[name])
        assert word in refused("set_texel_density", object_names=[name], pixels_per_metre=1)
    assert done("measure_texel_density", object_names=["Linked"])["range"] == [128, 128]
    assert "unwrap_object" in refused("measure_texel_density", object_names=["It"])
    assert "'UVMap'" in refused("pack_uv_islands", object_names=["Cube"], uv_map_name="UVMop")
    assert "no edge 99" in refused("unwrap_object", object_name="Cube", method="SEAMS", seam_edges=[99])
    assert "finite" in refused("unwrap_object", object_name="Cube", margin=math.nan)
    assert "from" in refused("set_texel_density", pixels_per_metre=0)
