import json
import math
import os
import random

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.evaluation.task import all_tasks
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.inspection.pictures import read_pictures
from axiom.axiom_addon.jobs import second_blender
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.commands import decoded, red_share
from support.conversation import chat_with
from support.fingerprint import fingerprint
from support.model_server import Reply, calling
from support.render_scenes import color_strip, compositor, f12, floor
from support.steps import call, refused, run, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr("axiom.axiom_addon.tools.seeing._PIXELS", 256)


def pair(*names):
    return succeed("measure", object_names=list(names))["pairs"][0]


def test_four_views_show_the_subject_and_change_nothing():
    succeed("set_color", object_name="Cube", color="red")
    bpy.ops.object.mode_set(mode="EDIT")
    before, images = fingerprint(), bpy.data.images.keys()
    report = call("look")
    assert (fingerprint(), bpy.data.images.keys(), bpy.data.filepath) == (before, images, "")
    assert [view["view"] for view in report["result"]["views"]] == ["front", "right", "top", "three-quarter"]
    (cube,) = report["result"]["views"][0]["objects"]
    assert (cube["name"], cube["percent"], cube["at"]) == ("Cube", pytest.approx(80, abs=2), [0.5, 0.5])
    assert red_share(report["result"]["file"]) > 0.5
    assert red_share(decoded(report["pictures"][0])) == pytest.approx(red_share(report["result"]["file"]), abs=0.01)
    assert (report["audit"]["undo_step"], report["findings"]) == (None, [])


def test_the_camera_shows_rendered_colours_and_unsaved_paint():
    material, image = bpy.data.materials["Material"], bpy.data.images.new("Paint", 2, 2)
    image.pixels = [1, 0, 0, 1] * 4
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image, material.diffuse_color = image, (0, 0, 1, 1)
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    picture = decoded(call("look", view="CAMERA")["pictures"][0])
    assert Image.open(picture).size == (256, 144)
    assert red_share(picture) > 0.03
    assert image.is_dirty


def test_a_look_gives_the_colour_of_the_background():
    bpy.context.scene.view_settings.view_transform = "Standard"
    bpy.context.scene.world.node_tree.nodes["Background"].inputs[0].default_value = (1, 0, 1, 1)
    red, green, blue = bytes.fromhex(succeed("look", view="CAMERA")["views"][0]["background"][1:])
    assert min(red, blue) > 245 and green < 10


def test_frames_follow_the_movement_and_keep_an_unkeyed_pose():
    cube = bpy.data.objects["Cube"]
    for frame, height in ((1, 0), (20, 5)):
        cube.location.z = height
        cube.keyframe_insert("location", frame=frame)
    cube.location.x = 0.5
    first, last = succeed("look", frames=[20, 1], object_names=["Cube"])["views"]
    assert (first["view"], last["view"]) == ("frame 1", "frame 20")
    assert first["objects"][0]["at"][1] + 0.3 < last["objects"][0]["at"][1]
    assert (bpy.context.scene.frame_current, cube.location.x) == (1, 0.5)


def test_a_look_says_what_it_leaves_out_and_has_the_size_that_was_asked_for():
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    assert succeed("look", view="CAMERA", size=64)["left_out"] == []
    color_strip("Fade")
    compositor("CompositorNodeInvert")
    scene.render.use_motion_blur = True
    result = succeed("look", view="CAMERA", size=96)
    assert [words.split(",")[0] for words in result["left_out"]] == ["the sequencer", "the compositor", "motion blur"]
    assert ("diagnose_render" in result["note"], Image.open(result["file"]).size) == (True, (96, 54))


@pytest.mark.full
def test_a_better_quality_is_less_noisy():
    bpy.data.lights["Light"].shadow_soft_size = 3
    floor()

    def noise(quality):
        picture = Image.open(succeed("look", view="CAMERA", quality=quality)["file"]).convert("L")
        return np.abs(np.diff(np.array(picture, float))).mean()

    assert noise("GOOD") < 0.7 * noise("DRAFT")


def test_a_look_has_the_values_of_python_drivers():
    driver = bpy.data.objects["Cube"].driver_add("location", 2).driver
    driver.expression = "sum([50])"
    bpy.context.view_layer.update()
    bpy.data.objects["Cube"].location.z = 50  # As it is where the file's scripts may run.
    assert succeed("look", view="CAMERA", size=64)["views"][0]["objects"] == []


def test_a_look_shows_the_artists_last_render_and_changes_no_setting(tmp_path):
    assert "No render has finished" in refused("look", view="RENDER")
    color_strip("Slate").color = (1, 0, 0)
    bpy.context.scene.view_settings.view_transform = "Standard"
    f12(tmp_path)
    output = bpy.context.scene.render.image_settings
    output.file_format, output.color_mode = "JPEG", "BW"
    result = succeed("look", view="RENDER")
    assert (result["shows"], result["size"]) == ("Blender's Render Result", [96, 54])
    assert (red_share(result["file"]), output.file_format, output.color_mode) == (1, "JPEG", "BW")


@pytest.mark.full
@pytest.mark.parametrize("name", ["shot.exr", "shot.mp4"])
def test_a_look_shows_the_callers_own_render(tmp_path, name):
    succeed("set_color", object_name="Cube", color="red")
    succeed("set_render_settings", engine="CYCLES", samples=2, width=128, height=72)
    frames = {"frame_start": 1, "frame_end": 2} if name.endswith("mp4") else {}
    succeed("start_render", named_paths=[tmp_path], output_path=str(tmp_path / name), **frames)
    result = succeed("look", named_paths=[tmp_path], view="RENDER")
    assert (result["shows"], result["size"]) == (str(tmp_path / name), [128, 72])
    assert red_share(result["file"]) > 0.02


def test_a_look_shows_a_picture_file_that_the_artist_named(tmp_path):
    path = tmp_path / "参考 photo.png"
    Image.new("RGB", (400, 100), (200, 30, 60)).save(path)
    assert call("look", path=str(path))["status"] == "blocked"
    result = succeed("look", named_paths=[path], path=str(path), size=200)
    shown = Image.open(result["file"]).convert("RGB")
    assert (result["size"], shown.size, shown.getpixel((9, 9))) == ([400, 100], (200, 50), (200, 30, 60))
    path.write_bytes(os.urandom(500))
    assert "cannot read" in refused("look", named_paths=[path], path=str(path))


def test_the_next_look_takes_the_waiting_blender_and_outlives_its_death():
    succeed("look", size=64)
    (spare,) = second_blender._spare
    succeed("look", size=64)
    assert (spare.process.poll() is None, spare.folder.exists()) == (False, False)
    (spare,) = second_blender._spare
    spare.process.kill()
    spare.process.wait()
    assert succeed("look", size=64)["views"][0]["objects"][0]["name"] == "Cube"
    assert not spare.folder.exists()


def test_a_script_can_look_at_the_viewport_with_no_window():
    report = run("tools.create_object('CONE', location=(0, 3, 0)); result = tools.look('VIEWPORT')")
    assert {item["name"] for item in report["result"]["views"][0]["objects"]} == {"Cube", "Cone"}
    assert len(report["pictures"]) == 1
    assert undo()
    assert "Cone" not in bpy.data.objects


@pytest.mark.parametrize(
    ("tool", "arguments", "mentions"),
    [
        ("look", {"view": "EDITOR"}, "no window"),
        ("look", {"view": "CAMERA"}, "no active camera"),
        ("look", {"frames": list(range(10))}, "up to 9"),
        ("look", {"size": 5000}, "size must be"),
        ("look", {"view": "CAMERA", "path": "photo.png"}, "only a size"),
        ("look", {"object_names": ["Cub"]}, "'Cube'"),
        ("measure", {}, "Nothing is selected"),
        ("mesh_analysis", {"object_name": "Light"}, "no mesh"),
        ("rank_screen_cost", {"view": "CAMERA"}, "active camera"),
    ],
)
def test_what_cannot_be_done_says_why(tool, arguments, mentions):
    bpy.context.scene.camera = None
    bpy.data.objects["Cube"].select_set(False)
    report = call(tool, **arguments)
    assert (report["status"], mentions in report["hints"][0]) == ("error", True), report


def test_a_look_that_takes_too_long_is_ended(monkeypatch):
    monkeypatch.setattr("axiom.axiom_addon.tools.seeing._RENDER_SECONDS", 0)
    assert "did not finish" in call("look")["hints"][0]


def test_measure_uses_surfaces_and_not_boxes():
    succeed("create_object", type="SPHERE", name="Ball", radius=1, location=[1.9, 1.9, 0], segments=128)
    assert pair("Cube", "Ball")["gap"] == pytest.approx(0.9 * math.sqrt(2) - 1, abs=1e-3)
    succeed("create_object", type="TORUS", name="Ring", size=8)
    assert not pair("Cube", "Ring")["touching"]
    succeed("create_object", type="SPHERE", name="Seed", radius=0.1)
    assert (pair("Cube", "Seed")["gap"], pair("Cube", "Seed")["boxes_overlap_by"]) == (0, [0.2] * 3)
    assert pair("Cube", "Light")["gap"] == pytest.approx(math.hypot(3.0762, 0.0055, 4.9039), abs=1e-3)


def test_measure_says_how_deep_something_is_sunk_into_a_plane():
    succeed("create_object", type="PLANE", name="Floor", size=10, location=[0, 0, -0.75])
    assert pair("Cube", "Floor")["first_is_clear_if_moved_by"] == [0, 0, 0.25]


@settings(max_examples=25)
@given(st.floats(0.01, 3), st.floats(0, 90), st.floats(0, 90))
def test_the_gap_between_crossed_edges(distance, turn, heading):
    """Two edges come closest where neither has a vertex."""
    cube = bpy.data.objects["Cube"]
    other = bpy.data.objects.get("Other") or cube.copy()
    if not other.users:
        other.name = "Other"
        bpy.context.scene.collection.objects.link(other)
    cube.rotation_euler = (math.pi / 4, 0, math.radians(heading))
    other.rotation_euler = (math.pi / 4, 0, math.radians(heading + turn))
    other.location.z = 2 * math.sqrt(2) + distance
    assert pair("Cube", "Other")["gap"] == pytest.approx(distance, abs=2e-3)


def test_measure_takes_the_selection_in_metres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    run("tools.create_object('PLANE', 'Floor', size=1, location=(0, 0, -0.015))")
    (cube,) = succeed("measure")["objects"]
    assert (cube["dimensions"], cube["volume_m3"], cube["area_m2"]) == ([0.02] * 3, 8e-6, 0.0024)
    assert cube["nearest"] == [{"name": "Floor", "gap": 0.005}]


def test_mesh_analysis_before_and_after_modifiers():
    mesh = bpy.data.meshes["Cube"]
    bpy.data.objects["Cube"].modifiers.new("Array", "ARRAY")
    after = succeed("mesh_analysis", object_name="Cube")
    assert [after[key] for key in ("quads", "islands", "duplicate_vertices", "watertight", "volume_m3")] == [
        12,
        2,
        4,
        True,
        16,
    ]
    mesh.polygons[0].flip()
    mesh.vertices.add(1)
    before = succeed("mesh_analysis", object_name="Cube", after_modifiers=False)
    assert [before[key] for key in ("faces", "edges_between_flipped_faces", "loose_vertices")] == [6, 4, 1]


def crowd(count, name="Box"):
    for number in range(count):
        item = bpy.data.objects.new(f"{name}{number}", bpy.data.meshes["Cube"])
        item.location = (number % 20 * 3, number // 20 * 3, 0)
        bpy.context.scene.collection.objects.link(item)


def test_the_highest_and_the_costliest_take_one_call():
    crowd(400)
    run("""
        tools.create_object('SPHERE', 'Tilted', radius=1, location=(0, 9, 5), rotation=(45, 35, 0))
        tools.create_object('CUBE', 'Highest', size=1, location=(0, 0, 5.7))
        tools.create_object('SPHERE', 'Dense', radius=3, location=(0, 3, 0), segments=128)
        tools.create_object('SPHERE', 'Behind', radius=0.01, location=(30, -30, 0), segments=128)
        tools.create_object('CUBE', 'Speck', size=0.02, location=(2, 0, 0))
        bpy.data.objects['Speck'].modifiers.new('Smooth', 'SUBSURF').levels = 4
    """)
    overview = succeed("get_scene")["overview"]
    assert (overview["highest"], overview["common_names"]["Box"]) == ({"name": "Highest", "top": 6.2}, 400)
    assert overview["most_faces_per_pixel"]["name"] == "Speck"
    assert succeed("get_scene", sort_by="height", limit=1)["objects"][0]["name"] == "Highest"
    assert succeed("get_scene", sort_by="screen_cost", limit=1)["objects"][0]["name"] == "Speck"
    ranked = succeed("rank_screen_cost")
    assert (ranked["objects"][0]["name"], ranked["objects"][0]["faces"]) == ("Speck", 1536)
    assert ranked["out_of_view"]["most_faces"][0]["name"] == "Behind"


@pytest.mark.parametrize("name", ["Box", "とても長い名前" * 11, "\N{MUSHROOM}" * 60])
def test_the_summary_stays_small_and_says_how_to_get_the_rest(name):
    crowd(120, name)
    for number in range(12):
        bpy.context.scene.collection.children.link(bpy.data.collections.new(f"{number}{name}"))
    bpy.ops.object.select_all(action="SELECT")
    report = call("get_scene")
    assert len(json.dumps(report)) < 6000
    assert f"offset={len(report['result']['objects'])}" in report["result"]["more"]


def test_scene_diff_tells_steps_from_the_artists_edits():
    assert "note" in succeed("get_scene_diff")
    run("for n in range(250): tools.create_object('EMPTY', f'E{n:03}')")
    bpy.data.objects["Cube"].location.x = 1
    assert succeed("get_scene_diff", since="AFTER_LAST_STEP")["details"] == {"Cube": ["location"]}
    assert "offset=200" in succeed("get_scene_diff")["more"]
    assert succeed("get_scene_diff", offset=200)["added"] == [f"E{n}" for n in range(200, 250)]
    bpy.data.objects.remove(bpy.data.objects["E001"])
    assert succeed("get_scene_diff", since="LAST_DIFF") == {
        "added": [],
        "removed": ["E001"],
        "modified": [],
        "types": {"E001": "EMPTY"},
    }


@pytest.mark.full
def test_a_blend_file_is_read_without_touching_the_open_one(tmp_path):
    def inspect(path, **arguments):
        return call(
            "inspect_blend_file",
            request=Request("test", Permissions(user_words=(str(path),))),
            path=str(path),
            **arguments,
        )

    path = tmp_path / "古い file.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
    assert inspect(path, kind="objects")["result"]["names"] == {"objects": ["Camera", "Cube", "Light"]}
    assert inspect(path)["result"]["counts"]["scenes"] == 1
    assert not bpy.data.libraries
    path.write_bytes(os.urandom(500))
    assert "cannot read" in inspect(path)["hints"][0]
    assert "no file" in inspect(tmp_path / "gone.blend")["hints"][0]
    assert call("inspect_blend_file", path=str(path))["status"] == "blocked"


def noise(path, mode="RGB"):
    Image.frombytes(mode, (1024, 1024), random.Random(1).randbytes(len(mode) * 2**20)).save(path)
    return path


def test_a_look_is_a_small_jpeg_and_black_shows_on_transparency(tmp_path):
    logo = Image.new("RGBA", (64, 64))
    logo.paste("black", (0, 0, 32, 64))
    logo.save(tmp_path / "logo.png")
    request = Request("test", Permissions(user_words=(str(tmp_path / "logo.png"), str(noise(tmp_path / "noise.png")))))
    noisy, shown = (
        call("look", request=request, path=str(tmp_path / name), size=1024)["pictures"][0]
        for name in ("noise.png", "logo.png")
    )
    assert (len(noisy) <= 100_000, Image.open(decoded(noisy)).format) == (True, "JPEG")
    left, right = (Image.open(decoded(shown)).convert("L").getpixel((x, 30)) for x in (10, 54))
    assert (left, right) == (pytest.approx(0, abs=5), pytest.approx(128, abs=5))


def test_an_attached_picture_is_sent_small_once_and_can_be_looked_at_again(built_docs, server, tmp_path):
    server.script = [
        calling("look", view="ATTACHED"),
        Reply("None."),
        Reply("Noise."),
        calling("look", view="ATTACHED"),
    ]
    server.script += [Reply("Noise.")]
    chat = chat_with(server)
    chat.ask("hello")
    assert "attached no picture" in server.last_report()["hints"][0]
    chat.ask("what is this?", pictures=read_pictures([noise(tmp_path / "noise.png", "RGBA")]))
    assert chat.ask("and now?")["status"] == "ok"
    assert [[len(picture) <= 100_000 for picture in seen.pictures] for seen in server.seen[2:]] == [[True], [], [True]]
    assert "ATTACHED" in "".join(server.seen[3].texts[1:])


def test_measure_does_not_advise_moving_a_thing_out_of_the_room_that_it_stands_in(tmp_path):
    all_tasks()["no_piano"].prepare(tmp_path)
    found = pair("Shelf", "Walls")
    assert (found["touching"], found.keys() & {"boxes_overlap_by", "first_is_clear_if_moved_by"}) == (True, set())


@pytest.mark.full
def test_a_look_from_outside_a_room_says_what_it_misses(tmp_path):
    assert "not_seen" not in succeed("look", size=128)["views"][0]
    all_tasks()["no_piano"].prepare(tmp_path)
    assert "view CAMERA" in succeed("look", size=128)["views"][0]["not_seen"]


@pytest.mark.full
def test_the_fix_for_a_collection_does_not_bring_what_was_hidden_into_the_render(tmp_path):
    all_tasks()["cap_that_does_not_render"].prepare(tmp_path)
    (fix,) = (cause["fix"] for cause in succeed("diagnose_render")["causes"])
    succeed(fix["tool"], **fix["arguments"])
    assert (bpy.data.collections["Closures"].hide_render, bpy.data.objects["Cap Rejected"].hide_render) == (False, True)
