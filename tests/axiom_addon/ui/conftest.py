import bpy
import pytest
from axiom.axiom_addon import ui
from axiom.axiom_addon.ui.chat import chat
from axiom.core.settings import Settings, save_settings
from support.commands import wait_until
from support.model_server import MODEL, Reply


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

    def ask(self, prompt, *replies, answer=None):
        self.server.script = [*replies, Reply("Done.")]
        chat.draft = prompt
        chat.send()
        assert not chat.problem
        return self.finish(answer)


@pytest.fixture
def panel(scene, own_home_with_docs, new_worker, server):
    save_settings(Settings("compatible", {"compatible": MODEL}, {"compatible": server.address_for("compatible")}))
    bpy.ops.ed.undo_push(message="Original")
    chat.__init__()
    ui.register()
    yield Panel(server)
    ui.unregister()
