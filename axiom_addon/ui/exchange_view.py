"""Draws one exchange: a prompt, with the replies and steps that followed it."""

import json
from pathlib import Path

import bpy

from ...core.report import Json
from ...transcript.entries import Entry, Exchange
from ...transcript.headlines import headlines
from ...transcript.plans import plan_of
from ...transcript.prose import plain_lines
from ...transcript.step_source import source_of
from .chat import chat
from .pictures import draw_picture
from .replies import FOLDED_ROWS, UNFOLDED_ROWS, draw_code, draw_places, draw_reply, draw_show_all, draw_task
from .reverting import can_restore
from .tables import draw_table
from .tweaking import tweaking
from .undo_state import is_in_scene, steps_in_scene
from .widgets import MARKED_LINK_MARGINS, Button, Pane, as_lines, button, translated

# A sidebar cannot be scrolled for the user, so these keep the newest reply near its top.
_SHOWN_ENTRIES, _PROMPT_ROWS = 5, 3
_SHOWN_OBJECTS, _SHOWN_FILES = 12, 6
_FILE_STATES = {
    "changed": "Changed",
    "unchanged": "Unchanged",
    "failed": "Failed",
    "passed": "Passed",
    "has_problems": "Has problems",
}
_THUMBNAIL_UNITS = 6
_ICONS = {"notice": "INFO", "warning": "ERROR", "error": "CANCEL", "info": "INFO"}


def fold(pane: Pane, key: str, text: str, icon: str = "", *, tooltip: str = "") -> bool:
    """One line that opens and closes. Returns whether it is open."""
    is_open = key in chat.unfolded
    arrow = "DOWNARROW_HLT" if is_open else "RIGHTARROW"
    pane.link(Button("axiom.fold", text, icon or arrow, {"key": key, "tooltip": tooltip}), mark=arrow if icon else "")
    return is_open


def _draw_long(pane: Pane, key: str, text: str, icon: str = "", rows: int = FOLDED_ROWS) -> None:
    has_more = pane.text(text, icon, limit=UNFOLDED_ROWS if key in chat.unfolded else rows)
    draw_show_all(pane, key, has_more=has_more)


def _draw_long_code(pane: Pane, key: str, code: str, rows: int) -> None:
    lines = list(as_lines(code, is_code=True))
    draw_show_all(pane, key, has_more=draw_code(pane, key, lines, UNFOLDED_ROWS if key in chat.unfolded else rows))


def draw_exchange(pane: Pane, number: int, *, is_whole: bool = False) -> None:
    """Unless it `is_whole`, all that is long is folded, except the conversation's newest reply."""
    exchange = chat.exchanges[number]
    entries, icon = exchange.entries, "PLAY" if exchange.is_direct else "USER"
    _draw_long(pane, f"{number}/prompt", exchange.prompt, icon, FOLDED_ROWS if is_whole else _PROMPT_ROWS)
    if exchange.subject.details and exchange.subject.label:
        pane.dimmed().one_line(exchange.subject.label, "BLANK1")
    if exchange.attachments and fold(pane, f"{number}/pictures", translated("Pictures")):
        for path in exchange.attachments:
            draw_picture(pane, path)
    pane.layout.separator(factor=0.5)
    is_gone = bool(exchange.changing_steps) and not steps_in_scene(exchange)
    body, plan = pane.dimmed() if is_gone else pane, plan_of(entries)
    if plan.items:
        box = body.box()
        for item, is_done in plan.items.items():
            draw_task(box, item, is_done=is_done)
    listed = [place for place in range(len(entries)) if place not in plan.whole_replies]
    older = [] if is_whole else [place for place in listed if entries[place].kind != "warning"][:-_SHOWN_ENTRIES]
    is_folded = len(older) > 1 and not fold(body, f"{number}/earlier", translated("{count} earlier", count=len(older)))
    places = [place for entry in entries if entry.step for place in entry.step.get("places", ())]
    newest = _last_reply(exchange) if number == len(chat.exchanges) - 1 else None
    for place in listed:
        entry = entries[place]
        is_old = is_folded and place <= older[-1]
        is_shown = not is_old or place == newest or entry.kind == "prompt" or tweaking.is_offered_for(entry)
        if is_shown and entry.kind == "reply":
            in_plan = {text for source, text in plan.lines if source == place}
            draw_reply(body, entry.text, f"{number}/{place}", places, in_plan, is_whole=is_whole or place == newest)
        elif is_shown and not (is_gone and entry.kind == "warning"):
            draw_entry(body, entry, f"{number}/{place}")
    if exchange.status:
        _draw_ending(pane, exchange, number, is_gone=is_gone)


def _last_reply(exchange: Exchange) -> int | None:
    return max((place for place, entry in enumerate(exchange.entries) if entry.kind == "reply"), default=None)


def _draw_ending(pane: Pane, exchange: Exchange, number: int, *, is_gone: bool) -> None:
    if is_gone:
        pane.dimmed().say("Reverted" if exchange.is_reverted else "Not saved in this file", "LOOP_BACK")
    if exchange.usage.tokens and number < len(chat.exchanges) - 1:
        pane.dimmed().text(f"{exchange.model}: {exchange.usage.describe(translated)}")
    buttons = []
    if can_restore(number):
        buttons.append(button("restore_request", "Restore Request", "LOOP_FORWARDS", number=number))
    if exchange.changing_steps and not is_gone:
        buttons.append(button("revert_request", "Revert Request", "LOOP_BACK", number=number))
    if number == len(chat.exchanges) - 1 and not exchange.is_direct:
        buttons += [button("retry", "", "FILE_REFRESH"), button("edit_request", "", "GREASEPENCIL")]
        if len(buttons) == 2:
            buttons = [button("retry", "Retry", "FILE_REFRESH"), button("edit_request", "Edit", "GREASEPENCIL")]
    if pane.is_in_pop_up:  # It would go on showing the request as it was.
        buttons.clear()
    if (reply := _last_reply(exchange)) is not None:
        buttons.append(button("copy", "", "COPYDOWN", key=f"{number}/{reply}"))
    if buttons and not chat.is_busy:
        pane.layout.separator(factor=0.5)
        pane.buttons(*buttons)


def draw_entry(pane: Pane, entry: Entry, key: str) -> None:
    if entry.step:
        _draw_step(pane, entry, entry.step, key)
    elif entry.kind == "reply":
        draw_reply(pane, entry.text, key)
    elif entry.kind == "reasoning":
        if fold(pane, key, translated("Reasoning")):
            _draw_long(
                pane.dimmed(), f"{key}/all", "\n".join(line.marker + line.text for line in plain_lines(entry.text))
            )
    elif entry.kind == "prompt":
        _draw_long(pane, key, entry.text, "USER", _PROMPT_ROWS)
    else:
        pane.text(translated(entry.text), _ICONS[entry.kind], alert=entry.kind == "error", limit=FOLDED_ROWS)
        pane.online_switch(entry.text)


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
    # A pop-up is not redrawn when the fields are withdrawn, and would go on pointing at freed memory.
    if tweaking.is_offered_for(entry) and tweaking.widgets.fields and not pane.is_in_pop_up:
        tweaking.widgets.draw(pane)
        pane.layout.separator(factor=0.5)
    if difference := step.get("difference"):
        _draw_long_code(pane, f"{key}/difference", difference, rows=12)
    if batch := step.get("batch"):
        _draw_batch(pane, batch, f"{key}/batch")
    if is_open:
        if not pane.fits(whole, MARKED_LINK_MARGINS):
            pane.text(whole, limit=FOLDED_ROWS)
        _draw_details(pane, step, key)
    elif (pictures := step.get("picture_files")) and Path(pictures[0]).is_file():
        draw_picture(pane, pictures[0], _THUMBNAIL_UNITS)


def _draw_batch(pane: Pane, batch: Json, key: str) -> None:
    rows = [[name, translated(_FILE_STATES.get(status, status))] for name, status, _ in batch["rows"]]
    shown = rows if key in chat.unfolded else rows[:_SHOWN_FILES]
    draw_table(pane, [[translated("File"), translated("Result")], *shown], UNFOLDED_ROWS)
    draw_show_all(pane, key, has_more=len(shown) < len(rows))
    if (rest := batch["file_count"] - len(rows)) > 0:
        pane.count_of_rest(rest)
    for name, status, summary in batch["rows"][: len(shown)]:
        if status == "failed":
            pane.text(f"{name}: {summary}", "CANCEL", limit=4)
    folder = str(Path(batch["report"]).parent)
    pane.buttons(Button("wm.path_open", translated("Open Folder"), "FILE_FOLDER", {"filepath": folder}))


def _draw_details(pane: Pane, step: Json, key: str) -> None:
    _draw_objects(pane, step["changes"], key)
    for finding in step["findings"]:
        pane.text(finding["message"], _ICONS[finding["severity"]])
    for path in step.get("picture_files", ()):
        draw_picture(pane, path)
        if Path(path).is_file():
            pane.buttons(Button("wm.path_open", translated("Open Picture"), "IMAGE_DATA", {"filepath": path}))
    draw_places(pane, step.get("places", ()))
    _draw_long_code(pane, f"{key}/code", source_of(step["tool"], step["args"]), rows=12)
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
            _draw_long(pane if name == "Hints" else pane.box(), f"{key}/{name}", text, rows=8)
    pane.layout.separator()


def _draw_objects(pane: Pane, changes: Json, key: str) -> None:
    names = [name for name in (*changes["added"], *changes["modified"]) if ": " not in name or name in bpy.data.objects]
    shown = names if f"{key}/objects" in chat.unfolded else names[:_SHOWN_OBJECTS]
    column = pane.within(pane.layout.column(align=True))
    for name in shown:
        column.link(Button("axiom.select_object", name, "RESTRICT_SELECT_OFF", {"name": name}))
    if len(shown) < len(names):
        pane.link(button("fold", "Show all", "ADD", key=f"{key}/objects"))
