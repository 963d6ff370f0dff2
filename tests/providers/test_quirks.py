"""What only one vendor, or one kind of server, does."""

import json

import pytest
from support.conversation import chat_with
from support.model_server import Fault, Refusal, Reply, calling
from support.steps import names
from support.vendors.base import data

pytestmark = pytest.mark.usefixtures("scene", "built_docs")

CONE = Reply(calls=[("create_object", {"type": "CONE"})], reasoning="A cone is wanted.")


def rejection(message):
    return Refusal(400, json.dumps({"error": {"message": message}}))


def test_claude_goes_on_after_a_pause(server):
    server.script = [Reply("Let me see", ending="pause"), Reply("Done.")]
    chat = chat_with(server, "anthropic")
    assert (chat.ask("hello")["status"], chat.text()) == ("ok", "Let me seeDone.")


def test_a_claude_with_a_thinking_budget_does_without_once_its_thinking_is_stripped(server):
    server.vendors["anthropic"].thinks_adaptively = False
    server.script = [CONE, rejection("Invalid `signature` in `thinking` block"), Reply("Done.")]
    assert (chat_with(server, "anthropic").ask("add a cone")["status"], server.rejections) == ("ok", [])
    assert [request.get("thinking", {}).get("type") for request in server.requests] == ["enabled", "enabled", None]


def test_reasoning_that_another_account_encrypted_is_dropped(server):
    server.script = [CONE, Reply("Done."), Reply("Hello.")]
    chat = chat_with(server, "openai")
    chat.ask("add a cone")
    server.vendors["openai"].issued.clear()
    assert (chat.ask("hello")["status"], len(server.rejections)) == ("ok", 1)


@pytest.mark.parametrize(
    ("provider", "option", "words"),
    [
        ("openai", "reasoning", "Your organization must be verified to generate reasoning summaries."),
        ("compatible", "stream_options", "Unknown field: stream_options"),
    ],
)
def test_an_option_that_the_server_refuses_is_left_out_from_then_on(server, provider, option, words):
    server.script = [rejection(words), CONE, Reply("Done.")]
    assert chat_with(server, provider).ask("add a cone")["status"] == "ok"
    assert [option in request for request in server.requests] == [True, False, False]


@pytest.mark.full
def test_geminis_malformed_call_is_asked_for_again(server):
    server.script = [Reply("I will", ending="malformed"), CONE, Reply("Done.")]
    assert chat_with(server, "google").ask("add a cone")["status"] == "ok"
    assert "Cone" in names()


@pytest.mark.full
def test_a_name_cannot_alter_geminis_url(server):
    assert "has no model" in chat_with(server, "google", model="../files?x=").ask("hello")["message"]
    assert server.requests == []


@pytest.mark.parametrize("arguments", [None, "", {}, "{}"])
def test_arguments_may_be_null_empty_or_whole(server, arguments):
    calls = [{"function": {"name": "get_scene", "arguments": arguments}, "id": name, "index": 0} for name in "ab"]
    chunk = {"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}
    server.script = [Refusal(200, data(chunk), "text/event-stream"), Reply("Done.")]
    chat = chat_with(server)
    chat.ask("look")
    assert [step["status"] for step in chat.of_type("step")] == ["ok", "ok"]


@pytest.mark.parametrize("provider", ["compatible", "anthropic", "openai"])
@pytest.mark.parametrize("arguments", ['{"type": "CONE"', '{"size": NaN}', '{"name": "\\ud800"}'])
def test_broken_arguments_do_not_spoil_the_history(server, provider, arguments):
    server.script = [Reply(calls=[("create_object", arguments)]), CONE, Reply("Done.")]
    assert chat_with(server, provider).ask("add a cone")["status"] == "ok"


def test_an_empty_reply_after_a_step_does_not_spoil_the_history(server):
    server.script = [calling("get_scene"), Reply(), Reply("Hello.")]
    chat = chat_with(server, "anthropic")
    assert [chat.ask(prompt)["status"] for prompt in ("look", "hello")] == ["ok", "ok"]


def test_a_long_wait_is_not_sat_through(server):
    server.script = [Fault("rate limit", retry_after="3600")]
    assert "send again in 60 minutes" in chat_with(server).ask("hello")["message"]


def test_a_prompt_that_is_sent_again_is_in_the_history_once(server):
    server.script = [Fault("no credit"), Reply("Hello.")]
    chat = chat_with(server)
    assert [chat.ask("good morning")["status"] for _ in range(2)] == ["error", "ok"]
    assert len(server.seen[-1].texts) == 2
