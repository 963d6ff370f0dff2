import functools
import random
import threading

import bpy
import pytest
from axiom.axiom_addon.execution.pipeline import end_request
from axiom.axiom_addon.execution.recovery import KEPT_COPIES
from axiom.axiom_addon.execution.request import Request
from PIL import Image
from support import random_scripts
from support.fingerprint import fingerprint
from support.steps import call, names, redo, run, succeed, undo, user_adds

FACTORY = ["Camera", "Cube", "Light"]
FAILING = "bpy.ops.mesh.primitive_torus_add(); 1 / 0"


def added():
    return [name for name in names() if name not in FACTORY]


def states_on_the_way_back():
    states = []
    while undo():
        states.append(added())
    return states


@pytest.fixture
def history(scene):
    bpy.ops.ed.undo_push(message="Original")


@pytest.mark.parametrize("pushed", [True, False])
def test_each_undo_takes_back_exactly_one_thing(history, pushed):
    user_adds("A", push=pushed)
    succeed("create_object", type="CONE", name="B")
    run(FAILING)
    run("bpy.context.view_layer.update()")
    succeed("create_object", type="CONE", name="C")
    user_adds("D", push=pushed)
    run(FAILING)
    succeed("create_object", type="CONE", name="E")
    assert states_on_the_way_back() == [list("ABCD"), list("ABC"), list("AB"), list("A"), []]


def test_a_failure_leaves_no_trace_in_the_history(history):
    user_adds("A")
    assert run(FAILING)["rolled_back"]
    assert not redo()
    assert states_on_the_way_back() == [[]]
    while redo():
        assert added() == ["A"]


def test_failures_do_not_push_out_a_short_history(history):
    bpy.context.preferences.edit.undo_steps = 3
    user_adds("A")
    user_adds("B")
    for _ in range(12):
        run(FAILING)
    assert states_on_the_way_back() == [["A"], []]


@pytest.mark.parametrize(("global_undo", "steps"), random_scripts.UNDO_SETTINGS)
def test_one_undo_takes_a_step_back_whatever_the_settings(history, global_undo, steps):
    preferences = bpy.context.preferences
    preferences.edit.use_global_undo, preferences.edit.undo_steps, preferences.is_dirty = global_undo, steps, False
    user_adds("A")
    succeed("create_object", type="CONE", name="B")
    assert not preferences.is_dirty
    assert undo()
    assert added() == ["A"]


@pytest.mark.parametrize("mode", random_scripts.MODES)
def test_a_step_keeps_the_mode_and_undo_keeps_the_users_edit(history, mode):
    random_scripts.furnish()
    random_scripts.enter(mode)
    bpy.ops.ed.undo_push(message="Entered")
    random_scripts.user_edits(random.Random(1))
    before = fingerprint()
    assert run("bpy.ops.mesh.primitive_cone_add(); bpy.data.objects['Rig'].name = 'Rig'")["changes"]["added"] == [
        "Cone"
    ]
    assert bpy.context.view_layer.objects.active.mode == mode
    assert undo()
    random_scripts.enter(mode)
    assert fingerprint() == before


def test_undo_returns_to_edit_mode_and_then_to_the_users_edits(history):
    random_scripts.enter("EDIT")
    bpy.ops.ed.undo_push(message="Entered")
    bpy.ops.mesh.subdivide()
    bpy.ops.ed.undo_push(message="Subdivide")
    run(FAILING)
    assert run("bpy.ops.mesh.subdivide()")["changes"]["details"] == {"Cube": ["geometry"]}
    counts = [succeed("get_object", object_name="Cube")["mesh"]["faces"]]
    for _ in range(2):
        undo()
        assert bpy.context.mode == "EDIT_MESH"
        counts.append(succeed("get_object", object_name="Cube")["mesh"]["faces"])
    assert counts == [96, 24, 6]


def test_reading_keeps_the_users_redo(history):
    user_adds("A")
    undo()
    succeed("get_scene")
    succeed("run_batch", steps=[{"tool": "get_object", "args": {"object_name": "Cube"}}])
    code = "total = 0\nfor o in sorted(bpy.data.objects, key=lambda o: o.name):\n    total += len(o.name)\nprint(total)"
    assert run(code)["audit"]["undo_step"] is None
    assert redo()
    assert added() == ["A"]


@pytest.mark.parametrize(
    "code",
    [
        "where = bpy.data.objects['Cube'].location\nwhere += where.__class__((1, 0, 0))",
        "print = bpy.data.objects.remove\nprint(bpy.data.objects['Cube'])",
        "sorted([bpy.data.objects['Cube']], key=bpy.data.objects.remove)",
        "bpy.data.objects['Cube'].copy()",
        "slots = bpy.data.meshes['Cube'].materials\nslots.append(None)",
    ],
)
def test_a_script_that_only_seems_to_read_is_rolled_back(history, code):
    before = fingerprint()
    assert run(f"{code}\n1 / 0")["rolled_back"]
    assert fingerprint() == before


def test_a_pose_that_is_not_keyed_yet_survives(history):
    cube = bpy.data.objects["Cube"]
    cube.keyframe_insert("location", frame=1)
    bpy.context.view_layer.update()
    cube.location.x = 5
    assert run("bpy.context.scene.frame_set(9); 1 / 0")["rolled_back"]
    assert bpy.data.objects["Cube"].location.x == 5


def test_pixels_of_a_saved_image_come_back(history, tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "red.png")
    bpy.data.images.load(str(tmp_path / "red.png")).use_fake_user = True
    assert run("bpy.data.images['red.png'].pixels[:] = [0] * 16; 1 / 0")["rolled_back"]
    assert bpy.data.images["red.png"].pixels[:4] == (1, 0, 0, 1)


def test_paint_that_a_successful_step_overwrites_is_named_and_saved(history):
    bpy.data.images.new("Paint", 1, 1).pixels[:] = (0, 1, 0, 1)
    report = run("bpy.data.images['Paint'].pixels[:] = (1, 1, 1, 1)")
    assert report["changes"]["details"] == {"Image: Paint": ["pixels"]}
    (finding,) = report["findings"]
    assert finding["code"] == "not_undoable"
    assert Image.open(finding["message"].partition(" is in ")[2].rstrip(".")).getpixel((0, 0)) == (0, 255, 0, 255)


def test_what_undo_cannot_restore_is_named(history):
    report = run("bpy.context.space_data.shading.type = 'WIREFRAME'")
    assert [(found["code"], found["subject"]) for found in report["findings"]] == [
        ("not_undoable", "View3DShading.type")
    ]


def test_a_rollback_is_claimed_only_after_comparing(history, request):
    def meddle(*_):
        bpy.data.objects["Cube"].hide_render = True

    bpy.context.preferences.edit.use_global_undo = False
    for handlers in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post):
        handlers.append(meddle)
        request.addfinalizer(functools.partial(handlers.remove, meddle))
    report = run(FAILING)
    assert not report["rolled_back"]
    assert report["changes"]["details"] == {"Cube": ["visibility"]}
    assert report["audit"]["recovery_copy"] in report["findings"][0]["message"]


def test_a_recovery_copy_holds_the_file_from_before_the_request(history, own_home):
    user_adds("Unsaved")
    request = Request("test")
    copies = {call("create_object", request=request, type="CONE")["audit"]["recovery_copy"] for _ in range(2)}
    end_request(request)
    assert bpy.data.filepath == ""
    (copy,) = copies
    bpy.ops.wm.open_mainfile(filepath=copy)
    assert added() == ["Unsaved"]


def test_recovery_copies_rotate_and_only_changes_make_one(history, own_home):
    made = [call("create_object", type="EMPTY")["audit"]["recovery_copy"] for _ in range(KEPT_COPIES + 2)]
    run(FAILING)
    assert sorted(map(str, own_home.glob("recovery/*/*"))) == made[2:]


def test_a_large_file_gets_no_copy_and_the_user_is_told(history, own_home):
    report = run("bpy.ops.mesh.primitive_cone_add()", recovery_limit_mb=0)
    assert "limit" in report["findings"][0]["message"]
    assert not list(own_home.glob("recovery/*/*"))


def test_a_traceback_shows_the_scripts_own_lines(scene):
    report = run("def build():\n    return bpy.data.objects['Kübel']\nprint('so far')\nbuild()")
    assert report["stdout"] == "so far\n"
    assert "line 2, in build\n    return bpy.data.objects['Kübel']" in report["traceback"]
    assert "axiom" not in report["traceback"]


def test_switching_scenes_after_a_rollback_freed_the_last_one(scene):
    switch = "bpy.context.window.scene = bpy.data.scenes.new('Night'); bpy.context.tool_settings"
    for _ in range(10):
        assert run(f"{switch}; 1 / 0")["rolled_back"]
        assert (bpy.data.scenes.keys(), bpy.context.window.scene.name) == (["Scene"], "Scene")
    assert run(switch)["status"] == "ok"
    assert bpy.context.window.scene.name == "Night"


def test_another_addons_thread_does_not_crash_a_step(scene):
    def work():
        while not finished.wait(0.0001):
            sum(range(2000))

    finished = threading.Event()
    threading.Thread(target=work).start()
    try:
        report = run("for _ in range(1000): bpy.ops.object.select_all()\n1 / 0")
    finally:
        finished.set()
    assert report["rolled_back"]
