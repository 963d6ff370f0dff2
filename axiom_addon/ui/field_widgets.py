"""The widgets for a step's values. Tweak has one set of them, and the selected build another."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy

from ...core.report import Json
from .chat import chat
from .commands import registered
from .widgets import Pane, button, translated

if TYPE_CHECKING:
    from ...storage.fields import Field

# A drag sends many values, and only the one that it rests on is worth a new run.
SETTLE_SECONDS = 0.15
_SHOWN_FIELDS = 6

# By the name of its property on the window manager.
_sets: dict[str, "FieldWidgets"] = {}


def _on_change(widget: Any, context: Any) -> None:
    _sets[widget.path_from_id().partition("[")[0]].note_change()


@registered
class AxiomField(bpy.types.PropertyGroup):
    whole: bpy.props.IntProperty(name="Value", update=_on_change)
    number: bpy.props.FloatProperty(name="Value", precision=3, step=1, update=_on_change)
    flag: bpy.props.BoolProperty(name="Value", update=_on_change)
    pair: bpy.props.FloatVectorProperty(name="Value", size=2, step=1, update=_on_change)
    vector: bpy.props.FloatVectorProperty(name="Value", size=3, step=1, update=_on_change)
    color: bpy.props.FloatVectorProperty(name="Value", size=4, subtype="COLOR", min=0, soft_max=1, update=_on_change)


def window_manager_properties() -> dict[str, Any]:
    return {name: bpy.props.CollectionProperty(type=AxiomField, options={"SKIP_SAVE"}) for name in _sets}


def _property_of(field: "Field") -> str:
    return "pair" if field.kind == "vector" and len(field.written) == 2 else field.kind


class FieldWidgets:
    def __init__(self, name: str, on_change: Callable[[], None]) -> None:
        self.fields: list[Field] = []
        self._name, self._on_change = name, on_change
        self._shown: list[Any] = []
        self._changed_at, self._is_filling = 0.0, False
        _sets[name] = self

    def _widgets(self) -> Any:
        """They are on the window manager, which undo leaves alone."""
        return getattr(bpy.data.window_managers[0], self._name)

    def _values(self) -> list[Any]:
        values = (
            getattr(widget, _property_of(field)) for field, widget in zip(self.fields, self._widgets(), strict=False)
        )
        return [value if isinstance(value, int | float) else value[:] for value in values]

    def note_change(self) -> None:
        if not self._is_filling:
            self._changed_at = time.monotonic()
            self._on_change()

    @property
    def is_at_rest(self) -> bool:
        return time.monotonic() >= self._changed_at + SETTLE_SECONDS

    def fill(self, fields: "list[Field]") -> None:
        self.fields, self._is_filling, widgets = fields, True, self._widgets()
        try:
            while len(widgets) < len(fields):  # None is removed, since it may be in the middle of a drag.
                widgets.add()
            for field, widget in zip(fields, widgets, strict=False):
                setattr(widget, _property_of(field), field.value)
        finally:
            self._is_filling = False
        self._shown = self._values()

    def take_changes(self) -> Json:
        """By name, the values that the user has set since the last call."""
        earlier, self._shown = self._shown, self._values()
        values = zip(self.fields, self._shown, earlier, strict=False)
        return {field.name: field.written_as(new) for field, new, old in values if new != old}

    def draw(self, pane: Pane) -> None:
        shows_all = self._name in chat.unfolded or len(self.fields) <= _SHOWN_FIELDS + 1
        column = pane.within(pane.layout.column(align=True))
        for field, widget in zip(self.fields[: None if shows_all else _SHOWN_FIELDS], self._widgets(), strict=False):
            _draw_field(column, field, widget)
        if len(self.fields) > _SHOWN_FIELDS + 1:
            more = translated("{count} more fields", count=len(self.fields) - _SHOWN_FIELDS)
            pane.link(
                button("fold", "Fewer fields" if shows_all else more, "REMOVE" if shows_all else "ADD", key=self._name)
            )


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
