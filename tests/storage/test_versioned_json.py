"""Every stored kind of JSON is read the same way."""

import json

import pytest
from axiom.assets import packages
from axiom.core.errors import AxiomError
from axiom.core.serving import access_token
from axiom.core.settings import Settings, load_settings, save_settings
from axiom.providers import keys
from axiom.storage import error_journal
from axiom.storage.buttons import load_buttons
from axiom.storage.conversations import StoredConversation
from axiom.storage.records import read_record
from axiom.storage.repairs import Failure
from axiom.storage.scores import Results

SECRET = "sk-never-shown"


def button_name(path):
    actions, problems = load_buttons()
    if problems:
        raise AxiomError(*problems)
    return actions[path].name


def stored_key(path):
    keys.clear_cache()
    return keys.find_key("deepseek").secret


# By file: its fields, and a reader that returns the secret from among them.
KINDS = {
    "settings.json": ({"proxy": SECRET}, lambda path: load_settings().proxy),
    "mcp.json": ({"token": SECRET}, lambda path: access_token()),
    "keys.json": ({"keys": {"deepseek": SECRET}}, stored_key),
    "actions/a.json": ({"name": SECRET, "tool": "get_scene", "arguments": {}, "subjects": []}, button_name),
    "results.json": ({"setup": {"model": SECRET}, "runs": []}, lambda path: Results.resume(path, {}).setup["model"]),
    "record.json": ({"id": SECRET}, lambda path: read_record(path, 1, {"id": str})["id"]),
    packages.MANIFEST: (
        packages.local_asset(SECRET) | {"files": {}},
        lambda path: packages.verified_manifest(path.parent)["name"],
    ),
}


@pytest.fixture(autouse=True)
def no_key_stays_cached(own_home):
    yield
    keys.clear_cache()


def store(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", KINDS)
def test_a_file_with_a_byte_order_mark_and_an_unknown_field_opens(own_home, name, encoding):
    fields, read = KINDS[name]
    assert read(store(own_home / name, json.dumps({"version": 1, "later": 0, **fields}), encoding)) == SECRET


@pytest.mark.parametrize("name", [*KINDS, "conversation.jsonl"])
def test_an_error_names_the_file_and_the_cause_and_quotes_nothing(own_home, name):
    fields, read = KINDS.get(name) or ({"title": SECRET}, lambda path: StoredConversation.load(path, ""))
    for text, cause in [
        (json.dumps({"version": 3, **fields}), "was written by a newer Axiom, in format 3"),
        (json.dumps({"version": SECRET, **fields}), "its version is missing"),
        (json.dumps({"version": 1, **fields})[:-1], "it is damaged (Expecting"),
        (json.dumps([SECRET]), "not a JSON object"),
        ("[" * 99_999, "it is damaged"),
    ]:
        with pytest.raises(AxiomError) as error:
            read(path := store(own_home / name, text))
        assert str(path) in str(error.value)
        assert cause in str(error.value)
        assert SECRET not in str(error.value)
        assert path.read_text() == text


def test_settings_written_by_hand_need_no_version(own_home):
    store(own_home / "settings.json", '{"step_limit": 4}')
    assert load_settings().step_limit == 4


@pytest.mark.parametrize(
    ("name", "save"),
    [("settings.json", lambda: save_settings(Settings())), ("keys.json", lambda: keys.save_key("deepseek", SECRET))],
)
def test_saving_refuses_to_replace_a_newer_file(own_home, name, save):
    path = store(own_home / name, '{"version": 2}')
    with pytest.raises(AxiomError, match="newer Axiom"):
        save()
    assert path.read_text() == '{"version": 2}'


@pytest.mark.parametrize(("text", "is_kept"), [('{"version": 3, "later": 0}', True), ("{", False)])
def test_the_error_journal_replaces_a_damaged_record_but_not_a_newer_one(own_home, text, is_kept):
    name = error_journal.fingerprint("ZeroDivisionError", "4.2")
    path = store(own_home / f"knowledge/errors/{name}.json", text)
    (record,) = error_journal.note_failure([Failure(1, "ZeroDivisionError", "")], "1 / 0", "4.2", "caller")
    assert (record.count, path.read_text() == text) == (1, is_kept)
