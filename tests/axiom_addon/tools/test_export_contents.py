"""What an export holds and leaves out, judged by the file's own JSON or by Blender's importers."""

from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.inspection.animation import action_curves
from axiom.axiom_addon.jobs.files import exporting
from axiom.axiom_addon.jobs.files.contents import match_names
from axiom.axiom_addon.jobs.files.reading_back import empty_scene
from hypothesis import given
from hypothesis import strategies as st
from support.export_scenes import add, character, cube, glb_json, glb_triangles, key, paint, scatter, yard
from support.steps import done, succeed

CLIPS = {"Walk": 1, "Jump": 0.433, "Grow": 2, "Grin": 0.5}
IMPORTERS = {
    ".fbx": bpy.ops.import_scene.fbx,
    ".obj": bpy.ops.wm.obj_import,
    ".stl": None,
    ".ply": bpy.ops.wm.ply_import,
    ".usdz": bpy.ops.wm.usd_import,
}
full = pytest.mark.full


@pytest.fixture(autouse=True)
def empty(scene):
    empty_scene()


def export(path, **arguments):
    result = done("export_file", path=str(path), named_paths=[path.parent], **arguments)
    left_out = {}
    for entry in result["left_out"]:
        left_out.setdefault(entry["what"], set()).update(entry["names"])
    return result, left_out


def load(path):
    """Imports the file into an empty scene, and returns its triangles."""
    if path.suffix == ".stl":  # Its importer drops triangles that repeat.
        return int.from_bytes(path.read_bytes()[80:84], "little")
    empty_scene()
    IMPORTERS[path.suffix](filepath=str(path))
    return sum(len(item.data.loop_triangles) for item in bpy.data.objects if item.type == "MESH")


@pytest.mark.parametrize("suffix", [".glb", *(pytest.param(suffix, marks=full(keep_one_in=5)) for suffix in IMPORTERS)])
def test_instances_arrive_and_the_rest_is_named(tmp_path, suffix):
    triangles = yard()
    result, left_out = export(path := tmp_path / f"yard{suffix}")
    in_file = glb_triangles(glb_json(path)) if suffix == ".glb" else load(path)
    assert result["holds"]["triangles"] == in_file == triangles
    assert result["holds"]["dimensions"] == pytest.approx([9, 7.6, 5.5], abs=0.01)
    assert left_out["objects"] == {"Hitbox", "Cutter", "Guide", "Eye"}
    assert (left_out["volumes"], left_out["modifiers"]) == ({"Fog"}, {"Old crate.001: Smooth"})
    assert "Fog" not in result["objects"]
    assert not {"triangles", "shape"} & set(left_out)
    if suffix in (".stl", ".ply"):
        assert (left_out["materials"], left_out["clips"]) == ({"Rust", "Print"}, {"Sway"})
    else:
        assert (left_out["textures"], left_out["procedural textures"]) == ({"Lost"}, {"Rust"})
    if suffix == ".glb":
        assert (left_out["curves"], left_out["motion"]) == ({"Wire"}, {"Poster"})
        (clip,) = glb_json(path)["animations"]
        assert len({channel["target"]["node"] for channel in clip["channels"]}) == 2


def test_a_character_keeps_everything_in_a_glb(tmp_path):
    character()
    result, left_out = export(path := tmp_path / "hero.glb")
    document, holds = glb_json(path), result["holds"]
    times = {clip["name"]: document["accessors"][clip["samplers"][0]["input"]] for clip in document["animations"]}
    ends = {name: accessor["max"][0] for name, accessor in times.items()}
    assert ends == pytest.approx(CLIPS, abs=1e-3)
    assert (holds["clips"]["count"], holds["clips"]["seconds"], left_out) == (4, CLIPS, {})
    assert (glb_triangles(document), document["meshes"][0]["extras"]["targetNames"]) == (24, ["Smile"])
    assert [holds[kind]["names"] for kind in ("skins", "textures", "shape_keys")] == [["Rig"], ["Freckles"], ["Smile"]]
    assert (len(document["skins"]), len(document["images"])) == (1, 1)


def test_each_take_of_an_fbx_plays_its_own_clip(tmp_path):
    character()
    result, left_out = export(path := tmp_path / "hero.fbx")
    assert (result["holds"]["clips"]["seconds"], result["holds"]["textures"]["count"], left_out) == (CLIPS, 1, {})
    assert (load(path), bpy.data.images[0].size[0]) == (24, 4)
    rig, smile = bpy.data.objects["Rig"], bpy.data.shape_keys[0].key_blocks["Smile"]

    def play_to_end(owner, clip):
        owner.animation_data.action = action = bpy.data.actions[f"{owner.name}|{clip}"]
        if bpy.app.version >= (4, 4, 0):
            owner.animation_data.action_slot = action.slots[0]
        bpy.context.scene.frame_set(round(action.frame_range[1]))
        return [*rig.pose.bones[0].location, rig.pose.bones[0].scale.x]

    for clip, pose in {"Walk": [0, 5, 0, 1], "Jump": [0, 0, 3, 1], "Grow": [0, 0, 0, 2]}.items():
        assert play_to_end(rig, clip) == pytest.approx(pose, abs=1e-3)
    play_to_end(smile.id_data, "Grin")
    assert smile.value == pytest.approx(1)


@full
@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".fbx"])
def test_clips_skin_and_texture_survive_a_round_trip(tmp_path, suffix):
    character()
    export(first := tmp_path / f"first{suffix}")
    empty_scene()
    came = succeed("import_file", path=str(first), named_paths=[first])
    assert (came["rigs"]["names"], came["materials"]["names"]) == (["Rig"], ["Skin"])
    assert came["clips"]["seconds"] == CLIPS
    result, left_out = export(tmp_path / "again/second.glb")
    assert (result["holds"]["clips"]["seconds"], left_out) == (CLIPS, {})
    assert {clip["name"] for clip in glb_json(Path(result["path"]))["animations"]} == set(CLIPS)
    assert [result["holds"][kind]["count"] for kind in ("skins", "textures", "shape_keys")] == [1, 1, 1]


@full
@pytest.mark.parametrize(
    ("name", "arguments", "lost"),
    [
        ("a.obj", {}, {"rigs": {"Rig"}, "skin weights": {"Body"}, "shape keys": {"Body: Smile"}, "clips": set(CLIPS)}),
        ("a.usdc", {}, {"clips": {"Jump", "Grow"}}),
        ("a.glb", {"animation": False}, {"clips": set(CLIPS)}),
    ],
)
def test_what_a_character_loses_is_named(tmp_path, name, arguments, lost):
    character()
    result, left_out = export(tmp_path / name, **arguments)
    assert (left_out, result["holds"]["textures"]["count"]) == (lost, 1)
    assert set(result["holds"]["objects"]["names"]) == {"Body", "Rig"} - lost.get("rigs", set())


@full
def test_each_instance_of_a_rigged_collection_has_its_own_skin_in_an_fbx(tmp_path):
    character()
    hero = bpy.data.collections.new("Hero")
    for item in list(bpy.data.objects):
        hero.objects.link(item)
        bpy.context.scene.collection.objects.unlink(item)
    for x in (0, 5):
        add("Guard", instance_type="COLLECTION", instance_collection=hero, location=(x, 0, 0))
    result, left_out = export(path := tmp_path / "a.fbx")
    assert (result["holds"]["dimensions"][0], result["holds"]["clips"]["seconds"], left_out) == (8, CLIPS, {})
    assert load(path) == 48
    assert sorted(item.name for item in bpy.data.objects if item.type == "MESH") == ["Body", "Body in Guard.001"]
    assert path.read_bytes().count(b"\x01DeformerS\x04\0\0\0Skin") == 2


def test_bones_beyond_four_for_a_vertex_are_named(tmp_path):
    character()
    bpy.context.view_layer.objects.active = bpy.data.objects["Rig"]
    bpy.ops.object.mode_set(mode="EDIT")
    for name in "ABCD":
        bpy.context.object.data.edit_bones.new(name).tail = (0, 0, 1)
        bpy.data.objects["Body"].vertex_groups.new(name=name).add([0], 0.1, "REPLACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    result, left_out = export(path := tmp_path / "a.glb")
    assert "JOINTS_1" not in glb_json(path)["meshes"][0]["primitives"][0]["attributes"]
    assert (left_out["skin weights"], result["holds"]["bones"]) == ({"Body"}, len(glb_json(path)["skins"][0]["joints"]))


@pytest.mark.parametrize("suffix", [".glb", pytest.param(".fbx", marks=full)])
@pytest.mark.parametrize("is_spoilt", [False, True])
def test_clips_are_played_from_the_file(tmp_path, monkeypatch, suffix, is_spoilt):
    def spoil_and_write(self, target, factor, write=exporting._Export.write):
        for curve in action_curves(bpy.data.actions["Walk"]) if is_spoilt else ():
            curve.keyframe_points[1].co.y *= 2
        return write(self, target, factor)

    monkeypatch.setattr(exporting._Export, "write", spoil_and_write)
    character()
    keys = [("Rig", None), ("Body", None)]
    answer = exporting.export_objects(
        tmp_path, file_name=f"a{suffix}", keys=keys, skipped={}, unit="M", factor=1, animation=True
    )
    replayed = answer["holds"]["clips"]["replayed"]
    assert (replayed["count"], replayed["most_metres_from_the_scene"]) == (3, pytest.approx(5 * is_spoilt, abs=0.002))
    assert [entry["names"] for entry in answer["left_out"]] == [["Walk, by 5 m"]] * is_spoilt


def heights(item):
    shown = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    found = [(shown.matrix_world @ vertex.co).z for vertex in shown.data.vertices]
    return min(found), max(found)


@full
@pytest.mark.parametrize("change", ["scale", "shape key", "fall", "fall with a modifier"])
@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_a_still_export_has_the_pose_that_the_scene_shows(tmp_path, change, suffix):
    bpy.ops.mesh.primitive_cube_add()
    item = bpy.context.object
    if change == "scale":
        item.keyframe_insert("scale")
        bpy.context.view_layer.update()
        item.scale = (2, 2, 2)
    elif change == "shape key":
        item.shape_key_add()
        block = item.shape_key_add()
        block.data[0].co.z, block.value = -5, 0
        block.keyframe_insert("value")
        bpy.context.view_layer.update()
        block.value = 1
    else:
        bpy.ops.rigidbody.object_add()
        if "modifier" in change:
            item.modifiers.new("Bevel", "BEVEL")
        for frame in range(1, 31):
            bpy.context.scene.frame_set(frame)
    shown = heights(item)
    assert shown[0] < -1.5
    if suffix == ".glb" and "fall" not in change:
        assert "unkeyed changes" in export(tmp_path / "clips.glb")[1]
    path = tmp_path / f"still{suffix}"
    assert "pose" not in export(path, animation=False)[1]
    empty_scene()
    IMPORTERS.get(suffix, bpy.ops.import_scene.gltf)(filepath=str(path))
    assert heights(bpy.data.objects[0]) == pytest.approx(shown, abs=1e-3)


def test_a_hidden_collider_goes_in_only_if_engines_know_it_by_name(tmp_path):
    crate = cube("Crate")
    for name in ("Crate-colonly", "Collider"):
        cube(name, parent=crate, hide_render=True)
    for name in ("UCX_Crate_01", "UCX_Barrel", "Barrel"):
        cube(name, hide_viewport=True)
    crate.modifiers.new("Cut", "BOOLEAN").object = cutter = cube("Cutter", parent=crate, location=(9, 0, 0))
    cutter.hide_set(True)
    result, left_out = export(path := tmp_path / "crate.glb", object_names=["Crate"])
    assert {node["name"] for node in glb_json(path)["nodes"]} == {"Crate", "Crate-colonly", "UCX_Crate_01"}
    assert (left_out, "Crate-colonly" in result["note"]) == ({"objects": {"Collider", "Cutter"}}, True)


@full
def test_losses_that_only_the_comparison_finds(tmp_path):
    flag = cube("Flag")
    flag.modifiers.new("Wave", "WAVE")
    paint(flag, "Cloth", "ShaderNodeRGB")
    tree = flag.active_material.node_tree
    (height := tree.nodes.new("ShaderNodeTexImage")).image = bpy.data.images.new("Height", 2, 2)
    tree.links.new(height.outputs[0], tree.nodes["Material Output"].inputs["Displacement"])
    key(tree, tree.nodes["Principled BSDF"].inputs["Metallic"], "default_value", "Shine", {1: 0, 9: 1})
    face = cube("Face")
    face.shape_key_add(name="Basis")
    (shut := face.shape_key_add(name="Shut")).data[0].co = face.data.vertices[1].co
    shut.value = 0
    face.modifiers.new("Weld", "WELD")
    add("Panel", bpy.data.lights.new("Panel", "AREA"))
    paint(face, "Powder", "ShaderNodeRGB")
    tree = face.active_material.node_tree
    (group := tree.nodes.new("ShaderNodeGroup")).node_tree = bpy.data.node_groups.new("Gone", "ShaderNodeTree")
    group.node_tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    tree.links.new(group.outputs[0], tree.nodes["Material Output"].inputs[0])
    _, left_out = export(tmp_path / "a.glb", object_names=["Flag", "Face", "Panel"])
    assert left_out == {
        "motion": {"Flag"},
        "textures": {"Height"},
        "animated settings": {"Shine"},
        "shape keys": {"Face: Shut"},
        "lights": {"Panel"},
        "node groups": {"Gone"},
    }


@full
def test_usd_keeps_a_changing_mesh_and_the_instances_on_another(tmp_path):
    cube("Flag").modifiers.new("Wave", "WAVE")
    tree = scatter("Path", cube("Stone"), 3).modifiers[0].node_group
    line = next(node for node in tree.nodes if "Offset" in node.inputs)
    key(tree, line.inputs["Offset"], "default_value", "Stretch", {1: (0, 0, 1), 50: (0, 0, 2)})
    result, left_out = export(path := tmp_path / "a.usdz")
    assert (result["holds"]["triangles"], load(path), left_out["motion"]) == (60, 60, {"Path"})
    assert [item.modifiers[0].type for item in bpy.data.objects if item.modifiers] == ["MESH_SEQUENCE_CACHE"]


@full
def test_linked_collections_and_older_shaders_arrive(tmp_path):
    props = bpy.data.collections.new("Props")
    paint(vase := cube("Vase", into=props), "Clay", "ShaderNodeRGB")
    vase.modifiers.new("Array", "ARRAY")
    tree = vase.active_material.node_tree
    (diffuse := tree.nodes.new("ShaderNodeBsdfDiffuse")).inputs["Color"].default_value = (1, 0, 0, 1)
    tree.links.new(diffuse.outputs[0], tree.nodes["Material Output"].inputs[0])
    bpy.data.libraries.write(library := str(tmp_path / "props.blend"), {props})
    empty_scene()
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.collections = ["Props"]
    add("Vase", instance_type="COLLECTION", instance_collection=wanted.collections[0])
    result, left_out = export(path := tmp_path / "a.glb")
    assert (glb_triangles(glb_json(path)), result["objects"], left_out) == (24, ["Vase"], {})
    assert glb_json(path)["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 0, 0, 1]


@full
def test_the_result_of_a_large_export_stays_small(tmp_path):
    scatter("Path", cube("Stone"), 500)
    for number in range(200):
        add(f"Marker {number}", hide_render=True)
    result, _ = export(path := tmp_path / "a.glb")
    assert result["holds"]["triangles"] == glb_triangles(glb_json(path)) == 501 * 12
    assert (result["left_out"][0]["count"], len(str(result)) < 2_000) == (200, True)


def test_a_file_that_cannot_be_read_back_is_said_to_be_so(tmp_path, monkeypatch):
    def write_and_cut(self, target, factor, write=exporting._Export.write):
        count = write(self, target, factor)
        target.write_bytes(target.read_bytes()[:40])
        return count

    monkeypatch.setattr(exporting._Export, "write", write_and_cut)
    cube("Crate")
    arguments = {"keys": [("Crate", None)], "skipped": {}, "unit": "M", "factor": 1, "animation": True}
    answer = exporting.export_objects(tmp_path, file_name="a.glb", **arguments)
    assert ("holds" in answer, bool(answer["unread"])) == (False, True)


@given(st.lists(st.text("a1 ._é管", min_size=1, max_size=4), unique=True))
def test_names_are_paired_one_to_one_however_a_format_spells_them(names):
    spelled = list(dict.fromkeys("".join(c if c in "a1" else "_" for c in name) for name in names))
    pairs = match_names(names, spelled)
    assert sorted(pairs.values()) == sorted(spelled)
