from typing import get_args

import bpy
import pytest
from axiom.axiom_addon.tools.scene.reading import FileDetail, ObjectDetail
from support.fingerprint import fingerprint
from support.reading import add_action, all_pages, by_name, push_down
from support.steps import refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def read(detail, **arguments):
    return succeed("get_scene", detail=detail, **arguments)


def changed(**arguments):
    return {row["setting"]: row["value"] for row in read("settings", **arguments)["changed"]}


def test_the_factory_scene_has_no_changed_settings_and_few_parts():
    assert changed() == {}
    assert succeed("get_scene")["details"] == ["settings", "collections", "selection"]


def test_settings_that_differ_from_the_defaults():
    scene = bpy.context.scene
    scene.render.film_transparent, scene.view_settings.exposure, scene.cycles.samples = True, 1.5, 12
    scene.eevee.taa_render_samples, scene.render.resolution_x = 7, 640
    scene.view_layers.new("Mist").use_pass_mist = True
    scene.timeline_markers.new("Cut", frame=9).camera = scene.camera
    assert changed() == {
        "render.film_transparent": True,
        "view_settings.exposure": 1.5,
        "cycles.samples": 12,
        "eevee.taa_render_samples": 7,
        'view_layers["Mist"].use_pass_mist': True,
    }
    assert list(changed(name_contains="cycles")) == ["cycles.samples"]
    found = read("settings")
    assert (found["main"]["render.resolution_x"], found["world"]["strength"]) == (640, 1)
    assert found["markers"] == [{"name": "Cut", "frame": 9, "camera": "Camera"}]


def test_what_other_add_ons_keep_in_the_scene_is_not_read():
    bpy.types.Scene.service_key = bpy.props.StringProperty()
    try:
        bpy.context.scene.service_key = "secret"
        assert "secret" not in str(read("settings"))
    finally:
        del bpy.types.Scene.service_key


def test_the_compositor():
    succeed("edit_node_tree", tree_type="COMPOSITOR", edits=[{"op": "ADD", "type": "CompositorNodeGlare"}])
    assert "compositor" in succeed("get_scene")["details"]
    assert {"CompositorNodeGlare", "CompositorNodeRLayers"} <= {node["type"] for node in read("compositor")["nodes"]}


def test_strips_in_any_scene():
    editor = bpy.data.scenes.new("Edit").sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    strips.new_scene("Shot", bpy.context.scene, 2, 10).mute = True
    strips.new_image("Logo", "//logo.png", 3, 1).move_to_meta(strips.new_meta("Titles", 4, 1))
    assert {"sequencer", "scenes"} <= set(succeed("get_scene")["details"])
    found = by_name(read("sequencer")["strips"])
    shot, logo = found["Shot"], found["Logo"]
    assert (shot["scene"], shot["shows"], shot["frames"], shot["mute"]) == ("Edit", "Scene", [10, 259], True)
    assert (logo["in_meta_strip"], logo["file"]) == ("Titles", "//logo.png")


def test_another_scene_with_its_settings():
    other = bpy.data.scenes.new("Other")
    other.frame_end = 99
    other.collection.objects.link(bpy.data.objects["Cube"])
    assert [row.get("current", False) for row in read("scenes")["scenes"]] == [False, True]
    found = read("scenes", name_contains="Other")
    assert found["objects"] == ["Cube"]
    assert {"setting": "frame_end", "value": 99, "default": 250} in found["changed"]


@pytest.mark.parametrize("switch", ["exclude", "hide_viewport", "hide_render"])
def test_the_collection_tree_agrees_with_blender_on_what_is_shown(switch):
    outer, inner = bpy.data.collections["Collection"], bpy.data.collections.new("Inner")
    outer.children.link(inner)
    inner.objects.link(item := bpy.data.objects.new("Inside", None))
    bpy.data.collections.new("Spare")
    entry = bpy.context.view_layer.layer_collection.children["Collection"]
    setattr(outer if switch == "hide_render" else entry, switch, True)
    entry.children["Inner"].exclude = False
    found = by_name(read("collections")["collections"])
    assert (found["Inner"]["parent"], found["Inner"]["visible"]) == ("Collection", item.visible_get())
    assert (found["Inner"]["renders"], found["Spare"]["not_in_scene"]) == (switch != "hide_render", True)
    assert found["Collection"].get("excluded", False) == (switch == "exclude")
    assert read("collections", name_contains="inner")["objects"] == ["Inside"]


def test_many_collections_are_read_in_pages():
    names = [f"長い長い長い名前のコレクション{number}" for number in range(2000)]
    parent = bpy.data.collections.new("All")
    for name in names:
        parent.children.link(bpy.data.collections.new(name))
    bpy.context.scene.collection.children.link(parent)
    assert [row["name"] for row in all_pages("get_scene", detail="collections")["collections"]][3:] == names


def test_a_text_is_read_exactly_a_page_at_a_time():
    content = "".join(f'行 {number} "quoted"\n' for number in range(2000)) + "x" * 30_000
    bpy.data.texts.new("Notes").from_string(content)
    bpy.data.texts.new("Notes 2")
    assert "content" not in read("texts")
    assert all_pages("get_scene", detail="texts", name_contains="Notes")["content"] == bpy.data.texts[0].as_string()


def test_actions_say_where_they_are_used():
    cube = bpy.data.objects["Cube"]
    add_action(cube, "Spare", "scale", [(1, 1, 1), (2, 2, 2)], frames=(5, 20))
    add_action(cube, "Spin", "rotation_euler", [(0, 0, 0), (0, 0, 3.14159265)], index=2)
    push_down(cube)
    spare, spin = read("actions")["actions"]
    assert (spare["frames"], spare["used"], spare["lost_on_saving"]) == ([5, 20], [], True)
    assert (spin["used"][0]["by"], spin["used"][0]["track"]) == ("Object: Cube", "Spin")
    (channel,) = read("actions", name_contains="Spin")["channels"]
    assert (channel["path"], channel["axes"], channel["last"]) == ("rotation_euler", [2], [pytest.approx(180)])


def test_libraries_with_what_is_linked_overridden_and_missing(tmp_path):
    library, saved = tmp_path / "props.blend", str(tmp_path / "shot.blend")
    bpy.data.libraries.write(str(library), {bpy.data.objects["Camera"]})
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["Camera"]
    bpy.context.collection.objects.link(wanted.objects[0])
    wanted.objects[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
    found = read("libraries")
    assert found["libraries"][0]["linked"] == {"cameras": 1, "objects": 1}
    assert ([row["name"] for row in found["overrides"]], "missing" in str(found)) == (["Camera"], False)
    bpy.ops.wm.save_as_mainfile(filepath=saved)
    library.unlink()
    bpy.ops.wm.open_mainfile(filepath=saved)
    found = read("libraries")
    assert (found["libraries"][0]["file_missing"], found["linked"][0]["missing"]) == (True, True)


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "SCULPT"])
def test_reading_changes_neither_the_file_nor_the_mode(mode):
    bpy.ops.object.mode_set(mode=mode)
    succeed("get_scene_diff")
    before = fingerprint(), bpy.context.mode
    for detail in (None, *get_args(FileDetail)):
        read(detail)
    for detail in (None, *get_args(ObjectDetail)):
        for name in ("Cube", "Light"):
            succeed("get_object", object_name=name, detail=detail)
    succeed("mesh_analysis", object_name="Cube")
    assert (fingerprint(), bpy.context.mode) == before
    assert not any(succeed("get_scene_diff").values())


def test_filters_of_objects_do_not_go_with_a_detail():
    assert "without detail" in refused("get_scene", detail="texts", type="MESH")
