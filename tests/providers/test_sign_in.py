"""Signing in with `axiom login`, and using that sign-in from a conversation."""

import json
import os
import socket
import stat
import subprocess
import sys
from urllib.request import urlopen

import bpy
import pytest
from axiom.core.settings import Settings, load_settings, save_settings
from axiom.core.usage import Usage
from support.commands import AXIOM, axiom, json_lines, wait_until
from support.conversation import Chat, chat_with
from support.model_server import Fault, ModelServer, Reply, calling
from support.sign_in_server import (
    EMAIL,
    MODELS,
    OTHER_KEY,
    PLANTED,
    SignInServer,
    browser_in,
    files_with_a_token,
)

ADD_BALL = calling("create_object", type="SPHERE", name="Ball", location=[0, 4, 0])


@pytest.fixture
def openai(own_home_with_docs, new_worker, tmp_path, monkeypatch):
    with SignInServer() as running:
        for name, value in (browser_in(tmp_path) | {"AXIOM_CHATGPT_URL": running.address}).items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def chat(openai, scene):
    return Chat("chatgpt", "", "")


def command(*arguments):
    done = axiom(*arguments, "--json")
    assert PLANTED not in done.stdout + done.stderr
    return json_lines(done)[-1]


def log_in():
    """For tests of what follows. It skips `axiom login`'s list of models, whose SDK takes seconds to load."""
    code = (
        "import asyncio, sys; from axiom.agent import signing_in; from axiom.core import settings, wire\n"
        "choice = vars(wire.ModelChoice.of(settings.Settings('chatgpt'), online=True))\n"
        "asyncio.run(signing_in.sign_in(choice, print, is_another_account=False))"
    )
    subprocess.run([sys.executable, "-P", "-c", code], check=True, env=os.environ)


def is_one_sentence(message):
    return message.endswith(".") and ". " not in message and "\n" not in message


def test_from_sign_in_to_a_result_to_sign_out(openai, chat, tmp_path, own_home):
    assert "not signed in" in chat.ask("Add a ball")["message"]
    signed_in = command("login")
    assert (signed_in["models"], load_settings().provider) == (MODELS, "chatgpt")
    assert EMAIL in signed_in["message"] and "You can close this tab" in (tmp_path / "page").read_text()

    chat.settings.token_limit, chat.settings.spending_limit_usd = 1, 0.01
    openai.script = [ADD_BALL, Reply("There it is.")]
    done = chat.ask("Add a ball")
    assert (done["message"], openai.rejections) == ("", []) and "Ball" in bpy.data.objects
    assert Usage(**done["usage"]).describe() == "2,100 tokens, part of your plan" and not chat.of_type("notice")
    assert chat.of_type("usage")[-1]["context"]["limit"] == 272_000
    assert not files_with_a_token(tmp_path) and PLANTED not in json.dumps([chat.events, chat.session.history])
    assert stat.S_IMODE((own_home / "chatgpt.json").stat().st_mode) == 0o600

    assert command("logout")["message"] == "Signed out of ChatGPT."
    assert not (openai.access_tokens or openai.refresh_tokens)
    assert "not signed in" in chat.ask("Add another")["message"]
    log_in()
    first, second = openai.authorizations
    assert (second["client_id"], second["ext_agent_host_id"]) == (first["issued"], first["ext_agent_host_id"])
    assert "prompt" not in second and first["nonce"] != second["nonce"] and first["state"] != second["state"]


@pytest.mark.full(keep_one_in=3)
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"answer_changes": {"state": "of-another-attempt-é"}}, "belongs to another sign-in"),
        ({"user": "declines"}, "was declined"),
        ({"answer_changes": {"code": "", "error": "server_error", "error_description": "<b>No</b>"}}, "(<b>No</b>)"),
        ({"signing_key": OTHER_KEY}, "proof of who signed in"),
        ({"claim_changes": {"nonce": "old"}}, "proof of who signed in"),
        ({"claim_changes": {"aud": "another-app"}}, "proof of who signed in"),
        ({"claim_changes": {"iss": "https://example.com"}}, "proof of who signed in"),
        ({"claim_changes": {"exp": 1}}, "proof of who signed in"),
        ({"answer_changes": {"client_id": "dynamic_agent_client"}}, "did not register"),
        ({"is_eligible": False}, "Plus or Pro"),
        ({"user": "withholds the plan"}, "not allowed to use your ChatGPT plan"),
        ({"failing": {"/.well-known/jwks.json"}}, "overloaded or failed"),
    ],
)
def test_a_sign_in_that_fails_says_why_and_keeps_no_token(openai, tmp_path, own_home, changes, words):
    vars(openai).update(changes)
    failed = command("login")
    assert failed["status"] == "error" and words in failed["message"] and is_one_sentence(failed["message"])
    assert not json.loads((own_home / "chatgpt.json").read_text())["tokens"] and not openai.refresh_tokens
    assert load_settings().provider == "ollama"
    wait_until((tmp_path / "page").exists)
    assert "<b>" not in (page := (tmp_path / "page").read_text()) and "signed in to" not in page


@pytest.mark.full
def test_withheld_consent_is_asked_for_again_with_the_same_client(openai):
    openai.user = "withholds the plan"
    command("login")
    openai.user = "agrees"
    assert command("login")["status"] == "ok"
    assert openai.authorizations[-1]["prompt"] == "consent" and len(openai.clients) == 1


@pytest.mark.full
def test_another_account_must_be_asked_for_and_ends_the_first(openai):
    log_in()
    openai.user = "declines"
    command("login", "--another-account")
    assert len(openai.refresh_tokens) == 1
    openai.user, openai.subject = "agrees", "user-2"
    assert command("login", "--another-account")["status"] == "ok"
    assert list(openai.refresh_tokens.values()) == [openai.authorizations[-1]["issued"]]
    openai.subject = "user-3"
    assert "not the account that signed in before" in command("login")["message"]


@pytest.mark.full
def test_a_sign_in_that_fails_leaves_the_working_one(openai, chat):
    log_in()
    openai.claim_changes = {"exp": 1}
    assert command("login")["status"] == "error"
    openai.script = [Reply("Hello.")]
    assert chat.ask("Hello")["status"] == "ok" and not openai.renewals


@pytest.mark.full
def test_a_keychain_that_is_out_of_reach_ends_no_sign_in(openai, chat, own_home):
    log_in()
    stored = (own_home / "keys.json").read_text()
    (own_home / "keys.json").write_text('{"version": 1, "keys": {"chatgpt sign-in": "in the keychain"}}')
    assert "not in a keychain that Axiom can reach" in chat.ask("Hello")["message"]
    for failure in ({"claim_changes": {"exp": 1}}, {"is_eligible": False}):
        vars(openai).update(failure)
        assert command("login")["status"] == "error"
    (own_home / "keys.json").write_text(stored)
    openai.script = [Reply("Hello.")]
    assert chat.ask("Hello")["status"] == "ok"


@pytest.mark.full
def test_a_client_that_openai_has_forgotten_is_registered_again(openai, chat):
    log_in()
    openai.clients.clear()
    openai.access_tokens.clear()
    assert "expired or was revoked" in chat.ask("Hello")["message"]
    assert command("login")["status"] == "ok"


def test_a_busy_port(openai):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        message = command("login", "--port", port := taken.getsockname()[1])["message"]
    assert message.startswith(f"Port {port} is in use") and is_one_sentence(message)


@pytest.mark.full
def test_other_requests_to_the_port_do_not_end_the_wait(openai):
    login = subprocess.Popen([*AXIOM, "login", "--no-browser"], stderr=subprocess.PIPE, text=True, env=os.environ)
    link = [login.stderr.readline() for _ in range(2)][-1].strip()
    port = int(link.split("127.0.0.1%3A")[1].split("%")[0])
    with socket.create_connection(("127.0.0.1", port)):  # Browsers open spare connections.
        for request in (b"GET /favicon.ico HTTP/1.1\r\n\r\n", b"\x16\x03\r\n\r\n", b"x" * 100_000):
            with socket.create_connection(("127.0.0.1", port)) as stray:
                stray.sendall(request)
        assert b"You can close this tab" in urlopen(link).read()
        login.communicate(timeout=60)
    assert login.returncode == 0


def test_faults_of_the_plan_are_one_sentence_and_are_not_retried(openai, chat):
    log_in()
    for fault, words in (
        (Fault("used up"), "allowance"),
        (Reply("Half", ending="error"), "allowance"),
        (Fault("not eligible"), "cannot be used in other apps"),
        (Fault("region"), "region is not served, [key]"),
    ):
        openai.script = [fault, Reply("Never asked for.")]
        message = chat.ask("Add a ball")["message"]
        assert words in message and is_one_sentence(message) and len(openai.script) == 1

    openai.access_tokens.clear()
    openai.script = [Reply("Hello.")]
    assert chat.ask("Hello")["status"] == "ok" and openai.renewals == 1

    openai.access_tokens.clear()
    openai.failing = {"/api/accounts/oauth/token"}
    chat.start("Hello")
    chat.tick_until(lambda: chat.of_type("notice"))
    openai.failing, openai.script = set(), [Reply("Hello.")]
    assert chat.finish()["status"] == "ok"

    openai.revoke()
    message = chat.ask("Add a ball")["message"]
    assert "expired or was revoked" in message and is_one_sentence(message)


def test_two_blenders_renew_once(openai):
    openai.lifetime, openai.seconds_to_renew = 60, 1
    log_in()
    save_settings(Settings("chatgpt"))
    code = (
        "from axiom.agent.connecting import *; from axiom.core import settings; import sys\n"
        "from axiom.providers.sign_in.chatgpt import access_token\n"
        "endpoint = endpoint_without_key(ModelChoice.of(settings.load_settings(), online=True))\n"
        "print(flush=True); sys.stdin.read(); print(access_token(endpoint))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": os.environ}
    workers = [subprocess.Popen([sys.executable, "-P", "-c", code], **pipes) for _ in range(2)]
    for stage in (lambda worker: worker.stdout.readline(), lambda worker: worker.stdin.close()):
        for worker in workers:
            stage(worker)
    (token,) = {worker.stdout.read().strip() for worker in workers}
    assert [worker.wait() for worker in workers] == [0, 0]
    assert token in openai.access_tokens and (openai.renewals, openai.replays) == (1, 0)


@pytest.mark.full
@pytest.mark.parametrize("interruption", ["Stop", "Blender closes"])
def test_a_renewal_outlasts_its_request(openai, chat, new_worker, interruption):
    openai.lifetime, openai.seconds_to_renew = 60, 2
    log_in()
    chat.start("Hello")
    chat.tick_until(lambda: openai.renewals)
    chat.session.stop()
    if interruption == "Blender closes":
        new_worker.close_and_wait()
    openai.script = [Reply("Hello.")]
    assert chat.ask("Hello")["status"] == "ok" and (openai.renewals, openai.replays) == (1, 0)


@pytest.mark.full
def test_a_sign_out_that_was_not_confirmed_says_so(openai, own_home):
    log_in()
    openai.failing = {"/api/accounts/oauth/revoke"}
    assert "did not confirm" in command("logout")["message"]
    assert not json.loads((own_home / "chatgpt.json").read_text())["tokens"]


@pytest.mark.full
def test_tokens_go_to_no_other_server(openai, chat, monkeypatch):
    log_in()
    with ModelServer() as other:
        assert "takes no address" in Chat("chatgpt", other.address).ask("Hello")["message"]
        other.script = [ADD_BALL, Reply("Done.")]
        (moved := chat_with(other, "openai")).ask("Add a ball")
        # The history of another provider is accepted by the plan.
        moved.settings.provider, openai.script = "chatgpt", [Reply("Hello.")]
        assert moved.ask("Hello")["status"] == "ok" and not openai.rejections
        monkeypatch.setenv("AXIOM_CHATGPT_URL", other.address)
        assert "not signed in" in command("logout")["message"]
        assert "not signed in" in axiom("chat", "Hello", "--provider", "chatgpt").stderr
        assert other.headers and PLANTED not in json.dumps(other.headers)


def test_openrouter_issues_a_key(openai, scene, tmp_path):
    save_settings(Settings(addresses={"openrouter": openai.address_for("openrouter")}))
    openai.user = "declines"
    assert "was declined" in command("login", "openrouter")["message"]
    openai.user = "agrees"
    assert command("login", "openrouter")["models"] == [openai.vendors["openrouter"].model]
    assert files_with_a_token(tmp_path) == ["keys.json"] and load_settings().provider == "openrouter"
    chat, openai.script = chat_with(openai, "openrouter"), [Reply("Hello."), Reply("Hello again.")]
    assert chat.ask("Hello")["status"] == "ok"
    assert "cannot revoke" in command("logout", "openrouter")["message"]
    assert "needs a key" in chat.ask("Hello again")["message"]
    assert not files_with_a_token(tmp_path)


def test_a_plan_is_told_apart_from_dollars():
    plan, paid = Usage(10, plan_tokens=10), Usage(10, cost_usd=0.5)
    assert (plan + paid).describe() == "20 tokens, $0.50 besides your plan"
    assert (plan + Usage(10, cost_usd=0)).describe() == "20 tokens, part of your plan"
