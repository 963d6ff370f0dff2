"""The artist goes on selecting, editing and switching modes while a model works."""

import json

import bmesh
import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.tweaking import tweaking
from support import random_scripts
from support.commands import wait_until
from support.fingerprint import fingerprint
from support.model_server import Reply, calling
from support.steps import names, redo, selection, undo, user_adds, user_selects

CONE = calling("create_object", type="CONE")


def script(code):
    return calling("execute_code", code=code)


def statuses():
    return [entry.step["status"] for entry in chat.exchanges[-1].entries if entry.step]


def reports(server):
    return [json.loads(result) for result in server.seen[-1].results]


def cube():
    return bpy.data.objects["Cube"]


@pytest.fixture
def vase(panel):
    bpy.ops.mesh.primitive_cylinder_add(location=(4, 0, 0))
    bpy.context.object.name = "Vase"
    user_selects("Vase")


def select_face(direction):
    shape = bmesh.from_edit_mesh(cube().data)
    bpy.ops.mesh.select_all(action="DESELECT")
    next(face for face in shape.faces if face.normal.dot(direction) > 0.9).select_set(True)
    bmesh.update_edit_mesh(cube().data)


def faces(*, selected=False):
    """By their centres."""
    shape = bmesh.from_edit_mesh(cube().data) if cube().mode == "EDIT" else bmesh.new()
    if cube().mode != "EDIT":
        shape.from_mesh(cube().data)
    return {tuple(map(round, face.calc_center_median())) for face in shape.faces if face.select or not selected}


@pytest.fixture
def top_face(panel):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    select_face((0, 0, 1))


@pytest.mark.parametrize(
    "deleting",
    [
        script("bpy.ops.object.delete()"),
        script("bpy.data.objects.remove(bpy.context.active_object)"),
        script("tools.delete_objects([item.name for item in bpy.context.selected_objects])"),
    ],
)
def test_this_is_what_was_selected_at_send(panel, vase, deleting):
    panel.send("delete this", deleting)
    user_selects("Cube")
    panel.finish()
    assert (names(), selection()) == (["Camera", "Cube", "Light"], (["Cube"], "Cube"))
    undo()
    assert ("Vase" in names(), selection()) == (True, (["Cube"], "Cube"))


def test_reading_sees_the_selection_at_send_and_later_steps_see_what_earlier_ones_selected(panel, vase, server):
    adding, moving = script("bpy.ops.mesh.primitive_cone_add()"), script("bpy.context.object.location.z = 7")
    panel.send("a cone", calling("get_scene"), script("result = bpy.context.object.name"), adding, moving)
    user_selects("Light", "Camera")
    panel.finish()
    assert (reports(server)[0]["result"]["selected"], reports(server)[1]["result"]) == (["Vase"], "Vase")
    assert (bpy.data.objects["Cone"].location.z, selection()) == (7, (["Camera", "Light"], "Light"))


def test_an_artist_who_stays_put_gets_the_steps_selection(panel, vase):
    panel.ask("a cone", script("bpy.ops.mesh.primitive_cone_add()"))
    assert selection() == (["Cone"], "Cone")


def test_a_step_that_only_selects_says_that_the_artist_kept_theirs(panel, vase, server):
    panel.send("select all", script("bpy.ops.object.select_all(action='SELECT')"))
    user_selects("Cube")
    panel.finish()
    assert (selection()[0], [found["code"] for found in reports(server)[0]["findings"]]) == (
        ["Cube"],
        ["selection_kept"],
    )


def test_a_failed_step_leaves_the_newer_selection_and_the_next_still_gets_the_first(panel, vase):
    failing = script("bpy.ops.object.select_all(action='SELECT'); 1 / 0")
    panel.send("delete this", failing, script("print(bpy.context.object.nope)"), script("bpy.ops.object.delete()"))
    user_selects("Cube")
    panel.finish()
    assert (names(), selection()) == (["Camera", "Cube", "Light"], (["Cube"], "Cube"))


def test_a_tweak_works_on_the_selection_at_send_too(panel, vase):
    panel.send("lift this", script("LIFT = 2.0\nbpy.context.object.location.z = LIFT"))
    user_selects("Cube")
    panel.finish()
    bpy.context.window_manager.axiom_fields[0].number = 5
    wait_until(tweaking.settle)
    assert (bpy.data.objects["Vase"].location.z, cube().location.z, selection()[0]) == (5, 0, ["Cube"])


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0), (0, -1, 0)])
def test_these_faces_are_those_at_send_and_the_newer_ones_stay_selected(panel, top_face, direction):
    whole = faces()
    panel.send("delete these", script("bpy.ops.mesh.delete(type='FACE')"))
    select_face(direction)
    panel.finish()
    assert (whole - faces(), faces(selected=True), cube().mode) == ({(0, 0, 1)}, {direction}, "EDIT")


def test_the_artist_may_leave_edit_mode_and_select_in_another_way(panel, top_face):
    whole = faces()
    panel.send("delete these", script("bpy.ops.mesh.delete(type='FACE')"))
    select_face((1, 0, 0))
    bpy.ops.mesh.select_mode(type="VERT")
    bpy.ops.object.mode_set(mode="OBJECT")
    user_selects("Light")
    panel.finish()
    assert (whole - faces(), faces(selected=True)) == ({(0, 0, 1)}, {(1, 0, 0)})
    assert (bpy.context.mode, selection()) == ("OBJECT", (["Light"], "Light"))
    assert bpy.context.tool_settings.mesh_select_mode[:] == (True, False, False)


def test_faces_are_found_again_after_the_artist_has_renumbered_them(panel, top_face):
    deleting = script("bpy.ops.mesh.delete(type='FACE')")
    panel.send("delete these", deleting, deleting)
    select_face((-1, 0, 0))
    bpy.ops.mesh.delete(type="FACE")
    select_face((0, 1, 0))
    left = faces()
    panel.finish()
    assert (statuses(), left - faces(), faces(selected=True)) == (["blocked", "ok"], {(0, 0, 1)}, {(0, 1, 0)})


def test_the_artist_stays_in_a_mode_that_they_entered_meanwhile(panel, vase):
    panel.send("delete this", calling("get_scene"), script("bpy.ops.object.delete()"))
    user_selects("Cube")
    bpy.ops.object.mode_set(mode="EDIT")
    select_face((1, 0, 0))
    panel.finish()
    assert ("Vase" in names(), bpy.context.mode, faces(selected=True)) == (False, "EDIT_MESH", {(1, 0, 0)})


def _two_bones(mode):
    bpy.ops.object.armature_add(enter_editmode=True)
    bpy.context.object.data.edit_bones.new("Other").tail = (1, 0, 0)
    bpy.ops.object.mode_set(mode=mode)


def _pose_bones():
    return [bone if hasattr(bone, "select") else bone.bone for bone in bpy.context.object.pose.bones]


def _enter(add, mode="EDIT"):
    add()
    bpy.ops.object.mode_set(mode=mode)


def _draw_stroke():
    if bpy.app.version < (4, 3):
        _enter(lambda: bpy.ops.object.gpencil_add(type="STROKE"), "EDIT_GPENCIL")
    else:
        _enter(lambda: bpy.ops.object.grease_pencil_add(type="STROKE"))


def _stroke_points():
    frame = bpy.context.object.data.layers[-1].frames[0]
    return list(getattr(frame, "drawing", frame).strokes[0].points)


# How to get there, the elements, their flags, and a script that gives the number of the one that is selected.
ELEMENTS = {
    "pose bones": (
        lambda: _two_bones("POSE"),
        _pose_bones,
        ["select"],
        "result = bpy.context.object.pose.bones.find(bpy.context.selected_pose_bones[0].name)",
    ),
    "edit bones": (
        lambda: _two_bones("EDIT"),
        lambda: bpy.context.object.data.edit_bones,
        ["select", "select_head", "select_tail"],
        "result = [bone.select for bone in bpy.context.object.data.edit_bones].index(True)",
    ),
    "control points": (
        lambda: _enter(bpy.ops.curve.primitive_bezier_curve_add),
        lambda: bpy.context.object.data.splines[0].bezier_points,
        ["select_control_point", "select_left_handle", "select_right_handle"],
        "result = [p.select_control_point for p in bpy.context.object.data.splines[0].bezier_points].index(True)",
    ),
    "lattice points": (
        lambda: _enter(lambda: bpy.ops.object.add(type="LATTICE")),
        lambda: bpy.context.object.data.points,
        ["select"],
        "result = [point.select for point in bpy.context.object.data.points].index(True)",
    ),
    "strokes": (
        _draw_stroke,
        _stroke_points,
        ["select"],
        "frame = bpy.context.object.data.layers[-1].frames[0]\n"
        "result = [point.select for point in getattr(frame, 'drawing', frame).strokes[0].points].index(True)",
    ),
}


@pytest.mark.parametrize("kind", ELEMENTS)
def test_other_kinds_of_element_are_as_at_send(panel, server, kind):
    prepare, elements, flags, code = ELEMENTS[kind]

    def select(wanted):
        for number, element in enumerate(elements()):
            for flag in flags:
                setattr(element, flag, number == wanted)

    prepare()
    select(1)
    panel.send("which is it?", script(code))
    select(0)
    panel.finish()
    assert reports(server)[0]["result"] == 1
    assert [getattr(element, flags[0]) for element in elements()][:2] == [True, False]


def test_a_step_waits_while_the_artist_is_in_another_scene(panel, vase):
    window = bpy.data.window_managers[0].windows[0]
    panel.send("delete this", script("bpy.ops.object.delete()"))
    window.scene = bpy.data.scenes.new("Other")
    panel.tick_until(lambda: "return to Scene" in chat.session.progress[0])
    window.scene = bpy.data.scenes["Scene"]
    panel.finish()
    assert "Vase" not in names()


def _roughen():
    cube().active_material.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 0.9


def _move_vertex():
    cube().data.vertices[0].co.x = 5


def _swap_names():
    cube().name, bpy.data.objects["Light"].name = "Box", "Cube"


SHADER = "bpy.data.materials['Material'].node_tree.nodes['Principled BSDF']"
CUBE = "bpy.data.objects['Cube']"


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda: setattr(cube(), "location", (3, 0, 0)), f"{CUBE}.location = (0, 0, 2)"),
        (lambda: setattr(cube(), "scale", (2, 2, 2)), f"bpy.data.objects.remove({CUBE})"),
        (_roughen, f"{SHADER}.inputs['Roughness'].default_value = 0.1"),
        (_roughen, "bpy.data.materials['Material'].node_tree.nodes.clear()"),
        (_move_vertex, f"{CUBE}.data = bpy.data.meshes.new('New')"),
        (_move_vertex, f"bpy.data.objects.remove({CUBE})"),
        (lambda: cube().modifiers.new("Mine", "BEVEL"), f"{CUBE}.modifiers.clear()"),
        (lambda: user_adds("Mine"), "for item in list(bpy.data.objects): bpy.data.objects.remove(item)"),
        (lambda: setattr(bpy.context.scene, "frame_end", 90), "bpy.context.scene.frame_end = 300"),
        (_swap_names, f"{CUBE}.location.z = 2"),
    ],
)
def test_a_step_that_would_overwrite_an_unseen_edit_is_held_back(panel, server, edit, code):
    panel.send("change it", script(code))
    edit()
    edited = fingerprint()
    panel.finish()
    (report,) = reports(server)
    assert (fingerprint() == edited, report["audit"]["rules_hit"]) == (True, ["newer_edit"])
    assert report["meanwhile_the_artist"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda: setattr(cube(), "location", (3, 0, 0)), f"{CUBE}.location.z += 2"),
        (lambda: setattr(cube(), "location", (3, 0, 0)), "tools.set_color('Cube', 'red')"),
        (_roughen, f"{SHADER}.inputs['Metallic'].default_value = 1"),
        (lambda: user_adds("Mine"), "bpy.ops.mesh.primitive_cone_add()"),
    ],
)
def test_a_step_that_keeps_the_edit_runs_and_the_model_is_still_told(panel, server, edit, code):
    panel.send("change it", script(code))
    edit()
    panel.finish()
    assert (statuses(), bool(reports(server)[0]["meanwhile_the_artist"])) == (["ok"], True)


def test_the_model_hears_where_it_is_now_and_may_then_move_it(panel, server):
    panel.send("raise the cube", *(calling("transform_object", object_name="Cube", location=[x, 0, 2]) for x in (0, 3)))
    cube().location.x = 3
    panel.finish()
    held, done = reports(server)
    news = held["meanwhile_the_artist"]
    assert (news["modified"], news["now"][0]["location"]) == ({"Cube": ["location"]}, [3, 0, 0])
    assert (cube().location[:], "meanwhile_the_artist" in done) == ((3, 0, 2), False)


def test_a_call_of_the_same_reply_has_not_seen_the_news(panel):
    calls = [
        ("get_object", {"object_name": "Light"}),
        ("transform_object", {"object_name": "Cube", "location": [0, 0, 2]}),
    ]
    panel.send("raise the cube", Reply(calls=calls))
    cube().location.x = 3
    panel.finish()
    assert (statuses(), cube().location[:]) == (["ok", "blocked"], (3, 0, 0))


def test_an_edit_between_steps_is_told_once_and_axioms_own_are_not_news(panel, server):
    panel.send("two things", CONE, calling("get_scene"), calling("get_scene"))
    panel.tick_until(statuses)
    user_adds("Mine")
    panel.finish()
    assert [report.get("meanwhile_the_artist") for report in reports(server)] == [None, {"added": ["Mine"]}, None]


@pytest.mark.parametrize("call", [calling("get_object", object_name="Cube"), script(f"{CUBE}.location.z = 2")])
def test_the_model_is_told_of_a_new_name(panel, server, call):
    panel.send("raise the cube", call)
    cube().name = "箱"
    panel.finish()
    (report,) = reports(server)
    assert report["meanwhile_the_artist"]["renamed"] == {"Cube": "箱"}
    assert ("renamed 'Cube' to '箱'" in report["hints"][0], "Camera" in str(report["hints"])) == (True, False)


def test_playing_the_animation_is_no_edit(panel, server):
    for frame in (1, 20):
        cube().location.z = frame
        cube().keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    panel.send("delete it", script("bpy.ops.object.delete()"))
    bpy.context.scene.frame_set(10)
    panel.finish()
    assert (statuses(), "meanwhile_the_artist" in reports(server)[0]) == (["ok"], False)


def test_in_a_large_file_an_edit_to_the_selected_object_is_still_protected(panel):
    for number in range(400):
        user_adds(f"Part {number}", push=False)
    cube().modifiers.new("Bevel", "BEVEL")
    panel.send("a finer bevel", script(f"{CUBE}.modifiers[0].width = 0.01"))
    cube().modifiers[0].width = 0.5
    panel.finish()
    assert (statuses(), cube().modifiers[0].width) == (["blocked"], 0.5)


def test_ask_binds_a_request_that_was_sent_in_auto(panel, server):
    panel.send("two cones", CONE, CONE)
    panel.tick_until(statuses)
    panel.choose_mode("ASK")
    panel.finish()
    assert (statuses(), "Cone.001" in names()) == (["ok", "blocked"], False)
    assert "Ask" in reports(server)[1]["meanwhile_the_artist"]["chose_the_mode"]


def test_review_binds_too_and_ask_withdraws_the_waiting_approval(panel):
    panel.send("a cone", CONE)
    panel.choose_mode("REVIEW")
    panel.tick_until(lambda: chat.session.question)
    panel.choose_mode("ASK")
    panel.finish()
    assert (statuses(), "Cone" in names()) == (["blocked"], False)


def test_an_approval_that_is_given_after_switching_to_ask_runs_nothing(panel):
    panel.choose_mode("REVIEW")
    panel.send("a cone", CONE)
    panel.tick_until(lambda: chat.session.question)
    panel.choose_mode("ASK")
    chat.session.answer(True)
    panel.finish()
    assert "Cone" not in names()


def test_a_looser_mode_does_not_free_a_request(panel):
    panel.choose_mode("ASK")
    panel.send("a cone", CONE)
    panel.choose_mode("AUTO")
    panel.finish()
    assert "Cone" not in names()


def plan_stages(panel, tmp_path):
    stages = [{"id": name, "op": "create_object", "params": {"type": "CONE", "name": name}} for name in "abc"]
    planning = [
        ("create_generation_project", {"project_dir": str(tmp_path / "p")}),
        ("add_generation_stages", {"stages": stages}),
    ]
    panel.ask(f"plan it in {tmp_path}", Reply(calls=planning))
    panel.send("run it", calling("run_generation_project"))


@pytest.mark.parametrize("mode", ["ASK", "REVIEW"])
def test_a_stricter_mode_halts_a_project_between_its_stages(panel, tmp_path, mode):
    plan_stages(panel, tmp_path)
    panel.tick_until(lambda: "a" in names())
    panel.choose_mode(mode)
    panel.finish()
    assert names() == ["Camera", "Cube", "Light", "a"]


def test_stop_during_a_stage_takes_that_stage_back(panel, tmp_path):
    plan_stages(panel, tmp_path)
    panel.tick_until(lambda: "b" in names())
    bpy.ops.axiom.stop()
    assert (panel.finish().status, names()) == ("stopped", ["Camera", "Cube", "Light", "a"])
    panel.ask("go on", calling("run_generation_project"))
    assert names() == ["Camera", "Cube", "Light", "a", "b", "c"]


@pytest.mark.parametrize(("global_undo", "undo_steps"), [(True, 32), (False, 0)])
@pytest.mark.parametrize("mode", random_scripts.MODES)
@pytest.mark.full(keep_one_in=2)
def test_a_stop_that_waited_for_the_script_takes_its_step_back(panel, server, mode, global_undo, undo_steps):
    preferences = bpy.context.preferences.edit
    preferences.use_global_undo, preferences.undo_steps = global_undo, undo_steps
    random_scripts.furnish()
    random_scripts.enter(mode)
    code = "tools.create_object('TORUS'); bpy.context.scene.cursor.location.x = 1; bpy.data.images[0].pixels[0] = 1"
    panel.send("two things", CONE, script(code.replace("images[0]", "images['Paint']")), CONE)
    panel.tick_until(statuses)
    before = fingerprint()
    panel.tick_until(lambda: "Torus" in names())
    bpy.ops.axiom.stop()
    exchange = panel.finish()
    assert (fingerprint() == before, redo(), exchange.status) == (True, False, "stopped")
    assert [entry.text for entry in exchange.entries if entry.step] == ["Added Cone", "Stopped (taken back)"]
    panel.ask("what happened?")
    told = server.requests[-1]["messages"][-1]["content"]
    assert ("stopped_your_last_step" in told, "Torus" in told) == (True, False)


def test_stop_keeps_a_step_that_it_could_only_take_back_with_the_artists_edit(panel):
    panel.send("a cone", CONE)
    panel.tick_until(lambda: "Cone" in names())
    user_adds("Mine")
    bpy.ops.axiom.stop()
    exchange = panel.finish()
    assert ({"Cone", "Mine"} <= set(names()), "It was kept" in exchange.entries[1].text) == (True, True)


@pytest.mark.full
@pytest.mark.parametrize("also", ["", "bpy.data.images['Paint'].pixels[1] = 1"])
def test_stop_keeps_a_step_after_which_the_artist_has_painted(panel, also):
    bpy.data.images.new("Paint", 1, 1).pixels[2] = 1
    panel.send("a cone", script(f"tools.create_object('CONE')\n{also}"))
    panel.tick_until(lambda: "Cone" in names())
    bpy.data.images["Paint"].pixels[0] = 1
    bpy.ops.axiom.stop()
    panel.finish()
    assert ("Cone" in names(), bpy.data.images["Paint"].pixels[0]) == (True, 1)
