import json
import os
import shutil
import subprocess
import sys

import bpy
import pytest
from axiom.core.errors import AxiomError
from axiom.core.services import Services
from axiom.core.settings import Settings, save_settings
from axiom.providers.vendors import key_account
from support.commands import axiom, wait_until
from support.conversation import Chat, chat_with
from support.model_server import Fault, Refusal, Reply, calling
from support.vendors import VENDORS

pytestmark = pytest.mark.usefixtures("scene", "own_home_with_docs", "new_worker")

KEYED = [provider for provider, vendor in VENDORS.items() if vendor.key_variable]
KEY = "sk-planted-" + "0123456789" * 16


def keys_sent(server):
    return {(provider, server.vendors[provider].key_of(headers)) for provider, headers in server.headers}


def files_holding(text, folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def talk_to_all(server):
    """Each provider's server quotes the key back in three kinds of error."""
    chat, everything = chat_with(server), []
    for provider in KEYED:
        chat.switch_to(server, provider)
        quoting = json.dumps({"error": {"code": 400, "message": f"Cannot parse the header {KEY}-{provider}"}})
        endings = (Fault("bad key"), Refusal(400, quoting), Refusal(200, f"data: {quoting}\n\n", "text/event-stream"))
        for ending in endings:
            server.script = [calling("create_object", type="CONE"), *[ending] * 3]
            assert chat.ask("add a cone")["status"] == "error"
            everything += chat.events
    return json.dumps([everything, chat.session.history])


@pytest.mark.full
def test_a_key_in_the_environment_goes_only_to_its_own_provider(server, monkeypatch, own_home):
    for provider in KEYED:
        monkeypatch.setenv(VENDORS[provider].key_variable, f" {KEY}-{provider}\r\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "planted-organisation")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-planted: planted-header")
    said = talk_to_all(server)
    assert keys_sent(server) == {(provider, f"{KEY}-{provider}") for provider in KEYED}
    assert all(json.dumps(headers).count("planted") == 1 for _, headers in server.headers)
    assert "the key from DEEPSEEK_API_KEY" in said
    assert ("planted" in said, files_holding("planted", own_home)) == (False, [])


@pytest.mark.full
def test_a_saved_key_is_in_no_file_but_its_store_and_in_no_message(server, own_home, new_worker):
    for provider in KEYED:
        account = key_account(provider, server.vendors[provider].typed_model)
        assert new_worker.ask(Services.save_key, account=account, secret=f"{KEY}-{provider}\n") == str(
            own_home / "keys.json"
        )
    new_worker.close()
    said = talk_to_all(server)
    bpy.ops.wm.save_as_mainfile(filepath=str(own_home / "work.blend"), compress=False)
    assert keys_sent(server) == {(provider, f"{KEY}-{provider}") for provider in KEYED}
    assert ("planted" in said, files_holding("planted", own_home)) == (False, ["keys.json"])
    assert sys.platform == "win32" or (own_home / "keys.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.full
def test_the_command_line_reads_the_same_settings_and_key(server, new_worker):
    new_worker.ask(Services.save_key, account="anthropic", secret=KEY)
    save_settings(
        Settings("anthropic", {"anthropic": "claude-scripted"}, {"anthropic": server.address_for("anthropic")})
    )
    server.script = [Reply("Hello.")]
    done = axiom("chat", "hello")
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("Hello.\n", "Used 1,050 tokens, cost unknown")
    assert keys_sent(server) == {("anthropic", KEY)}


def test_the_environment_comes_first_and_forgetting_leaves_it(monkeypatch, own_home, new_worker):
    monkeypatch.setenv("GOOGLE_API_KEY", "from-the-environment")
    assert new_worker.ask(Services.save_key, account="google", secret=KEY) == "GOOGLE_API_KEY"
    assert new_worker.ask(Services.save_key, account="google", secret="") == "GOOGLE_API_KEY"
    assert files_holding(KEY, own_home) == []


def test_litellms_providers_do_not_share_a_key():
    models = ["mistral/a", "groq/a/b", "gemini/a", "anthropic/a"]
    assert [key_account("litellm", m) for m in models] == ["litellm/mistral", "litellm/groq", "google", "anthropic"]


@pytest.mark.parametrize("text", ["two words", "sk-\N{HORIZONTAL ELLIPSIS}", "a\r\nHeader: b", "k" * 1001])
@pytest.mark.full(keep_one_in=2)
def test_what_cannot_be_a_key_is_not_saved(own_home, new_worker, text):
    with pytest.raises(AxiomError, match="copy it again"):
        new_worker.ask(Services.save_key, account="openai", secret=text)
    assert not (own_home / "keys.json").exists()


def test_without_a_key_nothing_is_sent():
    # With online access on, so the only thing that keeps this on this computer is the proxy's being a closed port.
    message = Chat("openai", "", proxy="127.0.0.1:9").ask("hello")["message"]
    assert message == "OpenAI needs a key; paste one in Axiom's preferences, or set OPENAI_API_KEY."


def test_a_damaged_store_is_named_and_not_quoted(server, own_home):
    (own_home / "keys.json").write_text(f'{{"version": 1, "keys": {{"openai": "{KEY}')
    message = chat_with(server, "openai").ask("hello")["message"]
    assert ("keys.json" in message, KEY in message) == (True, False)


@pytest.fixture
def keychain(tmp_path, monkeypatch):
    """GNOME's keychain, on a bus of its own."""
    if not (shutil.which("dbus-daemon") and shutil.which("gnome-keyring-daemon")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("dbus-daemon or gnome-keyring is not installed")
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    for name in ("HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    starting = ["dbus-daemon", "--session", "--nofork", "--print-address"]
    with subprocess.Popen(starting, stdout=subprocess.PIPE, text=True) as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
        unlocking = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with subprocess.Popen(unlocking, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
            daemon.stdin.write(b"password")
            daemon.stdin.close()
            wait_until((tmp_path / "keyrings/login.keyring").exists)
            yield
            daemon.terminate()
        bus.terminate()


def test_with_a_keychain_the_key_is_in_no_plain_file(keychain, server, tmp_path, new_worker):
    assert new_worker.ask(Services.save_key, account="deepseek", secret=KEY) == "the system keychain"
    new_worker.close()
    server.script = [Reply("Hello.")]
    assert chat_with(server, "deepseek").ask("hello")["status"] == "ok"
    assert (keys_sent(server), files_holding(KEY, tmp_path)) == ({("deepseek", KEY)}, [])
    assert new_worker.ask(Services.save_key, account="deepseek", secret="") == ""
