"""What the panel and the preferences both draw."""

from typing import Any

import bpy

from ...core.network import OFFLINE_ADVICE
from .wrapping import wrap

# In interface pixels: the tab strip, the panel's and a box's padding, and an icon.
_MARGINS = 68
_ICON_WIDTH = 22


def draw_text(layout: Any, text: str, icon: str | None = None, *, alert: bool = False) -> None:
    context: Any = bpy.context
    scale = context.preferences.system.ui_scale
    width = context.region.width - (_MARGINS + (_ICON_WIDTH if icon else 0)) * scale
    column = layout.column(align=True)
    column.scale_y, column.alert = 0.8, alert
    for number, line in enumerate(wrap(text, width, context.preferences.ui_styles[0].widget.points * scale)):
        column.label(text=line, icon=("BLANK1" if number else icon) if icon else "NONE", translate=False)


def draw_online_switch(layout: Any, message: str) -> None:
    """Under a message that asks for it. A command-line flag that turned access off cannot be overruled."""
    if OFFLINE_ADVICE in message and not bpy.app.online_access and not bpy.app.online_access_override:
        preferences: Any = bpy.context.preferences
        layout.prop(preferences.system, "use_online_access", text="Allow Online Access", toggle=True)
