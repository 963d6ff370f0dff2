import pytest
from axiom.core.usage import Usage
from axiom.providers.facts import ModelFacts, listed_facts, litellm_names
from axiom.providers.vendors import VENDORS
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.steps import names

pytestmark = pytest.mark.usefixtures("scene", "built_docs")

CONE = calling("create_object", type="CONE")


def test_cached_and_long_requests_have_their_own_prices():
    prices = {"input_cost_per_token": 2, "output_cost_per_token": 10, "cache_read_input_token_cost": 0.5}
    facts = ModelFacts("model", prices=prices | {"input_cost_per_token_above_200k_tokens": 4})
    assert facts.cost_of(Usage(100, 40, 10, 3)) == 50 * 2 + 40 * 0.5 + 10 * 2 + 3 * 10
    assert facts.cost_of(Usage(300_000)) == 300_000 * 4


@pytest.mark.full
def test_a_listed_model_is_priced_and_another_is_not_called_free(server):
    name = next(n for n in litellm_names() if n.startswith("anthropic/")).removeprefix("anthropic/")
    prices = listed_facts(VENDORS["anthropic"], name).prices
    server.vendors["anthropic"].model = name
    server.vendors["anthropic"].check_thinking = lambda body: None
    server.script = [Reply("Hello."), Reply("Hello.")]
    chat = chat_with(server, "anthropic", context_tokens=30_000)
    expected = 600 * prices["input_cost_per_token"] + 400 * prices["cache_read_input_token_cost"]
    assert chat.ask("hello")["usage"]["cost_usd"] == pytest.approx(expected + 50 * prices["output_cost_per_token"])
    chat.switch_to(server, "openai")
    assert chat.ask("hello")["usage"]["cost_usd"] is None
    assert chat.session.usage.describe().startswith("2,100 tokens, at least $")


def test_the_limit_stops_a_conversation_and_raising_it_goes_on(server):
    server.script = [CONE] * 3 + [Reply("Done.")]
    chat = chat_with(server, "openrouter", spending_limit_usd=0.6)
    assert "has cost $0.75 and reached its limit of $0.60" in chat.ask("add cones")["message"]
    assert "reached its limit" in chat.ask("go on")["message"]
    assert (len(server.requests), len(names())) == (3, 6)
    chat.settings.spending_limit_usd = 2
    assert chat.ask("go on")["usage"]["cost_usd"] == 0.25
    assert chat.session.usage.describe() == "4,200 tokens, $1.00"


def test_a_reply_that_failed_is_still_counted(server):
    server.script = [Reply("On and on", ending="length")]
    assert chat_with(server, "openrouter").ask("hello")["usage"]["cost_usd"] == 0.25


def test_a_limit_that_cannot_be_kept_says_so_once(server):
    server.script = [CONE, Reply("Done.", is_counted=False)]
    chat = chat_with(server, spending_limit_usd=1)
    usage = chat.ask("add a cone")["usage"]
    assert chat.text("notice").count("is unknown, so the spending limit cannot stop it. The Token Limit stops") == 1
    assert (usage["is_estimate"], usage["input_tokens"] > 2_000) == (True, True)


def test_tokens_of_unknown_price_are_limited(server):
    server.script = [CONE, CONE, Reply("Done."), Reply("Done.")]
    chat = chat_with(server, "openai", token_limit=2_000)
    assert "used 2,100 tokens at an unknown price, and reached its limit of 2,000" in chat.ask("add cones")["message"]
    assert ("raise the Token Limit" in chat.ask("go on")["message"], len(server.requests)) == (True, 2)
    chat.switch_to(server, "ollama")
    assert chat.ask("go on")["status"] == "ok"
    chat.switch_to(server, "openai")
    chat.settings.token_limit = 0
    assert chat.ask("go on")["status"] == "ok"


def test_a_local_model_is_free(server):
    server.script = [Reply("Hello.")]
    chat = chat_with(server, "ollama")
    chat.ask("hello")
    assert chat.session.usage.describe() == "1,050 tokens, free"


def test_a_model_that_repeats_a_failing_call_is_warned_then_stopped(server):
    failing = calling("execute_code", code="1 / 0")
    server.script = [failing, calling("get_scene"), failing, failing, Reply("Hello.")]
    chat = chat_with(server)
    assert "same failing call 3 times (ZeroDivisionError" in chat.ask("do it")["message"]
    assert "has failed before" in server.last_report()["hints"][0]
    assert chat.ask("hello")["status"] == "ok"


def test_a_call_may_fail_again_once_the_scene_has_changed(server):
    moves = [calling("transform_object", object_name="Cube", location=[x, 0, 0]) for x in (1, 2, 3)]
    server.script = [
        *(call for move in moves for call in (calling("execute_code", code="1 / 0"), move)),
        Reply("Done."),
    ]
    assert chat_with(server).ask("do it")["status"] == "ok"
