"""Models whose calls and code come as text."""

import json
import textwrap

import pytest
from axiom.agent.written_calls import closing_calls, code_to_run
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.steps import names

CODE = "tools.create_object('CONE')"
CALL = '{"name": "create_object", "arguments": {"type": "CONE", "size": 2}}'
TAGGED = [
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]create_object[ARGS]{"type": "CONE", "size": 2}',
    '<|python_tag|>{"name": "create_object", "parameters": {"type": "CONE", "size": 2}}<|eom_id|>',
    '<function=create_object>{"type": "CONE", "size": 2}</function>',
    "<tool_call>\n<function=create_object>\n<parameter=type>\nCONE\n</parameter><parameter=size>2</parameter>"
    "</function>\n</tool_call>",
    "<tool_call>" + json.dumps({"name": "create_object", "arguments": '{"type": "CONE", "size": 2}'}) + "</tool_call>",
]
RUN = f"```run\n{CODE}\n```"
SCHEMAS = {"create_object": {"properties": {"type": {"type": "string"}}}}
lines_without_fences = st.lists(st.text(st.characters(exclude_characters="`~\r\n<[")), max_size=5)


@pytest.mark.parametrize("refuses_tools", [True, False])
def test_a_run_fence_is_taught_run_and_repaired(scene, built_docs, server, refuses_tools):
    """A server that takes the tools may have dropped them."""
    server.supports_tools = not refuses_tools
    server.script = [Reply("```run\n1 / 0\n```"), Reply(RUN), Reply(f"I ran:\n```python\n{CODE}\n```")]
    assert chat_with(server).ask("add a cone")["status"] == "ok"
    assert "```run" in server.requests[0]["messages"][0]["content"]
    assert "ZeroDivisionError" in server.requests[1]["messages"][-1]["content"]
    assert names() == ["Camera", "Cone", "Cube", "Light"]


@pytest.mark.parametrize(("provider", "has_tools"), [("compatible", True), ("compatible", False), ("ollama", True)])
def test_examples_are_only_shown(scene, built_docs, server, provider, has_tools):
    server.supports_tools = has_tools
    chat = chat_with(server, provider)
    for text in (
        f"```python\n{CODE}\n```",
        f"```\n{CODE}\n```",
        CALL,
        f"I would send:\n```json\n{CALL}\n```",
        f"I would send:\n{TAGGED[0]}\nShall I?",
        f"<think>Perhaps\n{TAGGED[0]}</think>Nothing to do.",
        f"<think>Perhaps\n{RUN}\n</think>Nothing to do.",
        f"Thoughts end so:\n```text\n</think>\n{RUN}\n```",
    ):
        server.script = [Reply(text)]
        assert (chat.ask("how would I add a cone? Only show me")["status"], "Cone" in names()) == ("ok", False), text


def test_a_model_that_has_called_a_tool_runs_no_fence(scene, built_docs, server):
    server.script = [calling("get_scene"), Reply(f"You could run:\n{RUN}")]
    chat_with(server).ask("how do I add a cone?")
    assert "Cone" not in names()


@pytest.mark.parametrize("provider", ["ollama", "anthropic"])
def test_a_model_that_is_known_to_have_tools_is_not_taught_the_fence(scene, built_docs, server, provider):
    server.script = [Reply(RUN)]
    assert chat_with(server, provider).ask("add a cone")["status"] == "ok"
    assert ("```run" in json.dumps(server.requests), "Cone" in names()) == (False, False)


@pytest.mark.parametrize("text", [f"I will add it.\n{TAGGED[0]}", f"<think>A cone, then.\n{TAGGED[0]}</think>"])
@pytest.mark.parametrize("provider", ["ollama", "compatible"])
def test_a_call_in_the_text_is_run_and_goes_back_as_a_real_one(scene, built_docs, server, provider, text):
    server.script = [Reply(text), Reply(f"I ran {CALL}")]
    chat = chat_with(server, provider)
    assert (chat.ask("add a cone")["status"], server.rejections) == ("ok", [])
    assert (names(), "<think>" in chat.text()) == (["Camera", "Cone", "Cube", "Light"], False)
    reply = server.requests[1]["messages"][-2]
    assert (reply["tool_calls"][0]["function"]["name"], "CONE" in reply["content"]) == ("create_object", False)


@given(lines_without_fences, st.lists(st.sampled_from(TAGGED), min_size=1, max_size=3))
def test_each_tagged_form_is_read(before, calls):
    words, found = closing_calls("\n".join([*before, *calls]), SCHEMAS)
    assert words == "\n".join(before).rstrip()
    assert [(call.name, call.parsed()) for call in found] == [("create_object", {"type": "CONE", "size": 2})] * len(
        calls
    )


def test_a_call_may_hold_a_fence_or_be_broken():
    code = "```python\nx = 1\n```"
    text = f"<function=create_object>\n<parameter=type>\n{code}\n</parameter>\n</function>"
    assert [call.parsed() for call in closing_calls(text, SCHEMAS)[1]] == [{"type": code}]
    (broken,) = closing_calls(f"<tool_call>{CALL[:-2]}</tool_call>", SCHEMAS)[1]
    assert broken.arguments == CALL[:-2]


QUOTING = [
    *(f"{fence}{language}\n{{}}\n{fence}" for fence in ("```", "````", "~~~") for language in ("", "xml", "markdown")),
    *("```text\n{}", "`` {} ``", "You would write {}", "<think>\n{}\n</think>", "{}\n</think>", "Hm. <thinking>\n{}"),
    "[THINK]\n{}\n[/THINK]",
]


@given(lines_without_fences, st.sampled_from(QUOTING), st.sampled_from([RUN, *TAGGED]), st.integers(1, 3))
def test_what_is_quoted_or_thought_is_not_run(before, quoting, action, count):
    is_inline = "\n" not in quoting
    text = "\n".join([*before, quoting.format("\n".join([action] * (1 if is_inline else count)))])
    assert (closing_calls(text, SCHEMAS), code_to_run(text)) == ((text, []), "")


@given(st.sampled_from([RUN, *TAGGED]), st.sampled_from(["> ", "    ", "\t"]))
def test_what_is_set_off_by_a_margin_is_not_run(action, margin):
    text = "Like this:\n\n" + textwrap.indent(action, margin)
    assert (closing_calls(text, SCHEMAS), code_to_run(text)) == ((text, []), "")


@given(st.lists(st.sampled_from([CALL, CALL[:30], "<tool_call>", "</tool_call>", "<function=x>", "{}", "[", "\n"])))
def test_any_jumble_gives_only_known_tools(parts):
    assert {call.name for call in closing_calls("".join(parts), SCHEMAS)[1]} <= {"create_object"}


def test_a_local_model_is_told_of_the_tools_that_suit_the_request(scene, built_docs, server):
    server.script = [Reply("Done.")]
    chat_with(server, "ollama").ask("bevel the cube")
    assert "- add_modifier(object_name, type" in server.seen[0].texts[-1]


@given(
    lines_without_fences,
    lines_without_fences,
    st.sampled_from(["```", "~~~", "````"]),
    st.sampled_from(["run", "python run", " Run ", "run py"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_code_to_run_is_found_among_any_prose_and_examples(before, after, fence, mark, newline):
    lines = [*before, "```python", "example()", "```", fence + mark, CODE, fence, *after]
    assert code_to_run(newline.join(lines)) == CODE


@given(
    st.text().filter(lambda info: "run" not in info.lower()) | st.sampled_from(["bash run", "do not run", "running"])
)
def test_no_other_fence_is_run(info):
    assert code_to_run(f"```{info}\n{CODE}\n```") == ""


@given(st.text())
def test_a_fence_that_is_never_closed_is_not_run(text):
    assert code_to_run(f"```run\n{CODE}\n{text.replace('`', '')}") == ""
