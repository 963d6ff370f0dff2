"""The fields under the latest step. Changing one does that step again in its place."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...transcript.entries import Entry
from .chat import chat
from .commands import registered
from .sidebars import redraw
from .widgets import Pane, button, translated

if TYPE_CHECKING:
    from ..session.fields import Field
    from ..session.tweak import Tweak

# A drag sends many values, and only the one that it rests on is worth a redo.
_SETTLE_SECONDS = 0.15
_SHOWN_FIELDS = 6
_MORE_FIELDS = "fields"


def _on_change(_: Any, context: Any) -> None:
    tweaking.wake(has_new_values=True)


@registered
class AxiomField(bpy.types.PropertyGroup):
    whole: bpy.props.IntProperty(name="Value", update=_on_change)
    number: bpy.props.FloatProperty(name="Value", precision=3, step=1, update=_on_change)
    flag: bpy.props.BoolProperty(name="Value", update=_on_change)
    pair: bpy.props.FloatVectorProperty(name="Value", size=2, step=1, update=_on_change)
    vector: bpy.props.FloatVectorProperty(name="Value", size=3, step=1, update=_on_change)
    color: bpy.props.FloatVectorProperty(name="Value", size=4, subtype="COLOR", min=0, soft_max=1, update=_on_change)


def _widgets() -> Any:
    """The fields' properties. They are on the window manager, which undo leaves alone."""
    manager: Any = bpy.data.window_managers[0]
    return manager.axiom_fields


def _property_of(field: "Field") -> str:
    return "pair" if field.kind == "vector" and len(field.written) == 2 else field.kind


class Tweaking:
    def __init__(self) -> None:
        self.tweak: Tweak | None = None
        self.entry: Entry | None = None
        self.fields: list[Field] = []
        self.is_current = False
        # Set while a kept button runs: its tool and arguments, and the function that applies them to a selection.
        self.template: tuple[str, Json, Callable[[str, Json], tuple[str, Json]]] | None = None
        self._number = 0
        self._shown: list[Any] = []
        self._due = 0.0
        self._has_new_values = self._is_working = False

    def offer(self) -> None:
        """Shows fields for the last changing step of the request that has just ended."""
        from ..session.tweak import Tweak

        template, self.template = self.template, None
        number = len(chat.exchanges) - 1
        request, steps = chat.requests.get(number), chat.exchanges[number].changing_steps
        if not (request and steps):
            return
        self.withdraw()
        if request.steps[-1].is_repeatable and request.steps[-1].name == steps[-1]["audit"]["undo_step"]:
            self.tweak = Tweak(request, *(template or (steps[-1]["tool"], steps[-1]["args"])))
            self.entry = next(entry for entry in chat.exchanges[number].entries if entry.step is steps[-1])
            self._number, self.is_current = number, True
            self._fill()
            self.wake()  # The user may have gone on working while the model finished.

    def withdraw(self) -> None:
        self.tweak, self.entry, self.fields, self.is_current = None, None, [], False

    def is_offered_for(self, entry: Entry) -> bool:
        return entry is self.entry and self.is_current and self._number in chat.requests and not chat.is_busy

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Ignores scene changes for the duration, since they are Axiom's own."""
        was_working, self._is_working = self._is_working, True
        try:
            yield
        finally:
            self._is_working = was_working

    def _values(self) -> list[Any]:
        values = (getattr(widget, _property_of(field)) for field, widget in zip(self.fields, _widgets(), strict=False))
        return [value if isinstance(value, int | float) else value[:] for value in values]

    def _fill(self) -> None:
        assert self.tweak
        self.fields, widgets = self.tweak.fields(), _widgets()
        with self._working():
            while len(widgets) < len(self.fields):  # None is removed, since it may be in the middle of a drag.
                widgets.add()
            for field, widget in zip(self.fields, widgets, strict=False):
                setattr(widget, _property_of(field), field.value)
        self._shown = self._values()

    def wake(self, *, has_new_values: bool = False) -> None:
        if self.tweak and not self._is_working:
            self._due, self._has_new_values = time.monotonic() + _SETTLE_SECONDS, self._has_new_values or has_new_values
            if not bpy.app.timers.is_registered(_settle):
                bpy.app.timers.register(_settle, first_interval=_SETTLE_SECONDS)

    def settle(self) -> bool:
        """Applies new values, or checks that the step is still adjustable. Returns False if it must be tried again."""
        from ..inspection.context import user_activity

        if self.tweak and (time.monotonic() < self._due or chat.is_busy or user_activity()):
            return False
        has_new_values, self._has_new_values = self._has_new_values, False
        if self.tweak and has_new_values:
            with chat.reporting():
                self._apply(self.tweak)
        elif self.tweak:
            with self._working():
                was_current, self.is_current = self.is_current, self.tweak.is_current()
            if was_current != self.is_current:
                redraw()
        return True

    def _apply(self, tweak: "Tweak") -> None:
        from ..session.fields import with_values

        values = zip(self.fields, self._values(), self._shown, strict=False)
        if changed := [(field, field.written_as(new)) for field, new, old in values if new != old]:
            self.redo(tweak.tool, with_values(tweak.arguments, {field.path: value for field, value in changed}))

    def redo(self, tool: str, arguments: Json) -> None:
        from ..execution.change_history import remaining_warnings
        from ..session.mentions import with_subjects

        tweak, entry = self.tweak, self.entry
        assert tweak and entry and entry.step and chat.session
        exchange = chat.exchanges[self._number]
        with self._working():
            try:
                step, chat.problem = tweak.redo(tool, arguments)
            except AxiomError:
                self.withdraw()
                raise
            place = next(number for number, other in enumerate(exchange.entries) if other is entry)
            if step:
                self.entry = exchange.entries[place] = exchange.entry_for(with_subjects(step))
                assert self.entry.step
                self.entry.step["docs"] = entry.step.get("docs", [])
                self._fill()
                chat.session.note_adjustment(tweak.request, {field.label: field.written for field in self.fields})
            else:
                exchange.entries[place] = Entry("notice", chat.problem)
                self.withdraw()
            exchange.set_warnings(remaining_warnings(tweak.request.steps))
            exchange.is_reverted = False  # The undo handler set this while the step was briefly undone.
        chat.save(exchange)

    def key(self) -> str:
        entries = chat.exchanges[self._number].entries
        return f"{self._number}/{next(number for number, entry in enumerate(entries) if entry is self.entry)}"

    def redo_as_script(self, arguments: Json) -> None:
        """Replaces the step with a script. The script is the whole step, so a button's template is dropped."""
        from ..session.tweak import Tweak

        assert self.tweak and self.entry and self.entry.step
        self.tweak = Tweak(self.tweak.request, self.entry.step["tool"], self.entry.step["args"])
        self.redo("execute_code", arguments)

    def draw(self, pane: Pane) -> None:
        shows_all = _MORE_FIELDS in chat.unfolded or len(self.fields) <= _SHOWN_FIELDS + 1
        fields = self.fields if shows_all else self.fields[:_SHOWN_FIELDS]
        column = pane.within(pane.layout.column(align=True))
        for field, widget in zip(fields, _widgets(), strict=False):
            _draw_field(column, field, widget)
        if len(self.fields) > _SHOWN_FIELDS + 1:
            text = (
                "Fewer fields"
                if shows_all
                else translated("{count} more fields", count=len(self.fields[_SHOWN_FIELDS:]))
            )
            pane.link(button("fold", text, "REMOVE" if shows_all else "ADD", key=_MORE_FIELDS))

    def shut_down(self) -> None:
        self.withdraw()
        if bpy.app.timers.is_registered(_settle):
            bpy.app.timers.unregister(_settle)


def _draw_field(pane: Pane, field: "Field", widget: Any) -> None:
    name, number_width = _property_of(field), 72
    if field.kind in ("whole", "number", "flag") and pane.fits(field.label, number_width):
        pane.layout.prop(widget, name, text=field.label, translate=False)
    elif field.kind == "color" and pane.fits(field.label, pane.width / pane.scale * 0.4):
        row = pane.layout.split(factor=0.65, align=True)
        row.label(text=field.label, translate=False)
        row.prop(widget, name, text="")
    else:
        pane.text(field.label)
        pane.layout.row(align=True).prop(widget, name, text="")


tweaking = Tweaking()


def _settle() -> float | None:
    return None if tweaking.settle() else _SETTLE_SECONDS / 2


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_scene_change(*_: object) -> None:
    if tweaking.is_current:  # Once the fields are gone only undo or redo brings them back, so edits need no check.
        tweaking.wake()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_undo_or_redo(*_: object) -> None:
    tweaking.wake()
