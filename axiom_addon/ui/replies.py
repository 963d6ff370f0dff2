"""Draws a model's reply: its prose, tables, links, code, and the places in Blender that it names."""

import json
from collections.abc import Container, Iterable, Sequence
from itertools import groupby

from ...core.markdown import Block
from ...core.report import Json
from ...transcript.places import named_in
from ...transcript.prose import Line, Link, parts_of, site_of
from .chat import chat
from .tables import draw_table
from .widgets import ICON_WIDTH, Button, Pane, button, translated
from .wrapping import ELLIPSIS

FOLDED_ROWS, UNFOLDED_ROWS = 30, 600
_LEAST_CODE_ROWS = 3
_TASK_ICONS = {"task": "CHECKBOX_DEHLT", "done": "CHECKBOX_HLT"}


def draw_show_all(pane: Pane, key: str, *, has_more: bool, is_whole: bool = False) -> None:
    """`is_whole` is for text that was not folded in the first place."""
    is_open = key in chat.unfolded
    if has_more and (is_open or is_whole):
        pane.dimmed().say("The rest is too long to show. Copy it, or export the conversation.")
    if (has_more or is_open) and not is_whole:
        pane.link(button("fold", "Show less" if is_open else "Show all", "REMOVE" if is_open else "ADD", key=key))


def draw_task(pane: Pane, text: str, *, is_done: bool) -> None:
    pane.text(text, _TASK_ICONS["done" if is_done else "task"])


def draw_code(pane: Pane, key: str, lines: Sequence[Line], limit: int) -> bool:
    """Each line of code takes one row, and a click wraps those that are cut. Returns whether lines were left out."""
    key = f"{key}/wrapped"
    if key in chat.unfolded:
        has_more = pane.lines(lines[:limit], UNFOLDED_ROWS)
        pane.link(button("fold", "Do not wrap lines", "REMOVE", key=key))
        return has_more or len(lines) > limit
    box = pane.box().tight()
    for line in lines[:limit]:
        if box.fits(line.text):
            box.layout.label(text=line.text or " ", translate=False)
            continue
        indent = " " * min(len(line.text) - len(line.text.lstrip()), 16)
        row = box.layout.row(align=True)
        row.label(text=indent + box.elided(line.text, 12 + box.measure(indent))[:-1], translate=False)
        end = row.row()
        end.ui_units_x = 0.8
        Button("axiom.fold", ELLIPSIS, "NONE", {"key": key, "tooltip": line.text.strip()[:600]}).draw(end, emboss=False)
    return len(lines) > limit


def draw_reply(
    pane: Pane,
    text: str,
    key: str,
    places: Sequence[Json] = (),
    in_plan: Container[str] = (),
    *,
    is_whole: bool = False,
) -> None:
    """Where a reply is folded, each block of code still shows its start and its buttons.

    `places` are those that the request has found, and `in_plan` has the checklist's items that the plan shows.
    """
    room = UNFOLDED_ROWS if is_whole or f"{key}/all" in chat.unfolded else FOLDED_ROWS
    has_more, unshown = False, named_in(text, places) if places else []
    for number, (block, lines) in enumerate(parts_of(text)):
        if block.is_code and lines:
            if draw_code(pane, f"{key}/{number}", lines, max(room, _LEAST_CODE_ROWS)):
                has_more = True
                pane.dimmed().say("{count} lines in all", count=len(lines))
            room -= len(lines)
            _draw_code_buttons(pane, block, f"{key}/{number}")
            continue
        shown = [line for line in lines if line.kind not in _TASK_ICONS or line.text not in in_plan]
        for run in _runs(shown, unshown):
            room -= _draw_run(pane, run, room) if room > 0 else 1
            has_more |= room < 0
            if room >= 0:
                named = named_in(run[-1].text, unshown)
                unshown = [place for place in unshown if place not in named]
                _draw_links(pane, run[-1].links)
                draw_places(pane, named)
    draw_places(pane, unshown)
    draw_show_all(pane, f"{key}/all", has_more=has_more, is_whole=is_whole)


def _runs(lines: list[Line], places: list[Json]) -> Iterable[list[Line]]:
    """Plain lines are drawn together. A table, a task and a line with buttons under it each stand alone."""

    def is_plain(line: Line) -> bool:
        return line.kind in ("text", "heading", "gap") and not (line.links or (places and named_in(line.text, places)))

    if any(line.kind != "gap" for line in lines):
        for are_plain, group in groupby(lines, is_plain):
            run = list(group)
            yield from [run] if are_plain else ([line] for line in run)


def _draw_run(pane: Pane, run: list[Line], room: int) -> int:
    """Returns the rows that it took, or more than `room` if it was cut."""
    first = run[0]
    if first.kind == "table":
        return draw_table(pane, first.rows, room)
    if first.kind in _TASK_ICONS:
        draw_task(pane, first.text, is_done=first.kind == "done")
        return 1
    return room + 1 if pane.lines(run, room) else pane.row_count(run, room)


def _draw_links(pane: Pane, links: Iterable[Link]) -> None:
    for link in dict.fromkeys(links):
        # The site always shows, since a label can say anything.
        site = site_of(link.address) or ""
        room = 2 * ICON_WIDTH + pane.measure(f" ({site})")
        fits_label = link.label and room + 50 < pane.width / pane.scale
        text = f"{pane.elided(link.label, room)} ({site})" if fits_label else site
        pane.buttons(Button("axiom.open_link", text, "URL", {"address": link.address, "tooltip": link.address}))


def draw_places(pane: Pane, places: Iterable[Json]) -> None:
    for place in places:
        text = translated("Show Me: {place}", place=place["path"].rpartition(" > ")[2])
        text = pane.elided(text, 3 * ICON_WIDTH)  # So that the manual's button stays beside it.
        tooltip = ": ".join(filter(None, (place.get("editor"), place["path"])))
        shown = [Button("axiom.show_me", text, "VIEWZOOM", {"place": json.dumps(place), "tooltip": tooltip})]
        if manual := place.get("manual"):
            shown.append(button("open_link", "", "HELP", address=manual, tooltip=manual))
        pane.buttons(*shown)


def _draw_code_buttons(pane: Pane, block: Block, key: str) -> None:
    buttons = [button("copy", "Copy", "COPYDOWN", key=key), button("edit_code", "Open in Text Editor", "TEXT", key=key)]
    if block.is_python and block.is_closed:  # A reply that was stopped holds half a script.
        buttons.insert(0, button("run_code", "Run", "PLAY", key=key))
    pane.buttons(*buttons)
