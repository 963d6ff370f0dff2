import re
import tomllib
from pathlib import Path

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.jobs.diagnosis.complaint import SYMPTOMS
from axiom.axiom_addon.jobs.diagnosis.suspect import Bar
from axiom.axiom_addon.tools.render import diagnosing
from axiom.axiom_addon.tools.render.settings import ENGINES
from axiom.core.home import PACKAGE_ROOT
from PIL import Image
from support import render_scenes
from support.awkward import AWKWARD, from_a_library
from support.commands import wait_until
from support.conversation import chat_with
from support.everything import one_of_everything
from support.factory_scene import load_factory_scene
from support.fingerprint import fingerprint
from support.model_server import calling
from support.render_scenes import causes_found_here, color_strip, compositor, f12
from support.steps import call, refused, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")

CASES = {
    case["id"]: case for case in tomllib.loads(Path(__file__).with_name("spoilt_renders.toml").read_text())["case"]
}
SPOILT = [name for name, case in CASES.items() if case["mentions"]]
EVERY_SYMPTOM = "black white pink grey missing blurry noisy slow distorted shadow background, unlike the viewport"


def build(name):
    load_factory_scene()
    exec(CASES[name]["setup"], render_scenes.names())
    bpy.context.view_layer.update()


def mend(cause):
    succeed(cause["fix"]["tool"], **cause["fix"]["arguments"])


def pixels_of(result):
    return np.array(Image.open(result["file"]).convert("RGBA")) / 255


@pytest.mark.parametrize("name", SPOILT)
@pytest.mark.full(keep_one_in=28)
def test_the_cause_is_among_the_first_three_and_its_fix_cures_it_in_one_undo_step(name, tmp_path):
    case = CASES[name]
    build(name)
    causes = causes_found_here(tmp_path, case.get("symptom", ""))
    named = [c for c in causes[:3] if re.search(case["mentions"], f"{c['code']} {c['message']}", re.IGNORECASE)]
    assert named, causes
    if not named[0]["fix"]:
        assert not case.get("restores")
        return
    build(name)
    before = fingerprint()
    mend(named[0])
    assert undo()
    assert fingerprint() == before or name.startswith("unkeyed")  # Blender's undo goes back to the keyframes.
    build(name)
    mend(named[0])
    if case.get("restores"):
        mended = f12(tmp_path)
        load_factory_scene()
        assert np.abs(mended - f12(tmp_path)).mean() < 0.004
    else:
        assert causes_found_here(tmp_path, "") == []


@pytest.mark.parametrize("name", [name for name in CASES if name not in SPOILT])
@pytest.mark.full(keep_one_in=5)
def test_a_sound_scene_has_no_causes(name, tmp_path):
    build(name)
    assert causes_found_here(tmp_path, "") == []


def test_causes_that_hide_one_another_are_all_proved_and_the_scene_is_untouched(tmp_path):
    sound = f12(tmp_path)
    load_factory_scene()
    color_strip("Fade")
    bpy.data.objects["Light"].hide_render, bpy.data.cameras["Camera"].clip_end = True, 2
    before = fingerprint()
    report = call("diagnose_render", symptom="it is black")
    result, causes = report["result"], [cause for cause in report["result"]["causes"] if cause["severity"] == "warning"]
    assert (fingerprint(), report["audit"]["undo_step"], len(report["pictures"])) == (before, None, 1)
    assert pixels_of(result)[..., :3].max() < 0.01
    assert {(cause["code"], cause["subject"], tuple(cause["objects"]), cause["proved"]) for cause in causes} == {
        ("sequencer", "Fade", (), True),
        ("hidden_in_render", "Light", ("Light",), True),
        ("far_clip", "Camera", ("Camera",), True),
    }
    for cause in causes:
        mend(cause)
    assert np.abs(f12(tmp_path) - sound).mean() < 0.004


def test_the_picture_is_that_of_f12_and_no_file_is_written(tmp_path):
    scene = bpy.context.scene
    scene.render.engine, scene.view_settings.exposure = "CYCLES", 0.5
    scene.timeline_markers.new("Cut", frame=5).camera = render_scenes.new_camera("Top", (1, 0, 9), (0, 0, 0))
    scene.timeline_markers.new("Start", frame=1).camera = scene.camera
    layers, _, _ = compositor("CompositorNodeInvert")
    writer = layers.id_data.nodes.new("CompositorNodeOutputFile")
    setattr(writer, "directory" if hasattr(writer, "directory") else "base_path", str(tmp_path / "passes"))
    layers.id_data.links.new(layers.outputs[0], writer.inputs[0])
    result = succeed("diagnose_render", frame=5)
    assert (list(tmp_path.iterdir()), scene.frame_current) == ([], 1)
    scene.frame_set(5)
    small = np.array(Image.open(result["file"]).convert("RGBA").resize((96, 54), Image.BOX)) / 255
    assert np.abs(small - f12(tmp_path)).mean() < 0.01


@pytest.mark.parametrize(("name", "value"), [("frame", 10**9), ("frame", "last"), ("exact_engine", "perhaps")])
def test_a_bad_argument_is_refused_by_name(name, value):
    assert name in refused("diagnose_render", **{name: value})


def test_it_reports_progress_and_stop_ends_it(server):
    bpy.context.scene.render.engine = "CYCLES"
    server.script = [calling("diagnose_render")]
    chat = chat_with(server)
    chat.start("why is my render black?")
    chat.tick_until(lambda: chat.session._pending and chat.session._pending.started)
    started = chat.session._pending.started
    job = started._job._awaited
    wait_until(lambda: started.progress()[1])
    chat.session.stop()
    assert (job.is_done(), job.folder.exists()) == (True, False)


@pytest.mark.full
def test_with_no_time_for_trials_it_still_names_what_it_suspects(monkeypatch):
    monkeypatch.setattr(diagnosing, "_TRIAL_SECONDS", 0)
    bpy.data.objects["Cube"].hide_render = True
    result = succeed("diagnose_render")
    assert [(cause["code"], cause["proved"]) for cause in result["causes"]] == [("hidden_in_render", False)]
    assert "did not finish" in result["note"]


@pytest.mark.full
def test_a_render_that_blender_refuses_has_a_cause_and_no_picture():
    bpy.context.scene.camera = None
    result = succeed("diagnose_render")
    assert ([cause["code"] for cause in result["causes"]], "file" in result) == (["no_camera"], False)
    assert "refuses" in result["note"]


@pytest.mark.full
@pytest.mark.parametrize("name", ["inside-out", "lamp-cut-off"])
def test_what_cycles_proves_in_place_of_eevee_holds_in_eevee(name):
    """EEVEE runs in the second Blender, since a machine without a graphics driver would crash this one."""
    build(name)
    cause, *_ = succeed("diagnose_render")["causes"]
    spoilt = succeed("diagnose_render", exact_engine=True)
    if spoilt["engine"] != "EEVEE":
        pytest.skip("This machine has no graphics driver.")
    assert (spoilt["causes"][0]["code"], spoilt["causes"][0]["proved"]) == (cause["code"], True)
    mend(cause)
    mended = succeed("diagnose_render", exact_engine=True)
    assert mended["causes"] == []
    assert np.abs(pixels_of(mended) - pixels_of(spoilt)).mean() > 0.005


def test_a_name_stays_text_and_linked_data_gets_no_fix(tmp_path):
    cube, linked = bpy.data.objects["Cube"], from_a_library(tmp_path)
    cube.name = name = 'a"].b{0}\\ \N{MUSHROOM}'
    modifier = cube.modifiers.new(name, "ARRAY")
    modifier.show_render, linked.location.y, linked.hide_render = False, -3, True
    fixes = {cause["subject"]: cause["fix"] for cause in causes_found_here(tmp_path, "")}
    assert fixes[linked.name] is None
    mend({"fix": fixes[name]})
    assert modifier.show_render


def test_a_lost_library_names_the_objects_that_need_it(tmp_path):
    library, group = tmp_path / "shaders.blend", bpy.data.node_groups.new("Paint", "ShaderNodeTree")
    bpy.data.libraries.write(str(library), {group})
    bpy.data.node_groups.remove(group)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.node_groups = ["Paint"]
    bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeGroup").node_tree = wanted.node_groups[0]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    library.unlink()
    bpy.ops.wm.revert_mainfile()
    assert [(c["code"], c["objects"]) for c in causes_found_here(tmp_path, "")] == [("missing_file", ["Cube"])]


def test_other_noise_is_no_cause(tmp_path):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.sampling_pattern = "CYCLES", "TABULATED_SOBOL"
    assert "unusual_setting" not in [cause["code"] for cause in causes_found_here(tmp_path, "something is missing")]


@pytest.mark.parametrize("name", [*AWKWARD, "everything"])
@pytest.mark.full
def test_awkward_objects_with_every_symptom_give_fixes_that_run(name, tmp_path):
    def set_up():
        load_factory_scene()
        bpy.data.objects["Cube"].location.y = 4
        AWKWARD.get(name, one_of_everything)()
        bpy.context.view_layer.update()

    set_up()
    causes = causes_found_here(tmp_path, EVERY_SYMPTOM)
    assert causes
    for cause in (cause for cause in causes[:8] if cause["fix"]):
        set_up()
        mend(cause)


def test_every_rule_names_a_bar_and_symptoms_that_exist():
    owners = tomllib.loads((PACKAGE_ROOT / "data/render_settings.toml").read_text())
    for rule in (rule for rules in owners.values() for rule in rules.values()):
        assert rule.get("bar", "ASKED") in Bar.__members__, rule
        assert set(rule["explains"].split()) <= set(SYMPTOMS), rule
        assert rule.get("engine", "CYCLES") in ENGINES, rule


def test_set_property_reaches_other_data_and_says_what_is_wrong():
    succeed("set_property", property="use_backface_culling", value=True, data_type="MATERIAL", data_name="Material")
    assert bpy.data.materials["Material"].use_backface_culling
    assert "together" in refused("set_property", property="hide_render", value=True, data_type="COLLECTION")
    wrong = {"data_type": "COLLECTION", "data_name": "Colection"}
    assert "'Collection'" in refused("set_property", property="hide_render", value=True, **wrong)
