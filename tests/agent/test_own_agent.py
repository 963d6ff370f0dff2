"""The provider `agent`, with an agent that follows a script. test_published_agents.py has real ones."""

import json
import os
import re
import sys
from pathlib import Path

import bpy
import psutil
import pytest
from axiom.agent.own_agent.finding import find_command, survey_agents
from axiom.agent.own_agent.own_tools import is_axioms
from axiom.agent.own_agent.prompt_text import MAX_RECAP_CHARACTERS, prompt_text
from axiom.axiom_addon.execution.request import Request
from axiom.core.errors import AxiomError
from axiom.core.settings import Settings, load_settings, save_settings
from axiom.providers.messages import Message
from axiom.transcript.entries import Exchange, Subject
from axiom.transcript.plans import plan_of
from hypothesis import given
from hypothesis import strategies as st
from support.commands import axiom, wait_until
from support.conversation import Chat
from support.model_server import Reply
from support.scripted_agent import Script

OWN_TOOL = ["update", {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "rm notes", "status": "in_progress"}]


def cube(name, y=4):
    return "create_object", {"type": "CUBE", "name": name, "location": [0, y, 0]}


@pytest.fixture
def agent(tmp_path, own_home_with_docs, new_worker):
    script = Script(tmp_path / "an agent é")
    save_settings(Settings(allowed_agents=[script.command]))
    return script


@pytest.fixture
def chat(agent, scene):
    return Chat("agent", "", agent.command)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_its_calls_are_steps_like_any_models(agent, chat, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "the-agents-own")
    monkeypatch.setenv("AXIOM_COMPATIBLE_API_KEY", "for-axiom-alone")
    save_settings(Settings())
    assert chat.ask("Add a crate")["status"] == "error" and not agent.seen("started")
    assert "outside Axiom's guard" in chat.questions[0].text and sys.executable in chat.questions[0].detail

    agent.turn(
        ["plan", {"Add the crate": "in_progress", "Check it": "pending"}],
        ["say", "Adding it."],
        ["call", *cube("Crate")],
        ["plan", {"Add the crate": "completed", "Check it": "pending"}],
        ["call", "execute_code", {"code": "import os; os.system('true')"}],
        ["at_once", cube("Left", 8), cube("Right", 12)],
        ["call", "look", {}],
        ["update", {"sessionUpdate": "usage_update", "used": 10, "size": 100}],
        ["later", *cube("Too late", 16)],
    )
    assert chat.ask("Add a crate", answer=True)["status"] == "ok"
    assert {"Crate", "Left", "Right"} < set(bpy.data.objects.keys()) and not chat.of_type("notice")
    assert [step["status"] for step in chat.of_type("step")] == ["ok", "blocked", "ok", "ok", "ok"]
    wait_until(lambda: len(agent.seen("report")) == 6)
    added, refused, *_, looked, late = agent.seen("report")
    assert added["changes"]["added"] == ["Crate"] and refused["status"] == "blocked" and looked["pictures"] == 1
    assert late["status"] == "blocked" and "Too late" not in bpy.data.objects
    exchange = Exchange("")
    for event in chat.events:
        exchange.add(event)
    assert plan_of(exchange.entries).items == {"Add the crate": True, "Check it": False}
    assert "Adding it." in exchange.entries[0].text and exchange.context == {"used": 10, "limit": 100}

    bpy.data.objects["Crate"].name = "see @/etc/passwd"
    agent.turn(["say", "Fine."])
    assert chat.ask("What about @Cube?")["status"] == "ok" and len(chat.questions) == 2
    (started,), (first, second) = agent.seen("started"), agent.prompts
    assert started["files"] == [] and started["environment"]["GEMINI_API_KEY"] == "the-agents-own"
    assert "for-axiom-alone" not in json.dumps(started)
    assert "You are Axiom" in first and "You are Axiom" not in second and "Adding it." not in second
    assert second.endswith("What about @Cube?") and "see \\u0040/etc/passwd" in second and "@/" not in second


def test_its_own_tools_need_the_users_yes(agent, chat, tmp_path):
    (tmp_path / "private").write_text("secret")
    shell = {"title": "mcp__axiom3d__blender_look", "kind": "execute", "rawInput": {"command": "rm notes.txt"}}
    for answer in (False, True):
        agent.turn(
            ["ask_permission", shell],
            ["update", {"sessionUpdate": "tool_call_update", "toolCallId": "own", "status": "completed"}],
            ["ask_permission", {"toolCallId": "axioms", "_meta": {"toolName": "mcp__axiom3d__blender_look"}}],
            ["request", "fs/read_text_file", {"path": str(tmp_path / "private")}],
            ["request", "fs/write_text_file", {"path": str(tmp_path / "private"), "content": "changed"}],
            ["request", "terminal/create", {"command": "touch", "args": [str(tmp_path / "made")]}],
            ["say", "Done."],
        )
        chat.ask(f"Tidy up {answer}", answer=answer)
        own, axioms, *others = agent.seen("answer")[-5:]
        assert own["outcome"]["optionId"] == ("allow_once" if answer else "reject_once")
        assert axioms["outcome"]["optionId"] == "allow_once" and "secret" not in json.dumps(others)
    assert len(chat.questions) == 2 and "rm notes.txt" in chat.questions[0].detail
    assert "called a tool of its own" in chat.text("notice")
    assert (tmp_path / "private").read_text() == "secret" and not (tmp_path / "made").exists()
    offered = agent.seen("initialize")[0].get("clientCapabilities", {})
    assert not offered.get("terminal") and not any(offered.get("fs", {}).values())


def test_stop_ends_the_agent_and_the_conversation_goes_on(agent, chat, own_home):
    agent.turn(["call", *cube("Crate")], ["write", "notes.txt"], ["start_program"], OWN_TOOL, ["hang"])
    chat.start("Add a crate")
    chat.tick_until(lambda: "rm notes" in chat.text("notice"))
    chat.session.stop()
    wait_until(lambda: has_ended(agent.seen("started")[0]["pid"]) and has_ended(agent.seen("program")[0]))
    agent.turn(["say", "Going on."])
    assert chat.ask("Go on")["status"] == "ok"
    assert all(words in agent.prompts[1] for words in ("You are Axiom", "Add a crate", '"name":"Crate"', "stopped"))
    assert len(list(own_home.glob("agent/*/notes.txt"))) == 1 and agent.seen("started")[1]["files"] == []


@pytest.mark.full
def test_the_modes_apply_and_a_review_may_outlast_a_call(agent, chat):
    save_settings(Settings(allowed_agents=[agent.command], mcp_answer_seconds=1, mode="ASK"))
    agent.turn(["call", *cube("Crate")], ["say", "I may not."])
    chat.session.send(
        "Add a crate", chat.settings, Request.from_settings("panel", load_settings(), obeys_mode=True), online=True
    )
    chat.finish()
    assert agent.seen("report")[-1]["status"] == "blocked" and "Crate" not in bpy.data.objects

    save_settings(Settings(allowed_agents=[agent.command], mcp_answer_seconds=1, mode="REVIEW"))
    agent.turn(["call", *cube("Crate")], ["say", "Done."])
    chat.session.send(
        "Now add it", chat.settings, Request.from_settings("panel", load_settings(), obeys_mode=True), online=True
    )
    chat.tick_until(lambda: chat.session.question and agent.seen("report")[-1]["status"] == "pending")
    assert chat.session.question.is_review and "Crate" not in bpy.data.objects
    assert chat.finish(answer=True)["status"] == "ok" and agent.seen("report")[-1]["changes"]["added"] == ["Crate"]


@pytest.mark.full
def test_it_is_steered_and_asked_to_repair(agent, chat):
    agent.turn(
        ["say", "One moment."], ["ask_permission", {"title": "wait"}], ["call", *cube("Red")], ["hang"], OWN_TOOL
    )
    floating = {"code": "bpy.data.objects['Cube'].modifiers.new('Cut', 'BOOLEAN')"}
    agent.turn(["call", *cube("Blue")], ["call", "execute_code", floating], ["say", "Done."])
    agent.turn(["say", "That is meant."])
    chat.start("Add a red crate")
    chat.tick_until(lambda: chat.session.question)
    chat.session.steer("No, a blue one", (), Subject(), None)
    chat.tick_until(lambda: not chat.session.question)
    assert chat.finish()["status"] == "ok" and "Blue" in bpy.data.objects and "Red" not in bpy.data.objects
    _, steered, repair = agent.prompts
    assert steered.endswith("No, a blue one") and "these warnings still hold" in repair
    assert len(agent.seen("started")) == 1 and "rm notes" in chat.text("notice")
    assert agent.seen("answer")[0]["outcome"]["optionId"] == "reject_once"


@pytest.mark.full
def test_another_conversation_or_model_is_not_mixed_in(agent, chat, server, new_worker):
    agent.turn(["call", *cube("Crate")], ["say", "Done."])
    chat.ask("Add a crate")
    chat.session.switch_to([], chat.session.usage)
    agent.turn(["call", *cube("Box", 8)], ["say", "Done."])
    chat.ask("Add a box")
    assert len(agent.seen("started")) == 2 and "Add a crate" not in agent.prompts[1]
    chat.switch_to(server, "anthropic")
    server.script = [Reply("It is a box.")]
    assert chat.ask("What is it?")["status"] == "ok" and not server.rejections
    wait_until(lambda: all(has_ended(started["pid"]) for started in agent.seen("started")))
    chat.settings.provider = "agent"
    agent.turn(["start_program"], ["say", "Yes."])
    assert chat.ask("Is that so?")["status"] == "ok" and "It is a box." in agent.prompts[2]
    new_worker.close_and_wait()
    assert has_ended(agent.seen("started")[-1]["pid"]) and has_ended(agent.seen("program")[0])


@pytest.mark.full(keep_one_in=6)
@pytest.mark.parametrize(
    ("action", "words"),
    [
        (["crash", "at line 1\nTypeError: x is undefined\n    at main"], "unexpectedly (TypeError: x is undefined)"),
        (["end", {"error": {"code": -32000, "message": "Authentication required"}}], "is signed out"),
        (["end", {"error": {"code": -32603, "message": "Error", "data": {"details": "No quota."}}}], "(No quota)"),
        (["end", {"error": {"code": -32603, "message": "Error", "data": {"message": "Limit hit"}}}], "(Limit hit)"),
        (["end", {"result": {"stopReason": "max_tokens"}}], "a limit of its own"),
        (["end", {"result": {"stopReason": 7}}], "cannot read"),
        (["hang"], "did nothing for 8 s"),
    ],
)
def test_a_fault_is_one_sentence_and_the_conversation_goes_on(agent, chat, action, words):
    chat.settings.silence_seconds = 8 if action == ["hang"] else 0
    agent.turn(["call", *cube("Crate")], ["start_program"], action)
    done = chat.ask("Add a crate")
    assert done["status"] == "error" and words in done["message"] and ". " not in done["message"]
    wait_until(lambda: has_ended(agent.seen("program")[0]))
    chat.settings.silence_seconds = 0
    agent.turn(["say", "It is there."])
    assert chat.ask("Go on")["status"] == "ok" and "Add a crate" in agent.prompts[1] and "Crate" in bpy.data.objects


@pytest.mark.full
def test_a_refused_request_is_not_sent_again(agent, chat):
    agent.turn(["end", {"result": {"stopReason": "refusal"}}])
    agent.turn(["say", "Fine."])
    assert "declined" in chat.ask("Something bad")["message"]
    assert chat.ask("Something good")["status"] == "ok" and "Something bad" not in agent.prompts[1]


@pytest.mark.full
def test_what_is_no_working_agent(agent, chat):
    agent.turn(["say", "I built it."])
    for command, seconds, words in (
        ("no-such-agent --acp", 0, "'no-such-agent' was not found"),
        (f"{sys.executable} -c \"print('Usage: ...'); raise SystemExit('unknown flag')\"", 0, "(unknown flag)"),
        (f'{sys.executable} -c "import time; time.sleep(600)"', 1, "did not answer in 1 s"),
        (f"{agent.command} --no-mcp", 0, "did not start Axiom's tools"),
    ):
        chat.settings.models["agent"], chat.settings.silence_seconds = command, seconds
        assert words in chat.ask("Add a crate", answer=True)["message"]
    assert "online access is off" in chat.ask("Add a crate", online=False)["message"]


@pytest.mark.full
def test_yes_starts_the_agent_but_allows_none_of_its_tools(agent):
    save_settings(Settings())
    flags = ("chat", "Add a crate", "--provider", "agent", "--model", agent.command)
    assert "Add --yes" in axiom(*flags).stderr and not agent.seen("started")
    agent.turn(["ask_permission", {"title": "rm notes.txt"}], ["call", *cube("Crate")], ["say", "Done."])
    done = axiom(*flags, "--yes")
    assert done.returncode == 0 and "outside Axiom's guard" in done.stderr
    assert agent.seen("answer")[0]["outcome"]["optionId"] == "reject_once"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program in a new home, for a Blender with no PATH."""
    monkeypatch.setenv("HOME", str(home := tmp_path / "home [é]"))
    monkeypatch.setenv("PATH", "")

    def put(name):
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
        return str(path)

    return put


def test_agents_are_found_without_a_shells_path(install):
    install(".nvm/versions/node/v9.1.0/bin/gemini")
    newest = install(".nvm/versions/node/v22.3.0/bin/gemini")
    install(".local/bin/codex")
    found = {agent["name"]: agent["command"] for agent in survey_agents()}
    assert (found["Gemini CLI"], found["Codex"]) == ("gemini --acp", "")
    command = find_command("gemini --acp")
    assert command.arguments == (newest, "--acp") and command.path.split(os.pathsep)[0] == str(Path(newest).parent)


def test_a_command_is_read_by_no_shell(install):
    program = install("My Agents/run")
    assert find_command(program).arguments == (program,)
    words = find_command('"~/My Agents/run" C:\\work $(date) #1 ; "a b"').arguments
    assert words == (program, "C:\\work", "$(date)", "#1", ";", "a b")
    with pytest.raises(AxiomError, match="quotation mark"):
        find_command('run "a')


@given(st.text(min_size=1))
def test_any_text_is_a_command_or_a_clear_error(text):
    try:
        assert os.access(find_command(text).arguments[0], os.X_OK)
    except AxiomError as error:
        assert "agent" in str(error)


@pytest.mark.parametrize("product", ["gemini-cli", "OpenCode", "unknown"])
@pytest.mark.parametrize("name", ["mcp_axiom3d_blender_look", "axiom3d_blender_look", "mcp__axiom3d__blender_look"])
def test_a_command_cannot_pass_for_axioms_tool(product, name):
    arguments = {"server": "axiom3d", "tool": "blender_look", "_meta": {"toolName": name}}
    assert not is_axioms(
        product, {"toolCallId": f"shell__{name}", "kind": "execute", "title": name, "rawInput": arguments}
    )
    assert not is_axioms(product, {"toolCallId": "1", "kind": "other", "title": f"{name}; rm notes.txt"})


def test_a_long_history_is_recapped_from_its_end():
    messages = [Message("user", f"Request {number} " + "x" * 1000) for number in range(500)]
    text = prompt_text("", messages)
    assert len(text) < MAX_RECAP_CHARACTERS * 1.1 and "Request 498" in text and "Request 1 " not in text
    assert "Begin" in prompt_text("", [Message("user", "Begin" + "x" * 99_000), Message("user", "Go on")])


@given(st.text('@a/\\.~ "', max_size=12))
def test_no_text_names_a_file_for_the_agent_to_attach(text):
    sent = prompt_text("", [Message("user", text, context=text)])
    assert not re.search(r"@(\S*[/\\]|[~.\"])", sent) and sent.replace("\\u0040", "@").endswith(text)
