"""The keys that the user's keymap has at this moment. A Blender with no window has loaded none."""

from typing import Any

import bpy

from .places import Place
from .situation import STATE

# A key and a menu item that differ only in these do the same thing.
_INCIDENTAL = ("confirm", "keep_open", "cycle", "release_confirm")


def _is_set(item: Any, name: str) -> bool:
    return name in item.properties.bl_rna.properties and bool(item.properties.is_property_set(name))


def _does_the_same(item: Any, properties: dict[str, Any]) -> bool:
    if item.properties is None or None in properties.values():
        return False
    for prop in item.properties.bl_rna.properties:
        name = prop.identifier
        if name == "rna_type" or name in _INCIDENTAL:
            continue
        if prop.type == "POINTER":  # One of a macro's operators.
            inner = getattr(item.properties, name)
            if inner and any(inner.is_property_set(each) for each in inner.keys() if each not in _INCIDENTAL):  # noqa: SIM118
                return False
        elif name in properties:
            # A key that leaves an enum open may ask which item is meant.
            if getattr(item.properties, name) != properties[name] or (prop.type == "ENUM" and not _is_set(item, name)):
                return False
        elif _is_set(item, name) and (
            prop.type == "ENUM" or getattr(item.properties, name) != getattr(prop, "default", None)
        ):
            return False
    return True


def _is_a_key(item: Any) -> bool:
    return bool(item.active and item.map_type == "KEYBOARD" and item.type != "NONE" and item.value != "RELEASE")


def _key_for(place: Place, idname: str, properties: dict[str, Any]) -> str | None:
    keymaps: Any = bpy.context.window_manager.keyconfigs.user.keymaps  # type: ignore[union-attr]
    modes = [mode for _, mode in place.needs[STATE]]
    for name in place.editor.keymaps(bpy.context.mode if bpy.context.mode in modes else modes[0]):
        for item in getattr(keymaps.get(name), "keymap_items", ()):
            if item.idname == idname and _is_a_key(item) and _does_the_same(item, properties):
                return str(item.to_string())
    return None


def shortcut(place: Place) -> str | None:
    return next(filter(None, (_key_for(place, *call) for call in place.calls)), None)


def menu_shortcut(place: Place) -> str | None:
    """The key that opens the nearest menu on the way, with the rest of the way from there."""
    for position, idname, properties in reversed(place.openers):
        if key := _key_for(place, idname, properties):
            return " > ".join((key, *(words.seen for words in place.path[position + 1 :])))
    return None
