"""Signing in from the first-run card, by real clicks."""

import pytest
from support.commands import wait_until
from support.model_server import Fault, Reply, calling
from support.sign_in_server import EMAIL, MODELS, PLANTED, SignInServer, browser_in, files_with_a_token
from support.window import PACKAGE, Window

pytestmark = [pytest.mark.window, pytest.mark.downloads]


def wait_to_show(window, words):
    wait_until(lambda: words in window.shown(), explain=window.shown)


def test_from_first_run_to_a_result_a_restart_and_a_sign_out(tmp_path, first_window):
    with SignInServer() as openai:
        variables = browser_in(tmp_path) | {"AXIOM_CHATGPT_URL": openai.address}
        with Window(tmp_path, like=first_window, **variables) as window:
            openai.user = "waits"
            window.click("Continue with ChatGPT")
            wait_until(lambda: openai.authorizations)
            window.click("Cancel")
            openai.user, openai.lifetime = "agrees", 60
            window.click("Continue with ChatGPT")
            wait_to_show(window, MODELS[1])
            assert EMAIL in window.shown()

            openai.script = [calling("create_object", type="SPHERE", name="Ball", location=[0, 4, 0]), Reply("Done.")]
            window.send("add a ball")
            window.wait_for("not ui.chat.is_busy")
            assert "Ball" in window.names() and "part of your plan" in window.shown()
            window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'a.blend')!r}, compress=False)")
            window.do("bpy.ops.wm.save_userpref()")

            window.restart(tmp_path / "a.blend")
            openai.access_tokens.clear()  # As after an hour.
            openai.script = [Fault("used up")]
            window.send("make it red")
            window.wait_for("not ui.chat.is_busy")
            assert "allowance" in window.shown() and window.get("ui.chat.draft") == "make it red"
            assert (len(openai.authorizations), openai.renewals, openai.replays) == (2, 2, 0)

            window.click("ChatGPT")
            window.click("Sign Out")
            wait_to_show(window, "Signed out of ChatGPT.")
            assert "Continue with ChatGPT" in window.shown() and not (openai.refresh_tokens or openai.access_tokens)
            assert not openai.rejections and PLANTED not in str(openai.requests)
            assert not files_with_a_token(tmp_path)


@pytest.mark.full
def test_openrouter_from_the_card(tmp_path, first_window):
    with SignInServer() as server, Window(tmp_path, like=first_window, **browser_in(tmp_path)) as window:
        window.do(f"""
            from {PACKAGE}.core.settings import Settings, save_settings
            save_settings(Settings(addresses={{'openrouter': {server.address_for("openrouter")!r}}}))
        """)
        server.user = "declines"
        window.click("Sign in with OpenRouter")
        wait_to_show(window, "was declined")
        server.user = "agrees"
        window.click("Sign in with OpenRouter")
        window.click(server.vendors["openrouter"].model)
        server.script = [Reply("OK")]
        window.click("Connect")
        window.wait_for("ui.chat.trial and ui.chat.trial.status == 'ok'")
        assert files_with_a_token(tmp_path) == ["keys.json"]
