import pytest
from axiom.core.errors import AxiomError
from axiom.storage.conversations import StoredConversation, stored_for
from axiom.transcript.entries import Exchange

pytestmark = pytest.mark.usefixtures("own_home")
BLEND = "/art/scène.blend"


def say(conversation, prompt, pieces=("Done", ".")):
    conversation.exchanges.append(exchange := Exchange(prompt))
    conversation.history.append({"role": "user", "text": prompt})
    for piece in pieces:
        exchange.add({"type": "text", "text": piece})
        conversation.save()
    exchange.add({"type": "done", "status": "ok", "warnings": [], "message": ""})
    conversation.save()


def stored():
    conversations = (StoredConversation.load(listing.path, BLEND) for listing in stored_for(BLEND))
    return sorted([exchange.prompt for exchange in conversation.exchanges] for conversation in conversations)


def test_it_opens_as_it_was_after_its_history_was_shortened():
    say(conversation := StoredConversation(BLEND), "テーブル\u2028\ud83d")
    conversation.history[:] = [{"role": "user", "text": "summary"}]
    say(conversation, "two")
    loaded = StoredConversation.load(conversation.path, BLEND)
    assert (loaded.exchanges, loaded.history) == (conversation.exchanges, conversation.history)


def test_a_crash_at_any_byte_loses_only_the_write_in_progress():
    say(conversation := StoredConversation(BLEND), "one")
    first = conversation.path.stat().st_size
    say(conversation, "two")
    whole = conversation.path.read_bytes()
    for length in range(first, len(whole)):
        conversation.path.write_bytes(whole[:length])
        loaded = StoredConversation.load(conversation.path, BLEND)
        assert (loaded.exchanges[0], all(e.status for e in loaded.exchanges)) == (conversation.exchanges[0], True)
    say(loaded, "three")
    assert stored() == [["one", "two", "three"]]


def test_two_blenders_that_go_on_with_one_conversation_each_keep_theirs():
    say(first := StoredConversation(BLEND), "shared")
    second = StoredConversation.load(first.path, BLEND)
    for turn in "12":
        say(second, f"second {turn}")
        say(first, f"first {turn}")
    assert stored() == [["shared", "first 1", "first 2"], ["shared", "second 1", "second 2"]]


def test_the_file_grows_no_faster_than_the_conversation():
    conversation = StoredConversation(BLEND, [exchange := Exchange("go")])
    for _ in range(200):
        exchange.add({"type": "notice", "text": "x" * 1000})
        conversation.save()
    assert conversation.path.stat().st_size < 3 * 200 * 1000


def test_a_file_saved_again_by_an_editor_opens_and_a_newer_one_is_refused():
    say(conversation := StoredConversation(BLEND), "one")
    content = conversation.path.read_bytes()
    conversation.path.write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n").rstrip())
    assert StoredConversation.load(conversation.path, BLEND).exchanges == conversation.exchanges
    conversation.path.write_bytes(content.replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(AxiomError, match="newer Axiom"):
        stored()
