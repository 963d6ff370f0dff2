import codecs
import struct

import bpy
import numpy as np
import pytest
from axiom.core import text_formats
from axiom.core.errors import AxiomError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.fingerprint import fingerprint
from support.measuring import box, near
from support.steps import call, done, names, refused, succeed, undo
from support.web_models import rigged

pytestmark = pytest.mark.usefixtures("scene")
OBJ = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nmtllib my things.mtl\nusemtl Paint\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
FACET = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 10 0 0\nvertex 0 2.0e+1 0\nendloop\nendfacet\n"
STL = f"solid part\n{FACET}endsolid part\n"
BINARY_STL = b"solid but binary".ljust(80) + struct.pack("<I12fH", 1, 0, 0, 1, 0, 0, 0, 10, 0, 0, 0, 20, 0, 0)


def at(path):
    return {"path": str(path), "named_paths": [path]}


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".STL", ".ply", ".fbx", ".usdc"])
@pytest.mark.full(keep_one_in=3)
def test_a_model_keeps_its_size_and_place_between_scenes_of_other_units(tmp_path, suffix):
    listed = {
        end for entry in succeed("list_file_formats")["formats"] if entry["export"] for end in entry["extensions"]
    }
    assert suffix.lower() in listed
    bpy.context.scene.unit_settings.scale_length = 0.001
    succeed("create_object", type="CUBE", name="Box", size=[0.1, 0.2, 0.3], location=[1, 0, 0])
    bpy.data.objects["Box"].modifiers.new("Array", "ARRAY")
    bpy.data.objects["Box"].hide_viewport = True
    before, path = fingerprint(), tmp_path / "新しい folder" / f"my box{suffix}"
    assert done("export_file", **at(path), object_names=["Box"])["bytes"] == path.stat().st_size
    assert fingerprint() == before
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.unit_settings.scale_length = 0.01
    done("import_file", **at(path))
    (name,) = [item.name for item in bpy.data.objects if item.type == "MESH"]
    assert box(name) == near([0.95, -0.1, -0.15, 1.15, 0.1, 0.15])
    assert not bpy.data.libraries
    undo()
    assert names() == []


def test_objects_are_appended_from_a_blend(tmp_path):
    bpy.data.objects["Light"].parent = bpy.data.objects["Cube"]
    done("save_file", **at(path := tmp_path / "props.blend"))
    result = done("import_file", **at(path), object_names=["Cube"], location=[5, 0, 0])
    assert (sorted(result["objects"]), box("Cube.001")[0]) == (["Cube.001", "Light.001"], pytest.approx(4))
    assert "'Cube'" in refused("import_file", **at(path), object_names=["Cub"])


@pytest.mark.full
def test_what_a_collection_hid_arrives_hidden_and_still_instanced(tmp_path):
    scene = bpy.context.scene
    for name in ("Blockout", "Guide", "Source"):
        scene.collection.children.link(collection := bpy.data.collections.new(name))
        collection.objects.link(bpy.data.objects.new(name, bpy.data.meshes["Cube"]))
        collection.hide_render = name == "Guide"
        bpy.context.view_layer.layer_collection.children[name].exclude = name != "Guide"
    bpy.ops.object.collection_instance_add(collection="Source")
    bpy.context.object.name = "Placed"
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "set.blend"))
    bpy.ops.wm.read_factory_settings(use_empty=True)
    assert "Blockout, Guide" in succeed("import_file", **at(path))["note"]
    meshes = [item for item in bpy.context.scene.objects if item.type == "MESH"]
    shown = {item.name: (item.visible_get(), not item.hide_render) for item in meshes}
    assert shown == {"Cube": (True, True), "Blockout": (False, False), "Guide": (True, False)}
    drawn = bpy.context.evaluated_depsgraph_get().object_instances
    assert [each.object.name for each in drawn if each.is_instance] == ["Source"]
    (name,) = succeed("import_file", **at(path), object_names=["Blockout"])["objects"]
    assert bpy.data.objects[name].visible_get()


@pytest.mark.parametrize("differing", ["weights", "attribute"])
@pytest.mark.full
def test_touching_parts_of_a_gltf_stay_apart_if_they_differ(tmp_path, differing):
    cube = bpy.data.objects["Cube"]
    corners = [vertex.co[:] for vertex in cube.data.vertices]
    faces = [[start + index for index in face.vertices] for start in (0, 8) for face in cube.data.polygons]
    cube.data = bpy.data.meshes.new("Two")
    cube.data.from_pydata([*corners, *((x + 2, y, z + 2) for x, y, z in corners)], [], faces)
    if differing == "weights":
        rigged(cube, [], bones=2)
        for number in range(2):
            group = cube.vertex_groups.get(name := f"Bone{number}") or cube.vertex_groups.new(name=name)
            group.add(range(8 * number, 8 * number + 8), 1, "REPLACE")
    else:
        cube.data.attributes.new("_PART", "FLOAT", "POINT").data.foreach_set("value", [0] * 8 + [1] * 8)
    bpy.ops.export_scene.gltf(filepath=str(path := tmp_path / "two.glb"), export_attributes=True)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    succeed("import_file", **at(path))
    mesh = bpy.data.objects["Cube"].data
    if differing == "weights":
        parts = [vertex.groups[0].group for vertex in mesh.vertices]
    else:
        parts = [entry.value for entry in mesh.attributes["_PART"].data]
    assert sorted(parts) == [0] * 8 + [1] * 8


def test_an_obj_from_windows_arrives_with_its_texture(tmp_path):
    def as_saved(text):
        return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()

    Image.new("RGB", (2, 2), "red").save(tmp_path / "red paint.png")
    written(tmp_path / "my things.mtl", as_saved("newmtl Paint\nmap_Kd -s 1 1 1 C:\\work\\red paint.png\n"))
    result = succeed("import_file", **at(written(tmp_path / "模型.obj", as_saved(OBJ + "f 1 2 9"))))
    assert (result["faces"], result["dimensions"], "1 of its 5 faces" in result["note"]) == (4, near([1, 3, 2]), True)
    assert np.array(bpy.data.images["red paint.png"].pixels[:3]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("content", "clean"),
    [(codecs.BOM_UTF8 + STL.upper().replace("\n", "\r").encode(), STL.encode()), (BINARY_STL + b"\n", BINARY_STL)],
)
def test_an_stl_is_cleaned_for_blender(tmp_path, content, clean):
    (out := tmp_path / "out").mkdir()
    assert text_formats.clean_stl(written(tmp_path / "a.stl", content), out).read_bytes() == clean


@pytest.mark.parametrize(
    ("name", "content", "mentions"),
    [
        ("a.obj", OBJ.replace("v 0 2 0", "v 0 2,5 0"), "Line 3"),
        ("a.obj", OBJ.replace("v 0 2 0", "v 0 nan 0"), "Line 3"),
        ("a.obj", OBJ[:-3], "Line 10"),
        ("a.obj", OBJ.encode("utf-16"), "UTF-16"),
        ("a.stl", STL[:-30], "cut short"),
        ("a.stl", STL.replace("2.0", "2,0"), "Line 6"),
        ("a.stl", BINARY_STL[:-9], "cut short"),
    ],
)
def test_what_blender_would_misread_is_refused(tmp_path, name, content, mentions):
    (out := tmp_path / "out").mkdir()
    path = written(tmp_path / name, content)
    with pytest.raises(AxiomError, match=mentions):
        text_formats.clean_obj(path, out, []) if name == "a.obj" else text_formats.clean_stl(path, out)


@given(st.data())
def test_a_mangled_file_is_cleaned_or_refused(tmp_path, data):
    content = data.draw(st.sampled_from([OBJ.encode(), STL.encode(), BINARY_STL]))
    start = data.draw(st.integers(0, len(content)))
    path = written(tmp_path / "a", content[:start] + data.draw(st.binary(max_size=8)) + content[start + 2 :])
    (out := tmp_path / "out").mkdir(exist_ok=True)
    for clean in (lambda: text_formats.clean_obj(path, out, []), lambda: text_formats.clean_stl(path, out)):
        try:
            assert clean().is_file()
        except AxiomError as error:
            assert len(str(error)) < 500


@pytest.mark.parametrize("name", ["a.glb", "a.ply", "a.blend"])
@pytest.mark.full(keep_one_in=2)
def test_a_damaged_file_leaves_the_scene_whole(tmp_path, name):
    content = "ply\nformat binary_little_endian 1.0\nelement vertex 2000000000\nproperty float x\nend_header\n"
    assert f"{name} cannot be imported" in refused("import_file", **at(written(tmp_path / name, content)))


def test_wrong_paths(tmp_path):
    written(tmp_path / "chair.obj", OBJ)
    assert "chair.obj" in refused("import_file", **at(tmp_path / "chiar.obj"))
    assert ".glb" in refused("import_file", **at(tmp_path / "chair.max"))
    assert "Overwrite" in refused("export_file", **at(tmp_path / "chair.obj"))
    assert "Read this file" in refused("import_file", path=str(tmp_path / "chair.obj"))
    assert "Cannot write" in refused("export_file", **at(tmp_path / "chair.obj" / "a.stl"))
    assert "Cannot read" in refused("import_file", **at(tmp_path / ("a" * 300 + ".stl")))
    written(tmp_path / "table.mtl", "")
    assert "table.mtl" in refused("export_file", **at(tmp_path / "table.obj"))


@pytest.mark.full
def test_a_saved_copy_has_the_unsaved_paint_and_the_open_file_keeps_it_unsaved(tmp_path):
    Image.new("RGB", (4, 4), "blue").save(photo := tmp_path / "photo.png")
    original, images = photo.read_bytes(), bpy.data.images
    painted = [images.load(str(photo)), images.new("Float", 4, 4, float_buffer=True), images.new("Kept", 4, 4)]
    painted[2].use_fake_user = True
    bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage").image = painted[0]
    tiled = images.new("Tiled", 4, 4, tiled=True)
    tiled.tiles.new(1002)
    for image in (*painted, tiled):
        image.pixels = [1, 0, 0, 1] * 16

    def state():
        return [(i.name, i.session_uid, i.users, i.is_dirty, i.packed_file, i.source, i.pixels[:4]) for i in images]

    before = state()
    report = call("save_file", **at(path := tmp_path / "a.blend"))
    assert (state(), photo.read_bytes()) == (before, original)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    images = bpy.data.images
    assert bpy.data.materials["Material"].node_tree.nodes["Image Texture"].image == images["photo.png"]
    assert [images[name].pixels[:4] for name in ("photo.png", "Float", "Kept")] == [(1, 0, 0, 1)] * 3
    assert not [image.name for image in images if image.name.endswith(".001")]
    assert [f["message"] for f in report["findings"]] == ["The new pixels of Tiled are not in the saved file."]


@pytest.mark.full
def test_undoing_a_step_that_saved_keeps_the_artists_paint(tmp_path):
    Image.new("RGB", (4, 4), "blue").save(photo := tmp_path / "photo.png")
    image = bpy.data.images.load(str(photo))
    image.use_fake_user, image.pixels = True, [1, 0, 0, 1] * 16
    bpy.ops.ed.undo_push(message="Paint")
    code = f"tools.create_object('CONE')\ntools.save_file({str(path := tmp_path / 'a.blend')!r})"
    succeed("execute_code", code=code, named_paths=[path])
    undo()
    image = bpy.data.images["photo.png"]
    assert (image.pixels[:4], image.filepath) == ((1, 0, 0, 1), str(photo))


def test_opening_is_off_until_allowed_and_keeps_unsaved_work(tmp_path, monkeypatch):
    done("save_file", **at(path := tmp_path / "first.blend"))
    assert "Allow Opening Files" in refused("open_file", **at(path))
    assert "Allow Opening Files" in refused("new_file")
    monkeypatch.setenv("AXIOM_ALLOW_OPENING_FILES", "1")
    assert "script" in call("execute_code", code="tools.new_file()")["traceback"]
    assert "cannot open" in refused("open_file", **at(written(tmp_path / "bad.blend", "no")))
    succeed("create_object", type="CONE", location=[5, 0, 0])
    recovery = call("run_batch", steps=[{"tool": "new_file", "args": {"empty": True}}])["audit"]["recovery_copy"]
    assert names() == []
    done("open_file", **at(path))
    assert (names(), bpy.data.filepath) == (["Camera", "Cube", "Light"], str(path))
    done("open_file", **at(recovery))
    assert "Cone" in names()
