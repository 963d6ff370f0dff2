"""The panel follows undo and redo, and loses no draft."""

import bpy
import pytest
from axiom.axiom_addon.ui import reverting
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.drafts import PromptField
from axiom.axiom_addon.ui.undo_state import steps_in_scene
from axiom.core.home import home
from axiom.storage.conversations import StoredConversation
from axiom.storage.prompts import Draft, sent_prompts, unsent_drafts
from axiom.transcript.exports import as_script
from support.model_server import Refusal, Reply, calling
from support.steps import names, redo, selection, undo, user_adds, user_selects

FACTORY = ["Camera", "Cube", "Light"]
CONE, TORUS = (calling("execute_code", code=f"bpy.ops.mesh.primitive_{kind}_add()") for kind in ("cone", "torus"))
DELETE = calling("execute_code", code="bpy.ops.object.delete()")


@pytest.fixture(autouse=True)
def no_event_loop(monkeypatch):
    """The bpy module runs no timers, so a button's work is done at once."""
    monkeypatch.setattr(reverting, "soon", lambda work: work())


def standing(number=0):
    return [step["changes"]["added"][0] for step in steps_in_scene(chat.exchanges[number])]


def type_prompt(text):
    bpy.context.window_manager.axiom_prompt = text


def test_each_undo_and_redo_is_followed_stored_and_left_out_of_the_export(panel):
    exchange = panel.ask("two things", CONE, TORUS)
    undo()
    stored = StoredConversation.load(chat.conversation.path, "").exchanges
    assert (standing(), exchange.is_reverted) == (["Cone"], False)
    assert ("cone_add" in as_script(stored), "torus_add" in as_script(stored)) == (True, False)
    undo()
    assert (standing(), exchange.is_reverted) == ([], True)
    redo()
    redo()
    assert (standing(), exchange.is_reverted) == (["Cone", "Torus"], False)
    assert "torus_add" in as_script(StoredConversation.load(chat.conversation.path, "").exchanges)


def test_the_artists_own_edits_undo_no_step(panel):
    panel.ask("a cone", CONE)
    bpy.data.objects.remove(bpy.data.objects["Cone"])
    bpy.ops.ed.undo_push(message="Delete")
    user_adds("Mine")
    undo()
    assert standing() == ["Cone"]


def test_a_step_that_the_file_was_saved_without_is_not_shown_as_in_it_but_is_exported(panel, tmp_path):
    panel.ask("a cone", CONE)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    panel.ask("a torus", TORUS)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.ed.undo_push(message="Original")
    user_adds("Mine")
    undo()
    assert (standing(0), standing(1), "torus_add" in as_script(chat.exchanges)) == (["Cone"], [], True)


def test_retry_after_revert_and_ctrl_z_replaces_the_result(panel, server):
    panel.ask("a cone", CONE)
    reverting.revert(0)
    undo()
    server.script = [CONE, Reply("Done.")]
    bpy.ops.axiom.retry()
    panel.finish()
    assert names() == sorted([*FACTORY, "Cone"])


def test_retry_after_ctrl_z_and_an_edit_keeps_the_edit_and_asks_nothing(panel, server):
    panel.ask("a cone", CONE)
    undo()
    user_adds("Mine")
    server.script = [CONE, Reply("Done.")]
    bpy.ops.axiom.retry()
    panel.finish()
    assert names() == sorted([*FACTORY, "Cone", "Mine"])


@pytest.mark.parametrize(("when", "deleted"), [("while it thinks", "Light"), ("afterwards", "Cube")])
def test_retry_means_the_same_thing_unless_another_was_chosen_afterwards(panel, server, when, deleted):
    user_selects("Light")
    panel.send("delete this", DELETE)
    if when == "afterwards":
        panel.finish()
    user_selects("Cube")
    panel.finish()
    server.script = [DELETE, Reply("Done.")]
    bpy.ops.axiom.retry()
    panel.finish()
    assert set(FACTORY) - set(names()) == {deleted}


def test_restore_brings_back_all_that_revert_took(panel):
    exchange = panel.ask("two things", CONE, TORUS)
    user_adds("Mine", push=False)
    built = names()
    reverting.revert(0)
    assert (names(), reverting.can_restore(0)) == ([*FACTORY, "Mine"], True)
    reverting.restore(0)
    assert (names(), exchange.is_reverted, reverting.can_restore(0), chat.is_busy) == (built, False, False, False)


def test_restore_after_ctrl_z_goes_no_further_than_its_request(panel):
    panel.ask("a cone", CONE)
    panel.ask("a torus", TORUS)
    undo()
    undo()
    reverting.restore(0)
    assert (standing(0), standing(1), "Torus" in names()) == (["Cone"], [], False)


@pytest.mark.parametrize("is_pushed", [True, False])
def test_restore_after_an_edit_brings_the_request_back_and_keeps_the_edit(panel, server, is_pushed):
    user_selects("Light")
    panel.ask("replace this", DELETE, CONE)
    reverting.revert(0)
    user_adds("Mine", push=is_pushed)
    if is_pushed:
        user_selects("Cube")
    reverting.restore(0)
    panel.finish()
    assert (names(), reverting.can_restore(0), len(server.requests)) == (["Camera", "Cone", "Cube", "Mine"], False, 3)
    assert selection()[0] == (["Cube"] if is_pushed else ["Cone"])


def test_restore_does_not_redo_another_request_that_took_its_place(panel):
    panel.ask("a cone", CONE)
    undo()
    panel.ask("a torus", TORUS)
    undo()
    reverting.restore(0)
    panel.finish()
    assert names() == sorted([*FACTORY, "Cone"])


def test_a_draft_makes_room_for_edit_and_returns_after_cancel_or_send(panel, server):
    panel.ask("a cone", CONE)
    type_prompt("my long draft")
    chat.attachments = ["picture.png"]
    bpy.ops.axiom.edit_request()
    assert chat.content == Draft("a cone")
    bpy.ops.axiom.edit_request(cancel=True)
    assert chat.content == Draft("my long draft", ("picture.png",))

    bpy.ops.axiom.edit_request()
    type_prompt("a torus")
    server.script = [TORUS, Reply("Done.")]
    bpy.ops.axiom.send()
    panel.finish()
    assert (names(), chat.draft) == ([*FACTORY, "Torus"], "my long draft")
    assert [draft.text for draft in unsent_drafts.newest(9)] == ["my long draft"]


def test_cancelling_an_edit_loses_neither_text(panel):
    panel.ask("a cone", CONE)
    type_prompt("my long draft")
    bpy.ops.axiom.edit_request()
    type_prompt("a cone, carefully reworded")
    bpy.ops.axiom.edit_request(cancel=True)
    panel.server.script = [Reply("Done.")]
    assert chat.draft == "my long draft"
    chat.send()
    assert chat.draft == "a cone, carefully reworded"


def test_suggestions_replace_each_other_but_not_a_draft(panel, server):
    type_prompt("my long draft")
    for text in ("first suggestion", "second suggestion"):
        bpy.ops.axiom.use_prompt(text=text)
    server.script = [Reply("Done.")]
    chat.send()
    assert (chat.exchanges[0].prompt, chat.draft) == ("second suggestion", "my long draft")


def test_a_prompt_that_fails_leaves_the_next_draft_and_can_be_recalled(panel):
    panel.send("a cone", Refusal(400, "{}"))
    type_prompt("the next thing")
    assert (panel.finish().status, chat.draft, sent_prompts.newest(9)) == ("error", "the next thing", [Draft("a cone")])


def test_a_draft_outlasts_blender_unless_it_was_sent_or_cleared(panel):
    def after_restart():
        (field := PromptField()).bring_back_unsent()
        return field.draft

    for text in ("a", "a 円錐\r\nplease"):
        type_prompt(text)
    assert (after_restart(), len(unsent_drafts.newest(9))) == ("a 円錐\r\nplease", 1)
    type_prompt("")
    assert after_restart() == ""


def test_prompts_are_kept_across_conversations_until_theirs_is_deleted(panel):
    panel.ask("first")
    chat.start_afresh()
    panel.ask("second")
    (home() / "prompts/sent/damaged.json").write_text("{")
    assert [prompt.text for prompt in sent_prompts.newest(9)] == ["second", "first"]
    bpy.ops.axiom.delete_conversation()
    chat.confirmation.choices["Delete"]()
    assert [prompt.text for prompt in sent_prompts.newest(9)] == ["first"]
