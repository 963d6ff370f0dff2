"""Draws a table: as a grid where its words fit, and otherwise with a box for each row."""

from collections.abc import Sequence
from dataclasses import replace

from .widgets import Pane
from .wrapping import longest_word

Rows = Sequence[Sequence[str]]
# In interface pixels.
_GAP = 10
# Long cells in columns narrower than this are harder to read than a box for each row.
_READABLE_WIDTH = 75


def draw_table(pane: Pane, rows: Rows, room: int) -> int:
    """Draws whole rows until `room` lines are used. Returns how many it used, or more than `room` if it was cut."""
    widths = _column_widths(pane.within(pane.layout, _GAP + 2), rows[: room + 1])
    column = pane.within(pane.layout.column(align=True))
    used = 0
    for number, row in enumerate(rows if widths or len(rows) == 1 else rows[1:]):
        if used >= room:
            return room + 1
        box = column.box()
        if widths:
            box.layout.active = number > 0
            used += _draw_in_columns(box, row, widths)
        else:
            used += _draw_with_headings(box, row, rows[0] if len(rows) > 1 else [""] * len(row))
    return min(used, room)


def _column_widths(pane: Pane, rows: Rows) -> list[float] | None:
    """Each column gets what it must have, and the rest is shared by how much more each could use."""
    columns = list(zip(*rows, strict=True))
    most = [max(pane.measure(cell[:400]) for cell in cells) + _GAP for cells in columns]
    least = [
        min(
            whole,
            max(_READABLE_WIDTH, *(longest_word(cell[:400], pane.font_size) / pane.scale + _GAP for cell in cells)),
        )
        for whole, cells in zip(most, columns, strict=True)
    ]
    if (spare := pane.width / pane.scale - sum(least)) < 0:
        return None
    wanted = [whole - needed + 1 for whole, needed in zip(most, least, strict=True)]
    return [needed + spare * more / sum(wanted) for needed, more in zip(least, wanted, strict=True)]


def _draw_in_columns(box: Pane, row: Sequence[str], widths: list[float]) -> int:
    rest, heights = box.layout, []
    for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
        rest = rest.split(factor=width / sum(widths[number:]), align=True)
        pane = replace(box, layout=rest, width=(width - _GAP + 2) * box.scale)
        heights.append(pane.cell(cell))
    return max(heights)


def _draw_with_headings(box: Pane, row: Sequence[str], headings: Sequence[str]) -> int:
    used = box.cell(row[0])
    for heading, cell in zip(headings[1:], row[1:], strict=True):
        if cell:
            used += box.cell(f"{heading}: {cell}" if heading else cell, marker="\N{BULLET} ")
    return used
