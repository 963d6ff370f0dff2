import base64
import struct
import zlib

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.execution.request import Request
from axiom.axiom_addon.inspection.fingerprint import fingerprint as scene_key
from PIL import Image
from support.commands import decoded, red_share
from support.conversation import chat_with
from support.fingerprint import fingerprint
from support.model_server import Reply, calling
from support.steps import call, refused, run, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")
SMALL = {"resolution": 64, "samples": 2}
REDDEN = {"finding_id": "f1", "op": "set_color", "params": {"object_name": "Cube", "color": "red"}}


def saw(image, kind="OBSERVATION"):
    return {"image_id": image, "kind": kind, "text": "The cube is grey."}


def picture(path, color="red", size=(8, 8)):
    Image.new("RGB", size, color).save(path)
    return {"path": str(path), "named_paths": [path.parent]}


@pytest.mark.full
def test_a_review_goes_from_renders_through_findings_to_a_refinement_that_outlasts_a_crash(tmp_path):
    succeed("create_generation_project", project_dir=str(tmp_path / "project"), named_paths=[tmp_path])
    succeed("register_visual_reference", **picture(tmp_path / "rouge é.jpg"))
    before = fingerprint()
    report = call("create_render_review_bundle", object_names=["Cube"], **SMALL)
    assert [image["image_id"] for image in report["result"]["images"]] == ["r1-overall", "r1-close-1"]
    assert [red_share(decoded(shown)) for shown in report["pictures"]] == [0, 0, 1]
    assert fingerprint() == before

    record = "record_visual_review"
    assert "no review yet" in refused("execute_review_refinements", steps=[REDDEN])
    assert "no render in r1 named" in refused(record, verdict="ACCEPT", findings=[saw("reference-1")])
    assert "r1-close-1 has none" in refused(record, verdict="ACCEPT", findings=[saw("r1-overall")])
    assert succeed(record, verdict="REVISE", findings=[saw("r1-overall", "PROBLEM")])["open_problems"] == ["f1"]
    assert "open problems (f1)" in refused(record, verdict="ACCEPT", findings=[saw("r1-overall"), saw("r1-close-1")])

    refine = "execute_review_refinements"
    assert "no finding named 'f9'" in refused(refine, steps=[REDDEN, REDDEN | {"finding_id": "f9"}])
    assert "never raw code" in refused(refine, steps=[REDDEN | {"op": "execute_code"}])
    assert "1 to 12" in refused(refine, steps=[REDDEN] * 13)
    assert "limit for one request" in refused(refine, steps=[REDDEN], request=Request("test", refinements=3))
    succeed(refine, steps=[REDDEN])
    assert "the scene has changed" in refused(refine, steps=[REDDEN])
    undo()
    assert not succeed("open_generation_project")["latest_review"]["stale"]

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "project/checkpoints/latest.blend"))
    assert succeed("open_generation_project")["latest_review"]["stale"]
    overall, close, _ = map(decoded, call("create_render_review_bundle", object_names=["Cube"], **SMALL)["pictures"])
    assert red_share(close) > 1.5 * red_share(overall) > 0
    succeed(record, verdict="ACCEPT", findings=[saw("r2-overall"), saw("r2-close-1")])
    assert succeed("compare_renders", first_path="r1-close-1", second_path="r2-close-1")["mean_pixel_difference"] > 0.02
    succeed("register_visual_reference", **picture(tmp_path / "rouge é.jpg"))
    assert not succeed("open_generation_project")["latest_review"]["stale"]
    succeed("register_visual_reference", **picture(tmp_path / "other.png", "blue"))
    assert "a reference was added" in refused(record, verdict="ACCEPT", findings=[saw("r2-overall")])


@pytest.mark.parametrize(
    "change",
    [
        "cube.data.vertices[0].co.x += 0.01",
        "cube.active_material.node_tree.nodes['Principled BSDF'].inputs['Roughness'].default_value = 0.1",
        "bpy.data.lights[0].energy = 9",
        "scene.view_settings.exposure = 1",
        "scene.world.node_tree.nodes['Background'].inputs[1].default_value = 2",
        "cube.keyframe_insert('location')",
        "cube.modifiers.new('Bevel', 'BEVEL')",
        "cube.users_collection[0].objects.unlink(cube)",
        "bpy.context.view_layer.layer_collection.children[0].exclude = True",
    ],
)
def test_any_change_shows_in_the_fingerprint_and_selecting_or_reopening_does_not(change, tmp_path):
    key = scene_key()
    bpy.ops.object.select_all(action="INVERT")
    bpy.context.scene.cursor.location.x = 3
    assert scene_key() == key
    assert run(f"cube, scene = bpy.data.objects['Cube'], bpy.context.scene\n{change}")["status"] == "ok"
    changed = scene_key()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert scene_key() == changed != key


def test_only_a_registered_unchanged_picture_is_shown_and_within_2_mib(tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, (1500, 1500, 3), "u1")
    Image.fromarray(noise).save(path := tmp_path / "noise.bmp")
    [kept] = succeed("register_visual_reference", path=str(path), named_paths=[path])["references"]
    [shown] = call("read_project_image", image_id=kept["image_id"])["pictures"]
    assert (len(shown) <= 2 * 2**20, Image.open(decoded(shown)).width > 500) == (True, True)
    assert "no registered picture" in refused("read_project_image", image_id=str(path))
    Image.new("RGB", (4, 4)).save(kept["path"])
    assert "has been changed" in refused("read_project_image", image_id=kept["image_id"])


def header_only(width, height):
    """Decoding it would fail in another way."""
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


@pytest.mark.parametrize(
    ("content", "size", "cause"),
    [
        (header_only(8_193, 1), 100, "8,193 by 1"),
        (header_only(4_001, 4_000), 100, "4,001 by 4,000"),
        (header_only(90_000, 90_000), 100, "too many pixels"),
        (header_only(8, 8), 32 * 2**20 + 1, "32 MiB"),
        (header_only(8, 8), 100, "damaged"),
    ],
    ids=range(5),
)
def test_a_reference_past_the_limits_is_refused_before_decoding(tmp_path, content, size, cause):
    with (path := tmp_path / "huge.png").open("wb") as file:
        file.write(content)
        file.truncate(size)
    assert cause in refused("register_visual_reference", path=str(path), named_paths=[path])


def test_exposure_clipping_and_contrast_are_measured(tmp_path):
    Image.fromarray(np.array([[0, 0, 0, 255]] * 4, "u1")).save(path := tmp_path / "quarter.png")
    found = succeed("analyze_render_quality", path=str(path), named_paths=[path])
    assert [found[key] for key in ("mean_brightness", "clipped_highlights", "crushed_shadows")] == [0.25, 0.25, 0.75]
    assert found["contrast"] == pytest.approx(0.433, abs=0.001)


@pytest.mark.parametrize("can_see", [True, False])
@pytest.mark.full
def test_a_chat_matches_a_reference_or_says_that_nothing_was_looked_at(server, tmp_path, can_see):
    def using(tool, **args):
        return calling("run_batch", steps=[{"tool": tool, "args": args}])

    picture(path := tmp_path / "red.png")
    server.can_see = can_see
    server.script = [
        using("register_visual_reference", **{} if can_see else {"path": str(path)}),
        using("create_render_review_bundle", **SMALL),
        using("record_visual_review", verdict="REVISE", findings=[saw("r1-overall", "PROBLEM")]),
    ]
    if can_see:
        server.script.append(using("execute_review_refinements", steps=[REDDEN]))
        server.script.append(using("create_render_review_bundle", **SMALL))
    server.script.append(Reply("Done."))
    attached = [base64.b64encode(path.read_bytes()).decode()] if can_see else []
    (chat := chat_with(server, "ollama")).ask(f"match this reference: {path}", pictures=attached)
    seen = server.seen[-1]
    statuses = [step["status"] for step in chat.of_type("step")]
    if can_see:
        assert statuses == ["ok"] * 5
        assert red_share(decoded(seen.pictures[-2])) > 0.01
    else:
        assert (statuses, seen.pictures) == (["ok", "ok", "error"], [])
        assert all("nothing was looked at" in result for result in seen.results)
