"""Revert Request takes back one request, and nothing else."""

import shutil

import bpy
import pytest
from axiom.axiom_addon.ui import reverting
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.undo_state import steps_in_scene
from axiom.core.home import home
from axiom.storage.prompts import Draft
from axiom.transcript.entries import Subject
from axiom.transcript.exports import as_script
from support.commands import wait_until
from support.fingerprint import fingerprint
from support.furniture import CHAIR, CHAIR_PARTS, TABLE, TABLE_PARTS, named, top_of, unused_data
from support.model_server import Reply, calling
from support.steps import names, redo, undo, user_adds

FACTORY = ["Camera", "Cube", "Light"]
CONE = calling("create_object", type="CONE")


def script(code):
    return calling("execute_code", code=code)


def test_it_takes_back_every_step_as_one_undo_step(panel):
    user_adds("Mine", push=False)
    exchange = panel.ask("a chair and a cone", script(CHAIR), CONE)
    built = fingerprint()
    reverting.revert(0)
    assert (names(), exchange.is_reverted, chat.confirmation, chat.problem) == ([*FACTORY, "Mine"], True, None, "")
    undo()
    assert (fingerprint(), exchange.is_reverted) == (built, False)
    redo()
    assert (names(), exchange.is_reverted) == ([*FACTORY, "Mine"], True)


def test_edits_between_its_steps_and_later_requests_stay(panel):
    panel.server.script = [script(CHAIR), script("bpy.data.objects['Mine'].location.z = 3"), Reply("Done.")]
    chat.submit(Draft("a chair"), Subject())
    wait_until(lambda: chat.session.tick(0.01) or chat.exchanges[0].changing_steps)
    user_adds("Mine")
    chat.session._artist_edits.catch_up()
    chat.session._artist_edits.take_changes()
    chat.session._artist_edits.note_reply()
    assert len(panel.finish().changing_steps) == 2
    named("Mine").location.x = 1
    later = panel.ask("a cone", CONE)
    reverting.revert(0)
    assert (names(), named("Mine").location[:]) == (sorted([*FACTORY, "Cone", "Mine"]), (1, 0, 0))
    assert (later.is_reverted, "CONE" in as_script(chat.exchanges).upper(), "Seat" in as_script(chat.exchanges)) == (
        False,
        True,
        False,
    )


def test_where_both_touched_the_same_thing_it_names_that_and_asks(panel):
    panel.ask("a chair", script(CHAIR))
    panel.ask("lift it", script("bpy.data.objects['Chair'].location.z = 1"))
    before = fingerprint()
    reverting.revert(0)
    assert (chat.confirmation.detail, fingerprint()) == ("Chair (location)", before)
    named("Seat").scale.x = 2
    chat.confirmation.choices["Revert Anyway"]()  # The yes was not for this.
    assert chat.confirmation.detail == "Chair (location); Seat (scale)"
    chat.confirmation.choices["Revert Anyway"]()
    assert (names(), unused_data()) == (FACTORY, [])


def test_parts_that_later_rebuilds_added_go_with_the_request(panel):
    panel.ask("a table", script(TABLE))
    panel.ask("six legs", calling("edit_build", object_name="Top", values={"LEG_COUNT": 6}))
    reverting.revert(0)
    assert "Leg.005" in chat.confirmation.detail
    chat.confirmation.choices["Revert Anyway"]()
    assert (names(), unused_data()) == (FACTORY, [])


def test_steps_that_were_already_undone_raise_no_question(panel):
    panel.ask("a chair and a cone", script(CHAIR), CONE)
    undo()
    reverting.revert(0)
    assert (names(), chat.confirmation) == (FACTORY, None)


def test_it_reaches_past_the_undo_history(panel):
    panel.ask("a cone", CONE)
    for number in range(40):
        user_adds(f"Mine {number}")
    before = set(names())
    reverting.revert(0)
    assert before - set(names()) == {"Cone"}


@pytest.mark.parametrize("has_names", [True, False])
def test_it_works_after_opening_the_file_again(panel, tmp_path, has_names):
    panel.ask("a table", script(TABLE))
    panel.ask("a chair", script(CHAIR + "bpy.data.objects['Light'].location.x = 9"))
    if has_names:
        named("Light").name, named("Camera").name = "Lamp", "Light"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "食卓 1.blend"))
    if not has_names:  # As after a crash.
        shutil.rmtree(home() / "step-names")
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    reverting.revert(1)
    assert (chat.confirmation, chat.problem, set(CHAIR_PARTS) & set(names()), top_of("Top")) == (None, "", set(), 0.74)
    assert named("Lamp" if has_names else "Light").location.x == pytest.approx(4.076, abs=1e-3)
    reverting.revert(0)
    assert (set(TABLE_PARTS) & set(names()), top_of("Cube"), unused_data()) == (set(), 1, [])
    reverting.restore(1)
    assert (top_of("Seat"), top_of("Cube"), named("Seat").parent.name) == (0.49, 1, "Chair")


def test_without_its_saved_steps_it_changes_nothing_and_offers_the_recovery_copy(panel):
    exchange = panel.ask("a cone", CONE)
    shutil.rmtree(home() / "steps")
    reverting.revert(0)
    assert ("Cone" in names(), exchange.is_reverted, list(chat.confirmation.choices)) == (
        True,
        False,
        ["Open Recovery Copy"],
    )


@pytest.mark.parametrize("damaged", ["step.json", "before.blend", "after.blend"])
def test_a_damaged_saved_step_is_named_and_changes_nothing(panel, damaged):
    (mark,) = panel.ask("a table", script(TABLE)).changing_steps[0]["marks"]
    path, before = home() / "steps" / mark / damaged, fingerprint()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with chat.reporting():
        reverting.revert(0)
    assert ("damaged" in chat.problem, fingerprint()) == (True, before)


def test_a_step_that_the_model_took_back_is_neither_reverted_nor_restored_nor_exported(panel):
    exchange = panel.ask("a chair", CONE, calling("undo_step"), script(CHAIR))
    assert (names(), len(steps_in_scene(exchange)), reverting.can_restore(0)) == (
        sorted(FACTORY + CHAIR_PARTS),
        1,
        False,
    )
    assert "CONE" not in as_script(chat.exchanges).upper()
    reverting.revert(0)
    assert names() == FACTORY
    reverting.restore(0)
    assert names() == sorted(FACTORY + CHAIR_PARTS)


def test_the_model_is_told_of_a_revert(panel, server):
    panel.ask("a cone", CONE)
    reverting.revert(0)
    panel.ask("what now?")
    assert '"undid_your_steps"' in server.requests[-1]["messages"][-1]["content"]
