"""What is shown about the chosen provider. The worker finds it out, so the window never waits."""

import time
from collections.abc import Callable
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.settings import load_settings
from ...core.wire import Choice
from ...providers.vendors import key_account
from .chat import redraw

_POLL_SECONDS = 0.05
_SKETCHFAB = "sketchfab"
# Ollama unloads a model after five idle minutes.
_RELOAD_SECONDS = 120


class ModelSetup:
    def __init__(self) -> None:
        # Where the key comes from: empty if there is none, None until that is known.
        self.key_source: str | None = None
        # The same for Sketchfab's token.
        self.token_source: str | None = None
        self.models: list[str] = []
        # What providers/local/survey.py says of Ollama, once that is known.
        self.ollama: Json | None = None
        self.status = ""
        self.has_failed = False
        self._subject: tuple[Any, ...] | None = None
        self._awaited = 0
        self._loaded: tuple[Choice, float] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._awaited > 0

    def follow_choice(self) -> None:
        """Looks up the key and the models, once for each provider and address. Drawing calls this."""
        choice = _choice()
        subject = (
            choice.provider,
            account_of(choice),
            choice.address,
            choice.online,
            choice.proxy,
            choice.certificate_file,
        )
        if subject == self._subject:
            return
        self._subject = subject
        self.key_source, self.models, self.ollama = None, [], None
        self.show("")
        if account := account_of(choice):
            self._ask("key_source", self._on_key_source, account=account)
        else:
            self.list_models()

    def show(self, status: str, *, has_failed: bool = False) -> None:
        self.status, self.has_failed = status, has_failed

    def save_key(self, secret: str) -> None:
        """An empty one forgets the key. It goes straight to the worker, and Blender keeps no copy."""
        self.follow_choice()
        if account := account_of(_choice()):
            self.show("")
            self._ask("save_key", self._on_key_source, account=account, secret=secret)

    def follow_token(self) -> None:
        if self.token_source is None:
            self.token_source = ""
            self._ask("key_source", self._on_token_source, account=_SKETCHFAB)

    def save_token(self, secret: str) -> None:
        self._ask("save_key", self._on_token_source, account=_SKETCHFAB, secret=secret)

    def _on_token_source(self, source: str) -> None:
        self.token_source = source

    def _on_key_source(self, source: str) -> None:
        self.key_source = source
        if source or _choice().address or _choice().provider == "litellm":
            self.list_models()

    def list_models(self) -> None:
        def on_list(names: list[str]) -> None:
            self.models = names

        def on_survey(found: Json) -> None:
            self.ollama, self.models = found, [model["name"] for model in found["models"]]

        if (choice := _choice()).provider == "ollama":
            self._ask("survey_ollama", on_survey, choice=vars(choice))
        else:
            self._ask("list_models", on_list, choice=vars(choice))

    def load_ahead(self) -> None:
        """A local model can take longer to load than a prompt takes to type."""
        choice, now = _choice(), time.monotonic()
        is_loaded = self._loaded and self._loaded[0] == choice and now - self._loaded[1] < _RELOAD_SECONDS
        if choice.provider == "ollama" and not is_loaded:
            self._loaded = (choice, now)
            self._ask("load_model", lambda _: None, choice=vars(choice))

    def test(self) -> None:
        self.follow_choice()
        self.show("Testing\N{HORIZONTAL ELLIPSIS}")
        self._ask("test", self.show, choice=vars(_choice()))

    def _ask(self, what: str, on_value: Callable[[Any], None], **details: Any) -> None:
        from ..worker_link.connection import worker

        subject = self._subject

        def on_answer(answer: Json) -> None:
            self._awaited -= 1
            if subject != self._subject:  # The user has chosen something else meanwhile.
                return
            if "error" in answer:
                self.show(answer["error"], has_failed=True)
            else:
                on_value(answer["value"])

        self._awaited += 1
        try:
            worker.ask_later(what, on_answer, **details)
        except AxiomError as error:
            on_answer({"error": str(error)})
        if not bpy.app.timers.is_registered(_poll):
            bpy.app.timers.register(_poll, persistent=True)

    def shut_down(self) -> None:
        if bpy.app.timers.is_registered(_poll):
            bpy.app.timers.unregister(_poll)
        if self._subject or self._loaded:
            from ..worker_link.connection import worker

            self._subject = self._loaded = None
            worker.close()


model_setup = ModelSetup()


def _choice() -> Choice:
    return Choice.of(load_settings(), online=bpy.app.online_access)


def account_of(choice: Choice) -> str | None:
    """None where no key is used, or where the model's name must first say whose."""
    try:
        return None if choice.provider == "ollama" else key_account(choice.provider, choice.model)
    except AxiomError:
        return None


def _poll() -> float | None:
    from ..worker_link.connection import worker

    worker.poll()
    for window in bpy.data.window_managers[0].windows:
        for area in window.screen.areas:
            if area.type == "PREFERENCES":
                area.tag_redraw()
    if not model_setup.is_waiting:
        redraw()
    return _POLL_SECONDS if model_setup.is_waiting else None
