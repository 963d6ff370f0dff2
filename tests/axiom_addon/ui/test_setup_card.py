import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.core.settings import Settings, save_settings
from support.commands import wait_until


@pytest.fixture
def preferences(panel):
    addon = bpy.context.preferences.addons.new()
    addon.module = "axiom"
    yield addon.preferences
    bpy.context.preferences.addons.remove(addon)


def test_one_providers_error_is_not_shown_under_another(preferences):
    save_settings(Settings("compatible"))
    bpy.ops.axiom.connect()
    wait_until(lambda: chat.session.tick(0.01) or not chat.is_busy)
    assert [entry.kind for entry in chat.trial.entries] == ["error"]
    preferences.provider = "anthropic"
    assert chat.trial is None


def test_the_agents_button_takes_another_providers_error_away(preferences):
    save_settings(Settings("compatible"))
    bpy.ops.axiom.connect()
    wait_until(lambda: chat.session.tick(0.01) or not chat.is_busy)
    bpy.ops.axiom.use_agent()
    assert (preferences.provider, chat.trial) == ("agent", None)
