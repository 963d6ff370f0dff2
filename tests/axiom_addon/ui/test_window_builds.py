"""A build outlasts the artist's work and a restart, and one request is reverted alone: with real clicks and keys."""

import shutil

import pytest
from support.furniture import CHAIR, CHAIR_PARTS, TABLE
from support.model_server import Reply, calling

pytestmark = [pytest.mark.window, pytest.mark.downloads]

IMPORTS = "from support.furniture import *"


def ask(window, server, prompt, call):
    server.script = [call, Reply("Done."), Reply("That is as it should be.")]
    window.send(prompt)
    window.wait_for("not ui.chat.is_busy and not ui.chat.docs_progress", 300)


def by_hand(window, code):
    window.do(f"{IMPORTS}\n{code}\nbpy.ops.ed.undo_push(message='By hand')")


def enter(window, label, value):
    window.type_into(label, value)
    window.xdotool("key", "Return")


def check_the_table(window, height):
    window.wait_for(f"top_of('Leg') == {height}")
    top = "named('Top')"
    assert window.get("box('Top')") == [[2.2, -0.4, height], [3.8, 0.4, round(height + 0.04, 4)]]
    assert window.get(f"[{top}.active_material.name, named('Vase').parent.name]") == ["Marble", "Top"]
    assert window.get("[box('Vase')[0][2], unused_data()]") == [round(height + 0.04, 4), []]


@pytest.mark.full
def test_a_table_stays_adjustable_and_the_chair_is_reverted_alone(window, server, tmp_path):
    ask(window, server, "a table", calling("execute_code", code=TABLE))
    ask(window, server, "a chair", calling("execute_code", code=CHAIR))
    by_hand(window, "select(*TABLE_PARTS)")
    window.press_in_viewport("g", "x", "3", "Return")
    by_hand(window, "named('Top').data.materials[0] = bpy.data.materials.new('Marble')")
    by_hand(window, "bpy.ops.mesh.primitive_cylinder_add(radius=0.08, depth=0.3, location=(3, 0, 0.89))")
    by_hand(window, "bpy.context.object.name = 'Vase'; select('Top', 'Vase'); bpy.ops.object.parent_set()")
    window.do("bpy.data.orphans_purge(do_recursive=True)")  # The cube's mesh, which the script left.
    window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(blend := tmp_path / 'dining room.blend')!r})")
    window.restart(blend)
    window.click("Dismiss")  # The test ends Blender as a crash would.

    by_hand(window, "select('Leg.002')")
    enter(window, "Leg Height", "1.0")
    check_the_table(window, 1.0)
    window.screenshot(tmp_path / "field.png")
    ask(window, server, "lower", calling("edit_build", object_name="Top", values={"LEG_HEIGHT": 0.5}))
    check_the_table(window, 0.5)
    assert "Rebuilt" in window.shown()

    window.do("ui.chat.unfolded |= {'build', '1'}; bpy.ops.axiom.show_sidebar()")
    server.script = [Reply("A table and a chair.")]
    window.send("what is here?")  # Then the chair's is the only Revert Request in the panel.
    window.wait_for("not ui.chat.is_busy")
    window.point_at(*window.place_of("Diagnose Render"))
    window.xdotool("click", "--repeat", 20, 5)
    window.click("Revert Request")
    window.wait_for("'Seat' not in bpy.data.objects")
    check_the_table(window, 0.5)
    assert (set(CHAIR_PARTS) & set(window.names()), "Reverted" in window.shown()) == (set(), True)
    window.screenshot(tmp_path / "reverted.png")
    window.press_in_viewport("ctrl+z")
    window.wait_for("'Seat' in bpy.data.objects")
    assert "Traceback" not in window.log.read_text()


@pytest.mark.full
def test_a_strangers_build_shows_its_code_first_and_can_be_made_permanent(window, server, tmp_path):
    ask(window, server, "a chair", calling("execute_code", code=CHAIR))
    shutil.rmtree(window.folder / "home/builds")
    by_hand(window, "select('Seat'); move(['Chair'], (0, 4, 0))")
    window.wait_for("any('Make Permanent' in widget for widget in finder.widgets())")
    enter(window, "Seat Height", "0.9")
    window.wait_for("any('Allow' in widget for widget in finder.widgets())")
    assert ("SEAT_HEIGHT = 0.45" in window.shown(), window.get("top_of('Post')")) == (True, 0.45)
    window.screenshot(tmp_path / "stranger.png")
    window.click("Allow")
    window.wait_for("top_of('Post') == 0.9")
    window.click("Make Permanent")
    window.wait_for("not bpy.data.texts")
    assert ("Seat Height" in window.shown(), window.get("top_of('Post')")) == (False, 0.9)
    assert "Traceback" not in window.log.read_text()
