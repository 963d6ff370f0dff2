"""The conversation in a wide pop-up: its requests on the left, and the chosen one in full on the right."""

from typing import Any

import bpy

from .chat import chat
from .commands import FINISHED, command, registered
from .widgets import Button, Pane, button, translated

# In interface pixels.
_MAX_WIDTH, _LIST_WIDTH, _MARGINS = 1_000, 210, 24
_LISTED = 15
_chosen = 0


def _width(context: Any) -> int:
    return min(_MAX_WIDTH, int(context.window.width / context.preferences.system.ui_scale * 0.85))


@registered
class AXIOM_OT_large_view(bpy.types.Operator):
    """Read this conversation in a large view"""

    bl_idname = "axiom.large_view"
    bl_label = "Large View"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Any, event: Any) -> Any:
        read_request(len(chat.exchanges) - 1)
        # A plain pop-up would close as soon as the pointer left it.
        title = chat.conversation.title if chat.exchanges else ""
        return context.window_manager.invoke_props_dialog(self, width=_width(context), title=title, translate=False)

    def draw(self, context: Any) -> None:
        from .exchange_view import draw_exchange

        layout: Any = self.layout
        if not chat.exchanges:
            return
        width, chosen = _width(context), min(_chosen, len(chat.exchanges) - 1)
        columns = layout.column()
        if len(chat.exchanges) > 1:
            columns = columns.split(factor=_LIST_WIDTH / width)
            _draw_list(Pane.of(columns.column(align=True), _LIST_WIDTH - _MARGINS), chosen)
            width -= _LIST_WIDTH
        draw_exchange(Pane.of(columns.column(), width - _MARGINS).box(), chosen, is_whole=True)
        layout.row().template_popup_confirm("", cancel_text=translated("Back to Work"), cancel_default=True)

    def execute(self, context: Any) -> set[Any]:
        return FINISHED


def _draw_list(pane: Pane, chosen: int) -> None:
    end = len(chat.exchanges) - (len(chat.exchanges) - 1 - chosen) // _LISTED * _LISTED
    if (start := max(end - _LISTED, 0)) > 0:
        pane.buttons(button("read_request", "Older", "TRIA_UP", number=start - 1))
    for number in range(start, end):
        line = Button("axiom.read_request", pane.elided(chat.exchanges[number].prompt), "NONE", {"number": number})
        line.draw(pane.layout, depress=number == chosen)
    if end < len(chat.exchanges):
        pane.buttons(button("read_request", "Newer", "TRIA_DOWN", number=end))


@command("Read Request")
def read_request(number: int) -> None:
    """Show this request"""
    global _chosen
    _chosen = number
