"""What only one vendor, or one kind of server, does."""

import json

import bpy
import pytest
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.services import Services
from axiom.core.wire import ModelChoice
from support.conversation import chat_with
from support.model_server import Fault, Refusal, Reply, calling
from support.steps import names
from support.vendors.base import data
from support.vendors.chat import LmStudio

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


def test_an_option_that_the_server_refuses_is_left_out_from_then_on(server):
    server.script = [rejection("Unknown field: stream_options"), CONE, Reply("Done.")]
    assert chat_with(server).ask("add a cone")["status"] == "ok"
    assert ["stream_options" in request for request in server.requests] == [True, False, False]


def test_an_account_that_gets_no_summaries_still_gets_reasoning(server):
    server.script = [rejection("Your organization must be verified to generate reasoning summaries."), Reply("Done.")]
    assert chat_with(server, "openai").ask("hello")["status"] == "ok"
    assert server.requests[-1]["reasoning"] == {"effort": "medium"}


def test_a_length_limit_is_given_by_its_other_name(server):
    server.script = [rejection("'max_tokens' is not supported. Use 'max_completion_tokens'."), Reply("Done.")]
    assert chat_with(server).ask("hello")["status"] == "ok"
    assert server.requests[-1]["max_completion_tokens"] == server.requests[0]["max_tokens"]


@pytest.mark.parametrize("provider", ["ollama", "compatible", pytest.param("google", marks=pytest.mark.full)])
def test_a_malformed_call_is_a_failed_step_that_the_model_hears_of(server, provider):
    server.script = [Reply(ending="malformed"), CONE, Reply("Done.")]
    chat = chat_with(server, provider)
    assert (chat.ask("add a cone")["status"], server.rejections) == ("ok", [])
    assert [step["status"] for step in chat.of_type("step")] == ["error", "ok"]
    assert "could not be read" in server.seen[1].texts[-1]
    assert "Cone" in names()


def test_a_call_that_ollama_drops_is_run_or_else_reported(server):
    written = '<tool_call>[{"name": "%s", "arguments": {"text": "円", "name": "Sign"}}]</tool_call>'
    server.script = [Reply(dropped_call=written % name) for name in ("write_text", "create_text")] + [Reply("Done.")]
    chat = chat_with(server, "ollama")
    assert (chat.ask("add a sign")["status"], server.rejections) == ("ok", [])
    assert "no such tool" in server.seen[1].texts[-1]
    assert bpy.data.objects["Sign"].data.body == "円"


def test_a_model_that_only_writes_malformed_calls_is_stopped(server):
    server.script = [Reply("I will", CONE.calls, ending="malformed")] * 3
    assert "3 times (The tool call could not be read (XML" in chat_with(server, "ollama").ask("add a cone")["message"]
    assert "Cone" not in names()


@pytest.mark.parametrize(
    ("percent", "level", "thinking", "words"),
    [
        (0, "AUTO", "none", "runs on the CPU"),
        (0, "LOW", "default", "docs.ollama.com/gpu"),
        (40, "AUTO", "none", "Only 40% of the model fits"),
        (100, "AUTO", "default", ""),
    ],
)
def test_ollama_on_a_cpu_is_pointed_out_once_and_does_not_think(server, percent, level, thinking, words):
    server.percent_on_gpu, server.script = percent, [Reply("Hello."), Reply("Hello.")]
    chat = chat_with(server, "ollama", thinking=level)
    chat.ask("hello")
    assert (words in chat.text("notice"), bool(chat.text("notice"))) == (True, bool(words))
    chat.ask("hello again")
    assert (chat.text("notice"), [seen.thinking for seen in server.seen]) == ("", [thinking] * 2)


def test_thinking_without_end_is_cut_off_with_advice(server):
    server.script = [Reply(reasoning="Wait, but " * 50, ending="length")]
    assert "turn Thinking down" in chat_with(server, "ollama").ask("hello")["message"]


@pytest.mark.parametrize("provider", ["ollama", "compatible"])
def test_a_local_server_reads_ahead_what_the_next_request_begins_with(server, provider):
    server.vendors["compatible"] = studio = LmStudio()
    studio.window = 20_000
    chat = chat_with(server, provider)
    choice = vars(ModelChoice.of(chat.settings, online=False))
    for words in ("what is here?", "and now?"):
        server.script = [Reply("H", ending="length"), calling("get_scene"), Reply("Done.")]
        assert worker.ask(Services.preload_model, choice=choice, instructions={}, history=chat.session.history)
        chat.ask(words)
        ahead, real = server.requests[-3:-1]
        assert (ahead["messages"][:-1], ahead["tools"]) == (real["messages"][:-1], real["tools"])
        assert server.seen[-3].length_limit == 1
    assert len(server.vendors["ollama"].loads) == (provider == "ollama")
    assert chat.session.usage.describe().endswith("free")


@pytest.mark.full
@pytest.mark.parametrize(("name", "is_renamed"), [("big:120b-cloud", False), ("big:Cloud", False), ("mine", True)])
def test_a_cloud_model_of_ollamas_needs_online_access_and_is_not_free(server, name, is_renamed):
    server.vendors["ollama"].model, server.remote_host = name, server.address if is_renamed else ""
    chat, server.script = chat_with(server, "ollama"), [Reply("Hello.")] * 3
    server.parameters = 120_000_000_000
    choice = vars(ModelChoice.of(chat.settings, online=False))
    assert not worker.ask(Services.preload_model, choice=choice, instructions={}, history=[])
    assert ("online access is off" in chat.ask("hello", online=False)["message"], server.seen) == (True, [])
    assert (chat.ask("hello")["status"], "free" in chat.session.usage.describe()) == ("ok", False)


def test_nothing_is_read_ahead_by_a_server_that_may_charge(server):
    choice = vars(ModelChoice.of(chat_with(server).settings, online=False))
    assert (worker.ask(Services.preload_model, choice=choice, instructions={}, history=[]), server.seen) == (False, [])


def test_a_gpt_that_cannot_do_without_reasoning_does_little(server):
    server.vendors["openai"].efforts, server.script = ("low", "medium"), [Reply("Hello.")]
    assert chat_with(server, "openai", thinking="OFF").ask("hello")["status"] == "ok"
    assert server.seen[-1].thinking == "low"


def test_openrouter_is_asked_for_a_reply_that_the_credit_pays_for(server):
    router, chat = server.vendors["openrouter"], chat_with(server, "openrouter")
    router.affordable_tokens, server.script = 3_000, [CONE, Reply("Done."), Reply("On and on", ending="length")]
    assert (chat.ask("add a cone")["status"], server.seen[-1].length_limit) == ("ok", 3_000)
    assert "add credit" in chat.ask("write a lot")["message"]
    router.affordable_tokens = 40
    assert "add credit" in chat.ask("hello")["message"]


@pytest.mark.parametrize("is_loaded", [True, False])
def test_lm_studios_small_context_is_named_and_a_larger_one_is_noticed(server, is_loaded):
    server.vendors["compatible"] = studio = LmStudio()
    studio.is_loaded, server.script = is_loaded, [Reply("Hello.")]
    chat = chat_with(server)
    message = chat.ask("make this: " + "a long description " * 200)["message"]
    assert message.endswith("its server loaded it with 4,096 tokens, so load it there with 16,384 or more.")
    studio.window = 16_384
    assert (chat.ask("make this: " + "a long description " * 200)["status"], chat.text("notice")) == ("ok", "")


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
