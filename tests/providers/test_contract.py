"""What every provider must do, through its real SDK, against a server that rejects what the vendor would."""

import json
import re

import bpy
import pytest
from support.conversation import chat_with
from support.model_server import Fault, Refusal, Reply, calling
from support.steps import names
from support.vendors import VENDORS
from support.vendors.base import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS

pytestmark = [pytest.mark.usefixtures("scene", "built_docs"), pytest.mark.parametrize("provider", VENDORS)]

FACTORY = ["Camera", "Cube", "Light"]
CONE = Reply(calls=[("create_object", {"type": "CONE"})], reasoning="A cone is wanted.")
PAGE = "<!DOCTYPE html><html><body>Please sign in to the network.</body></html>"


def lasting_rejections(server):
    """Only its refusal shows that a model is one of Mistral's, so that may happen once."""
    is_mistrals = server.rejections[:1] == ["Unexpected role 'user' after role 'tool'"]
    return server.rejections[is_mistrals:]


def test_a_conversation_of_several_steps_with_pictures(server, provider, reference, photo):
    both = [("create_object", {"type": "CONE", "name": "円錐"}), ("execute_code", {"code": "1 / 0"})]
    server.script = [
        Reply("I will add them.", both, reasoning="Two things at once."),
        Reply(calls=[("take_photo", {}), ("create_object", {"type": "TORUS"})], reasoning="Now look."),
        Reply("追加しました。Voilà.", reasoning="It is there."),
        Reply("A cone and a torus."),
    ]
    chat = chat_with(server, provider)

    done = chat.ask("make this", pictures=[reference])

    assert (done["status"], lasting_rejections(server)) == ("ok", []), done
    assert names() == [*FACTORY, "Torus", "円錐"]
    assert chat.text() == "I will add them.追加しました。Voilà."
    assert chat.text("reasoning") == "Two things at once.Now look.It is there."
    assert len(chat.of_type("text")) > 2
    assert [json.loads(result)["status"] for result in server.seen[-1].results] == ["ok", "error", "ok", "ok"]
    assert server.seen[-1].pictures == [reference, photo]
    assert "execute_code" in server.seen[-1].tools
    counts = [done["usage"][name] for name in ("input_tokens", "cached_tokens", "output_tokens")]
    cached = 0 if provider == "ollama" else CACHED_TOKENS
    assert counts == [3 * INPUT_TOKENS, 3 * cached, 3 * OUTPUT_TOKENS]

    server.rejections.clear()
    assert (chat.ask("what did you add?")["status"], server.rejections) == ("ok", [])
    assert server.seen[-1].pictures == []
    assert chat.of_type("usage")[-1]["conversation"]["output_tokens"] == 4 * OUTPUT_TOKENS
    assert "temperature" not in json.dumps(server.requests)


def test_the_first_request_is_small_and_its_reply_has_a_length_limit(server, provider):
    server.script = [Reply("Done.")]
    chat_with(server, provider).ask("Make the cube a red dice")
    assert len(json.dumps(server.requests[0], separators=(",", ":"))) < 10_000
    assert 1_000 < server.seen[0].length_limit <= 32_000
    assert server.seen[0].thinking != "none"


def test_one_thinking_setting_serves_all(server, provider):
    server.script = [Reply("Done."), Reply("Done.")]
    for level in ("OFF", "HIGH"):
        assert chat_with(server, provider, thinking=level).ask("hello")["status"] == "ok"
    # Ollama's models think or do not, Gemini 3 always does, and litellm drops the setting for a model new to it.
    others = {"ollama": ["none", "default"], "google": ["low", "high"], "litellm": ["default", "default"]}
    expected = others.get(provider, ["none", "high"])
    assert ([seen.thinking for seen in server.seen], server.rejections) == (expected, [])


@pytest.mark.full(keep_one_in=4)
def test_arguments_that_arrive_as_text_are_read(server, provider):
    steps = [{"tool": "transform_object", "args": '{"object_name": "Cube", "scale": "2", "relative": "True"}'}]
    calls = [
        ("create_object", {"type": "CONE", "name": "12", "location": "(0, 3, 0)", "color": "[1, 0, 0]"}),
        ("delete_objects", {"object_names": "['Light']"}),
        ("run_batch", {"steps": json.dumps(steps)}),
        ("set_property", {"object_name": "Camera", "property": "lens", "value": "35"}),
    ]
    server.script = [Reply(calls=calls), Reply("Done.")]
    assert chat_with(server, provider).ask("do it")["status"] == "ok"
    cone, cube, camera = (bpy.data.objects[name] for name in ("12", "Cube", "Camera"))
    assert (cone.location[:], cone.active_material.diffuse_color[:]) == ((0, 3, 0), (1, 0, 0, 1))
    assert (names(), cube.scale[:], camera.data.lens) == (["12", "Camera", "Cube"], (2, 2, 2), 35)


@pytest.mark.full(keep_one_in=2)
def test_old_pictures_are_dropped_once_and_signatures_still_hold(server, provider, photo):
    looking = Reply(calls=[("take_photo", {})], reasoning="Look.")
    server.script = [CONE, looking, Reply("Seen.", reasoning="So.")] + [looking, Reply("Seen.", reasoning="So.")] * 2
    chat = chat_with(server, provider)
    assert [chat.ask(words)["status"] for words in ("one", "two", "three")] == ["ok"] * 3
    assert lasting_rejections(server) == []
    assert [len(seen.pictures) for seen in server.seen] == [0, 0, 1, 0, 1, 0, 1]
    second, third = server.requests[3], server.requests[5]
    (history,) = {"messages", "input", "contents"} & set(second)
    assert third[history][: len(second[history])] == second[history]


def test_each_request_begins_with_the_one_before_so_caches_stay_warm(server, provider):
    server.script = [CONE, Reply("Done.", reasoning="So."), Reply("A cone.")]
    chat = chat_with(server, provider)
    chat.ask("add a cone")
    chat.ask("what did you add?")
    earlier, later = server.requests[-2:]
    (history,) = {"messages", "input", "contents"} & set(earlier)
    assert later[history][: len(earlier[history])] == earlier[history]
    assert later | {history: None} == earlier | {history: None}
    assert ("cache_control" in later) == (provider in ("anthropic", "openrouter"))


@pytest.mark.full(keep_one_in=3)
def test_it_takes_over_from_every_other_provider_and_hands_back(server, provider):
    chat = chat_with(server, provider)
    others = [name for name in VENDORS if name != provider]
    for place, turn in enumerate([provider, *others, provider]):
        cone = Reply(calls=[("create_object", {"type": "CONE", "location": [3 * place, 4, 0]})], reasoning="A cone.")
        server.script = [cone, Reply("Done.", reasoning="So.")]
        chat.switch_to(server, turn)
        assert (chat.ask("add a cone")["status"], server.rejections) == ("ok", []), (turn, chat.events[-1])
    assert len(server.seen[-1].results) == len(VENDORS) + 1


def test_a_model_that_cannot_see_is_told_so(server, provider, reference):
    server.can_see = False
    server.script = [Reply("I cannot see it.")]
    chat = chat_with(server, provider)
    assert chat.ask("make this", pictures=[reference])["status"] == "ok"
    assert "cannot see pictures" in chat.text("notice")
    assert "cannot see pictures" in server.seen[-1].texts[-1]


def ends_with_one_sentence(chat, server, words):
    """The request fails and changes nothing, and the conversation goes on."""
    done = chat.ask("add a cone")
    assert (done["status"], words in done["message"]) == ("error", True), done
    assert done["message"].endswith(".")
    assert ". " not in re.sub(r"\(.*\)", "", done["message"])  # The server's own words are in brackets.
    assert (server.script, names()) == ([], FACTORY)
    server.script = [Reply("Hello.")]
    assert (chat.ask("are you there?")["status"], server.rejections) == ("ok", [])


@pytest.mark.parametrize(
    ("fault", "tries", "words"),
    [
        ("bad key", 1, "key"),
        ("no credit", 1, "add credit"),
        ("retired", 1, "or has retired it"),
        ("rate limit", 4, "wait a little"),
        ("overload", 4, "try again soon"),
    ],
)
@pytest.mark.full(keep_one_in=2)
def test_an_error_is_explained_and_retried_only_if_it_may_pass(server, provider, fault, tries, words):
    errors = server.vendors[provider].errors
    server.script = [Fault(fault) if fault in errors else Refusal(402, '{"error": "payment required"}')] * tries
    ends_with_one_sentence(chat_with(server, provider), server, words)
    assert len(server.requests) == tries + 1


def test_a_prompt_that_cannot_fit_is_withdrawn(server, provider):
    server.script = [Fault("overflow")] * 2  # The second try is without the scene and the docs.
    ends_with_one_sentence(chat_with(server, provider), server, "does not fit")
    assert not any("add a cone" in text for text in server.seen[-1].texts)


def test_a_refusal(server, provider):
    blocked = Refusal(400, '{"error": "stopped by the content filter"}')
    server.script = [blocked if provider == "ollama" else Reply("I will not", ending="refusal")]
    ends_with_one_sentence(chat_with(server, provider), server, "declined")
    assert not any("add a cone" in text for text in server.seen[-1].texts)


def test_a_reply_past_the_length_limit_runs_nothing(server, provider):
    server.script = [Reply(calls=CONE.calls, ending="length")]
    ends_with_one_sentence(chat_with(server, provider), server, "length limit")


@pytest.mark.full(keep_one_in=3)
def test_a_stream_that_is_cut_runs_nothing(server, provider):
    server.script = [Reply("Adding", CONE.calls, ending="cut")] * 3
    ends_with_one_sentence(chat_with(server, provider), server, "cut off")


@pytest.mark.full(keep_one_in=4)
def test_a_stream_that_stalls(server, provider):
    server.script = [Reply("Adding", CONE.calls, ending="hang")] * 2
    ends_with_one_sentence(chat_with(server, provider, silence_seconds=1), server, "sent nothing for 1 s")


@pytest.mark.parametrize("status", [200, 403])
def test_a_web_page_from_a_proxy(server, provider, status):
    server.script = [Refusal(status, PAGE, "text/html")]
    ends_with_one_sentence(chat_with(server, provider), server, "sent a web page")


def test_an_error_as_the_body_of_a_200(server, provider):
    server.script = [Refusal(200, '{"error": {"code": 402, "message": "Pay first"}}')]
    ends_with_one_sentence(chat_with(server, provider), server, "add credit")


def test_a_redirect_is_not_followed(server, provider):
    elsewhere = server.address_for("compatible") + "/chat/completions"
    server.script = [Refusal(307, "", headers={"location": elsewhere})]
    ends_with_one_sentence(chat_with(server, provider), server, "sent a redirect")
    assert len(server.requests) == 2


@pytest.mark.full(keep_one_in=3)
def test_retries_after_an_error_in_mid_stream_run_no_step_twice(server, provider):
    server.script = [Reply("Adding", CONE.calls, ending="error"), CONE, Fault("overload"), Reply("Done.")]
    chat = chat_with(server, provider)
    assert (chat.ask("add a cone")["status"], server.rejections) == ("ok", []), chat.events[-1]
    assert names() == sorted([*FACTORY, "Cone"])
    assert chat.text("notice").count("overloaded or failed") == 2


def test_stop_ends_the_countdown_that_retry_after_began(server, provider):
    server.script = [Fault("rate limit", retry_after="100"), Reply("Hello.")]
    chat = chat_with(server, provider)
    chat.start("add a cone")
    chat.tick_until(lambda: chat.session.progress[0].startswith("Trying again"))
    assert 50 < int(chat.session.progress[0].split()[3]) <= 100
    chat.session.stop()
    assert chat.ask("are you there?")["status"] == "ok"
    assert len(server.requests) == 2


def test_stop_hangs_up_and_an_interrupted_call_still_gets_a_result(server, provider):
    torus = ("create_object", {"type": "TORUS"})
    server.script = [Reply("Let me think about it", ending="hang"), Reply(calls=[*CONE.calls, torus]), Reply("Hello.")]
    chat = chat_with(server, provider)
    chat.start("hello")
    chat.tick_until(chat.text)
    chat.session.stop()
    assert chat.events[-1]["status"] == "stopped"
    assert server.client_left.wait(30)
    chat.start("add a cone and a torus")
    chat.tick_until(lambda: chat.of_type("step"))
    chat.session.stop()
    assert (chat.ask("are you there?")["status"], server.rejections) == ("ok", [])
    assert names() == sorted([*FACTORY, "Cone"])


@pytest.mark.full(keep_one_in=3)
def test_a_full_context_is_shortened_then_summarised(server, provider, photo):
    def reply(seen):
        server.script.append(reply)
        if not seen.tools:
            return Reply("The artist wants oak.")
        step = next(steps, None)
        return Reply("Done.") if step is None else step

    wordy = calling("execute_code", code="print(*range(1000, 1500))").calls
    steps = iter([Reply(f"Step {n}: " + "and so on " * 100, [*wordy, ("take_photo", {})], "Hm.") for n in range(12)])
    server.script = [reply]
    chat = chat_with(server, provider, context_tokens=12_300)

    assert (chat.ask("build it in oak")["status"], lasting_rejections(server)) == ("ok", []), chat.events[-1]

    notices = [event["text"] for event in chat.of_type("notice")]
    assert "shortened old tool output and pictures." in notices[0]
    assert any("summarised" in notice for notice in notices)
    assert "The artist wants oak." in server.seen[-1].texts[1]
    assert server.seen[-1].texts[1].endswith("build it in oak")
    assert "1499" in server.seen[-1].results[-2]


def test_an_overflow_that_only_the_server_sees_is_recovered_from(server, provider):
    wordy = Reply(calls=calling("execute_code", code="print(*range(1000, 1900))").calls, reasoning="Hm.")
    server.script = [wordy, wordy, wordy, Fault("overflow"), Reply("Done.")]
    chat = chat_with(server, provider)
    assert (chat.ask("count")["status"], server.rejections) == ("ok", []), chat.events[-1]
    assert len(str(server.seen[-1])) < 0.7 * len(str(server.seen[-2]))
    assert "filled the model's context" in chat.text("notice")
