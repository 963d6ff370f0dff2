"""The panel's state, and the timer that drives the session while there is something to do."""

import traceback
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.settings import load_settings
from .transcript import Exchange

if TYPE_CHECKING:
    from ..session.session import Session

_TICK_INTERVAL = 0.02


class Chat:
    def __init__(self) -> None:
        self.draft = ""
        # Why the draft was not sent.
        self.problem = ""
        self.exchanges: list[Exchange] = []
        self.session: Session | None = None
        self.docs_progress: tuple[str, float] | None = None
        self._needs_redraw = False

    @property
    def is_busy(self) -> bool:
        return bool(self.session and self.session.request)

    def send(self) -> None:
        from ..execution.call import Request
        from ..session.session import Session

        self.session = self.session or Session(self._on_event)
        text = self.draft.strip()
        try:
            settings = load_settings()
            request = Request(
                "panel",
                timeout=settings.timeout_seconds,
                recovery_limit_mb=settings.recovery_limit_mb,
                user_words=(text,),
            )
            self.session.send(text, settings, request, online=bpy.app.online_access)
        except AxiomError as error:
            self.problem = str(error)
        else:
            self.exchanges.append(Exchange(text))
            self.draft = self.problem = ""
            if not bpy.app.timers.is_registered(_tick):
                bpy.app.timers.register(_tick, persistent=True)
        redraw()

    def stop(self, reason: str = "Stopped.") -> None:
        if self.session:
            self.session.stop(reason)
            redraw()

    def start_afresh(self) -> None:
        self.stop()
        self.exchanges.clear()
        self.problem = ""
        if self.session:
            self.session.forget()

    def shut_down(self) -> None:
        if not self.session:
            return
        from ..execution import undo
        from ..session.docs import docs
        from ..session.worker import worker

        if self.is_busy:
            self.stop(reason := "Stopped, because Axiom was disabled. Your prompt is kept.")
            print(f"Axiom: {reason}")  # The panel is going, and shows this only once it is back.
        if bpy.app.timers.is_registered(_tick):
            bpy.app.timers.unregister(_tick)
        self.docs_progress = None
        docs.cancel()
        worker.close()
        undo.unregister()

    def tick(self) -> bool:
        """Returns whether there is more to do."""
        from ..session.docs import docs

        session = self.session
        assert session
        shown = (session.progress, session.question, self.docs_progress)
        try:
            session.tick()
        except Exception as error:  # noqa: BLE001 - Blender drops a timer that raises, and the panel would hang.
            traceback.print_exc()
            docs.cancel()
            session.stop(f"Axiom met an unexpected {type(error).__name__}. Blender's console has the details.")
        self.docs_progress = docs.progress and (docs.progress[0], round(docs.progress[1], 2))
        if self._needs_redraw or shown != (session.progress, session.question, self.docs_progress):
            self._needs_redraw = False
            redraw()
        return self.is_busy or self.docs_progress is not None

    def _on_event(self, event: Json) -> None:
        if not self.exchanges:
            return
        self.exchanges[-1].add(event)
        if event["type"] == "done":
            self.problem = ""
            if event["status"] != "ok" and not self.draft:
                self.draft = self.exchanges[-1].prompt
        self._needs_redraw = True


chat = Chat()


def _tick() -> float | None:
    return _TICK_INTERVAL if chat.tick() else None


def sidebars() -> list[Any]:
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    areas = [area for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]
    return [region for area in areas for region in area.regions if region.type == "UI"]


def redraw() -> None:
    for region in sidebars():
        region.tag_redraw()
