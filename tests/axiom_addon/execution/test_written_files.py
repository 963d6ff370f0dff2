"""A request may replace a file that it wrote itself, and no other."""

from dataclasses import replace

import bpy
import pytest
from axiom.axiom_addon.execution.pipeline import StartedCall
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.safety.approval import Approval
from PIL import Image
from support.export_scenes import paint
from support.steps import call

pytestmark = pytest.mark.usefixtures("scene")
full = pytest.mark.full


@pytest.fixture
def asker(tmp_path):
    options = CallerOptions(waits_for_renders=True, rehearses=False)
    return Request("test", Permissions(named_paths=(tmp_path,)), options)


@pytest.mark.parametrize(
    ("tool", "name", "arguments"),
    [
        ("save_file", "a.blend", {}),
        pytest.param("export_file", "a.obj", {}, marks=full),
        pytest.param("start_render", "a.png", {}, marks=full),
        pytest.param("bake_texture", "a.png", {"object_name": "Cube", "resolution": 8, "samples": 1}, marks=full),
    ],
)
def test_only_the_request_that_wrote_an_untouched_file_may_replace_it(tmp_path, asker, tool, name, arguments):
    scene, path = bpy.context.scene, tmp_path / name
    scene.render.engine, scene.cycles.samples, scene.render.resolution_percentage = "CYCLES", 1, 1
    scene.cycles.use_denoising = False
    arguments = arguments | {"path" if tool.endswith("file") else "output_path": str(path)}

    def writes(request):
        return call(tool, request=request, **arguments)["status"] == "ok"

    assert (writes(asker), writes(asker), writes(replace(asker))) == (True, True, False)
    path.write_text("the artist's")
    assert (writes(asker), path.read_text()) == (False, "the artist's")


def test_one_yes_is_enough_and_the_backup_stays_that_of_the_artists_file(tmp_path, asker):
    bpy.context.preferences.filepaths.save_version = 1
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "a.blend"), copy=True)
    original, yes = path.read_bytes(), frozenset([Approval("Overwrite this file?", str(path))])
    bpy.data.objects["Cube"].name = "Box"
    assert call("save_file", request=asker, path=str(path))["status"] == "blocked"
    assert StartedCall("save_file", {"path": str(path)}, asker, approved=yes).result().status == "ok"
    assert call("save_file", request=asker, path=str(path))["status"] == "ok"
    assert (tmp_path / "a.blend1").read_bytes() == original


def test_a_file_that_appears_during_an_export_is_kept(tmp_path, asker):
    started = StartedCall("export_file", {"path": str(path := tmp_path / "a.stl")}, asker)
    path.write_text("the artist's")
    assert ("appeared" in started.result().hints[0], path.read_text()) == (True, "the artist's")


@full
@pytest.mark.parametrize("is_the_artists", [False, True])
def test_a_texture_beside_an_export_is_replaced_only_if_the_request_made_it(tmp_path, asker, is_the_artists):
    (out := tmp_path / "out").mkdir()
    (cube := bpy.data.objects["Cube"]).data.materials.clear()
    node = paint(cube, "Paint", "ShaderNodeTexImage")
    for folder, color in ((out if is_the_artists else tmp_path / "first", "red"), (tmp_path / "second", "blue")):
        folder.mkdir(exist_ok=True)
        Image.new("RGB", (1, 1), color).save(folder / "paint.png")
        node.image = bpy.data.images.load(str(folder / "paint.png"))
        report = call("export_file", request=asker, path=str(out / "a.obj"))
    expected = ("error", (255, 0, 0)) if is_the_artists else ("ok", (0, 0, 255))
    assert (report["status"], Image.open(out / "paint.png").getpixel((0, 0))) == expected
