"""What the panel shows before there is a conversation: the card that sets up a model, and prompts to try."""

from typing import Any

import bpy

from ...core.home import PACKAGE_NAME
from ...core.settings import Settings
from ...providers.vendors import find_vendor
from .chat import chat
from .commands import command
from .model_choices import draw_names, draw_ollama, draw_option
from .model_setup import lacks_sign_in, model_setup
from .preferences import draw_status
from .sign_in import draw_waiting, sign_in_button
from .widgets import Button, Pane, button, translated

_ADVICE = {
    "ollama": "Ollama runs a model on this computer, free and in private. Axiom asks before it downloads anything.",
    "agent": "Your prompts and a summary of the scene go to the agent, which uses its own model and sign-in.",
}


def shows_setup(settings: Settings) -> bool:
    if chat.shows_setup is None:
        chat.shows_setup = not (settings.is_set_up or settings.models)
    if chat.is_busy and not chat.trial:  # The card would push the request's steps out of sight.
        return False
    return chat.shows_setup or lacks_sign_in(settings.provider)


def advice_on(provider: str, chosen: str) -> str:
    # Ollama's list leaves out cloud models, and one of those can have any name.
    may_be_cloud = provider == "ollama" and chosen and {chosen, f"{chosen}:latest"}.isdisjoint(model_setup.models)
    if may_be_cloud or provider not in _ADVICE:
        return "Your prompts and a summary of the scene go to this provider."
    return _ADVICE[provider]


def draw_setup(pane: Pane, settings: Settings) -> None:
    preferences: Any = bpy.context.preferences
    provider, chosen = settings.provider, settings.models.get(settings.provider, "")
    pane.say("Choose a model", "SETTINGS")
    if model_setup.signing_in:
        draw_waiting(pane)
        return
    model_setup.follow_choice()
    if not chat.trial:
        draw_status(pane)
    if provider == "ollama" and not chosen:  # The default, so nothing has been chosen yet.
        _draw_ways_without_key(pane)
    pane.dimmed().say(advice_on(provider, chosen))
    preferences.addons[PACKAGE_NAME].preferences.draw_choice(pane, is_compact=True)
    if provider == "ollama":
        draw_ollama(pane, chosen)
    elif provider == "agent":
        _draw_agents(pane, chosen)
    elif lacks_sign_in(provider):
        return
    elif find_vendor(provider).signs_in:
        default = model_setup.models[0] if provider == "chatgpt" and model_setup.models else ""
        draw_names(pane, model_setup.models, chosen or default)
    if not chat.is_busy:
        pane.layout.separator(factor=0.5)
        pane.buttons(button("connect", "Connect", "LINKED"), button("toggle_setup", "Not Now"))


def _draw_ways_without_key(pane: Pane) -> None:
    pane.dimmed().say("Use what you have, with no API key:")
    for way in (sign_in_button("chatgpt"), sign_in_button("openrouter"), button("use_agent", "Your Own Agent")):
        pane.buttons(way)
    pane.layout.separator(factor=0.5)


def _draw_agents(pane: Pane, chosen: str) -> None:
    if model_setup.agents == []:
        pane.say("No agent was found. Install one, such as opencode, or type the command that starts yours.", "INFO")
    for agent in model_setup.agents or ():
        if agent["command"]:
            is_chosen = agent["command"] == (chosen or model_setup.models[0])
            draw_option(pane, agent["name"], agent["command"], is_chosen=is_chosen)
        else:
            pane.dimmed().say("{name} needs an adapter: npm install -g {adapter}", **agent)


@command("Your Own Agent")
def use_agent() -> None:
    """Put a coding agent that you have installed behind this panel"""
    preferences: Any = bpy.context.preferences
    preferences.addons[PACKAGE_NAME].preferences.provider = "agent"


def draw_trial(pane: Pane) -> None:
    from .exchange_view import draw_entry

    for number, entry in enumerate(chat.trial.entries if chat.trial else ()):
        draw_entry(pane, entry, f"trial/{number}")


@command("Connect")
def connect() -> None:
    """Get this model ready, and check that it answers"""
    chat.try_model()


@command("Choose a Model")
def toggle_setup() -> None:
    """Show or hide the choice of model"""
    chat.trial = None
    if chat.shows_setup:
        chat.close_setup()
    else:
        chat.shows_setup = True
        if model_setup.ollama:  # It may have gained a model since.
            model_setup.list_models()


def suggestions(context: Any, mode: str) -> list[str]:
    active = context.view_layer.objects.active
    chosen = active if active and active.select_get() else None
    name = f"@{chosen.name}" if chosen else ""
    offers = {
        "Bevel the selected edges": context.mode == "EDIT_MESH",
        "Make {name} look like polished brass": chosen and chosen.type == "MESH",
        "Make {name} warmer and softer": chosen and chosen.type == "LIGHT",
        "Aim {name} so that it sees everything": chosen and chosen.type == "CAMERA",
        "Make {name} wave": chosen and chosen.type == "ARMATURE",
        "Add a camera and lights that show the scene well": context.view_layer.objects and not context.scene.camera,
        "Spin {name} once": chosen and chosen.type == "MESH" and not chosen.animation_data,
        "Build a wooden table with two chairs": len(bpy.data.objects) <= 5,
        "Build a spiral staircase": not chosen and len(bpy.data.objects) <= 5,
    }
    questions = {
        "Explain how {name} is set up": chosen,
        "Is anything wrong with this scene?": context.view_layer.objects,
        "What would make this scene render faster?": context.view_layer.objects,
        "How do I start modelling a chair?": True,
    }
    suited = questions if mode == "ASK" else offers | questions
    return [translated(text, name=name) for text, suits in suited.items() if suits][:3]


def draw_suggestions(pane: Pane, context: Any, mode: str) -> None:
    pane.dimmed().say("Say what you want, or try one of these. Ctrl+Z takes a step back.")
    for text in suggestions(context, mode):
        pane.box().paragraph_link(Button("axiom.use_prompt", text, "NONE", {"text": text}))
