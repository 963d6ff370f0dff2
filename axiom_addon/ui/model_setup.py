"""What the interface shows about the chosen provider. The worker looks it up, so that the window never waits."""

import time
from collections.abc import Callable
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.services import Arguments, Result, Service, Services
from ...core.settings import load_settings
from ...core.wire import ModelChoice
from ...providers.vendors import VENDORS, key_account
from ..inspection.instructions import all_instructions, in_force
from ..worker_link.connection import worker
from .sidebars import redraw

_POLL_SECONDS = 0.05
_SKETCHFAB = "sketchfab"
# Ollama unloads a model after five idle minutes.
_RELOAD_SECONDS = 120


class ModelSetup:
    def __init__(self) -> None:
        # Where the key comes from: empty if there is none, None until that is known.
        self.key_source: str | None = None
        # Where Sketchfab's token comes from, in the same form.
        self.token_source: str | None = None
        self.models: list[str] = []
        # What providers/local/survey.py says of Ollama, once that is known.
        self.ollama: Json | None = None
        self.status = ""
        self.has_failed = False
        # The settings that `key_source`, `models` and `ollama` were looked up for.
        self._provider_settings: tuple[Any, ...] | None = None
        self._unanswered = 0
        # The model that was last loaded ahead of a request with the length of the history, and when.
        self._preloaded: tuple[tuple[ModelChoice, int], float] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._unanswered > 0

    def follow_choice(self) -> None:
        """Looks up the key and the models, once for each provider and address. Drawing calls this."""
        choice = _choice()
        provider_settings = (
            choice.provider,
            account_of(choice),
            choice.address,
            choice.online,
            choice.proxy,
            choice.certificate_file,
        )
        if provider_settings == self._provider_settings:
            return
        self._provider_settings = provider_settings
        self.key_source, self.models, self.ollama = None, [], None
        self.show("")
        if account := account_of(choice):
            self._ask(self._on_key_source, Services.key_source, account=account)
        else:
            self.list_models()

    def show(self, status: str, *, has_failed: bool = False) -> None:
        self.status, self.has_failed = status, has_failed

    def save_key(self, secret: str) -> None:
        """Hands the key to the worker, and keeps no copy in Blender. An empty `secret` deletes the stored key."""
        self.follow_choice()
        if account := account_of(_choice()):
            self.show("")
            self._ask(self._on_key_source, Services.save_key, account=account, secret=secret)

    def follow_token(self) -> None:
        if self.token_source is None:
            self.token_source = ""
            self._ask(self._on_token_source, Services.key_source, account=_SKETCHFAB)

    def save_token(self, secret: str) -> None:
        self._ask(self._on_token_source, Services.save_key, account=_SKETCHFAB, secret=secret)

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
            self._ask(on_survey, Services.survey_ollama, choice=vars(choice))
        else:
            self._ask(on_list, Services.list_models, choice=vars(choice))

    def load_ahead(self, history: list[Json]) -> None:
        """Has a local server load the model and read the conversation while the user types. Both can take a minute."""
        choice, now = _choice(), time.monotonic()
        wanted = (choice, len(history))
        is_loaded = self._preloaded and self._preloaded[0] == wanted and now - self._preloaded[1] < _RELOAD_SECONDS
        if (vendor := VENDORS.get(choice.provider)) and vendor.is_self_hosted and not (is_loaded or self.is_waiting):
            self._preloaded = (wanted, now)
            instructions = in_force(all_instructions())
            self._ask(
                lambda _: None, Services.preload_model, choice=vars(choice), instructions=instructions, history=history
            )

    def test(self) -> None:
        self.follow_choice()
        self.show("Testing\N{HORIZONTAL ELLIPSIS}")
        self._ask(self.show, Services.test_provider, choice=vars(_choice()))

    def _ask(
        self,
        on_value: Callable[[Result], None],
        service: Service[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        """Calls a service of the worker. The answer is dropped if the user has chosen another provider meanwhile."""
        asked_for = self._provider_settings

        def on_answer(value: Result) -> None:
            self._unanswered -= 1
            if asked_for == self._provider_settings:
                on_value(value)

        def on_error(message: str) -> None:
            self._unanswered -= 1
            if asked_for == self._provider_settings:
                self.show(message, has_failed=True)

        self._unanswered += 1
        try:
            task = worker.ask_later(service, *args, **kwargs)
        except AxiomError as error:
            on_error(str(error))
        else:
            task.when_done(on_answer, on_error)
        if not bpy.app.timers.is_registered(_poll):
            bpy.app.timers.register(_poll, persistent=True)

    def shut_down(self) -> None:
        if bpy.app.timers.is_registered(_poll):
            bpy.app.timers.unregister(_poll)
        if self._provider_settings or self._preloaded:
            self._provider_settings = self._preloaded = None
            worker.close()


model_setup = ModelSetup()


def _choice() -> ModelChoice:
    return ModelChoice.of(load_settings(), online=bpy.app.online_access)


def account_of(choice: ModelChoice) -> str | None:
    """The name that the provider's key is stored under. None if it needs no key, or a model must be chosen first."""
    try:
        return None if choice.provider == "ollama" else key_account(choice.provider, choice.model)
    except AxiomError:
        return None


def _poll() -> float | None:
    worker.poll()
    for window in bpy.data.window_managers[0].windows:
        for area in window.screen.areas:
            if area.type == "PREFERENCES":
                area.tag_redraw()
    if not model_setup.is_waiting:
        redraw()
    return _POLL_SECONDS if model_setup.is_waiting else None
