"""The Axiom tab. The prompt stays at the top with the newest exchange under it, since a sidebar cannot auto-scroll."""

from typing import Any

import bpy

from ...core.home import PACKAGE_NAME
from .chat import chat
from .transcript import Exchange
from .widgets import draw_online_switch, draw_text

CATEGORY = "Axiom"
_SHOWN_EXCHANGES = 10
_MAX_ENTRY_CHARACTERS = 4_000
_ICONS = {"step": "CHECKMARK", "failed_step": "LOOP_BACK", "notice": "INFO", "warning": "ERROR", "error": "CANCEL"}


class AXIOM_PT_chat(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = CATEGORY
    bl_label = "Axiom"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(context.window_manager, "axiom_prompt", text="", placeholder="Ask Axiom, then press Enter")
        _draw_buttons(layout)
        if chat.problem:
            draw_text(layout, chat.problem, "ERROR")
        _draw_waiting(layout)
        if chat.session and len(chat.exchanges) > 1 and chat.session.usage.tokens:
            _draw_usage(layout, f"In all: {chat.session.usage.describe()}")
        for exchange in reversed(chat.exchanges[-_SHOWN_EXCHANGES:]):
            _draw_exchange(layout.box(), exchange)
        if not chat.exchanges:
            draw_text(layout, 'Say what you want, such as "add a red sphere at 0, 3, 0". Ctrl+Z takes a step back.')
        if chat.docs_progress:
            layout.progress(text=chat.docs_progress[0], factor=chat.docs_progress[1])


def _draw_buttons(layout: Any) -> None:
    row = layout.row(align=True)
    if chat.is_busy:
        row.operator("axiom.stop", icon="X")
    else:
        row.operator("axiom.send", icon="PLAY")
    row.operator("axiom.new_conversation", text="", icon="FILE_NEW")
    row.operator("preferences.addon_show", text="", icon="PREFERENCES").module = PACKAGE_NAME


def _draw_waiting(layout: Any) -> None:
    if question := chat.session and chat.session.question:
        box = layout.box()
        draw_text(box, question.text, "QUESTION")
        row = box.row(align=True)
        row.operator("axiom.answer", text="Download" if question.is_download else "Allow").yes = True
        row.operator("axiom.answer", text="No").yes = False
        if question.detail:  # Whole, however long: the user must see all that they allow.
            draw_text(box, question.detail)
    elif progress := chat.session and chat.session.progress:
        text, fraction = progress
        if fraction is None:
            draw_text(layout, f"{text}\N{HORIZONTAL ELLIPSIS}", "SORTTIME")
        else:
            layout.progress(text=text, factor=fraction)


def _draw_exchange(box: Any, exchange: Exchange) -> None:
    draw_text(box, _shortened(exchange.prompt), "USER")
    for entry in exchange.entries:
        draw_text(box, _shortened(entry.text), _ICONS.get(entry.kind), alert=entry.kind == "error")
        draw_online_switch(box, entry.text)
    if exchange.usage.tokens:
        _draw_usage(box, exchange.usage.describe())


def _draw_usage(layout: Any, text: str) -> None:
    column = layout.column()
    column.active = False
    draw_text(column, text)


def _shortened(text: str) -> str:
    """Keeps the end, which is where a streaming reply grows."""
    return text if len(text) <= _MAX_ENTRY_CHARACTERS else "\N{HORIZONTAL ELLIPSIS}" + text[-_MAX_ENTRY_CHARACTERS:]
