"""Draws one exchange: a prompt, with the replies and steps that followed it."""

import json
from collections.abc import Iterable
from pathlib import Path

import bpy

from ...core.markdown import Block, Line, blocks, lines_of, plain_lines
from ...core.report import Json
from ...transcript.entries import Entry, Exchange
from ...transcript.headlines import headlines
from ...transcript.step_source import source_of
from .chat import chat
from .pictures import draw_picture
from .reverting import can_restore
from .tweaking import tweaking
from .undo_state import is_in_scene, steps_in_scene
from .widgets import MARKED_LINK_MARGINS, Button, Pane, as_lines, button, translated
from .wrapping import ELLIPSIS

# A sidebar cannot be scrolled for the user, so these keep the newest reply near its top.
_SHOWN_ENTRIES, _PROMPT_ROWS, _FOLDED_ROWS, _UNFOLDED_ROWS = 5, 3, 30, 600
_LEAST_CODE_ROWS = 3
_STREAMING_CHARACTERS = 700
_SHOWN_OBJECTS = 12
_ICONS = {"notice": "INFO", "warning": "ERROR", "error": "CANCEL", "info": "INFO"}


def fold(pane: Pane, key: str, text: str, icon: str = "", *, tooltip: str = "") -> bool:
    """One line that opens and closes. Returns whether it is open."""
    is_open = key in chat.unfolded
    arrow = "DOWNARROW_HLT" if is_open else "RIGHTARROW"
    pane.link(Button("axiom.fold", text, icon or arrow, {"key": key, "tooltip": tooltip}), mark=arrow if icon else "")
    return is_open


def _draw_long(pane: Pane, key: str, lines: Iterable[Line], icon: str = "", rows: int = _FOLDED_ROWS) -> None:
    has_more = pane.lines(lines, _UNFOLDED_ROWS if key in chat.unfolded else rows, icon)
    _draw_show_all(pane, key, has_more=has_more)


def _draw_show_all(pane: Pane, key: str, *, has_more: bool) -> None:
    is_open = key in chat.unfolded
    if has_more and is_open:
        pane.dimmed().say("The rest is too long to show. Copy it, or export the conversation.")
    if has_more or is_open:
        pane.link(button("fold", "Show less" if is_open else "Show all", "REMOVE" if is_open else "ADD", key=key))


def draw_exchange(pane: Pane, number: int) -> None:
    exchange = chat.exchanges[number]
    icon = "PLAY" if exchange.is_direct else "USER"
    _draw_long(pane, f"{number}/prompt", as_lines(exchange.prompt), icon, _PROMPT_ROWS)
    if exchange.attachments and fold(pane, f"{number}/pictures", translated("Pictures")):
        for path in exchange.attachments:
            draw_picture(pane, path)
    pane.layout.separator(factor=0.5)
    is_gone = bool(exchange.changing_steps) and not steps_in_scene(exchange)
    hidden = _hidden_count(exchange)
    if hidden and fold(pane, f"{number}/earlier", translated("{count} earlier", count=hidden)):
        hidden = 0
    for place, entry in enumerate(exchange.entries):
        if (place >= hidden or tweaking.is_offered_for(entry)) and not (is_gone and entry.kind == "warning"):
            is_streaming = not exchange.status and entry is exchange.entries[-1]
            draw_entry(pane.dimmed() if is_gone else pane, entry, f"{number}/{place}", is_streaming=is_streaming)
    if exchange.status:
        _draw_ending(pane, exchange, number, is_gone=is_gone)


def _hidden_count(exchange: Exchange) -> int:
    count = sum(entry.kind != "warning" for entry in exchange.entries) - _SHOWN_ENTRIES
    return count if count > 1 else 0


def _draw_ending(pane: Pane, exchange: Exchange, number: int, *, is_gone: bool) -> None:
    if is_gone:
        pane.dimmed().say("Reverted" if exchange.is_reverted else "Not saved in this file", "LOOP_BACK")
    if exchange.usage.tokens and number < len(chat.exchanges) - 1:
        pane.dimmed().text(f"{exchange.model}: {exchange.usage.describe()}")
    buttons = []
    if can_restore(number):
        buttons.append(button("restore_request", "Restore Request", "LOOP_FORWARDS", number=number))
    if exchange.changing_steps and not is_gone:
        buttons.append(button("revert_request", "Revert Request", "LOOP_BACK", number=number))
    if number == len(chat.exchanges) - 1 and not exchange.is_direct:
        buttons += [button("retry", "", "FILE_REFRESH"), button("edit_request", "", "GREASEPENCIL")]
        if len(buttons) == 2:
            buttons = [button("retry", "Retry", "FILE_REFRESH"), button("edit_request", "Edit", "GREASEPENCIL")]
    if replies := [place for place, entry in enumerate(exchange.entries) if entry.kind == "reply"]:
        buttons.append(button("copy", "", "COPYDOWN", key=f"{number}/{replies[-1]}"))
    if buttons and not chat.is_busy:
        pane.layout.separator(factor=0.5)
        pane.buttons(*buttons)


def draw_entry(pane: Pane, entry: Entry, key: str, *, is_streaming: bool = False) -> None:
    if entry.step:
        _draw_step(pane, entry, entry.step, key)
    elif entry.kind == "reasoning":
        if fold(pane, key, translated("Reasoning")):
            _draw_long(pane.dimmed(), f"{key}/all", plain_lines(entry.text))
    elif entry.kind == "reply" and is_streaming:
        pane.lines(_tail(plain_lines(entry.text)))
    elif entry.kind == "reply":
        _draw_reply(pane, entry.text, key)
    else:
        pane.text(translated(entry.text), _ICONS[entry.kind], alert=entry.kind == "error", limit=_FOLDED_ROWS)
        pane.online_switch(entry.text)


def _draw_reply(pane: Pane, text: str, key: str) -> None:
    """Draws a reply. Where it is folded, each block of code still shows its start and its buttons."""
    room = _UNFOLDED_ROWS if f"{key}/all" in chat.unfolded else _FOLDED_ROWS
    has_more = False
    for number, block in enumerate(blocks(text.rstrip())):
        lines = lines_of(block)
        limit = max(room, _LEAST_CODE_ROWS) if block.is_code else room
        is_cut = pane.lines(lines, limit)
        room -= pane.row_count(lines, room)
        has_more |= is_cut
        if block.is_code and is_cut:
            pane.dimmed().say("{count} lines in all", count=len(lines))
        if block.is_code and lines:
            _draw_code_buttons(pane, block, f"{key}/{number}")
    _draw_show_all(pane, f"{key}/all", has_more=has_more)


def _draw_code_buttons(pane: Pane, block: Block, key: str) -> None:
    buttons = [button("copy", "Copy", "COPYDOWN", key=key), button("edit_code", "Open in Text Editor", "TEXT", key=key)]
    if block.is_python and block.is_closed:  # A reply that was stopped holds half a script.
        buttons.insert(0, button("run_code", "Run", "PLAY", key=key))
    pane.buttons(*buttons)


def _tail(lines: list[Line]) -> list[Line]:
    """The last lines of a reply, which is where it grows while it streams."""
    kept: list[Line] = []
    room = _STREAMING_CHARACTERS
    for line in reversed(lines[-_FOLDED_ROWS:]):
        if len(line.text) > room:
            start = (len(line.text) - room) // 200 * 200  # Rounded, so that the lines do not rewrap each time.
            text = ELLIPSIS + line.text[start:] if start else line.text
            return [Line(line.kind, text, line.marker), *reversed(kept)]
        kept.append(line)
        room -= len(line.text)
    return kept[::-1]


def _draw_step(pane: Pane, entry: Entry, step: Json, key: str) -> None:
    has_warning = any(finding["severity"] == "warning" for finding in step["findings"])
    icon = "CANCEL" if entry.kind == "failed_step" else "ERROR" if has_warning else "CHECKMARK"
    shorter = headlines(step, translated)
    if not is_in_scene(step):
        icon, shorter = "LOOP_BACK", (translated("Undone: {step}", step=form) for form in shorter)
    title = whole = next(shorter)
    while not pane.fits(title, MARKED_LINK_MARGINS) and (form := next(shorter, None)):
        title = form
    is_open = fold(pane, key, title, icon, tooltip=whole[:600])
    if tweaking.is_offered_for(entry) and tweaking.fields:
        tweaking.draw(pane)
        pane.layout.separator(factor=0.5)
    if is_open:
        if not pane.fits(whole, MARKED_LINK_MARGINS):
            pane.text(whole, limit=_FOLDED_ROWS)
        _draw_details(pane, step, key)


def _draw_details(pane: Pane, step: Json, key: str) -> None:
    _draw_objects(pane, step["changes"], key)
    for finding in step["findings"]:
        pane.text(finding["message"], _ICONS[finding["severity"]])
    for path in step.get("picture_files", ()):
        draw_picture(pane, path)
        if Path(path).is_file():
            pane.buttons(Button("wm.path_open", translated("Open Picture"), "IMAGE_DATA", {"filepath": path}))
    _draw_long(pane, f"{key}/code", as_lines(source_of(step["tool"], step["args"]), is_code=True), rows=12)
    buttons = [button("edit_code", "Edit Code", "TEXT", key=key), button("copy", "", "COPYDOWN", key=key)]
    pane.buttons(*buttons)
    if step["status"] == "ok" and step["audit"]["undo_step"]:
        pane.buttons(button("keep_step", "Keep as Button", "BOOKMARKS", key=key))
    sections = {
        "Traceback": step["traceback"],
        "Hints": "\n".join(step["hints"]),
        "Output": step["stdout"],
        "Result": step["result"] is not None and json.dumps(step["result"], ensure_ascii=False),
        "Docs consulted": "\n".join(step.get("docs", ())),
    }
    for name, text in sections.items():
        if text:
            pane.dimmed().say(name)
            _draw_long(pane, f"{key}/{name}", as_lines(text, is_code=name != "Hints"), rows=8)
    pane.layout.separator()


def _draw_objects(pane: Pane, changes: Json, key: str) -> None:
    names = [name for name in (*changes["added"], *changes["modified"]) if ": " not in name or name in bpy.data.objects]
    shown = names if f"{key}/objects" in chat.unfolded else names[:_SHOWN_OBJECTS]
    column = pane.within(pane.layout.column(align=True))
    for name in shown:
        column.link(Button("axiom.select_object", name, "RESTRICT_SELECT_OFF", {"name": name}))
    if len(shown) < len(names):
        pane.link(button("fold", "Show all", "ADD", key=f"{key}/objects"))
