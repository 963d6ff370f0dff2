"""Models that cannot call tools."""

import json

import bpy
import pytest
from axiom.agent.fenced import fenced_code
from axiom.agent.plan_schema import colors_in
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.steps import names

CODE = "tools.create_object('CONE')"
lines_without_fences = st.lists(st.text(st.characters(exclude_characters="`~\r\n<")), max_size=5)


def plan(tool, **arguments):
    return Reply(json.dumps({"steps": [{"tool": tool, "args": arguments}]}))


@pytest.mark.parametrize("refuses_tools", [True, False])
def test_fenced_code_is_run_and_repaired(scene, built_docs, server, refuses_tools):
    server.supports_tools = not refuses_tools
    server.script = [Reply(f"```python\n{code}\n```") for code in ("1 / 0", CODE, CODE)]
    assert chat_with(server).ask("add a cone")["status"] == "ok"
    assert "ZeroDivisionError" in server.requests[1]["messages"][-1]["content"]
    assert names() == ["Camera", "Cone", "Cube", "Light"]  # The closing reply only quoted the script.


def test_code_from_a_model_that_calls_tools_is_only_shown(scene, built_docs, server):
    server.script = [calling("get_scene"), Reply(f"You could run:\n```python\n{CODE}\n```")]
    chat_with(server).ask("how do I add a cone?")
    assert "Cone" not in names()


def test_on_ollama_the_reply_is_held_to_a_plan(scene, built_docs, server):
    server.supports_tools = False
    server.script = [plan("create_object", type="SPHERE", color="red", location=[0, 3, 0])]
    chat = chat_with(server, "ollama")
    assert chat.ask("Add a red sphere at 0, 3, 0")["status"] == "ok"
    assert tuple(bpy.data.objects["Sphere"].location) == (0, 3, 0)
    assert "added Sphere" in chat.text()
    (request,) = server.requests
    assert (request["truncate"], request["options"]["num_ctx"], "tools" in request) == (False, 16384, False)
    assert '"color": {"enum": ["red"]}' in json.dumps(request["format"])


def test_a_plan_cannot_delete_what_the_request_does_not_name(scene, built_docs, server):
    server.supports_tools = False
    server.script = [plan("delete_objects", object_names=["Cube"])]
    chat_with(server, "ollama").ask("delete the cube")
    assert '"items": {"enum": ["Cube"]}' in json.dumps(server.requests[0]["format"])


def test_a_reply_that_is_no_plan_is_reported(scene, built_docs, server):
    server.supports_tools = False
    server.script = [Reply("Sure!")]
    assert "was not a plan" in chat_with(server, "ollama").ask("add a cone")["message"]


@given(lines_without_fences, lines_without_fences, st.sampled_from(["```", "~~~", "````"]), st.sampled_from("\n\r"))
def test_the_code_is_found_among_any_prose(before, after, fence, ending):
    newline = "\n" if ending == "\n" else "\r\n"
    assert fenced_code(newline.join([*before, f"{fence}python", CODE, fence, *after])) == CODE


@given(st.text())
def test_a_fence_that_is_never_closed_is_not_run(text):
    assert fenced_code(f"```python\n{CODE}\n{text.replace('`', '')}") == ""


@pytest.mark.parametrize("reply", [f"```text\n{CODE}\n```", f"<think>\n```python\n{CODE}\n```\n</think>No."])
def test_code_that_is_shown_or_thought_is_not_run(reply):
    assert fenced_code(reply) == ""


def test_colours_are_read_from_the_request():
    assert colors_in("a Dark Green cone and a #ff8800 ball, not bored") == ["darkgreen", "#ff8800"]
