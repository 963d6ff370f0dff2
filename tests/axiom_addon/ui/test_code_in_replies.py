"""Code in a reply waits for the artist, and a fence around a step's code is seen nowhere."""

import bpy
import pytest
from axiom.axiom_addon.ui import kept_buttons
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.tweaking import tweaking
from axiom.transcript.exports import as_script
from support.commands import wait_until
from support.model_server import MODEL, Reply, calling
from support.steps import call
from support.window import Window

FACTORY = ["Camera", "Cube", "Light"]
DELETE = "for item in list(bpy.data.objects):\n    if item.type == 'MESH':\n        bpy.data.objects.remove(item)"
LIFT = "HEIGHT = 2.0\nbpy.data.objects['Cube'].location.z = HEIGHT"


@pytest.mark.window
@pytest.mark.downloads
@pytest.mark.full
def test_the_buttons_under_code(tmp_path, first_window, server):
    def ask(reply):
        server.script = [Reply(reply)]
        window.send("only show me")
        window.wait_for("not ui.chat.is_busy")

    def buttons():
        window.shown()
        return [text for _, text in window.get("finder.widgets()") if text in ("Run", "Copy", "Open in Text Editor")]

    with Window(tmp_path, (1280, 1000), like=first_window) as window:
        window.do("ui.chat.close_setup()")
        window.choose_model("compatible", MODEL, server.address_for("compatible"))

        ask(f"Like this:\n\n```python\n{DELETE}\n```\n\nThen start Blender with:\n```sh\nblender -b\n```\nThat is all.")
        assert window.names() == FACTORY
        assert buttons() == ["Run", "Copy", "Open in Text Editor", "Copy", "Open in Text Editor"]
        window.screenshot(tmp_path / "short.png")
        window.click("Copy")
        assert window.get("bpy.data.window_managers[0].clipboard") == DELETE
        window.click("Run")
        window.wait_for("'Cube' not in bpy.data.objects and not ui.chat.is_busy")
        assert (window.entries()[0][1].startswith("Removed Cube"), "Run" in buttons()) == (True, True)
        window.press_in_viewport("ctrl+z")
        window.wait_for("'Cube' in bpy.data.objects")

        window.do("ui.chat.start_afresh()")
        refused = "import os\n" + "print(1)\n" * 5 + "os.getcwd()"
        ask("A line.\n" * 40 + f"```python\n{refused}\n```")
        assert (window.shown().count("A line."), "Show all" in window.shown()) == (40, False)
        ask("The newest reply.")
        window.do("ui.chat.unfolded.add('0')")
        assert (window.shown().count("A line."), "Show all" in window.shown()) == (30, True)
        assert buttons() == ["Run", "Copy", "Open in Text Editor"]
        window.do("bpy.ops.axiom.run_code(key='0/0/1')")
        window.wait_for("len(ui.chat.exchanges) == 3 and not ui.chat.is_busy")
        assert window.get("ui.chat.exchanges[2].entries[0].step['status']") == "blocked"

        window.do("ui.chat.start_afresh()")
        ask(f"```python\n{LIFT}")
        assert buttons() == ["Copy", "Open in Text Editor"]
        window.click("Open in Text Editor")
        shown = "[a.spaces.active.text.as_string() for a in bpy.context.screen.areas if a.type == 'TEXT_EDITOR']"
        assert window.get(shown) == [LIFT]


def test_a_fenced_step_can_be_tweaked_kept_and_exported(panel):
    panel.ask("lift it", calling("execute_code", code=f"```python\n{LIFT}\n```"))
    assert bpy.data.objects["Cube"].location.z == 2
    assert f"\n{LIFT}\n" in as_script(chat.exchanges)
    bpy.ops.axiom.keep_step(key="0/0", title="Lift")
    bpy.context.window_manager.axiom_fields[0].number = 3
    wait_until(tweaking.settle)
    assert bpy.data.objects["Cube"].location.z == 3
    (action,) = kept_buttons.kept()[0].values()
    tool, arguments = action.call_for(["Light"])
    assert (call(tool, **arguments)["status"], bpy.data.objects["Light"].location.z) == ("ok", 2)


def test_a_fence_in_a_batch_is_accepted_and_lines_count_from_the_code(scene):
    report = call("run_batch", steps=[{"tool": "execute_code", "args": {"code": "```py\nx = 0\n1 / x\n```"}}])
    assert ("line 2" in report["traceback"], "ZeroDivisionError" in report["traceback"]) == (True, True)
