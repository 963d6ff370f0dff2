import asyncio

import pytest
from axiom.agent import tokens
from axiom.agent.compaction import compact, transcript
from axiom.providers.messages import Message, ToolCall
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply

words = st.integers(1, 1500).map(lambda count: "word " * count)


@st.composite
def conversations(draw):
    """As it stands when a model is about to be asked."""
    messages = []
    for number in range(draw(st.integers(1, 4))):
        messages += [Message("assistant", draw(words))] * bool(messages)
        messages.append(
            Message("user", f"request {number}", context=draw(words), pictures=["x"] * draw(st.integers(0, 1)))
        )
        for _ in range(draw(st.integers(0, 4))):
            calls = [ToolCall("tool", "{}") for _ in range(draw(st.integers(1, 3)))]
            messages.append(Message("assistant", draw(words), calls=calls))
            messages += [Message("tool", draw(words), answers=call) for call in calls]
    return messages


async def summarise(messages):
    return "notes"


@given(conversations(), st.integers(3_000, 12_000))
@pytest.mark.full
def test_it_fits_keeps_the_request_and_parts_no_call_from_its_result(messages, limit):
    kept = asyncio.run(compact(messages, limit, summarise)).messages
    assert tokens.estimate("", kept) <= limit
    assert kept[0].role == "user"
    latest = [next(m.text for m in reversed(history) if m.role == "user") for history in (messages, kept)]
    assert latest[1].startswith(latest[0])
    assert [call.id for m in kept for call in m.calls] == [m.answers.id for m in kept if m.answers]
    assert kept[-1].answers == messages[-1].answers


@given(conversations(), st.integers(500, 5_000))
def test_what_is_to_be_summarised_fits_too(messages, room):
    assert tokens.count(transcript(messages, room)) <= room


@pytest.mark.parametrize("summary", [Reply("They like oak."), Reply(ending="refusal")])
@pytest.mark.full
def test_a_long_conversation_keeps_what_was_asked_for(scene, built_docs, server, summary):
    server.script = [lambda seen: Reply("and so on " * 600) if seen.tools else summary] * 20
    chat = chat_with(server, context_tokens=12_000)
    assert [chat.ask(prompt)["status"] for prompt in ["I like oak", *"abcdefgh"]] == ["ok"] * 9
    assert sum(not seen.tools for seen in server.seen) >= 2
    assert "like oak" in server.seen[-1].texts[1]
    assert max(tokens.count(" ".join(seen.texts)) for seen in server.seen) < 9_000


def test_special_tokens_and_long_runs_are_counted():
    assert tokens.count("<|endoftext|>" + "a" * 100_000 + "\ud800") > 10_000
