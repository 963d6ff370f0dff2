import json
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.execution.pipeline import StartedCall, call_tool
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.inspection.pixels import read_pixels
from axiom.axiom_addon.tools.render import jobs
from axiom.safety.approval import NeedsApproval
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from support import steps
from support.commands import axiom, json_lines
from support.steps import call, done, refused

pytestmark = pytest.mark.usefixtures("scene")


def near(values, tolerance=1e-3):
    return pytest.approx(values, abs=tolerance)


def in_picture(name):
    bpy.context.view_layer.update()
    scene, item = bpy.context.scene, bpy.data.objects[name]
    return np.array([world_to_camera_view(scene, scene.camera, item.matrix_world @ v.co) for v in item.data.vertices])


def quick(**settings):
    defaults = {"engine": "CYCLES", "samples": 4, "width": 32, "height": 32, "denoise": False}
    return done("set_render_settings", **defaults | settings)


def subject_brightness(folder):
    bpy.context.scene.render.filepath = str(folder / "shot.png")
    bpy.ops.render.render(write_still=True)
    pixels = read_pixels(folder / "shot.png")
    return pixels[pixels[..., 3] > 0.99][:, :3]


@pytest.fixture
def window(tmp_path, monkeypatch):
    """A request that does not wait, and may write in tmp_path. No render may leave anything behind."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield Request("test", Permissions(user_words=(str(tmp_path),)), memory=steps.memory)
    for render in jobs._renders.values():
        render.cancel()
        assert render._process.poll() is not None
    assert not list(scratch.glob("axiom-job-*"))


def test_a_new_camera_looks_at_its_target_and_renders():
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.data.objects["Cube"].location = (50, 20, 0)
    result = done("create_camera", location=[3, -30, 2], target_object_name="Cube")
    camera = bpy.context.scene.camera
    assert (camera.name, camera.location[:]) == (result["name"], near((300, -3000, 200)))
    assert in_picture("Cube").mean(axis=0)[:2] == near((0.5, 0.5))
    assert in_picture("Cube")[:, 2].max() < camera.data.clip_end
    done("create_camera", projection="ORTHOGRAPHIC")
    assert 0.7 < np.ptp(in_picture("Cube")[:, 1]) < 1


def test_the_subject_fills_the_frame_at_any_aspect_and_lens_without_the_floor():
    cube, camera = bpy.data.objects["Cube"], bpy.data.objects["Camera"]
    cube.scale, cube.location = (2, 0.5, 1), (3, 1, 1)
    camera.parent, camera.rotation_mode, camera.data.shift_x = bpy.data.objects["Light"], "QUATERNION", 0.1
    done("create_object", type="PLANE", size=100)
    for width, height, options in [
        (1920, 1080, {"direction": "THREE_QUARTER"}),
        (400, 1600, {"lens": 14}),
        (1600, 200, {"lens": 300, "direction": [1, 2, 0.5], "object_names": ["Cube"]}),
        (500, 900, {"direction": "ISOMETRIC"}),
        (900, 500, {"direction": "TOP"}),
    ]:
        render = bpy.context.scene.render
        render.resolution_x, render.resolution_y = width, height
        assert done("frame_subject", margin=0.25, **options)["all_in_view"]
        seen, data = in_picture("Cube"), bpy.context.scene.camera.data
        assert np.ptp(seen[:, :2], axis=0).max() == near(0.8)
        assert np.abs(seen[:, :2] - 0.5).max() == near(0.4)
        assert data.clip_start < seen[:, 2].min() < seen[:, 2].max() < data.clip_end


def test_framing_makes_a_camera_and_takes_in_a_whole_animation():
    done("delete_objects", object_names=["Camera"])
    done("animate_from_scratch", object_name="Cube", motion="ORBIT", radius=6)
    done("animate", object_name="Cube", property="scale", keys=[{"frame": 1, "value": 0}, {"frame": 9, "value": 1}])
    done("frame_subject", whole_animation=True)
    assert bpy.context.scene.frame_current == 1
    for frame in range(1, 250, 17):
        bpy.context.scene.frame_set(frame)
        assert np.abs(in_picture("Cube")[:, :2] - 0.5).max() < 0.5


def test_a_light_is_aimed_and_as_bright_from_any_distance(tmp_path):
    quick(transparent=True, view_transform="STANDARD")
    done("delete_objects", object_names=["Light"])
    done("frame_subject", direction="FRONT")
    for kind, distance in (("AREA", 15), ("POINT", 60), ("SPOT", 20), ("SUN", 5)):
        name = done("create_light", type=kind, location=[0, -distance, 0], target_object_name="Cube")["name"]
        assert 0.85 < subject_brightness(tmp_path).mean() < 0.99, kind
        bpy.data.objects.remove(bpy.data.objects[name])


def test_three_point_lighting_exposes_any_size_alike_and_replaces_itself(tmp_path):
    quick(transparent=True)
    means = []
    for metres, unit in ((0.1, 1), (10, 1), (1, 0.01)):
        bpy.context.scene.unit_settings.scale_length = unit
        bpy.data.objects["Cube"].scale = [metres / unit / 2] * 3
        done("frame_subject", direction=[-1, 2, 1])
        done("setup_three_point_lighting", other_lights="HIDE")
        means.append((pixels := subject_brightness(tmp_path)).mean())
        assert pixels.max() < 0.95
    assert means == near([means[0]] * 3, 0.02)
    assert 0.5 < means[0] < 0.8
    assert sorted(bpy.data.lights.keys()) == ["Fill Light", "Key Light", "Light", "Rim Light"]
    view = bpy.context.scene.camera.matrix_world.inverted()
    key, fill, rim = (view @ bpy.data.objects[f"{role} Light"].location for role in ("Key", "Fill", "Rim"))
    assert (key.x < 0 < fill.x, rim.z < (view @ Vector()).z) == (True, True)


def test_settings_take_either_name_of_eevee_and_report_a_missing_gpu():
    for name in ("BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "eevee"):
        bpy.context.scene.render.engine = "CYCLES"
        done("set_render_settings", engine=name, samples=7)
        scene = bpy.context.scene
        assert ("EEVEE" in scene.render.engine, scene.eevee.taa_render_samples) == (True, 7)
    scene.render.resolution_percentage = 50
    result = done("set_render_settings", engine="CYCLES", device="GPU", width=640, file_format="MP4")
    assert (result["size"], result["device"], "No GPU" in result["note"]) == ([640, 360], "CPU", True)
    assert "transparency" in done("set_render_settings", file_format="JPEG", transparent=True)["note"]
    done("set_render_settings", file_format="PNG")
    assert bpy.context.scene.render.image_settings.color_mode == "RGBA"


def add_file_output(folder):
    scene = bpy.context.scene
    if bpy.app.version >= (5, 0):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        layers, output = tree.nodes.new("CompositorNodeRLayers"), tree.nodes.new("CompositorNodeOutputFile")
        tree.links.new(layers.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
        output.directory = str(folder)
        output.file_output_items.new("RGBA", "Image")
    else:
        scene.use_nodes = True
        tree = scene.node_tree
        layers, output = tree.nodes["Render Layers"], tree.nodes.new("CompositorNodeOutputFile")
        output.base_path = str(folder)
    tree.links.new(layers.outputs[0], output.inputs[0])


def test_frames_render_in_the_background_and_only_to_their_own_files(tmp_path, window):
    quick(transparent=True)
    done("animate", object_name="Cube", property="scale", keys=[{"frame": 1, "value": 1}, {"frame": 2, "value": 0.5}])
    add_file_output(tmp_path / "elsewhere")
    path = str(tmp_path / "new é/shot.png")
    started = call("start_render", request=window, output_path=path, frame_start=1, frame_end=3)["result"]
    assert (started["status"], "File Output" in started["note"]) == ("running", True)
    (tmp_path / "new é").mkdir()
    (appeared := tmp_path / "new é/shot_0003.png").write_text("the user's")
    done("delete_objects", object_names=["Cube"])
    ended = done("monitor_render", job_id=started["job_id"], wait_seconds=120)
    assert (ended["status"], ended["files_written"], appeared.read_text()) == ("failed", 2, "the user's")
    assert [Path(name).name for name in ended["output_paths"]] == ["shot_0001.png", "shot_0002.png", "shot_0003.png"]
    large, small = (read_pixels(Path(name))[..., 3].mean() for name in ended["output_paths"][:2])
    assert large > 3 * small > 0
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.full
def test_a_command_ends_with_its_video_written(tmp_path):
    quick(samples=1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"), copy=True)
    arguments = json.dumps({"output_path": "new/clip.mp4", "frame_start": 3, "frame_end": 6})
    command = axiom("call", "start_render", arguments, "--blend", "scene.blend", "--json", cwd=tmp_path)
    result = json_lines(command)[0]["result"]
    assert (result["status"], result["output_paths"]) == ("finished", [str(tmp_path / "new/clip.mp4")])
    clip = bpy.data.movieclips.load(result["output_paths"][0])
    assert (clip.frame_duration, clip.size[:]) == (4, (32, 32))


def test_cancelling_keeps_the_files_that_were_there(tmp_path, window):
    quick()
    for frame in (1, 2):
        (tmp_path / f"{frame}.png").write_text("earlier")
    arguments = {"output_path": str(tmp_path / "#.png"), "frame_end": 500}
    with pytest.raises(NeedsApproval) as need:
        call_tool("start_render", arguments, window, can_ask=True)
    assert need.value.approval.question == "Overwrite these 2 files?"
    first = call_tool("start_render", arguments, window, approved=frozenset([need.value.approval])).result["job_id"]
    watch = {"steps": [{"tool": "monitor_render", "args": {"wait_seconds": 120}}]}
    waiting = StartedCall("run_batch", watch, window, approved=frozenset(), can_ask=False)
    assert "Another render" in call("start_render", request=window, output_path=str(tmp_path / "499.png"))["hints"][0]
    second = call("start_render", request=window, output_path=str(tmp_path / "other.png"), animation=True)["result"]
    assert "limit" in refused("start_render")
    assert done("cancel_render", job_id=second["job_id"])["status"] == "cancelled"
    deadline = time.monotonic() + 120
    while done("monitor_render", job_id=first, wait_seconds=0.1)["frames_done"] < 3:
        assert time.monotonic() < deadline
    assert not waiting.is_done()
    assert done("cancel_render")["files_written"] >= 1
    assert waiting.result().result["steps"][0]["status"] == "cancelled"
    assert [(tmp_path / f"{frame}.png").read_text() for frame in (1, 2)] == ["earlier"] * 2
    assert read_pixels(tmp_path / "3.png").shape[:2] == (32, 32)
    assert not list(tmp_path.glob(".*"))


def test_bad_input_is_refused_with_its_cause(tmp_path, own_home):
    (own_home / "output").mkdir(parents=True)
    (own_home / "output/plain").write_text("")
    (own_home / "output/f2.png").symlink_to(tmp_path / "outside.png")
    for tool, arguments, cause in [
        ("create_camera", {"location": [0, 0, 0]}, "very point"),
        ("create_camera", {"look_at": [0, 0, 0], "target_object_name": "Cube"}, "only one"),
        ("frame_subject", {"object_names": ["Light"]}, "no size"),
        ("frame_subject", {"direction": [0, 0, 0]}, "direction"),
        ("frame_subject", {"camera_object_name": "Cube"}, "CAMERA"),
        ("create_light", {"target_object_name": "Cueb"}, "'Cube'"),
        ("setup_three_point_lighting", {"rim_color": "bleu"}, "blue"),
        ("set_render_settings", {"width": 60_000, "height": 60_000}, "pixels"),
        ("start_render", {"output_path": "a.gif"}, ".png"),
        ("start_render", {"output_path": "a.mp4"}, "several frames"),
        ("start_render", {"output_path": "plain/a.png"}, "not a folder"),
        ("start_render", {"output_path": "a" * 300 + ".png"}, "too long"),
        ("start_render", {"output_path": str(tmp_path / "a.png")}, "Write this file?"),
        ("start_render", {"output_path": "f#.png", "frame_end": 3}, "outside.png"),
        ("start_render", {"frame_start": 9, "frame_end": 2}, "1 to 10,000"),
        ("monitor_render", {"job_id": "none"}, "render"),
    ]:
        assert cause in refused(tool, **arguments)
    bpy.context.scene.camera = None
    assert "no camera" in refused("start_render")
