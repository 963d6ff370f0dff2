"""The fields under the latest step. Changing one does that step again in its place."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...transcript.entries import Entry, Exchange
from .chat import chat
from .field_widgets import SETTLE_SECONDS, FieldWidgets
from .sidebars import redraw

if TYPE_CHECKING:
    from ...storage.fields import AdjustableStep
    from ..execution.request import Request
    from ..session.tweak import Tweak


class Tweaking:
    def __init__(self) -> None:
        self.tweak: Tweak | None = None
        self.entry: Entry | None = None
        self.widgets = FieldWidgets("axiom_fields", self.wake)
        self.is_current = False
        # Set while a kept button runs: the button, and the objects that it was pressed on.
        self.pressed: tuple[AdjustableStep, list[str]] | None = None
        self._exchange = Exchange("")
        self._due, self._is_working = 0.0, False

    def offer(self, request: "Request") -> None:
        """Shows fields for the last changing step of the request that has just ended."""
        from ...storage.fields import AdjustableStep
        from ..session.tweak import Tweak

        pressed, self.pressed = self.pressed, None
        exchange = chat.exchanges[-1]
        if not request.steps:
            return
        self.withdraw()
        last, steps = request.steps[-1], exchange.changing_steps
        if last.is_repeatable and steps and steps[-1].get("marks") == [last.mark]:
            self.tweak = Tweak(request, *(pressed or (AdjustableStep(steps[-1]["tool"], steps[-1]["args"]), [])))
            self.entry = next(entry for entry in exchange.entries if entry.step is steps[-1])
            self._exchange, self.is_current = exchange, True
            self._fill()
            self.wake()  # The user may have gone on working while the model finished.

    def withdraw(self) -> None:
        self.tweak, self.entry, self.widgets.fields, self.is_current = None, None, [], False

    def is_offered_for(self, entry: Entry | None) -> bool:
        return entry is self.entry and self.is_current and not chat.is_busy

    def shows_fields_of(self, name: str) -> bool:
        """Whether the step that added this object has its fields in the panel's first box."""
        if not (self.entry and self.entry.step and self.is_offered_for(self.entry)):
            return False
        is_newest = any(last is self._exchange for last in chat.exchanges[-1:])
        return is_newest and name in self.entry.step["changes"]["added"]

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Ignores scene changes for the duration, since they are Axiom's own."""
        was_working, self._is_working = self._is_working, True
        try:
            yield
        finally:
            self._is_working = was_working

    def _fill(self) -> None:
        from ..execution.registry import SCHEMAS

        assert self.tweak
        self.widgets.fill(self.tweak.step.fields(SCHEMAS))

    def wake(self) -> None:
        if self.tweak and not self._is_working:
            self._due = time.monotonic() + SETTLE_SECONDS
            if not bpy.app.timers.is_registered(_settle):
                bpy.app.timers.register(_settle, first_interval=SETTLE_SECONDS)

    def settle(self) -> bool:
        """Applies new values, or checks that the step is still adjustable. Returns False if it must be tried again."""
        from ..execution.registry import SCHEMAS
        from ..inspection.context import user_activity

        if not self.tweak:
            return True
        if time.monotonic() < self._due or chat.is_busy or user_activity():
            return False
        if values := self.widgets.take_changes():
            with chat.reporting():
                self.redo(self.tweak.step.with_values(values, SCHEMAS))
        else:
            with self._working():
                was_current, self.is_current = self.is_current, self.tweak.is_current()
            if was_current != self.is_current:
                redraw()
        return True

    def redo(self, wanted: "AdjustableStep") -> None:
        from ..execution.change_history import remaining_warnings
        from ..session.mentions import with_subjects

        tweak, entry, exchange = self.tweak, self.entry, self._exchange
        assert tweak and entry and entry.step and chat.session
        with self._working():
            try:
                step, chat.problem = tweak.redo(wanted)
            except AxiomError:
                self.withdraw()
                raise
            place = next(number for number, other in enumerate(exchange.entries) if other is entry)
            if step:
                self.entry = exchange.entries[place] = exchange.entry_for(with_subjects(step))
                assert self.entry.step
                self.entry.step["docs"] = entry.step.get("docs", [])
                self._fill()
                values = {field.label: field.written for field in self.widgets.fields}
                chat.session.note_adjustment(tweak.request, values)
            else:
                exchange.entries[place] = Entry("notice", chat.problem)
                self.withdraw()
            exchange.set_warnings(remaining_warnings(tweak.request.steps))
            exchange.is_reverted = False  # The undo handler set this while the step was briefly undone.
        chat.save(exchange)

    def is_at(self, key: str | None) -> bool:
        """Whether the entry with this key, such as 3/1, is the one on offer."""
        exchanges = enumerate(chat.exchanges)
        keys = (f"{n}/{m}" for n, one in exchanges for m, entry in enumerate(one.entries) if entry is self.entry)
        return self.is_offered_for(self.entry) and key in list(keys)

    def redo_as_script(self, arguments: Json) -> None:
        """Replaces the step with a script. The script is the whole step, so a button's selection is dropped."""
        from ...storage.fields import AdjustableStep
        from ..session.tweak import Tweak

        assert self.tweak and self.entry and self.entry.step
        self.tweak = Tweak(self.tweak.request, AdjustableStep(self.entry.step["tool"], self.entry.step["args"]))
        self.redo(AdjustableStep("execute_code", arguments))

    def shut_down(self) -> None:
        self.withdraw()
        if bpy.app.timers.is_registered(_settle):
            bpy.app.timers.unregister(_settle)


tweaking = Tweaking()


def _settle() -> float | None:
    return None if tweaking.settle() else SETTLE_SECONDS / 2


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_scene_change(*_: object) -> None:
    if tweaking.is_current:  # Once the fields are gone only undo or redo brings them back, so edits need no check.
        tweaking.wake()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_undo_or_redo(*_: object) -> None:
    tweaking.wake()
