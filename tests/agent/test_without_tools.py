"""Models whose calls and code come as text."""

import json

import pytest
from axiom.agent.fenced import fenced_code
from axiom.agent.written_calls import written_calls
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.steps import names

CODE = "tools.create_object('CONE')"
CALL = '{"name": "create_object", "arguments": {"type": "CONE", "size": 2}}'
SCHEMAS = {"create_object": {"properties": {"type": {"type": "string"}}}}
lines_without_fences = st.lists(st.text(st.characters(exclude_characters="`~\r\n<")), max_size=5)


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


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"I will add it.\n```json\n{CALL}\n```",
        f"<think>A cone, then.\n<tool_call>{CALL}</tool_call></think>",
    ],
)
@pytest.mark.parametrize("provider", ["ollama", "compatible"])
def test_a_call_in_the_text_is_run_and_goes_back_as_a_real_one(scene, built_docs, server, provider, text):
    server.script = [Reply(text), Reply(f"I ran {CALL}")]
    chat = chat_with(server, provider)
    assert (chat.ask("add a cone")["status"], server.rejections) == ("ok", [])
    assert (names(), "<think>" in chat.text()) == (["Camera", "Cone", "Cube", "Light"], False)
    reply = server.requests[1]["messages"][-2]
    assert (reply["tool_calls"][0]["function"]["name"], "CONE" in reply["content"]) == ("create_object", False)


@pytest.mark.parametrize("text", [f"<think>Perhaps {CALL}. No.</think>Nothing to do.", f"```text\n{CALL}\n```"])
def test_a_call_that_is_only_considered_or_shown_is_not_run(scene, built_docs, server, text):
    server.script = [Reply(text)]
    assert (chat_with(server).ask("a cone?")["status"], "Cone" in names()) == ("ok", False)


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"[TOOL_CALLS] [{CALL}]",
        '[TOOL_CALLS]create_object[ARGS]{"type": "CONE", "size": 2}',
        '<|python_tag|>{"name": "create_object", "parameters": {"type": "CONE", "size": 2}}',
        '<function=create_object>{"type": "CONE", "size": 2}</function>',
        "<function=create_object>\n<parameter=type>\nCONE\n</parameter><parameter=size>2</parameter></function>",
        json.dumps({"name": "create_object", "arguments": '{"type": "CONE", "size": 2}'}),
    ],
)
@given(before=lines_without_fences)
def test_each_written_form_is_read(text, before):
    (found,) = written_calls("\n".join([*before, text]), SCHEMAS)
    assert (found.call.name, found.call.parsed()) == ("create_object", {"type": "CONE", "size": 2})


@given(st.lists(st.sampled_from([CALL, CALL[:30], "<tool_call>", "</tool_call>", "<function=x>", '{"name":', "["])))
def test_any_jumble_gives_only_known_tools(parts):
    assert {found.call.name for found in written_calls("".join(parts), SCHEMAS)} <= {"create_object"}


def test_a_local_model_is_told_of_the_tools_that_suit_the_request(scene, built_docs, server):
    server.script = [Reply("Done.")]
    chat_with(server, "ollama").ask("bevel the cube")
    assert "- add_modifier(object_name, type" in server.seen[0].texts[-1]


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
