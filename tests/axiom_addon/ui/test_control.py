"""Modes, tweaks and kept buttons."""

import json

import bpy
import pytest
from axiom.axiom_addon.ui import kept_buttons, reverting
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.tweaking import tweaking
from axiom.axiom_addon.ui.welcome import suggestions
from axiom.core.home import home
from axiom.core.settings import Settings, save_settings
from axiom.storage.prompts import Draft
from axiom.transcript.entries import Subject
from support.commands import wait_until
from support.fence import POSTS
from support.model_server import Reply, calling
from support.scripted_agent import Script
from support.steps import names, undo, user_adds

FACTORY = ["Camera", "Cube", "Light"]
FENCE, CONE = calling("execute_code", code=POSTS), calling("create_object", type="CONE")


def set_field(label, value):
    number, field = next((n, field) for n, field in enumerate(tweaking.widgets.fields) if field.label == label)
    setattr(bpy.context.window_manager.axiom_fields[number], field.kind, value)
    wait_until(tweaking.settle)


def select(*wanted):
    for item in bpy.data.objects:
        item.select_set(item.name in wanted)


def test_ask_mode_changes_nothing_and_the_model_is_told(panel, server):
    panel.choose_mode("ASK")
    exchange = panel.ask("add a cone", CONE)
    assert (names(), exchange.entries[0].step["status"]) == (FACTORY, "blocked")
    assert "Ask mode" in str(server.requests[0]["messages"])


@pytest.mark.parametrize("answer", [True, False])
def test_review_mode_asks_only_about_steps_that_change_something(panel, answer):
    panel.choose_mode("REVIEW")
    exchange = panel.ask("add a cone", calling("get_scene"), CONE, answer=answer)
    assert [entry.step["status"] for entry in exchange.entries[:2]] == ["ok", "ok" if answer else "blocked"]
    assert ("Cone" in names()) == answer


def test_a_tweak_redoes_the_step_in_place_and_stays_one_undo(panel, server):
    user_adds("Mine")
    exchange = panel.ask("a fence", FENCE)
    set_field("Post Count", 5)
    set_field("Post Height", 2.5)
    assert [bpy.data.objects[name].dimensions.z for name in names() if "Post" in name] == [pytest.approx(2.5)] * 5
    assert (len(server.requests), exchange.entries[0].text) == (2, "Added 5 \N{MULTIPLICATION SIGN} Post")
    panel.ask("thanks")
    assert '"Post Height":2.5' in server.requests[-1]["messages"][-1]["content"]
    undo()
    assert names() == [*FACTORY, "Mine"]


@pytest.mark.full
def test_an_agents_step_is_tweaked_and_reverted(panel, tmp_path):
    agent = Script(tmp_path)
    save_settings(Settings("agent", {"agent": agent.command}, allowed_agents=[agent.command]))
    agent.turn(["call", "execute_code", {"code": POSTS}], ["say", "Done."])
    bpy.context.preferences.system.use_online_access = True
    try:
        assert panel.ask("a fence").status == "ok"
    finally:
        bpy.context.preferences.system.use_online_access = False
    set_field("Post Count", 5)
    assert sum("Post" in name for name in names()) == 5
    reverting.revert(0)
    assert names() == FACTORY


def test_a_tools_arguments_are_fields_too(panel):
    panel.ask("a cone", calling("create_object", type="CONE", location=[1, 2, 3], color="red"))
    set_field("Location", (1, 2, 7.5))
    set_field("Color", (0, 0, 1, 1))
    cone = bpy.data.objects["Cone"]
    assert (cone.location[:], cone.active_material.diffuse_color[:]) == ((1, 2, 7.5), (0, 0, 1, 1))


def test_a_value_that_fails_leaves_the_step_as_it_was(panel):
    panel.ask("an empty", calling("execute_code", code="PARTS = 2\nbpy.data.objects['Cube'].location.x = 1 / PARTS"))
    set_field("Parts", 0)
    assert (bpy.data.objects["Cube"].location.x, "ZeroDivisionError" in chat.problem) == (0.5, True)
    assert bpy.context.window_manager.axiom_fields[0].whole == 2


def test_a_tweak_never_takes_a_later_edit(panel):
    panel.ask("a fence", FENCE)
    user_adds("Mine", push=False)
    before = names()
    set_field("Post Count", 9)
    assert (names(), tweaking.widgets.fields, "has changed" in chat.problem) == (before, [], True)


def test_a_step_that_wrote_a_file_is_not_offered_for_tweaks(panel, tmp_path):
    code = f"SIZE = 2\nbpy.data.objects['Cube'].scale.x = SIZE\nopen({str(tmp_path / 'n.txt')!r}, 'a').write('x')"
    panel.ask("note it", calling("execute_code", code=code, needs_files=True), answer=True)
    assert (bpy.data.objects["Cube"].scale.x, tweaking.widgets.fields) == (2, [])


def test_sending_again_first_takes_the_request_back(panel):
    panel.ask("a cone", CONE)
    panel.server.script = [CONE, Reply("Done.")]
    reverting.revert(0, then=lambda: chat.submit(Draft("a cone"), Subject()))
    panel.finish()
    assert names() == sorted([*FACTORY, "Cone"])


def test_a_kept_button_runs_on_the_selection_in_another_file_with_its_fields(panel, server):
    panel.ask("lift it", calling("execute_code", code="LIFT = 1.5\nbpy.data.objects['Cube'].location.z += LIFT"))
    bpy.ops.axiom.keep_step(key="0/0", title="持ち上げる")
    bpy.ops.wm.read_homefile(use_empty=True)
    for name in ("A", 'B "quoted"', "C"):
        user_adds(name)
    (path,) = kept_buttons.kept()[0]
    bpy.ops.axiom.run_button(file=path.name)
    assert "Select from 1" in chat.problem

    select("A", 'B "quoted"')
    bpy.ops.axiom.run_button(file=path.name)
    panel.finish()
    assert [item.location.z for item in bpy.data.objects] == [1.5, 1.5, 0]
    set_field("Lift", 4)
    assert ([item.location.z for item in bpy.data.objects], len(server.requests)) == ([4, 4, 0], 2)


def test_a_kept_button_is_still_guarded_and_a_damaged_one_is_named(panel):
    (folder := home() / "actions").mkdir()
    (folder / "bad.json").write_text("{")
    action = {"version": 1, "name": "S", "tool": "execute_code", "arguments": {"code": "import socket"}, "subjects": []}
    (folder / "shell.json").write_text(json.dumps(action), encoding="utf-8-sig")
    bpy.ops.axiom.run_button(file="shell.json")
    assert panel.finish().entries[0].step["status"] == "blocked"
    assert "bad.json" in kept_buttons.kept()[1][0]


def test_a_mentioned_object_is_described_and_a_wrong_name_gets_the_nearest(panel, server):
    user_adds("Old Oak")
    panel.ask("put @Old Oak beside @Cubee, me@example.org")
    (line,) = (line for line in server.requests[0]["messages"][-1]["content"].splitlines() if "named with @" in line)
    assert ('"Old Oak":{' in line, '"nearest":["Cube"' in line, "example" in line) == (True, True, False)


def test_suggestions_suit_the_scene(panel):
    assert "@Cube" in suggestions(bpy.context, "AUTO")[0]
    assert not any(text.startswith(("Make", "Build")) for text in suggestions(bpy.context, "ASK"))
    bpy.ops.wm.read_homefile(use_empty=True)
    assert suggestions(bpy.context, "AUTO")[0].startswith("Build")
