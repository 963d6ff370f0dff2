"""Colliders, levels of detail, and the other tools that mend a delivery."""

import bmesh
import bpy
import numpy as np
import pytest
from axiom.axiom_addon.evaluation.task import all_tasks
from mathutils import Matrix
from support import awkward
from support.drawn import drawn_box, drawn_points
from support.export_scenes import glb_json
from support.steps import done, refused, succeed
from support.web_models import empty_scene, picture, rigged, sound, textured


@pytest.fixture(autouse=True)
def nothing():
    empty_scene()


def volume_of(item):
    """Also makes sure that the mesh is closed and convex, with its faces turned outwards."""
    bm = bmesh.new()
    bm.from_mesh(item.data)
    assert all(edge.is_manifold and edge.calc_face_angle_signed() > -1e-3 for edge in bm.edges)
    return bm.calc_volume(signed=True)


def arch():
    """Two posts and a beam in one piece: 7 cubic metres, in a hull of 9."""
    item = sound("Arch")
    outline = [(0, 0), (1, 0), (1, 2), (2, 2), (2, 0), (3, 0), (3, 3), (0, 3)]
    sides = [(i, i + 8, (i + 1) % 8 + 8, (i + 1) % 8) for i in range(8)]
    item.data.clear_geometry()
    item.data.from_pydata([(x, y, z) for y in (0, 1) for x, z in outline], [], [*sides, range(8), range(15, 7, -1)])
    return item


def test_a_hull_fits_its_model_and_is_replaced_by_the_next():
    item = awkward.turned(sound("Ball", "uv_sphere"), (1, 2, 3))
    done("add_collider", object_names=["Ball"], engine="UNREAL", shape="BOX")
    assert volume_of(item.children[0]) == pytest.approx(8, rel=1e-3)
    done("add_collider", object_names=["Ball", "UCX_Ball_00"], engine="GODOT", max_vertices=64)
    (collider,) = item.children
    assert (collider.name, collider.hide_render, len(bpy.data.meshes)) == ("Ball_00-convcolonly", True, 2)
    assert (len(collider.data.vertices), 3.6 < volume_of(collider) < 4.19) == (64, True)
    assert drawn_box(collider.name) == pytest.approx(drawn_box("Ball"), abs=0.15)


def test_parts_leave_an_arch_open():
    item = arch()
    done("add_collider", object_names=["Arch"], engine="UNREAL", max_parts=8)
    assert (len(item.children), sum(map(volume_of, item.children))) == (3, pytest.approx(7))


def test_parts_leave_a_ring_open_and_a_cone_whole():
    ring, cone = sound("Ring", "torus"), sound("Cone", "cone", location=(5, 0, 0))
    done("add_collider", object_names=["Ring", "Cone"], engine="GODOT", max_parts=8)
    assert (len(cone.children), sum(map(volume_of, ring.children))) == (1, pytest.approx(1.17, rel=0.2))
    assert not any(part.ray_cast((0, 0, 1), (0, 0, -1))[0] for part in ring.children)


def test_a_flat_model_gets_a_hull_with_volume_and_the_artists_own_stays():
    item = sound("Floor", "plane")
    sound("UCX_Floor_00").parent = item
    result = succeed("add_collider", object_names=["Floor"], engine="UNREAL")
    assert (result["objects"][0]["colliders"], len(item.children)) == (["UCX_Floor_01"], 2)
    assert volume_of(bpy.data.objects["UCX_Floor_01"]) > 0


def test_levels_keep_the_shape_the_materials_and_the_rig():
    item = sound("Ball", "uv_sphere")
    item.modifiers.new("Smooth", "SUBSURF").levels = 1
    rig = rigged(item, [0.5, 0.5])
    bpy.context.scene.frame_set(20)
    for _ in range(2):
        done("add_levels_of_detail", object_names=["Ball"], ratios=[0.5, 0.1])
    assert sorted(bpy.data.meshes.keys()) == ["Ball", "Ball_LOD1", "Ball_LOD2"]
    for level, ratio in zip(item.children, (0.5, 0.1), strict=True):
        assert len(level.data.loop_triangles) == pytest.approx(3_968 * ratio, rel=0.02)
        assert (level.active_material, level.find_armature(), len(level.data.uv_layers)) == (
            item.active_material,
            rig,
            1,
        )
        assert (level.name in drawn_points(), level.hide_render) == (False, True)
        level.hide_viewport = False
        assert drawn_box(level.name) == pytest.approx(drawn_box("Ball"), abs=0.05)


@pytest.mark.full
def test_edited_and_copied_companions_outlast_the_next_call():
    rigged(sound("Ball", "uv_sphere"), [0.5, 0.5])
    objects, calls = bpy.data.objects, {"add_collider": {"engine": "UNREAL"}, "add_levels_of_detail": {}}
    for tool, arguments in calls.items():
        done(tool, object_names=["Ball"], **arguments)
    bpy.context.scene.collection.objects.link(copy := objects["UCX_Ball_00"].copy())
    copy.name, copy.data = "UCX_Ball_01", copy.data.copy()
    objects["UCX_Ball_00"].data.vertices[0].co.z = 5
    objects["Ball_LOD1"].data.vertices[1].groups[0].weight = 0.25
    objects["Ball_LOD2"].hide_viewport = False
    bpy.ops.ed.undo_push()
    for tool, arguments in calls.items():
        assert "kept as" in succeed(tool, object_names=["Ball"], **arguments)["note"]
    objects = bpy.data.objects
    made = {"UCX_Ball_00", "UCX_Ball_01", "Ball_LOD1", "Ball_LOD2", "Ball_LOD3"}
    assert {child.name for child in objects["Ball"].children} == made | {"Kept (UCX_Ball_00)", "Kept (Ball_LOD1)"}
    assert objects["Kept (UCX_Ball_00)"].data.vertices[0].co.z == 5
    assert objects["Kept (Ball_LOD1)"].data.vertices[1].groups[0].weight == 0.25


def test_what_cannot_be_made_is_refused():
    sound("Rock", "ico_sphere")
    assert "smaller" in refused("add_levels_of_detail", object_names=["Rock"], ratios=[0.2, 0.5])
    sound("Rock_LOD2")
    assert "Rock_LOD2" in refused("add_levels_of_detail", object_names=["Rock"])
    sound("Nothing").data.clear_geometry()
    assert "no faces" in refused("add_collider", object_names=["Nothing"], engine="UNITY")
    assert "Shorten" in refused("add_collider", object_names=[sound("N" * 60).name], engine="GODOT")


def test_fbx_gets_a_lod_group_with_its_collider_in_place(tmp_path):
    item = awkward.turned(sound("Rock", "ico_sphere", subdivisions=3))
    awkward.key(item, "location", {1: (4, 1, 2), 10: (6, 1, 2)})
    rigged(sound("Snake", "uv_sphere"), [0.5, 0.5]).animation_data_clear()
    succeed("add_levels_of_detail", object_names=["Rock", "Snake"], ratios=[0.5, 0.25])
    succeed("add_collider", object_names=["Rock"], engine="UNREAL")
    item.name = "SM_Rock"
    bpy.context.scene.frame_set(1)
    box, path = drawn_box("SM_Rock"), tmp_path / "rock.fbx"
    assert succeed("export_file", path=str(path), named_paths=[path])["left_out"] == []
    assert path.read_bytes().count(b"S\x08\x00\x00\x00LodGroup") >= 2
    empty_scene()
    bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    objects, levels = bpy.data.objects, [f"SM_Rock_LOD{number}" for number in range(3)]
    assert [child.name for child in objects["SM_Rock"].children] == levels
    assert [len(objects[name].data.loop_triangles) for name in levels] == [320, 160, 80]
    assert all(objects[f"Snake_LOD{number}"].find_armature() for number in range(3))
    for frame, shift in ((1, 0), (10, 2)):
        bpy.context.scene.frame_set(frame)
        for name in (*levels, "UCX_SM_Rock_LOD0_00"):
            assert drawn_box(name) == pytest.approx(box + np.array([shift, 0, 0]), abs=0.15)


@pytest.mark.full(keep_one_in=2)
@pytest.mark.parametrize(("target", "nodes"), [("GODOT", ["Rock", "Rock_00-convcolonly"]), ("WEB", ["Rock"])])
def test_gltf_gets_colliders_only_for_godot(target, nodes, tmp_path):
    sound("Rock", "ico_sphere")
    succeed("add_levels_of_detail", object_names=["Rock"])
    succeed("add_collider", object_names=["Rock"], engine="GODOT")
    path, arguments = tmp_path / "rock.glb", succeed("check_delivery", target=target)["export"]["arguments"]
    succeed("export_file", named_paths=[path], **arguments | {"path": str(path)})
    assert sorted(node["name"] for node in glb_json(path)["nodes"]) == nodes


def test_the_strongest_weights_are_kept_and_other_groups_stay():
    item = sound()
    rigged(item, [0.1, 0.4, 0.05, 0.2])
    item.vertex_groups.new(name="Pin").add(range(8), 0.01, "REPLACE")
    result = done("limit_bone_weights", object_names=["Crate"], max_influences=2)
    weights = {item.vertex_groups[entry.group].name: entry.weight for entry in item.data.vertices[3].groups}
    assert weights == pytest.approx({"Bone1": 2 / 3, "Bone3": 1 / 3, "Pin": 0.01})
    assert (result["trimmed_vertices"], result["largest_share_dropped"]) == (8, 0.2)
    assert "No rig" in refused("limit_bone_weights", object_names=[sound("Other").name])


def test_a_smaller_copy_has_unsaved_paint_and_outlasts_saving(tmp_path):
    image = textured(sound(), picture(tmp_path / "wood.png", (16, 8))).image
    image.pixels.foreach_set([0, 1, 0, 1] * 128)
    on_disk = (tmp_path / "wood.png").read_bytes()
    assert done("shrink_image", image_name="wood.png", max_size=4)["pixels"] == [4, 2]
    assert (image.size[:], image.is_dirty, (tmp_path / "wood.png").read_bytes()) == ((16, 8), True, on_disk)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "crate.blend"))
    bpy.ops.wm.revert_mainfile()
    small = bpy.data.materials["CratePaint"].node_tree.nodes["Image Texture"].image
    assert (small.pixels[:], "wood.png" in bpy.data.images) == ((0, 1, 0, 1) * 8, True)


def test_relinked_files_are_found_after_the_project_has_moved(tmp_path):
    (project := tmp_path / "here").mkdir()
    textured(item := sound(), picture(project / "near.png"))
    textured(item, picture(tmp_path / "far.png"), "Emission Color")
    assert "saved" in refused("relink_file", name="near.png")
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "crate.blend"), relative_remap=False)
    assert "no file" in refused("relink_file", name="near.png", path="//gone.png")
    done("relink_file", name="near.png")
    done("relink_file", name="far.png", pack=True)
    bpy.ops.wm.save_mainfile()
    (tmp_path / "far.png").unlink()
    bpy.ops.wm.open_mainfile(filepath=str(project.rename(tmp_path / "there") / "crate.blend"))
    assert [bpy.data.images[name].size[:] for name in ("near.png", "far.png")] == [(8, 8)] * 2


def test_overhangs_are_measured_above_the_bed():
    arch().data.transform(Matrix.Scale(0.01, 4))
    result = succeed("check_manifold", object_name="Arch")
    assert (result["overhang_mm2"], result["no_overhang_if_turned"]) == (100, [180, 0, 0])


def test_a_missing_file_is_searched_for_and_a_similar_one_is_never_taken(tmp_path):
    all_tasks()["pink_label"].prepare(tmp_path)
    final, image = tmp_path / "from client/final/label.png", bpy.data.images["label.png"]
    (twin := tmp_path / "textures/LABEL.png").write_bytes(final.read_bytes())
    image.filepath = "//old/label.png"
    assert "Several files" in refused("relink_file", name="label.png")
    assert done("relink_file", name="label.png", path="//from client")["path"] == "//from client/final/label.png"
    final.unlink()
    twin.unlink()
    assert "label_draft.png" in refused("relink_file", name="label.png")
