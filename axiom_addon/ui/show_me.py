"""Show Me: opens the menu, tab or popover that holds a place. It changes no data, selection or mode."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ..inspection.context import in_area
from ..interface.target import Target

# Long enough for Blender to draw an editor that has just changed.
_DRAW_SECONDS = 0.15
_MAX_DRAWS = 20
_timer: Callable[[], float | None] | None = None
# The window that was opened for an editor that was not on screen. It serves for the next such editor too.
_own_window = 0

blender: Any = bpy


def show(place: Json) -> None:
    """Raises what can be known at once. What Blender tells only after a redraw appears in a pop-up."""
    global _timer
    target = Target.of(place)
    target.classes()
    target.check_scene()
    if bpy.app.background:
        raise AxiomError("This Blender has no window to show it in.")
    if (found := _editor_on_screen(target)) and target.editor.area_type != "PROPERTIES":
        _check_editor(target, *found)
    steps = _steps(target)

    def advance() -> float | None:
        try:
            return next(steps, None)
        except AxiomError as error:
            _say(_window(), str(error))
            return None

    if _timer and bpy.app.timers.is_registered(_timer):
        bpy.app.timers.unregister(_timer)
    _timer = advance
    # A menu opens under the pointer, where the second click of a double click would run an item.
    bpy.app.timers.register(
        advance, first_interval=blender.context.preferences.inputs.mouse_double_click_time / 1000 + 0.2
    )


def _window() -> Any:
    return blender.context.window or blender.context.window_manager.windows[0]


def _editor_on_screen(target: Target) -> tuple[Any, Any] | None:
    """The best area of the place's editor, with its window. The top bar's menus work over any area."""
    areas = [
        (window, area)
        for window in blender.context.window_manager.windows
        for area in window.screen.areas
        if target.editor.ui_type in ("TOPBAR", area.ui_type) and not getattr(area.spaces.active, "pin_id", None)
    ]
    return max(
        areas, key=lambda pair: (target.suits(pair[1].spaces.active), pair[1].width * pair[1].height), default=None
    )


def _region(area: Any, kind: str) -> Any:
    return next((region for region in area.regions if region.type == kind), None)


def _check_editor(target: Target, window: Any, area: Any) -> None:
    def is_shown(kind: Any) -> bool:
        with suppress(Exception):  # Blender too takes a poll that fails for a no.
            return not hasattr(kind, "poll") or bool(kind.poll(blender.context))
        return False

    with in_area(window, area):
        kinds = target.classes()
        if area.type == "SEQUENCE_EDITOR" and not getattr(window.workspace, "sequencer_scene", True):
            raise target.lacking("a scene in the Video Sequencer")
        if not target.suits(area.spaces.active) or (kinds and not any(map(is_shown, kinds))):
            raise target.lacking()


def _open_editor(target: Target) -> None:
    """Uses another window, which leaves the artist's layout as it is. Another workspace could change the mode."""
    global _own_window
    windows = blender.context.window_manager.windows
    with in_area(_window(), _window().screen.areas[0]):
        if target.editor.ui_type == "PREFERENCES":
            blender.ops.screen.userpref_show("INVOKE_DEFAULT")
            return
        if not (
            window := next((w for w in windows if w.as_pointer() == _own_window and len(w.screen.areas) == 1), None)
        ):
            blender.ops.wm.window_new()
            window = windows[-1]
    _own_window, area = window.as_pointer(), window.screen.areas[0]
    with in_area(window, area):
        area.ui_type = target.editor.ui_type
        for name, values in target.space.items():
            # The Image Editor's Paint mode would bring a brush into the file.
            if isinstance(getattr(area.spaces.active, name, None), str) and "PAINT" not in values:
                with suppress(AttributeError, IndexError, TypeError):
                    setattr(area.spaces.active, name, values[0])


def _editor(target: Target) -> tuple[Any, Any]:
    """Looked up again after each pause, in which the artist may have closed it."""
    if not (found := _editor_on_screen(target)):
        raise AxiomError(f"{target} is in an editor that is not on screen: {target.editor.name}.")
    return found


def _steps(target: Target) -> Iterator[float]:
    """Yields the seconds to wait."""
    if not _editor_on_screen(target):
        _open_editor(target)
        yield 3 * _DRAW_SECONDS
    if target.tab:
        yield from _switch_tab(target)
    window, area = _editor(target)
    _check_editor(target, window, area)
    with in_area(window, area):
        if target.choices or target.menu:
            _open_menu(target)
        elif target.popover:
            blender.ops.wm.call_panel(name=target.popover, keep_open=True)
    if not (target.choices or target.menu or target.popover or target.tab):
        yield from _point_at_bar(target)


def _draw_items(target: Target, layout: Any) -> None:
    if target.catalogs:
        # Unless this is drawn first, the menu reads a list of assets that may have been freed, and Blender crashes.
        unseen = layout.column()
        unseen.enabled, unseen.scale_y = False, 1e-4
        unseen.menu_contents(target.catalogs)
    if target.choices:
        layout.operator_enum(*target.choices[:2])
    else:
        layout.menu_contents(target.menu)


def _open_menu(target: Target) -> None:
    def draw(menu: Any, _: Any) -> None:
        menu.layout.operator_context = "INVOKE_REGION_WIN"  # As in a header's menus.
        _draw_items(target, menu.layout)

    blender.context.window_manager.popup_menu(draw, title=str(target))


def _switch_tab(target: Target) -> Iterator[float]:
    if target.editor.area_type == "PROPERTIES":
        yield from _switch_properties(target)
    elif target.editor.area_type == "PREFERENCES":
        try:
            blender.context.preferences.active_section = target.tab
        except TypeError:
            raise target.lacking() from None
        _editor(target)[1].tag_redraw()
    else:
        yield from _switch_sidebar(target)
    yield _DRAW_SECONDS


def _switch_properties(target: Target) -> Iterator[float]:
    def switch(search: str) -> None:
        space = _editor(target)[1].spaces.active
        try:
            space.context = target.tab
        except TypeError:
            raise target.lacking() from None
        space.search_filter = search

    switch("")
    yield _DRAW_SECONDS
    if target.kind != "panel" or target.entry:
        return
    _check_editor(target, *_editor(target))
    # The search opens the panel and lights up the setting. It finds labels, and a letter such as X is in too many.
    switch(next((word for word in reversed(target.path[1:]) if word not in target.icons and word not in "XYZW"), ""))
    yield 2 * _DRAW_SECONDS
    if _editor(target)[1].spaces.active.context != target.tab:  # The search left a tab in which it found nothing.
        switch("")
        raise target.lacking()


def _reveal(target: Target, kind: str) -> Any:
    window, area = _editor(target)
    name = "show_region_toolbar" if kind == "TOOLS" else f"show_region_{kind.lower()}"
    if not getattr(area.spaces.active, name, True):
        with in_area(window, area):
            setattr(area.spaces.active, name, True)
    return _region(area, kind)


def _switch_sidebar(target: Target) -> Iterator[float]:
    # A sidebar knows its tabs only once it has been drawn.
    for _ in range(_MAX_DRAWS):
        region = _reveal(target, "TOOLS" if target.kind == "toolbar" else "UI")
        with suppress(AttributeError, TypeError):
            region.active_panel_category = target.tab
            region.tag_redraw()
            return
        yield _DRAW_SECONDS
    raise target.lacking()


def _point_at_bar(target: Target) -> Iterator[float]:
    """Blender cannot light up a button, so the pointer goes to the bar that has it, with a note."""
    kind = "TOOLS" if target.kind == "toolbar" else target.region or "HEADER"
    if target.editor.ui_type == "TOPBAR":
        window = _editor(target)[0]
        window.cursor_warp(window.width * 3 // 4, window.height - 40)
    else:
        _reveal(target, kind)
        yield _DRAW_SECONDS
        window, area = _editor(target)
        region = _region(area, kind) or area
        window.cursor_warp(region.x + region.width // 2, region.y + region.height // 2)
    yield _DRAW_SECONDS
    _say(_editor(target)[0], f"{target} is in this bar. Rest the pointer on an icon to see its name.")


def _say(window: Any, sentence: str) -> None:
    def draw(menu: Any, _: Any) -> None:
        menu.layout.label(text=sentence, translate=False)

    with in_area(window, None):
        blender.context.window_manager.popup_menu(draw, title="Show Me", icon="INFO")
