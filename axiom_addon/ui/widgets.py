"""Blender's widgets, for text of any length in a space of any width."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import bpy
from bpy.app.translations import pgettext_iface

from ...core.network import OFFLINE_ADVICE
from ...transcript.prose import Line
from .wrapping import elided, width_of, wrap_paragraph

# In interface pixels: the tab strip with a panel's padding, a box's padding, an icon, and a button's own padding.
_PANEL_MARGINS, _BOX_MARGINS, ICON_WIDTH, _BUTTON_MARGINS = 58, 12, 22, 20
MARKED_LINK_MARGINS = 56
_LINE_HEIGHT = 0.8
_CONTINUED = " \N{DOWNWARDS ARROW WITH TIP RIGHTWARDS} "
_MAX_CELL_ROWS = 100
_MAX_PARAGRAPH_CHARACTERS = 100_000


def translated(text: str, **values: Any) -> str:
    """Axiom's own words in the interface's language."""
    words = str(pgettext_iface(text))
    return words.format(**values) if values else words


@dataclass(frozen=True)
class Button:
    operator: str
    text: str = ""
    icon: str = "NONE"
    properties: dict[str, Any] = field(default_factory=dict)

    @property
    def icon_width(self) -> int:
        return 0 if self.icon == "NONE" else ICON_WIDTH

    def draw(self, layout: Any, **style: Any) -> None:
        made = layout.operator(self.operator, text=self.text, icon=self.icon, translate=False, **style)
        for name, value in self.properties.items():
            setattr(made, name, value)


def button(name: str, text: str = "", icon: str = "NONE", /, **properties: Any) -> Button:
    """For one of Axiom's operators."""
    return Button(f"axiom.{name}", translated(text), icon, properties)


@dataclass(frozen=True)
class Pane:
    """A layout that knows how wide it is, which Blender's do not."""

    layout: Any
    width: float
    scale: float
    font_size: float
    is_in_pop_up: bool = False

    @classmethod
    def of(cls, layout: Any, width: float | None = None) -> "Pane":
        """`width` is in interface pixels, for a pop-up. Otherwise it fills the region that is being drawn."""
        context: Any = bpy.context
        scale, region = context.preferences.system.ui_scale, context.region
        is_in_pop_up = width is not None
        if width is None:  # A sidebar can be zoomed, apart from the interface's scale.
            left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
            width = round((right - left if right > left else region.width) / scale) - _PANEL_MARGINS
        return cls(layout, width * scale, scale, context.preferences.ui_styles[0].widget.points * scale, is_in_pop_up)

    def within(self, layout: Any, less: float = 0) -> "Pane":
        return Pane(layout, self.width - less * self.scale, self.scale, self.font_size, self.is_in_pop_up)

    def box(self) -> "Pane":
        return self.within(self.layout.box().column(), _BOX_MARGINS)

    def dimmed(self) -> "Pane":
        column = self.layout.column()
        column.active = False
        return self.within(column)

    def tight(self) -> "Pane":
        """For rows of text."""
        column = self.layout.column(align=True)
        column.scale_y = _LINE_HEIGHT
        return self.within(column)

    def measure(self, text: str) -> float:
        """The text's width in interface pixels."""
        return width_of(text, self.font_size) / self.scale

    def fits(self, text: str, less: float = 0) -> bool:
        return width_of(text[:400], self.font_size) <= self.width - less * self.scale

    def elided(self, text: str, less: float = 0) -> str:
        return elided(text, self.width - less * self.scale, self.font_size)

    def _rows(self, line: Line) -> Iterator[str]:
        """A wrapped row starts under the text of its list item, and in code it has a mark."""
        text = line.text[:_MAX_PARAGRAPH_CHARACTERS]
        first = line.marker
        space = width_of(" ", self.font_size) or 1
        if line.kind == "code":
            first = " " * min(len(text) - len(text := text.lstrip()), 16)
        hanging = " " * round(width_of(first, self.font_size) / space) + (_CONTINUED if line.kind == "code" else "")
        room = self.width - width_of(hanging, self.font_size)
        for number, row in enumerate(wrap_paragraph(text, room, self.font_size)):
            yield (hanging if number else first) + row

    def _all_rows(self, lines: Iterable[Line]) -> Iterator[tuple[str, str]]:
        boxed = self.within(self.layout, _BOX_MARGINS)
        return ((line.kind, row) for line in lines for row in (boxed if line.kind == "code" else self)._rows(line))

    def row_count(self, lines: Iterable[Line], limit: int) -> int:
        return sum(1 for _ in islice(self._all_rows(lines), limit))

    def lines(self, lines: Iterable[Line], limit: int | None = None, icon: str = "", alert: bool = False) -> bool:
        """Draws up to `limit` rows, and returns whether there were more."""
        column = self.layout.column(align=True)
        column.alert = alert
        rows = self.within(column, ICON_WIDTH if icon else 0)._all_rows(lines)
        target, was_code = None, False
        for number, (kind, row) in enumerate(islice(rows, limit)):
            if target is None or was_code != (kind == "code"):
                was_code = kind == "code"
                target = (column.box() if was_code else column).column(align=True)
                target.scale_y = _LINE_HEIGHT
            if kind == "gap":
                target.separator()
            else:
                text = row.upper() if kind == "heading" else row
                target.label(text=text, icon=("BLANK1" if number else icon) if icon else "NONE", translate=False)
        return next(rows, None) is not None

    def text(self, text: str, icon: str = "", *, alert: bool = False, limit: int | None = None) -> bool:
        return self.lines(as_lines(text), limit, icon, alert)

    def one_line(self, text: str, icon: str) -> None:
        self.layout.label(text=self.elided(text, ICON_WIDTH), icon=icon, translate=False)

    def cell(self, text: str, marker: str = "") -> int:
        """Draws one paragraph, and returns how many rows it took."""
        self.lines(lines := [Line("text", text, marker)], _MAX_CELL_ROWS)
        return self.row_count(lines, _MAX_CELL_ROWS)

    def say(self, text: str, icon: str = "", **values: Any) -> None:
        self.text(translated(text, **values), icon)

    def count_of_rest(self, count: int) -> None:
        """Ends a list that leaves this many out."""
        self.dimmed().text(translated(" and {} more").format(count).strip())

    def buttons(self, *buttons: Button) -> None:
        """Draws the buttons side by side where their labels fit, and otherwise in more rows."""
        column, pending = self.layout.column(align=True), list(buttons)
        while pending:
            # Bare icons stay together.
            breaks = (n for n in range(len(pending), 1, -1) if n == len(pending) or pending[n].text)
            count = next((n for n in breaks if self._fit_in_row(pending[:n])), 1)
            row = column.row(align=True)
            for entry in pending[:count]:
                text = self.elided(entry.text, _BUTTON_MARGINS + entry.icon_width)
                replace(entry, text=text).draw(row)
            del pending[:count]

    def _fit_in_row(self, buttons: list[Button]) -> bool:
        worded = [entry for entry in buttons if entry.text]
        share = (self.width - (len(buttons) - len(worded)) * ICON_WIDTH * self.scale) / max(len(worded), 1)
        pane = replace(self, width=share)
        return all(pane.fits(entry.text, _BUTTON_MARGINS + entry.icon_width) for entry in worded)

    def link(self, entry: Button, *, mark: str = "") -> None:
        """One flat line that can be clicked, with an icon for a `mark` before it. Its tooltip has all of its words."""
        row = self.layout.row(align=True)
        row.alignment = "LEFT"
        if mark:
            replace(entry, text="", icon=mark).draw(row, emboss=False)
        text = self.elided(entry.text, MARKED_LINK_MARGINS if mark else MARKED_LINK_MARGINS - ICON_WIDTH)
        whole = {"tooltip": entry.text[:600]} if text != entry.text else {}
        replace(
            entry, text=text, properties=whole | {name: value for name, value in entry.properties.items() if value}
        ).draw(row, emboss=False)

    def paragraph_link(self, entry: Button) -> None:
        """Like `link`, but in as many lines as its words take."""
        column = self.tight().layout
        for text in self.within(column, _BUTTON_MARGINS)._rows(Line("text", entry.text)):
            row = column.row()
            row.alignment = "LEFT"
            replace(entry, text=text).draw(row, emboss=False)

    def progress(self, text: str, fraction: float | None) -> None:
        self.text(translated(text), "SORTTIME")
        if fraction is not None:
            self.layout.progress(text=f"{fraction:.0%}", factor=fraction)

    def online_switch(self, message: str) -> None:
        """Draws Blender's online switch under a message that asks for it, unless a command-line flag overrules it."""
        if OFFLINE_ADVICE in message and not bpy.app.online_access and not bpy.app.online_access_override:
            preferences: Any = bpy.context.preferences
            self.layout.prop(preferences.system, "use_online_access", text="Allow Online Access", toggle=True)


def as_lines(text: str, *, is_code: bool = False) -> Iterator[Line]:
    for line in text.strip("\n").expandtabs(4).splitlines():
        yield Line("code" if is_code else "text", line)
