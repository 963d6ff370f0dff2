"""Turns functions into Blender operators. None has the UNDO option, since only steps belong in the undo history."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import bpy
from bpy.app.translations import pgettext_tip

from .chat import chat

Function = TypeVar("Function", bound=Callable[..., None])
FINISHED: set[Any] = {"FINISHED"}
_HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}
_PROPERTIES: dict[type, Any] = {
    str: bpy.props.StringProperty,
    int: bpy.props.IntProperty,
    bool: bpy.props.BoolProperty,
}
_BUSY_POLL_SECONDS = 0.1

CLASSES: list[type] = []


def command(label: str) -> Callable[[Function], Function]:
    """The function becomes `axiom.NAME`, with its parameters as properties. An AxiomError shows in the panel."""

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters
        kinds = {"tooltip": str} | {name: parameter.annotation for name, parameter in parameters.items()}

        def execute(self: Any, context: Any) -> set[Any]:
            chat.problem = ""
            with chat.reporting():
                function(**{name: getattr(self, name) for name in parameters})
            return FINISHED

        def description(cls: Any, context: Any, properties: Any) -> str:
            return str(properties.tooltip or pgettext_tip(function.__doc__))

        members = {
            "bl_idname": f"axiom.{function.__name__}",
            "bl_label": label,
            "bl_options": {"INTERNAL"},
            "__annotations__": {name: _PROPERTIES[kind](options=_HIDDEN) for name, kind in kinds.items()},
            "execute": execute,
            "description": classmethod(description),
        }
        CLASSES.append(type(f"AXIOM_OT_{function.__name__}", (bpy.types.Operator,), members))
        return function

    return register


def soon(work: Callable[[], None]) -> None:
    """Runs `work` from a timer, once the user is idle. Undo must not free data during a click or a transform."""
    from ..inspection.context import user_activity

    def attempt() -> float | None:
        if user_activity():
            return _BUSY_POLL_SECONDS
        with chat.reporting():
            work()
        return None

    bpy.app.timers.register(attempt)


def registered(cls: Any) -> Any:
    CLASSES.append(cls)
    return cls
