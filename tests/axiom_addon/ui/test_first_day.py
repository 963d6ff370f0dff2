"""An artist's first day with the installed zip, by real clicks and keys."""

import pytest
from support.fence import POSTS
from support.model_server import MODEL, Reply, calling
from support.window import Window

pytestmark = [pytest.mark.window, pytest.mark.downloads]

FACTORY = ["Camera", "Cube", "Light"]
POST_COUNT = "sum(name.startswith('Post') for name in bpy.data.objects.keys())"


def enter(window, widget, text):
    window.type_into(widget, text)
    window.xdotool("key", "Return")


# From nothing, the window installs Axiom and writes the API reference between redraws, which takes minutes.
@pytest.mark.parametrize("start", ["installed", pytest.param("from nothing", marks=pytest.mark.full)])
def test_from_first_run_through_approval_tweak_and_revert_to_a_restart(
    tmp_path, server, first_window, share_wheels, start
):
    share_wheels(tmp_path / "home")
    with Window(tmp_path, like=first_window if start == "installed" else None) as window:
        assert "Choose a model" in window.shown()
        window.click("provider")
        window.xdotool("key", "2")  # The menu's second entry.
        enter(window, "address", server.address_for("compatible"))
        enter(window, "model", MODEL)
        server.script = [Reply("OK")]
        window.click("Connect")
        window.wait_for("ui.chat.trial and ui.chat.trial.status == 'ok'")
        shown = window.shown()
        assert ("Choose a model" in shown, "scripted answered" in shown, "Spin @Cube once" in shown) == (
            False,
            True,
            True,
        )

        window.click("axiom_mode")  # The middle one of its three buttons is Review.
        server.script = [calling("execute_code", code=POSTS), Reply("A **fence** of three posts.")]
        window.send("build a fence")
        window.wait_for("ui.chat.session.question")
        assert ("POST_COUNT = 3" in window.shown(), window.names()) == (True, FACTORY)
        window.click("Allow")
        window.wait_for("not ui.chat.is_busy and not ui.chat.docs_progress", 300)
        assert "A fence of three posts." in window.shown()

        enter(window, "Post Count", "5")
        window.wait_for(f"{POST_COUNT} == 5")
        assert len(server.requests) == 3

        window.press_in_viewport("a", "g", "z", "1", "Return")
        window.wait_for("not any('Post Count' in widget for widget in finder.widgets())")
        window.click("Revert Request")
        window.wait_for("ui.chat.confirmation")
        assert ("Post (location)" in window.shown(), window.get(POST_COUNT)) == (True, 5)
        window.click("Revert Anyway")
        window.wait_for(f"{POST_COUNT} == 0")
        assert (window.names(), window.get("bpy.data.objects['Cube'].location.z")) == (FACTORY, 1)

        window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(blend := tmp_path / 'my fence.blend')!r})")
        assert "Traceback" not in window.log.read_text()
        window.restart(blend)
        shown = window.shown()
        assert all(words in shown for words in ("build a fence", "5 \N{MULTIPLICATION SIGN} Post", "Reverted"))
        assert "Choose a model" not in shown
        server.script = [Reply("A fence.")]
        window.send("what did I ask for?")
        window.wait_for("not ui.chat.is_busy")
        assert "build a fence" in str(server.requests[-1]["messages"])
        assert "Traceback" not in window.log.read_text()
