"""Signing in, in the set-up card and the preferences."""

from typing import Any

import bpy

from ...core.errors import AxiomError
from ...storage.chatgpt_account import USAGE_PAGE, load_account
from .chat import chat
from .commands import command
from .model_setup import model_setup
from .widgets import Button, Pane, button, translated

_LABELS = {"chatgpt": "Continue with ChatGPT", "openrouter": "Sign in with OpenRouter"}


def sign_in_button(provider: str) -> Button:
    return button("sign_in", _LABELS[provider], provider=provider)


def draw_waiting(pane: Pane) -> None:
    pane.say("Finish signing in, in your browser.", "SORTTIME")
    pane.buttons(button("copy_sign_in_link", "Copy Link", "COPYDOWN"), button("cancel_sign_in", "Cancel", "X"))


def draw_account(pane: Pane, provider: str) -> None:
    if provider == "openrouter":
        pane.buttons(button("sign_out", "Sign Out") if model_setup.key_source else sign_in_button(provider))
        return
    try:
        account = load_account()
    except AxiomError as error:
        pane.text(str(error), "ERROR")
        return
    another = button("sign_in", "Use Another Account", provider=provider, is_another_account=True)
    if account.tokens:
        pane.text(account.email, "USER")
        pane.dimmed().say("Requests count against your ChatGPT plan.")
        usage = Button("wm.url_open", translated("Manage Usage"), "URL", {"url": USAGE_PAGE})
        pane.buttons(usage, button("sign_out", "Sign Out"))
    else:
        pane.buttons(sign_in_button(provider), *([another] if account.client_id else []))


@command("Sign In")
def sign_in(provider: str, is_another_account: bool) -> None:
    """Sign in with your browser. You need no API key"""
    chat.shows_setup = True
    if not chat.is_busy:
        chat.trial = None
    model_setup.sign_in(provider, is_another_account=is_another_account)


@command("Copy Link")
def copy_sign_in_link() -> None:
    """Copy the address of the sign-in, for a browser that did not open"""
    manager: Any = bpy.context.window_manager
    if model_setup.sign_in_link:  # The worker takes a moment to make it.
        manager.clipboard = model_setup.sign_in_link


@command("Cancel")
def cancel_sign_in() -> None:
    """Stop waiting for the browser"""
    model_setup.cancel_sign_in()


@command("Sign Out")
def sign_out() -> None:
    """End Axiom's access to this account"""
    chat.stop()
    chat.trial = None
    model_setup.sign_out()
