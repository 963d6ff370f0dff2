"""Crashes and hangs, in a real window that holds unsaved work."""

import time

import pytest
from support.commands import wait_until
from support.fatal_scripts import CRASH, FATAL, HANG
from support.model_server import Reply, calling
from support.window import PACKAGE

pytestmark = [pytest.mark.window, pytest.mark.downloads, pytest.mark.full]

WORK = "[sorted(bpy.data.objects.keys()), bpy.data.objects['Cube'].location.x, len(bpy.data.meshes['Cube'].vertices)]"


def script(code):
    return calling("execute_code", code=code)


def set_time_limit(window, seconds):
    window.do(f"bpy.context.preferences.addons['{PACKAGE}'].preferences.timeout_seconds = {seconds}")


def test_all_fatal_mistakes_in_a_row_leave_blender_running_and_the_work_whole(window, server):
    window.press_in_viewport("g", "x", "2", "Return")
    work = window.get(WORK)
    set_time_limit(window, 4)
    server.script = [*(script(code) for code, _, _ in FATAL.values()), Reply("Sorry.")]
    window.send("try things")
    window.wait_for("not ui.chat.is_busy", 180)
    set_time_limit(window, 30)
    steps = window.get("[entry.step for entry in ui.chat.exchanges[-1].entries if entry.step]")
    assert [(step["status"], step["audit"]["rehearsed"]) for step in steps] == [(s, True) for _, s, _ in FATAL.values()]
    assert (window.get(WORK), window.get("bpy.data.is_dirty")) == (work, True)
    window.press_in_viewport("ctrl+z")
    assert window.get("bpy.data.objects['Cube'].location.x") == 0


def test_the_window_stays_live_during_one_long_call_and_stop_ends_it(window, server):
    server.script = [script(HANG), Reply("Sorry.")]
    window.send("remesh it")
    window.wait_for("ui.chat.session.progress and 'copy' in ui.chat.session.progress[0]")
    time.sleep(3)  # Until the call is under way.
    window.press_in_viewport("g", "x", "2", "Return")
    window.click("Stop")
    assert (window.get("ui.chat.exchanges[-1].status"), window.get(WORK)[1:]) == ("stopped", [2, 8])


@pytest.mark.parametrize("is_saved", [False, True])
def test_after_a_crash_the_panel_offers_the_scene_and_its_conversation(window, server, is_saved):
    path = str(window.folder / "my work é.blend") if is_saved else ""
    if is_saved:
        window.do(f"bpy.ops.wm.save_as_mainfile(filepath={path!r})")
    window.press_in_viewport("g", "x", "2", "Return")
    window.do("bpy.data.images.new('Paint', 1, 1).pixels[:] = (0, 1, 0, 1)")
    unrehearsed = f"tools.get_console_log()\nbpy.data.objects.new('Lost', None)\n{CRASH}"
    server.script = [calling("create_object", type="CONE"), script(unrehearsed)]
    window.type_prompt("add a cone")
    window.send_input("key", "Return")
    wait_until(lambda: window.process.poll() is not None)

    window.restart()
    assert "Blender closed unexpectedly" in window.shown()
    window.click("Recover")
    window.wait_for("'Cone' in bpy.data.objects and bpy.data.is_dirty")

    assert window.get(WORK) == [["Camera", "Cone", "Cube", "Light"], 2, 8]
    assert window.get("bpy.data.images['Paint'].pixels[:]") == [0, 1, 0, 1]
    assert window.get("[bpy.data.filepath, bpy.data.is_dirty, ui.chat.exchanges[-1].prompt]") == [
        path,
        True,
        "add a cone",
    ]
    shown = window.shown()
    assert ("Added Cone" in shown, "Undone" in shown, "unexpectedly" in shown) == (True, False, False)
