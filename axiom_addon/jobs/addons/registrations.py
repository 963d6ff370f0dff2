"""What an add-on has added to Blender, and so what it leaves behind if it is still there after unregistering."""

from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ....safety.guard import is_script_made
from ...inspection.context import window_manager

_TYPES: Any = bpy.types


def registered_classes(is_wanted: Callable[[type], bool], base: Any = _TYPES.bpy_struct) -> list[Any]:
    found, pending = [], [base]
    for kind in pending:
        pending += type.__subclasses__(kind)
        if is_wanted(kind) and kind.is_registered and kind not in found:
            found.append(kind)
    return found


def own_classes(base: Any = _TYPES.bpy_struct) -> list[Any]:
    return registered_classes(is_script_made, base)


def own_operators() -> dict[str, Any]:
    return {kind.bl_idname: kind for base in (_TYPES.Operator, _TYPES.Macro) for kind in own_classes(base)}


def _handlers() -> Iterator[tuple[str, Any]]:
    for name in dir(bpy.app.handlers):
        if isinstance(functions := getattr(bpy.app.handlers, name), list):
            yield from ((name, function) for function in functions)


def _shortcuts() -> list[str]:
    keymaps = configuration.keymaps if (configuration := window_manager().keyconfigs.addon) else ()
    return [
        f"{item.to_string()} for {item.idname} in {keymap.name}" for keymap in keymaps for item in keymap.keymap_items
    ]


def _name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "function"))


class Registrations:
    def __init__(self) -> None:
        # Blender's own menus, panels and headers that the add-on has reached for.
        self.extended: set[Any] = set()
        self.driver_namespace: dict[str, Any] = {}
        self._members: dict[tuple[Any, str], Any] = {}
        self._timers: list[Any] = []
        self._draw_handlers: dict[object, str] = {}
        self._handlers_before, self._shortcuts_before = list(_handlers()), _shortcuts()
        self._types_before = set(dir(_TYPES))

    def note_member(self, owner: Any, name: str) -> None:
        self._members.setdefault((owner, name), vars(owner).get(name))

    def noting_timer(self, register: Callable[..., None]) -> Callable[..., None]:
        def noted(function: Any, **options: Any) -> None:
            register(function, **options)
            self._timers.append(function)

        return noted

    def draw_handler_functions(self, space: Any) -> dict[str, Callable[..., Any]]:
        def draw_handler_add(function: Any, *arguments: Any) -> object:
            self._draw_handlers[handle := space.draw_handler_add(function, *arguments)] = _name_of(function)
            return handle

        def draw_handler_remove(handle: object, region_type: str) -> None:
            space.draw_handler_remove(handle, region_type)
            self._draw_handlers.pop(handle, None)

        return {"draw_handler_add": draw_handler_add, "draw_handler_remove": draw_handler_remove}

    def additions(self) -> list[tuple[Any, Any]]:
        """Each of Blender's own menus and panels, with a function that the add-on has added to it."""
        kinds = sorted((kind for kind in self.extended if not is_script_made(kind)), key=lambda kind: kind.__name__)
        added = ((kind, function) for kind in kinds for function in getattr(kind.draw, "_draw_funcs", ()))
        return [(kind, function) for kind, function in added if is_script_made(function)]

    def replaced_classes(self) -> list[str]:
        """Blender's own classes whose place the add-on has taken."""
        return sorted(self._types_before.intersection(kind.bl_rna.identifier for kind in own_classes()))

    def callbacks(self) -> list[str]:
        """What Blender calls by itself, and only some of which a test can set off."""
        handlers = (pair for pair in _handlers() if pair not in self._handlers_before)
        return [
            *(f"the {name} handler {_name_of(function)}" for name, function in handlers),
            *(f"the timer {_name_of(function)}" for function in self._timers if bpy.app.timers.is_registered(function)),
            *(f"the draw handler {name}" for name in self._draw_handlers.values()),
        ]

    def everything(self) -> list[str]:
        members = (key for key, before in self._members.items() if vars(key[0]).get(key[1]) is not before)
        return [
            *(f"the class {kind.__name__}" for kind in own_classes()),
            *(f"the property {owner.__name__}.{name}" for owner, name in members),
            *(f"{_name_of(function)} in {kind.__name__}" for kind, function in self.additions()),
            *(f"the shortcut {text}" for text in _shortcuts() if text not in self._shortcuts_before),
            *(f"the driver function {name}" for name in self.driver_namespace),
            *self.callbacks(),
        ]
