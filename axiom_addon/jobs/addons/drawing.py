"""Calls each of an add-on's draw functions, in a context like the one that Blender would give it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import bpy

from ...inspection.context import in_area, window_manager
from ...inspection.screen import largest_area
from ...interface.protection import run_read_only
from .layout import Drawn, Layout, instance_of
from .registrations import Registrations, own_classes

_TYPES: Any = bpy.types
_DATA_MEMBERS = {"MESH": "mesh", "CURVE": "curve", "ARMATURE": "armature", "LIGHT": "light", "CAMERA": "camera"}
_TABS_WITHOUT_OBJECT = ("scene", "render", "output", "world", "view_layer", "collection", "tool")


class Drawable(NamedTuple):
    name: str
    # Returns the widgets, or None if Blender would not show it just now.
    draw: Callable[[], list[str] | None]
    place: str = ""


def drawables(registrations: Registrations) -> Iterator[Drawable]:
    for kind in (kind for base in (_TYPES.Panel, _TYPES.Menu, _TYPES.Header) for kind in own_classes(base)):
        functions = [getattr(kind, name, None) for name in ("draw_header", "draw_header_preset", "draw")]
        yield Drawable(kind.__name__, partial(_draw, kind, functions), _place_of(kind))
    for kind, function in registrations.additions():
        yield Drawable(f"{function.__name__} in {kind.__name__}", partial(_draw, kind, [function]))
    for kind in own_classes(_TYPES.Operator):
        if hasattr(kind, "draw") and (data := window_manager().operator_properties_last(kind.bl_idname)):
            yield Drawable(kind.__name__, partial(_draw, kind, [kind.draw], data))
    preferences: Any = bpy.context.preferences
    for kind in own_classes(_TYPES.AddonPreferences):
        if hasattr(kind, "draw"):
            addon = preferences.addons.get(kind.bl_idname)
            yield Drawable(
                kind.__name__, partial(_draw, kind, [kind.draw], addon.preferences) if addon else _unreachable
            )


def _unreachable() -> None:
    raise NameError("Blender finds an extension's preferences only if their bl_idname is __package__.")


def _place_of(kind: Any) -> str:
    if not issubclass(kind, _TYPES.Panel):
        return ""
    spaces = _TYPES.Panel.bl_rna.properties["bl_space_type"].enum_items
    if kind.bl_region_type == "UI":
        within = ["Sidebar", getattr(kind, "bl_category", "Misc")]
    else:
        within = [(getattr(kind, "bl_context", "") or kind.bl_region_type).title()]
    return " > ".join([spaces[kind.bl_space_type].name, *within, getattr(kind, "bl_label", "")])


@contextmanager
def _in_editor_of(kind: Any) -> Iterator[bool]:
    """Yields False where Blender would have no such tab. A second Blender has no window to fill in a tab's data."""
    editor = getattr(kind, "bl_space_type", "VIEW_3D")
    context: Any = bpy.context
    screens = window_manager().windows[:1]
    found = largest_area(editor) or largest_area() or (screens[0], screens[0].screen.areas[0])
    area, earlier = found[1], found[1].type
    if editor != "EMPTY" and editor in _TYPES.Area.bl_rna.properties["type"].enum_items_static and editor != earlier:
        area.type = editor
    try:
        with in_area(*found):
            if editor != "PROPERTIES":
                yield True
                return
            item, scene = context.view_layer.objects.active, context.scene
            members: dict[str, Any] = dict.fromkeys((*_DATA_MEMBERS.values(), "material"))
            members |= {"object": item, "world": scene and scene.world, "material": item and item.active_material}
            members |= {_DATA_MEMBERS[item.type]: item.data} if item and item.type in _DATA_MEMBERS else {}
            with context.temp_override(**members):
                yield bool(item) or getattr(kind, "bl_context", "scene") in _TABS_WITHOUT_OBJECT
    finally:
        if area.type != earlier:
            area.type = earlier


def _draw(kind: Any, functions: list[Any], data: Any = None) -> list[str] | None:
    shown: list[Drawn] = []

    def draw() -> None:
        if not hasattr(kind, "poll") or kind.poll(bpy.context):
            shown.append(drawn := Drawn())
            for function in filter(None, functions):
                function(instance_of(kind, Layout(drawn), data), bpy.context)

    with _in_editor_of(kind) as has_tab:
        if has_tab:
            run_read_only(draw)
    return shown[0].widgets if shown else None
