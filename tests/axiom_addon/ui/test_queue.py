"""Prompts that are sent while a request runs."""

import json
import threading

import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.settings import Settings, save_settings
from axiom.storage.conversations import StoredConversation
from axiom.storage.prompts import unsent_drafts
from support.commands import wait_until
from support.model_server import Refusal, Reply, calling
from support.steps import names, user_selects

FACTORY = ["Camera", "Cube", "Light"]
CONE, TORUS = (calling("create_object", type=kind) for kind in ("CONE", "TORUS"))
DELETE, DONE = calling("execute_code", code="bpy.ops.object.delete()"), Reply("Done.")


def queue(text):
    chat.write(text)
    bpy.ops.axiom.send()
    assert not chat.problem
    return chat.queue.prompts[-1].number


def run_all():
    wait_until(lambda: not chat.tick() or not (chat.is_busy or chat.queue.next_to_start()))


def waiting():
    return [(prompt.draft.text, prompt.state) for prompt in chat.queue.prompts]


def drafts():
    return sorted(draft.text for draft in unsent_drafts.newest(9))


def test_prompts_wait_and_run_in_order_unless_removed_and_an_edit_keeps_its_place(panel):
    panel.send("a cone", CONE, DONE, TORUS, DONE)
    first, second, _ = queue("a tours"), queue("a monkey"), queue("say hello")
    assert (chat.draft, drafts()) == ("", ["a monkey", "a tours", "say hello"])
    bpy.ops.axiom.remove_waiting(number=second)
    chat.write("half a thought")
    bpy.ops.axiom.edit_waiting(number=first)
    run_all()
    assert (len(chat.exchanges), chat.draft) == (1, "a tours")
    queue("a torus")
    run_all()
    assert [exchange.prompt for exchange in chat.exchanges] == ["a cone", "a torus", "say hello"]
    assert (names(), waiting()) == (sorted([*FACTORY, "Cone", "Torus"]), [])
    assert (chat.draft, drafts()) == ("half a thought", ["half a thought"])


def test_a_waiting_prompt_works_on_what_was_selected_when_it_was_written(panel, server):
    panel.send("say hello", DONE, DELETE)
    user_selects("Light")
    queue("delete this")
    user_selects("Camera")
    run_all()
    assert names() == ["Camera", "Cube"]
    assert '\\"selected\\":[\\"Light\\"]' in json.dumps(server.requests[1]["messages"][-1])
    assert bpy.context.view_layer.objects.selected.keys() == ["Camera"]


def test_with_no_new_selection_a_waiting_prompt_follows_on_from_the_request(panel):
    panel.send("a cone", calling("execute_code", code="bpy.ops.mesh.primitive_cone_add()"), DONE, DELETE)
    queue("no, delete it again")
    run_all()
    assert (len(chat.exchanges), names()) == (2, FACTORY)


@pytest.mark.parametrize("ending", ["stop", "error"])
def test_after_a_request_that_did_not_end_well_nothing_starts_by_itself(panel, server, ending):
    panel.send("a cone", Refusal(400, '{"error": "no"}') if ending == "error" else DONE)
    number = queue("make it red")
    if ending == "stop":
        bpy.ops.axiom.stop()
    run_all()
    assert (len(chat.exchanges), waiting()) == (1, [("make it red", "held")])
    server.script = [DONE, DONE]
    bpy.ops.axiom.send_now(number=number)
    assert (panel.finish().prompt, waiting(), drafts()) == ("make it red", [], [])


def test_a_waiting_prompt_gets_no_more_freedom_than_it_was_sent_with(panel):
    panel.choose_mode("ASK")
    panel.send("say hello", DONE, DELETE)
    queue("what if this were gone?")
    panel.choose_mode("AUTO")
    run_all()
    assert (chat.exchanges[1].entries[0].step["status"], names()) == ("blocked", FACTORY)


def test_waiting_prompts_never_run_in_another_file_and_are_not_lost(panel):
    panel.send("a cone", CONE)
    queue("delete everything")
    bpy.ops.wm.read_homefile(load_ui=False)
    run_all()
    assert (waiting(), names(), drafts()) == ([], FACTORY, ["delete everything"])


@pytest.mark.parametrize("provider", ["compatible", "anthropic", "openai", "google"])
@pytest.mark.full(keep_one_in=2)
def test_send_now_reaches_the_model_before_its_next_step(panel, server, provider):
    save_settings(
        Settings(provider, {provider: server.vendors[provider].model}, {provider: server.address_for(provider)})
    )
    has_spoken = threading.Event()
    three_deletions = Reply(calls=DELETE.calls * 3)
    panel.send("a cone, and delete the cube", CONE, lambda _: has_spoken.wait(60) and three_deletions, TORUS)
    panel.tick_until(lambda: len(server.seen) == 2)
    bpy.ops.axiom.send_now(number=queue("keep the cube, and add a torus"))
    has_spoken.set()
    exchange = panel.finish()
    assert (exchange.status, server.rejections) == ("ok", [])
    assert names() == sorted([*FACTORY, "Cone", "Torus"])
    assert "keep the cube" in str(server.requests[2])
    assert "Not run" in server.seen[2].results[-1]
    assert [entry.kind for entry in exchange.entries] == ["step", "prompt", "step", "reply"]
    assert (len(chat.exchanges), waiting(), drafts()) == (1, [], [])
    stored = StoredConversation.load(chat.conversation.path, "").exchanges[0]
    assert stored.whole_prompt == "a cone, and delete the cube\nkeep the cube, and add a torus"


def test_send_now_withdraws_a_step_that_awaits_approval_and_brings_its_own_selection(panel):
    panel.choose_mode("REVIEW")
    panel.send("delete this", DELETE, DELETE)
    panel.tick_until(lambda: chat.session.question)
    user_selects("Light")
    bpy.ops.axiom.send_now(number=queue("no, this one"))
    panel.tick_until(lambda: not waiting())
    panel.finish(answer=True)
    assert names() == ["Camera", "Cube"]


def test_words_that_come_during_the_closing_reply_are_still_answered(panel, server):
    has_spoken = threading.Event()
    panel.send("say hello", lambda _: has_spoken.wait(60) and Reply("Hello."), CONE)
    panel.tick_until(lambda: server.seen)
    bpy.ops.axiom.send_now(number=queue("and add a cone"))
    has_spoken.set()
    run_all()
    assert (names(), waiting()) == (sorted([*FACTORY, "Cone"]), [])


def test_words_that_come_after_the_model_has_finished_start_the_next_request(panel, server):
    panel.send("say hello", DONE, CONE)
    plain = chat.session._reply

    def reply_and_then_speak(*arguments):
        plain(*arguments)
        chat.session._reply = plain
        wait_until(lambda: worker.poll(0.01) or any(message["type"] == "done" for message in worker.inbox))
        bpy.ops.axiom.send_now(number=queue("and add a cone"))

    chat.session._reply = reply_and_then_speak
    run_all()
    assert [exchange.prompt for exchange in chat.exchanges] == ["say hello", "and add a cone"]
    assert "Cone" in names()
