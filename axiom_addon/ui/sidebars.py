"""The editors that have an Axiom tab, and how to bring one into view."""

from typing import Any

import bpy

CATEGORY = "Axiom"
# Each editor's type, with the name of the keymap that holds its shortcut.
EDITORS = {
    "VIEW_3D": "3D View",
    "NODE_EDITOR": "Node Editor",
    "IMAGE_EDITOR": "Image Generic",
    "TEXT_EDITOR": "Text Generic",
    "GRAPH_EDITOR": "Graph Editor Generic",
    "DOPESHEET_EDITOR": "Dopesheet Generic",
    "SEQUENCE_EDITOR": "SequencerCommon" if bpy.app.version < (4, 5) else "Video Sequence Editor",
}
_MAX_TRIES_TO_SHOW = 50
# In interface pixels. A lower editor has no room for a reply.
_LEAST_HEIGHT = 250
# The addresses of the sidebars that showed Axiom's tab when they were last drawn.
_with_open_tab: set[int] = set()


def areas() -> list[Any]:
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    return [area for window in windows for area in window.screen.areas if area.type in EDITORS]


def _sidebar_of(area: Any) -> Any:
    return next(region for region in area.regions if region.type == "UI")


def sidebars() -> list[Any]:
    """The 3D views' come first."""
    return [_sidebar_of(area) for area in sorted(areas(), key=lambda area: area.type != "VIEW_3D")]


def note_tab(sidebar: Any, *, is_drawn: bool) -> None:
    """Blender polls the panels of all tabs at each redraw, and then draws those of the open tab."""
    if sidebar:
        (_with_open_tab.add if is_drawn else _with_open_tab.discard)(sidebar.as_pointer())


def is_showing(sidebar: Any) -> bool:
    # Never read `active_panel_category`: that crashes Blender in a sidebar that has only one tab.
    return sidebar.width > 1 and sidebar.as_pointer() in _with_open_tab


def redraw() -> None:
    for sidebar in sidebars():
        sidebar.tag_redraw()


def reveal_tab(wanted: Any = None) -> None:
    """Unless the tab is showing somewhere, opens it in the `wanted` area, or else in the 3D view or the largest."""
    if any(map(is_showing, sidebars())):
        return
    preferences: Any = bpy.context.preferences
    usable = [area for area in areas() if area.ui_type != "TIMELINE"]  # In Blender 5 it has no sidebar.
    if roomy := [area for area in usable if area.height >= _LEAST_HEIGHT * preferences.system.ui_scale] or usable:
        show_tab(max(roomy, key=lambda area: (area == wanted, area.type == "VIEW_3D", area.width * area.height)))


def show_tab(area: Any) -> None:
    address, tries = area.as_pointer(), iter(range(_MAX_TRIES_TO_SHOW))

    def attempt() -> float | None:
        """A sidebar knows its tabs only once it has been drawn, so this may take a few tries."""
        if not (found := next((area for area in areas() if area.as_pointer() == address), None)):
            return None
        if not found.spaces.active.show_region_ui:
            found.spaces.active.show_region_ui = True
        try:
            _sidebar_of(found).active_panel_category = CATEGORY
        except (TypeError, AttributeError):
            return None if next(tries, None) is None else 0.1
        redraw()
        return None

    bpy.app.timers.register(attempt, first_interval=0.1)
