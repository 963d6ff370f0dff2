"""Scripts run first in a second Blender. This process is the artist's, so a crash here would end the tests."""

import functools
import subprocess
import sys

import bpy
import psutil
import pytest
from axiom.axiom_addon.execution import rehearsal, second_blender
from axiom.axiom_addon.execution.approval_flow import ApprovalFlow
from axiom.axiom_addon.execution.request import Request
from axiom.safety.policy import BYPASS_VARIABLE
from support import steps
from support.commands import decoded, red_share, wait_until
from support.fatal_scripts import FATAL, HANG
from support.fingerprint import fingerprint
from support.steps import names, redo, undo, user_adds

pytestmark = pytest.mark.usefixtures("scene")
run = functools.partial(steps.run, rehearses=True)
call = functools.partial(steps.call, rehearses=True)

MOVE = "bpy.data.objects['Cube'].location.x += 1"


def cube():
    return bpy.data.objects["Cube"]


def second_blenders():
    found = (child for child in psutil.Process().children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in found if "rehearsal_process" in " ".join(child.as_dict(["cmdline"], [])["cmdline"])]


@pytest.fixture
def touches(request):
    """Gets an item whenever this Blender's scene is updated or undone."""
    seen = []
    bpy.context.view_layer.update()

    def note(*_):
        seen.append(1)

    for handlers in (bpy.app.handlers.depsgraph_update_post, bpy.app.handlers.undo_post):
        handlers.append(note)
        request.addfinalizer(functools.partial(handlers.remove, note))
    return seen


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.full if FATAL[name][1] == "timeout" else ()) for name in FATAL]
)
def test_a_fatal_mistake_gives_a_report_and_never_touches_the_scene(name, touches):
    code, status, words = FATAL[name]
    before = fingerprint()
    report = run(code, timeout=30 if status == "error" else 2)
    assert (report["status"], report["rolled_back"], report["audit"]["rehearsed"]) == (status, True, True), report
    assert words in report["hints"][0]
    assert (fingerprint() == before, touches) == (True, [])


def test_one_long_call_is_stopped_at_its_line_and_the_next_step_works():
    report = run(HANG, timeout=0.5)
    assert report["status"] == "timeout"
    assert "line 2, in <module>\n    bpy.ops.object.voxel_remesh()" in report["traceback"]
    assert (run(MOVE)["audit"]["rehearsed"], cube().location.x) == (True, 1)


def test_a_step_that_takes_half_of_the_free_memory_is_ended(monkeypatch):
    run("result = 1")
    monkeypatch.setattr(rehearsal, "free_bytes", lambda: 400e6)
    report = run("kept = []\nfor _ in range(150):\n    kept.append('x' * 10**7)\n    sum(range(300_000))")
    assert (report["status"], "of memory at line" in report["hints"][0]) == ("error", True), report


def test_a_file_too_large_for_the_free_memory_runs_directly(monkeypatch):
    second_blender.close()
    monkeypatch.setattr(second_blender, "free_bytes", lambda: 100e6)
    audit = run(MOVE)["audit"]
    assert (audit["rehearsed"], "memory" in audit["not_rehearsed_because"], cube().location.x) == (False, True, 1)


def test_cancelling_ends_the_second_blender():
    flow = ApprovalFlow("execute_code", {"code": HANG})
    flow.attempt(Request("test"))
    assert (flow.is_rehearsing, flow.started) == (True, None)
    flow.cancel()
    wait_until(lambda: not second_blenders())
    assert len(cube().data.vertices) == 8


def test_a_script_that_changes_nothing_is_answered_from_the_copy_and_keeps_redo(touches):
    user_adds("First")
    user_adds("Second")
    undo()
    touches.clear()
    report = run("cube = bpy.data.objects['Cube']\ncube.location.x = 0\nprint('é')\nresult = len(bpy.data.objects)")
    assert (report["result"], report["stdout"], report["audit"]["rehearsed"], touches) == (4, "é\n", True, [])
    assert (redo(), "Second" in names()) == (True, True)


def test_the_copy_follows_the_artists_edits_selection_and_file(tmp_path):
    question = "result = bpy.data.filepath, bpy.context.object.name, bpy.context.mode, bpy.context.object.location.x"
    assert run(question)["result"] == ["", "Cube", "OBJECT", 0]
    cube().location.x = 2
    bpy.ops.object.mode_set(mode="EDIT")
    assert run(question)["result"] == ["", "Cube", "EDIT_MESH", 2]
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = bpy.data.objects["Light"]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a é.blend"))
    bpy.data.images.new("Unused", 1, 1).filepath = "//maps/wood.png"
    report = run("result = bpy.data.filepath, bpy.context.object.name, bpy.data.images['Unused'].filepath")
    assert report["result"] == [str(tmp_path / "a é.blend"), "Light", "//maps/wood.png"]
    assert report["audit"]["rehearsed"]


@pytest.mark.parametrize(
    "number", ["random.random()", "numpy.random.rand()", "noise.random()", "numpy.random.default_rng().random()"]
)
def test_both_runs_get_the_same_random_numbers_and_the_next_step_gets_others(number):
    code = "import random, numpy, time\nfrom mathutils import noise\ntime.sleep(0.3)\n"
    code += f"result = bpy.data.objects['Cube']['drawn'] = {number}"
    flows = [ApprovalFlow("execute_code", {"code": code}) for _ in range(2)]
    drawn = []
    for flow in flows:
        flow.attempt(request := Request("test"))
        drawn.append(flow.rehearsal.result().report.result)
        flow.attempt(request, waits=True)
        assert cube()["drawn"] == drawn[-1]
    assert drawn[0] != drawn[1]


def test_a_hint_says_which_of_the_objects_that_it_names_are_gone():
    report = run("bpy.data.objects.new('Ghost', None)\nbpy.data.objects['Gohst']")
    assert "Ghost" not in names()
    assert report["hints"][-1].startswith("'Ghost', which this step made, will be gone again")


@pytest.fixture
def add_on():
    bpy.types.Object.studio_code = bpy.props.StringProperty(default="A7")
    yield
    del bpy.types.Object.studio_code


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("result = bpy.context.object.studio_code", "A7"),
        ("result = hasattr(bpy.context.object, 'studio' + '_code')", True),
        ("result = getattr(bpy.context.object, 'studio_code', None)", "A7"),
        ("result = [name for name in dir(bpy.context.object) if 'studio' in name]", ["studio_code"]),
    ],
)
def test_another_add_ons_data_gives_no_false_error_or_answer(add_on, code, result):
    report = run(code)
    assert (report["result"], report["audit"]["rehearsed"]) == (result, False)
    assert "add-on" in report["audit"]["not_rehearsed_because"]


def test_a_mistaken_name_is_not_taken_for_an_add_ons(add_on):
    report = run("item = [bpy.context.object][0]\nresult = getattr(item, 'studio' + '_cod')")
    assert (report["status"], report["audit"]["rehearsed"]) == ("error", True)


def test_unsaved_pixels_are_read_from_the_real_image():
    bpy.data.images.new("Paint", 1, 1).pixels[:] = (0, 1, 0, 1)
    assert run("result = bpy.data.images['Paint'].pixels[:]")["result"] == [0, 1, 0, 1]
    assert run("result = bpy.data.images['Paint'].name")["audit"]["rehearsed"]


def test_a_pose_that_is_not_keyed_is_read_from_the_real_scene():
    cube().keyframe_insert("location")
    bpy.context.view_layer.update()
    cube().location.x = 5
    assert run("result = bpy.data.objects['Cube'].location.x")["result"] == 5


def test_a_played_simulation_is_read_from_the_real_scene():
    bpy.ops.rigidbody.object_add()
    for frame in range(1, 15):
        bpy.context.scene.frame_set(frame)
    fallen = cube().matrix_world.translation.z
    assert run("result = bpy.data.objects['Cube'].matrix_world.translation.z")["result"] == fallen < -1


def test_a_change_to_the_view_reaches_the_real_one():
    assert run("bpy.context.space_data.shading.type = 'WIREFRAME'")["status"] == "ok"
    spaces = [area.spaces.active for area in bpy.context.screen.areas if area.type == "VIEW_3D"]
    assert spaces[0].shading.type == "WIREFRAME"


def test_a_script_that_only_switches_mode_does_so():
    run("bpy.ops.object.mode_set(mode='EDIT')")
    assert cube().mode == "EDIT"


def test_nothing_that_reaches_files_or_is_privileged_runs_twice(tmp_path, monkeypatch):
    monkeypatch.setenv(BYPASS_VARIABLE, "1")
    log = tmp_path / "log"
    report = run(f"with open({str(log)!r}, 'a') as file: file.write('x')", "privileged")
    assert (log.read_text(), report["audit"]["not_rehearsed_because"]) == ("x", "it is privileged")

    report = run(f"{MOVE}\ntools.export_file({str(tmp_path / 'a.obj')!r})", user_words=(str(tmp_path),))
    assert (report["status"], report["audit"]["rehearsed"], cube().location.x) == ("ok", False, 1), report
    assert (tmp_path / "a.obj").exists()


@pytest.mark.parametrize(
    ("tool", "arguments", "is_rehearsed"),
    [
        ("create_object", {"type": "CONE"}, False),
        ("get_scene", {}, False),
        ("clean_mesh", {"object_names": ["Cube"]}, True),
        ("add_modifier", {"object_name": "Cube", "type": "SUBSURF", "settings": {"levels": 1}}, False),
        ("add_modifier", {"object_name": "Cube", "type": "ARRAY", "settings": {"count": 20_000}}, True),
    ],
)
def test_a_typed_tool_is_rehearsed_if_its_cost_is_high_or_unknown(tool, arguments, is_rehearsed):
    report = call(tool, **arguments)
    assert (report["status"], report["audit"]["rehearsed"]) == ("ok", is_rehearsed), report


RED_BALL = {"tool": "create_object", "args": {"type": "SPHERE", "name": "Ball", "radius": 2, "color": "red"}}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("run_batch", {"steps": [RED_BALL]}), ("execute_code", {"code": f"tools.create_object(**{RED_BALL['args']})"})],
)
def test_a_dry_run_reports_and_pictures_the_step_and_leaves_the_scene(tool, arguments, touches):
    before = fingerprint()
    report = call(tool, **arguments, dry_run=True)
    assert (report["changes"]["added"], report["changes"]["types"]) == (["Ball", "Material: Ball"], {"Ball": "MESH"})
    assert (report["audit"]["dry_run"], report["audit"]["undo_step"]) == (True, None)
    assert report["findings"][0]["code"] == "dry_run"
    assert red_share(decoded(report["pictures"][0])) > 0.03
    assert (fingerprint() == before, touches) == (True, [])


@pytest.mark.parametrize(
    "arguments",
    [
        {"code": f"{MOVE}; open('a', 'w')", "needs_files": True, "dry_run": True},
        {"code": f"{MOVE}; tools.export_file('a.obj')", "dry_run": True},
        {"code": f"tools.run_batch([{RED_BALL}], dry_run=True)"},
    ],
)
def test_what_cannot_be_tried_on_a_copy_is_not_run_instead(arguments):
    before = fingerprint()
    assert call("execute_code", **arguments)["status"] == "error"
    assert fingerprint() == before


@pytest.mark.full
def test_the_second_blender_ends_with_its_parent():
    code = "import time; from axiom.axiom_addon.execution import second_blender as s; s.start_ahead(); time.sleep(600)"
    second_blender.close()
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        try:
            wait_until(second_blenders)
            (child,) = second_blenders()
        finally:
            parent.kill()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_a_second_blender_that_has_ended_is_replaced():
    run(MOVE)
    for process in second_blenders():
        process.kill()
    assert (run(MOVE)["audit"]["rehearsed"], cube().location.x) == (True, 2)
