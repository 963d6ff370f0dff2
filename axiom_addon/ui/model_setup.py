"""What the interface shows about the chosen provider. The worker looks it up, so that the window never waits."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.services import Arguments, Result, Service, Services
from ...core.settings import choose_provider, load_settings
from ...core.wire import ModelChoice
from ...providers.vendors import VENDORS, find_vendor, key_account
from ...storage.chatgpt_account import load_account
from ..inspection.instructions import all_instructions, in_force
from ..worker_link.connection import worker
from ..worker_link.worker_task import WorkerTask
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
        # What agent/own_agent/finding.py says of the installed agents, once that is known.
        self.agents: list[Json] | None = None
        # The sign-in that is waiting for the browser.
        self.signing_in: WorkerTask[str] | None = None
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

    @property
    def sign_in_link(self) -> str:
        progress = self.signing_in and self.signing_in.progress()
        return progress[0] if progress else ""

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
        self.key_source, self.models, self.ollama, self.agents = None, [], None, None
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

    def sign_in(self, provider: str, *, is_another_account: bool) -> None:
        """The provider becomes the chosen one only once the user has signed in."""

        def on_signed_in(message: str) -> None:
            self.signing_in = None
            choose_provider(provider)
            # ChatGPT's account is drawn from its record, which stays true when the sign-in ends.
            self._look_again("" if provider == "chatgpt" else message)

        def on_error(message: str) -> None:
            if self.signing_in:
                self.signing_in = None
                self.show(message, has_failed=True)

        self.cancel_sign_in()
        self.show("")
        choice = ModelChoice.of(replace(load_settings(), provider=provider), online=bpy.app.online_access)
        self.signing_in = worker.ask_later(Services.sign_in, choice=vars(choice), is_another_account=is_another_account)
        self.signing_in.when_done(on_signed_in, on_error)
        _keep_polling()

    def cancel_sign_in(self) -> None:
        task, self.signing_in = self.signing_in, None
        if task:
            task.cancel()

    def sign_out(self) -> None:
        self.follow_choice()
        self.show("Signing out\N{HORIZONTAL ELLIPSIS}")
        self._ask(self._look_again, Services.sign_out, choice=vars(_choice()))

    def _look_again(self, message: str) -> None:
        self._provider_settings = None
        self.follow_choice()
        self.show(message)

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

        def on_agents(found: list[Json]) -> None:
            self.agents, self.models = found, [agent["command"] for agent in found if agent["command"]]

        if (choice := _choice()).provider == "ollama":
            self._ask(on_survey, Services.survey_ollama, choice=vars(choice))
        elif choice.provider == "agent":
            self._ask(on_agents, Services.survey_agents)
        elif not lacks_sign_in(choice.provider):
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
        _keep_polling()

    def shut_down(self) -> None:
        self.cancel_sign_in()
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
        return key_account(choice.provider, choice.model) if find_vendor(choice.provider).takes_key else None
    except AxiomError:
        return None


def lacks_sign_in(provider: str) -> bool:
    try:
        return provider == "chatgpt" and not load_account().tokens
    except AxiomError:
        return True


def _keep_polling() -> None:
    if not bpy.app.timers.is_registered(_poll):
        bpy.app.timers.register(_poll, persistent=True)


def _poll() -> float | None:
    worker.poll()
    if model_setup.signing_in:  # It can take minutes, in which nothing changes.
        return _POLL_SECONDS
    for window in bpy.data.window_managers[0].windows:
        for area in window.screen.areas:
            if area.type == "PREFERENCES":
                area.tag_redraw()
    if not model_setup.is_waiting:
        redraw()
    return _POLL_SECONDS if model_setup.is_waiting else None
