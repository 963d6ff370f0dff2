import os
import shutil

import bpy
import pytest
from axiom.axiom_addon import ui
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.worker_link.connection import worker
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


@pytest.fixture(scope="module")
def module_home(built_docs, tmp_path_factory):
    """A module's tests share one home, and so one worker, which takes seconds to start."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(built_docs, home / "cache/api" / os.path.basename(built_docs))
    worker.close()
    yield home
    worker.close()


@pytest.fixture
def panel(scene, module_home, server, monkeypatch):
    monkeypatch.setenv("AXIOM_HOME", str(module_home))
    for stored in ("actions", "conversations", "knowledge", "projects", "prompts"):
        shutil.rmtree(module_home / stored, ignore_errors=True)
    save_settings(Settings("compatible", {"compatible": MODEL}, {"compatible": server.address_for("compatible")}))
    bpy.ops.ed.undo_push(message="Original")
    chat.__init__()
    ui.register()
    yield Panel(server)
    chat.stop()
    chat.session = None  # Otherwise disabling ends the worker.
    ui.unregister()


@pytest.fixture(scope="module")
def opened(tmp_path_factory, window_cache):
    folder = tmp_path_factory.mktemp("window")
    with Window(folder, cache=window_cache, AXIOM_HOME=str(folder / "home")) as running:
        yield running


@pytest.fixture
def window(opened, server):
    opened.do(
        "ui.chat.start_afresh(); ui.chat.write(''); ui.chat.close_setup(); bpy.ops.wm.read_homefile(load_ui=False)"
    )
    opened.choose_model("compatible", MODEL, server.address_for("compatible"))
    return opened
