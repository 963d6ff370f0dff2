"""The panel's state, and the timer that drives the session while there is something to do."""

import base64
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.settings import MODES, Settings, choose_provider, load_settings, save_settings
from ...core.usage import Usage
from ...storage import crashes
from ...storage.conversations import StoredConversation, stored_for
from ...storage.prompts import Draft
from ...transcript.entries import Exchange, Subject
from .drafts import PromptField
from .prompt_queue import PromptQueue, Waiting
from .sidebars import redraw

if TYPE_CHECKING:
    from ..execution.request import Request
    from ..execution.selection import Selection
    from ..session.session import Session

_TICK_INTERVAL = 0.02


@dataclass
class Confirmation:
    """A question that the panel asks, as opposed to one from a request. It can always be cancelled."""

    text: str
    choices: dict[str, Callable[[], None]]
    detail: str = ""


class Chat(PromptField):
    def __init__(self) -> None:
        super().__init__()
        # The exchange whose prompt is being edited. Sending the draft replaces it.
        self.editing: Exchange | None = None
        self.queue = PromptQueue()
        self.confirmation: Confirmation | None = None
        self.session: Session | None = None
        self.docs_progress: tuple[str, float] | None = None
        self.usage = Usage()
        # The keys of what the user has unfolded.
        self.unfolded: set[str] = set()
        # The Earlier panel shows the page that has the exchange this far back.
        self.earlier_offset = 0
        # The request of the newest exchange, until it has ended.
        self._request: Request | None = None
        # The selection when the last prompt was sent, and when its request ended.
        self.selection_at_send: Selection | None = None
        self.selection_at_end: Selection | None = None
        # The marks of all the steps that the file has held since it was opened.
        self.seen_marks: frozenset[str] = frozenset()
        # The test of the model that Connect runs, which is not a part of the conversation.
        self.trial: Exchange | None = None
        # Whether the set-up card is open. None until the settings have been read.
        self.shows_setup: bool | None = None
        # Called with each request as it ends.
        self.on_done: Callable[[Request], None] = lambda request: None
        # Called with each step's event, whose result the conversation keeps only in part.
        self.on_step: Callable[[Json], None] = lambda step: None
        self.loaded_conversation: StoredConversation | None = None
        self._running: Exchange | None = None
        # The conversation that a crash would come back to.
        self._noted_path: Path | None = None
        self._needs_redraw = self._is_downloading = False

    @property
    def is_busy(self) -> bool:
        return bool(self.session and self.session.request)

    @property
    def conversation(self) -> StoredConversation:
        """The current conversation: at first the open file's latest, or an empty one for an unsaved file."""
        if self.loaded_conversation is None:
            self.switch_to(StoredConversation(blend := bpy.data.filepath))
            if blend and (stored := stored_for(blend)):
                with self.reporting():
                    self.switch_to(StoredConversation.load(stored[0].path, blend))
        assert self.loaded_conversation
        return self.loaded_conversation

    @property
    def exchanges(self) -> list[Exchange]:
        return self.conversation.exchanges

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except (AxiomError, OSError) as error:
            self.problem = str(error)
        finally:
            redraw()

    def switch_to(self, conversation: StoredConversation) -> None:
        self.stop()
        self._empty_queue()
        self.loaded_conversation, self.usage = conversation, conversation.usage
        self.editing = self.confirmation = self.selection_at_send = None
        self.unfolded, self.earlier_offset = set(), 0
        if self.session:
            self.session.switch_to(conversation.history, self.usage)

    def start_afresh(self) -> None:
        self.switch_to(StoredConversation(bpy.data.filepath))
        self.problem = ""

    def follow_opened_file(self) -> None:
        self._empty_queue()
        self.seen_marks = frozenset()
        self.confirmation = self.selection_at_send = None
        if self.loaded_conversation and not (bpy.data.filepath and bpy.data.filepath == self.loaded_conversation.blend):
            self.loaded_conversation = None

    def _started_session(self) -> "Session":
        from ..session.session import Session

        history = self.conversation.history
        self.session = self.session or Session(self._on_event, history, usage=self.usage)
        return self.session

    def send(self, subject: Subject | None = None) -> None:
        """Sends the draft."""
        with self.reporting():
            draft = Draft(self.draft.strip(), tuple(self.attachments))
            if waiting := self.queue.editing:
                self._rewrite(waiting, draft)
            else:
                self.submit(draft, subject or Subject())

    def submit(self, draft: Draft, subject: Subject) -> None:
        """Starts a request, or has the prompt wait for the one that is running."""
        from ..execution.selection import Selection
        from ..session.situation import check_prompt

        if self.session and (running := self.session.request):
            check_prompt(draft.text)
            selection = now if (now := Selection.current()) != running.selection else None
            self.queue.add(Waiting(draft, subject, selection, load_settings().mode))
            self.note_waiting(draft)
        else:
            self._start(draft, subject)
        self.note_taken(draft)

    def _start(self, draft: Draft, subject: Subject, selection: "Selection | None" = None, mode: str = "AUTO") -> None:
        settings = load_settings()
        strictest = min(settings.mode, "ASK" if subject.is_only_explained else mode, key=MODES.index)
        request = _request("panel", replace(settings, mode=strictest))
        if not subject.is_only_explained:  # Such a prompt quotes Blender, so a path in it is not the user's word.
            request.permissions = replace(request.permissions, user_words=(draft.text,))
        given: Json = {"pictures": _pictures_of(draft), "subject": subject, "selection": selection}
        self._started_session().send(draft.text, settings, request, online=bpy.app.online_access, **given)
        self.selection_at_send = request.selection
        self._begin(Exchange(draft.text, attachments=list(draft.attachments), subject=subject), request)
        self.note_sent(draft)

    def can_send_now(self, waiting: Waiting) -> bool:
        """An explanation is a request of its own, which may change nothing. So it neither steers nor is steered."""
        if not (self.is_busy and (running := self._running)):
            return True
        has_model = not (running.is_direct or running is self.trial)
        return has_model and not (waiting.subject.is_only_explained or running.subject.is_only_explained)

    def send_now(self, waiting: Waiting) -> None:
        if not self.is_busy:
            self._start_waiting(waiting)
        elif self.session and self.can_send_now(waiting):
            self.session.steer(waiting.draft.text, _pictures_of(waiting.draft), waiting.subject, waiting.selection)
            self.queue.mark_as_steering(waiting)

    def _start_waiting(self, waiting: Waiting) -> None:
        waiting.state = "held"  # It stays so, if it cannot start.
        if waiting.selection and (place := waiting.selection.place_left()):
            raise AxiomError(f"The waiting prompt was written in {place}. Go back there, and press Send Now.")
        self._start(waiting.draft, waiting.subject, waiting.selection, waiting.mode)
        self.queue.prompts.remove(waiting)

    def edit_waiting(self, waiting: Waiting | None) -> None:
        """Puts a waiting prompt in the field. None gives that up."""
        if earlier := self.queue.editing:  # Typing in the field has replaced its stored draft.
            self.note_waiting(earlier.draft)
        self.queue.editing, self.editing = waiting, None
        if waiting:
            self.offer(waiting.draft)
        else:
            self.withdraw_offer()
            _keep_ticking()

    def _rewrite(self, waiting: Waiting, draft: Draft) -> None:
        from ..session.situation import check_prompt

        check_prompt(draft.text)
        waiting.draft, self.queue.editing = draft, None
        self.note_waiting(draft)
        self.note_taken(draft)
        _keep_ticking()

    def _empty_queue(self) -> None:
        """The prompts were meant for another conversation or file, so they become drafts again."""
        prompts, self.queue = self.queue.prompts, PromptQueue()
        for waiting in reversed(prompts):
            self.keep(waiting.draft)

    def run_step(self, title: str, tool: str, arguments: Json) -> None:
        self.run_steps(title, [(tool, arguments)])

    def run_steps(self, title: str, steps: list[tuple[str, Json]]) -> None:
        """Runs steps with no model. The user asked for these very steps, so the mode does not apply."""
        self._started_session().run_steps(steps, request := _request("button", load_settings()))
        self._begin(Exchange(title, is_direct=True), request)

    def try_model(self, to_download: str = "") -> None:
        """Checks that the model answers. One `to_download` becomes the chosen model only once it has answered."""
        settings = load_settings()
        settings.models |= {"ollama": to_download} if to_download else {}
        self._started_session().try_model(settings, online=bpy.app.online_access, asks_for_download=bool(to_download))
        self._is_downloading = bool(to_download)
        self._running = self.trial = Exchange("")
        _keep_ticking()

    def _begin(self, exchange: Exchange, request: "Request") -> None:
        self._request = request
        self.exchanges.append(exchange)
        self._running, self.problem = exchange, ""
        self.confirmation = self.trial = self.editing = None
        self.save()
        _keep_ticking()

    def save(self, changed: Exchange | None = None) -> None:
        try:
            self.conversation.save(changed)
            if (path := self.conversation.path) and path != self._noted_path and not bpy.app.background:
                crashes.note_conversation(path)
                self._noted_path = path
        except OSError as error:
            self.problem = f"The conversation could not be stored, so it will not outlast Blender: {error}"

    def close_setup(self) -> None:
        self.shows_setup = False
        if not (settings := load_settings()).is_set_up:
            settings.is_set_up = True
            save_settings(settings)

    def stop(self, reason: str = "Stopped.") -> None:
        if self.session and self.is_busy:
            self.session.stop(reason)
            redraw()

    def shut_down(self) -> None:
        if not self.session:
            return
        from ..execution import second_blender, undo
        from ..worker_link.connection import worker
        from ..worker_link.docs import docs

        if self.is_busy:
            self.stop(reason := "Stopped, because Axiom was disabled. Your prompt is kept.")
            print(f"Axiom: {reason}")  # The panel is being removed, and cannot show this.
        if bpy.app.timers.is_registered(_tick):
            bpy.app.timers.unregister(_tick)
        self.docs_progress = None
        docs.cancel()
        worker.close()
        second_blender.close()
        undo.unregister()

    def tick(self) -> bool:
        """Returns whether there is more to do."""
        from ..inspection.context import user_activity
        from ..worker_link.docs import docs

        session = self.session
        assert session
        shown = (session.progress, session.question, self.docs_progress)
        try:
            session.tick()
            if not self.is_busy and (waiting := self.queue.next_to_start()) and not user_activity():
                with self.reporting():
                    self._start_waiting(waiting)
        except Exception as error:  # noqa: BLE001 - Blender drops a timer that raises, and the panel would hang.
            traceback.print_exc()
            docs.cancel()
            session.stop(f"Axiom met an unexpected {type(error).__name__}. Blender's console has the details.")
        # In tenths: with no GPU, a redraw takes far longer than the slice of work that it reports.
        self.docs_progress = docs.progress and (docs.progress[0], round(docs.progress[1], 1))
        if self._needs_redraw or shown != (session.progress, session.question, self.docs_progress):
            self._needs_redraw = False
            redraw()
        return self.is_busy or self.docs_progress is not None or self.queue.next_to_start() is not None

    def _on_event(self, event: Json) -> None:
        from ..session.mentions import with_subjects

        if not (exchange := self._running):
            return
        assert self.session
        self._needs_redraw, self.usage = True, self.session.usage
        if event["type"] == "step" and event["audit"]["undo_step"]:
            event = with_subjects(event)
        if event["type"] == "step":
            self.on_step(event)
        if event["type"] == "prompt":
            self.note_sent(draft := self.queue.prompts.pop(0).draft)
            exchange.attachments += draft.attachments
        exchange.add(event)
        if event["type"] == "done":
            self._end(exchange)
        if event["type"] in ("step", "prompt", "done") and exchange is not self.trial:
            self.save()

    def _end(self, exchange: Exchange) -> None:
        from ..execution.selection import Selection

        self.problem = ""
        ended, self._request = self._request, None
        self.queue.follow_ending(ended.selection if ended else None, went_well=exchange.status == "ok")
        if exchange.status == "ok" and not exchange.is_direct:
            with self.reporting():
                if exchange is self.trial and self._is_downloading:
                    choose_provider("ollama", exchange.model)
                self.close_setup()
        elif not (self.content or exchange.is_direct or exchange.subject.is_only_explained):
            self.offer(Draft(exchange.whole_prompt, tuple(exchange.attachments)))
        if not exchange.is_direct:
            self.selection_at_end = Selection.current()
        if ended:
            self.on_done(ended)


chat = Chat()


def _pictures_of(draft: Draft) -> list[str]:
    if not all(Path(path).is_file() for path in draft.attachments):
        raise AxiomError("A picture of that prompt is no longer kept. Attach it again.")
    return [base64.b64encode(Path(path).read_bytes()).decode() for path in draft.attachments]


def _request(source: str, settings: Settings) -> "Request":
    from ..execution.late_stop import LateStop
    from ..execution.request import Request

    request = Request.from_settings(source, settings, obeys_mode=source == "panel")
    request.late_stop, request.options = LateStop(), replace(request.options, marks_steps=True)
    return request


def _keep_ticking() -> None:
    if not bpy.app.timers.is_registered(_tick):
        # After a delay, so that the panel shows Stop before a step blocks the window.
        bpy.app.timers.register(_tick, first_interval=_TICK_INTERVAL, persistent=True)


def _tick() -> float | None:
    return _TICK_INTERVAL if chat.tick() else None
