"""An artist who keeps working, in a real window with real clicks and keys."""

import threading

import pytest
from support.commands import wait_until
from support.model_server import Reply, calling

pytestmark = [pytest.mark.window, pytest.mark.downloads, pytest.mark.full]

FACTORY = ["Camera", "Cube", "Light"]
CONE, DONE = calling("create_object", type="CONE", location=[0, 3, 0]), Reply("Done.")


def thinking(server, *replies):
    """The model holds back its first reply until the event is set."""
    has_thought = threading.Event()
    server.script = [lambda _: has_thought.wait(400) and replies[0], *replies[1:]]
    return has_thought


def finish(window):
    window.wait_for("not ui.chat.is_busy")
    return window.entries()


def click_in_scene(window, point):
    x, y = window.do(f"""
        from bpy_extras.view3d_utils import location_3d_to_region_2d
        area = next(area for area in bpy.data.window_managers[0].windows[0].screen.areas if area.type == 'VIEW_3D')
        region = next(region for region in area.regions if region.type == 'WINDOW')
        place = location_3d_to_region_2d(region, region.data, {point})
        result = [round(region.x + place.x), round(region.y + place.y)]
    """)
    window.click_at(x, window.size[1] - y)


def selected(window):
    return window.get("bpy.context.view_layer.objects.selected.keys()")


def test_a_click_on_another_object_changes_neither_the_request_nor_is_lost(window, server):
    window.do(
        "bpy.ops.mesh.primitive_cylinder_add(location=(0, -4, 0)); bpy.context.view_layer.objects.active.name = 'Vase'"
    )
    has_thought = thinking(server, calling("execute_code", code="bpy.ops.object.delete()"), DONE)
    window.send("delete this")
    click_in_scene(window, (0, 0, 1))
    window.wait_for("bpy.data.objects['Cube'].select_get()")
    has_thought.set()
    assert finish(window)[0] == ["step", "Removed Vase"]
    assert (window.names(), selected(window)) == (FACTORY, ["Cube"])


def test_a_click_on_another_face_changes_neither_the_request_nor_is_lost(window, server):
    def faces(condition):
        shape = "__import__('bmesh').from_edit_mesh(bpy.data.meshes['Cube'])"
        return window.get(f"[[round(n) for n in face.normal] for face in {shape}.faces if {condition}]")

    window.press_in_viewport("Tab", "3")
    click_in_scene(window, (0, 0, 1))
    wait_until(lambda: faces("face.select") == [[0, 0, 1]])
    has_thought = thinking(server, calling("execute_code", code="bpy.ops.mesh.delete(type='FACE')"), DONE)
    window.send("delete this")
    click_in_scene(window, (1, 0, 0))
    wait_until(lambda: faces("face.select") == [[1, 0, 0]])
    has_thought.set()
    finish(window)
    assert (faces("face.normal.z > 0.5"), faces("face.select")) == ([], [[1, 0, 0]])


def test_a_move_by_the_artist_is_not_snapped_back(window, server):
    has_thought = thinking(server, calling("transform_object", object_name="Cube", location=[0, 0, 2]), DONE)
    window.send("raise the cube")
    window.press_in_viewport("g", "x", "2", "Return")
    has_thought.set()
    assert finish(window)[0] == ["failed_step", "Held back to keep your edit"]
    assert window.get("bpy.data.objects['Cube'].location[:]") == [2, 0, 0]
    assert server.last_report()["meanwhile_the_artist"]["now"][0]["location"] == [2, 0, 0]


def test_a_click_on_ask_withdraws_the_waiting_approval(window, server):
    x, y = window.place_of("axiom_mode")
    third = window.get("ui.sidebars()[0].width") // 4
    window.click_at(x, y)  # Review is in the middle.
    try:
        server.script = [CONE, DONE]
        window.send("add a cone")
        window.place_of("Allow")
        window.click_at(x - third, y)
        finish(window)
        assert (window.names(), "Allow" in window.shown()) == (FACTORY, False)
    finally:
        window.do("bpy.context.window_manager.axiom_mode = 'AUTO'")


@pytest.mark.parametrize("how", ["Stop", "Escape"])
def test_stopping_during_a_long_script_takes_it_back(window, server, how):
    # It needs files to tell the test that it runs, and to hear when it may end.
    running, pressed = (window.folder / f"{name} {how}" for name in ("running", "pressed"))
    code = f"""
bpy.ops.mesh.primitive_torus_add()
open({str(running)!r}, 'w').close()
while True:
    try:
        open({str(pressed)!r}).close()
        break
    except OSError:
        pass
"""
    server.script = [CONE, calling("execute_code", code=code, needs_files=True), CONE, DONE]
    window.send("build it")
    stop, allow = window.place_of("Stop"), window.place_of("Allow")
    window.point_at(*allow)
    window.send_input("click", 1)
    wait_until(running.exists)
    if how == "Stop":
        window.send_input("mousemove", stop[0] - 2, stop[1], "mousemove", *stop, "click", 1)
    else:
        window.send_input("mousemove", 300, 400, "key", "Escape")
    pressed.touch()
    assert finish(window)[:2] == [["step", "Added Cone"], ["failed_step", "Stopped (taken back)"]]
    window.press_in_viewport("ctrl+shift+z")
    assert window.names() == sorted([*FACTORY, "Cone"])


def test_esc_while_the_model_thinks_stops_nothing(window, server):
    has_thought = thinking(server, CONE, DONE)
    window.send("add a cone")
    window.press_in_viewport("Escape")
    has_thought.set()
    assert finish(window) == [["step", "Added Cone"], ["reply", "Done."]]


def test_what_is_being_typed_outlasts_a_step_and_its_rollback(window, server):
    has_thought = thinking(server, calling("execute_code", code="bpy.ops.mesh.primitive_cone_add(); 1 / 0"), CONE, DONE)
    window.send("add a cone")
    window.type_prompt("and then ")
    has_thought.set()
    finish(window)
    window.xdotool("type", "--delay", 15, "a torus")
    window.click_at(300, 600)
    assert (window.get("ui.chat.draft"), "Cone" in window.names()) == ("and then a torus", True)


def test_a_draft_outlasts_edit_and_the_pop_up(window, server):
    def type_in_pop_up(text):
        window.press_in_viewport("ctrl+shift+a")
        window.xdotool("type", "--delay", 15, text)

    server.script = [Reply("Hello."), Reply("Hello again.")]
    window.type_prompt("my long draft")
    window.click_at(300, 600)
    type_in_pop_up("hi there")
    window.xdotool("key", "Return")
    window.wait_for("ui.chat.exchanges and not ui.chat.is_busy")
    assert window.get("[[exchange.prompt for exchange in ui.chat.exchanges], ui.chat.draft]") == [
        ["hi there"],
        "my long draft",
    ]

    window.click("Edit")
    assert window.get("ui.chat.draft") == "hi there"
    window.click("Cancel")
    assert window.get("ui.chat.draft") == "my long draft"

    type_in_pop_up("an afterthought")
    window.click_at(200, 700)
    assert window.get("[len(ui.chat.exchanges), ui.chat.draft]") == [1, "my long draft"]
    window.send("")
    finish(window)
    assert window.get("[ui.chat.exchanges[1].prompt, ui.chat.draft]") == ["my long draft", "an afterthought"]


def test_a_prompt_of_another_conversation_is_recalled(window, server):
    server.script = [Reply("Hello.")]
    window.send("from the first conversation")
    finish(window)
    window.click("axiom.new_conversation")
    window.click("AXIOM_MT_recall")
    window.xdotool("key", "Down", "Return")
    assert window.get("[len(ui.chat.exchanges), ui.chat.draft]") == [0, "from the first conversation"]


def test_the_panel_follows_undo_and_redo_and_restores_and_retries_from_what_is_there(window, server):
    without_cube = ["Camera", "Light"]
    server.script = [calling("delete_objects", object_names=["Cube"]), DONE]
    window.send("delete the cube")
    finish(window)
    window.press_in_viewport("ctrl+z")
    assert (window.names(), "Undone: Removed Cube" in window.shown()) == (FACTORY, True)
    window.click("Restore Request")
    wait_until(lambda: window.names() == without_cube)
    assert "Undone" not in window.shown()

    server.script = [CONE, DONE, CONE, DONE]
    window.send("add a cone")
    finish(window)
    window.click("Revert Request")
    wait_until(lambda: window.names() == without_cube)
    window.press_in_viewport("ctrl+z")
    assert ("Cone" in window.names(), "Reverted" in window.shown()) == (True, False)
    window.click("axiom.retry")
    window.wait_for("len(ui.chat.exchanges) == 3 and not ui.chat.is_busy")
    assert window.names() == ["Camera", "Cone", "Light"]
