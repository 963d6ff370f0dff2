"""Where requests go. Hosts here are under .invalid, which never exists, and are reached only through a proxy."""

import json
import ssl
import sys
from urllib.parse import urlsplit

import pytest
import trustme
from support.conversation import Chat, chat_with
from support.model_server import ModelServer, Reply, calling
from support.network import LoopbackServer, closed_port
from support.vendors import PROVIDERS

pytestmark = pytest.mark.usefixtures("scene", "built_docs")
every_provider = pytest.mark.parametrize("provider", PROVIDERS)

SDKS = {"openai", "anthropic", "litellm"}
WATCHER = """
import json, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "import"):
        subject = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments[0]
        print(json.dumps([event, subject], default=bytes.decode), file=log, flush=True)
        if event != "import" and "127.0.0.1" not in str(subject):
            raise OSError("Tests stay on this computer.")

log = open(__file__ + ".log", "a")
sys.addaudithook(watch)
"""


class RefusingProxy(LoopbackServer):
    def __init__(self):
        self.asked = []

    def handle(self, exchange):
        self.asked.append(exchange.path)
        exchange.respond(407, b"")


@every_provider
@pytest.mark.full(keep_one_in=5)
def test_only_the_chosen_provider_is_reached_and_only_its_sdk_imported(
    server, provider, new_worker, tmp_path, monkeypatch
):
    (tmp_path / "watcher.py").write_text(WATCHER)
    (tmp_path / "watcher.pth").write_text("import watcher")
    monkeypatch.setattr(new_worker, "site_folders", [*(p for p in sys.path if p.endswith("-packages")), str(tmp_path)])
    server.script = [calling("create_object", type="CONE"), Reply("Done.")]
    with RefusingProxy() as proxy:  # It would see what a library's native code sends, which Python's events miss.
        # The small window makes it count tokens, for which tiktoken would download its encoding.
        chat = chat_with(server, provider, context_tokens=9_000, proxy=proxy.address)
        assert chat.ask("add a cone")["status"] == "ok"
        new_worker.close_and_wait()
    events = [json.loads(line) for line in (tmp_path / "watcher.py.log").read_text().splitlines()]
    to_blender, *others = [subject for event, subject in events if event == "socket.connect"]
    assert {tuple(address) for address in others} == {(to_blender[0], urlsplit(server.address).port)}
    assert {subject for event, subject in events if "get" in event} <= {"127.0.0.1"}
    assert proxy.asked == []
    imported = {subject.partition(".")[0] for event, subject in events if event == "import"}
    own = {
        "ollama": set(),
        "anthropic": {"anthropic"},
        "google": {"litellm", "openai"},
        "litellm": {"litellm", "openai"},
    }
    assert (imported & SDKS, "tiktoken" in imported) == (own.get(provider, {"openai"}), True)


@every_provider
def test_the_proxy_in_the_preferences_is_used(server, provider):
    server.script = [Reply("Hello.")]
    chat = chat_with(server, provider, proxy=f"artist:secret@{urlsplit(server.address).netloc}")
    chat.settings.addresses[provider] = f"http://model.invalid{server.vendors[provider].path}"
    assert chat.ask("hello")["status"] == "ok"
    assert {(headers["host"], "proxy-authorization" in headers) for _, headers in server.headers} == {
        ("model.invalid", True)
    }


@every_provider
def test_a_proxy_that_refuses_is_named(server, provider):
    with RefusingProxy() as proxy:
        chat = chat_with(server, provider, proxy=proxy.address)
        chat.settings.addresses[provider] = "https://model.invalid/v1"
        assert "The proxy will not connect" in chat.ask("hello")["message"]
    assert set(proxy.asked) == {"model.invalid:443"}


@pytest.fixture
def private_server(tmp_path):
    authority, own = trustme.CA(), ModelServer()
    own.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(own.tls)
    authority.cert_pem.write_to_path(own_file := str(tmp_path / "studio é.pem"))
    with own:
        yield own, own_file


@every_provider
def test_a_private_authority_is_trusted_only_when_chosen(provider, private_server):
    server, certificate_file = private_server
    assert "certificate of https://127.0.0.1" in chat_with(server, provider).ask("hello")["message"]
    server.script = [Reply("Hello.")]
    assert chat_with(server, provider, certificate_file=certificate_file).ask("hello")["status"] == "ok"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
@pytest.mark.full
def test_the_usual_variables_work(server, private_server, variable, new_worker, monkeypatch):
    secure, certificate_file = private_server
    for name in ("SSL_CERT_FILE", "http_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, certificate_file)
    monkeypatch.setenv("HTTP_PROXY", server.address)
    secure.script, server.script = [Reply("Hello.")], [Reply("Hello.")]
    assert chat_with(secure).ask("hello")["status"] == "ok"
    assert Chat("compatible", "http://model.invalid/v1").ask("hello")["status"] == "ok"


def test_a_bad_network_setting_is_named(server):
    assert "cannot read certificates from" in chat_with(server, certificate_file=__file__).ask("hello")["message"]
    message = Chat("compatible", "http://model.invalid", proxy="gopher://artist:secret@127.0.0.1").ask("hi")["message"]
    assert ("proxy's address" in message, "secret" in message) == (True, False)


@every_provider
def test_an_unreachable_server_is_named_at_once(server, provider):
    chat = chat_with(server, provider)
    chat.settings.addresses[provider] = (address := f"127.0.0.1:{closed_port()}")
    assert f"cannot reach http://{address}" in chat.ask("hello")["message"]
    assert chat.text("notice") == ""


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "deepseek", "openrouter", "litellm"])
def test_with_online_access_off_it_says_exactly_that(provider):
    with RefusingProxy() as proxy:
        message = Chat(provider, "", "mistral/a", proxy=proxy.address).ask("hello", online=False)["message"]
    assert (message.startswith("Blender's online access is off"), proxy.asked) == (True, [])
