import shutil

import bpy
import pytest
from axiom.axiom_addon import ui
from axiom.axiom_addon.ui.chat import chat
from axiom.core.home import home
from axiom.core.settings import Settings, save_settings
from support.commands import wait_until
from support.model_server import MODEL, Reply
from support.window import Window


class Panel:
    """The panel's state with no window. The bpy module runs no timers, so this stands in for the event loop."""

    def __init__(self, server):
        self.server = server

    def choose_mode(self, mode):
        bpy.context.window_manager.axiom_mode = mode

    def finish(self, answer=None):
        def is_done():
            chat.session.tick(0.01)
            if chat.session.question and answer is not None:
                chat.session.answer(answer)
            return not chat.is_busy

        wait_until(is_done)
        return chat.exchanges[-1]

    def tick_until(self, condition):
        wait_until(lambda: condition() or chat.session.tick(0.01) or condition())

    def send(self, prompt, *replies):
        """No step runs until the session ticks, so what a test does next happens while the model thinks."""
        self.server.script = [*replies, Reply("Done.")]
        chat.draft = prompt
        chat.send()
        assert not chat.problem

    def ask(self, prompt, *replies, answer=None):
        self.send(prompt, *replies)
        return self.finish(answer)


def clear_stored_data():
    for stored in ("actions", "conversations", "instructions", "knowledge", "projects", "prompts"):
        shutil.rmtree(home() / stored, ignore_errors=True)
    (home() / "settings.json").unlink(missing_ok=True)


@pytest.fixture
def panel(scene, server):
    """It uses the session's home, and so the worker that is already running: a new one takes seconds to start."""
    clear_stored_data()
    save_settings(Settings("compatible", {"compatible": MODEL}, {"compatible": server.address_for("compatible")}))
    bpy.ops.ed.undo_push(message="Original")
    chat.__init__()
    ui.register()
    yield Panel(server)
    chat.stop()
    chat.session = None  # Otherwise disabling ends the worker.
    ui.unregister()
    clear_stored_data()


@pytest.fixture(scope="module")
def opened(tmp_path_factory, first_window):
    with Window(tmp_path_factory.mktemp("window"), like=first_window) as running:
        yield running


@pytest.fixture
def window(opened, server):
    opened.do(
        "ui.chat.start_afresh(); ui.chat.write(''); ui.chat.close_setup(); bpy.ops.wm.read_homefile(load_ui=False)"
    )
    opened.choose_model("compatible", MODEL, server.address_for("compatible"))
    return opened
