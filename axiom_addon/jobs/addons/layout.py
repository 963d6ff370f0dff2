"""A stand-in for `UILayout`, which exists only while a window draws. It refuses what Blender's own would."""

from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import bpy

from ...bpy_api import remedies
from ...bpy_api import rna as types
from ...inspection.operators import operator_rna

_TYPES: Any = bpy.types
_PLAIN_TYPES: dict[str, Any] = {"STRING": str, "BOOLEAN": int, "INT": int, "FLOAT": (int, float)}
_MAX_WIDGETS = 60


class Drawn:
    """What one panel has drawn."""

    def __init__(self) -> None:
        self.widgets: list[str] = []

    def add(self, widget: str) -> None:
        self.widgets += [widget] if len(self.widgets) < _MAX_WIDGETS else []


def instance_of(kind: Any, layout: "Layout", data: Any = None) -> Any:
    """The `self` for a draw function, since only Blender can make a real one. `data` holds its properties."""

    def member(self: Any, name: str) -> Any:
        if data is not None and name in data.bl_rna.properties:
            return getattr(data, name)
        value = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
        if isinstance(value, FunctionType):
            return MethodType(value, self)
        if isinstance(value, property):
            return value.__get__(self)
        defaults = {"is_popover": False, "bl_idname": kind.bl_rna.identifier, "properties": data}
        return defaults[name] if name in defaults and value is None else getattr(kind, name)

    # With `__class__`, super() takes it for an instance.
    members = {"__module__": "__main__", "__getattr__": member, "__class__": property(lambda _: kind), "layout": layout}
    return type(kind.__name__, (Instance,), members | {"rna_of_data": kind.bl_rna if data is None else data.bl_rna})()


class Instance:
    """The base of what `instance_of` makes."""

    rna_of_data: Any


def _check_value(value: Any, prop: Any, subject: str) -> None:
    if prop.type == "ENUM" and not prop.is_enum_flag:
        valid = prop.enum_items_static.keys()
        if not isinstance(value, str) or (len(valid) > 1 and value not in valid):
            raise TypeError(f"{subject} cannot be {value!r}. {remedies.for_enum(str(value), valid, [prop])}")
    elif prop.type in _PLAIN_TYPES and not getattr(prop, "is_array", False):
        if not (isinstance(value, _PLAIN_TYPES[prop.type]) or (value is None and not prop.is_never_none)):
            raise TypeError(f"{subject} takes {types.describe_type(prop)}, not {type(value).__name__}.")
    elif prop.type == "POINTER" and value is None and prop.is_never_none:
        raise TypeError(f"{subject} cannot be None.")


def _arguments_of(function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    parameters = {item.identifier: item for item in types.inputs_of(function)}
    required, subject = (
        [name for name, item in parameters.items() if item.is_required],
        f"UILayout.{function.identifier}",
    )
    if len(given) > len(required):
        raise TypeError(f"{subject} takes {len(required)} arguments by position. Name the others, as in text=...")
    values = dict(zip(required, given, strict=False)) | named
    for name, value in values.items():
        if name not in parameters:
            advice = remedies.for_keyword(function.identifier, name, list(parameters))
            raise TypeError(f"{subject} has no keyword {name}. {advice}")
        _check_value(value, parameters[name], f"{subject}({name})")
    if missing := [name for name in required if name not in values]:
        raise TypeError(f"{subject} needs {' and '.join(missing)}.")
    return values


class _Settings:
    """Holds what is set on it, if the RNA type has such a property."""

    def __init__(self, rna: Any) -> None:
        vars(self)["_rna"] = rna

    def _property(self, name: str) -> Any:
        if not (prop := self._rna.properties.get(name)):
            raise AttributeError(
                f"{self._rna.identifier} has no attribute {name!r}. {remedies.for_member(self._rna, name)}"
            )
        return prop

    def __getattr__(self, name: str) -> Any:
        prop = self._property(name)
        return _Settings(prop.fixed_type) if prop.type == "POINTER" else getattr(prop, "default", None)

    def __setattr__(self, name: str, value: Any) -> None:
        _check_value(value, self._property(name), f"{self._rna.identifier}.{name}")
        vars(self)[name] = value


class Layout(_Settings):
    def __init__(self, drawn: Drawn) -> None:
        super().__init__(_TYPES.UILayout.bl_rna)
        vars(self)["_drawn"] = drawn

    def __getattr__(self, name: str) -> Any:
        return (
            partial(self._call, function) if (function := self._rna.functions.get(name)) else super().__getattr__(name)
        )

    def _call(self, function: Any, /, *given: Any, **named: Any) -> Any:
        values, name = _arguments_of(function, given, named), function.identifier
        label, operator = values.get("text"), None
        if "operator" in values:
            if not (operator := _operator_named(values["operator"])):
                raise NameError(f"There is no operator {values['operator']!r}, so Blender would draw no button.")
            self._drawn.add(f"button {label or operator.name!r} ({values['operator']})")
        elif "data" in values and "property" in values:
            self._drawn.add(f"field {label or _label_of(values['data'], values['property'])!r}")
        elif name in ("menu", "popover") and not hasattr(_TYPES, target := values.get("menu") or values["panel"]):
            raise NameError(f"There is no {name} {target!r}, so Blender would draw nothing for it.")
        elif label:
            self._drawn.add(f"{name} {label!r}")
        makers: dict[str, Callable[[], Any]] = {
            "UILayout": lambda: Layout(self._drawn),
            "OperatorProperties": lambda: _Settings(operator),
        }
        outputs = [
            makers.get(item.fixed_type.identifier, type(None))() if item.type == "POINTER" else item.default
            for item in function.parameters
            if item.is_output
        ]
        return tuple(outputs) if len(outputs) > 1 else next(iter(outputs), None)


def _operator_named(name: str) -> Any:
    family, _, rest = name.replace("_OT_", ".").partition(".")
    return operator_rna(f"bpy.ops.{family.lower()}.{rest}") if family.isidentifier() and rest.isidentifier() else None


def _label_of(data: Any, name: str) -> str:
    if name.startswith("["):  # A custom property.
        return name
    rna = (
        type(data).rna_of_data
        if issubclass(type(data), Instance)
        else data._rna
        if isinstance(data, _Settings)
        else data.bl_rna
    )
    if not (prop := rna.properties.get(name)):
        advice = remedies.for_member(rna, name)
        raise AttributeError(f"{rna.identifier} has no property {name!r}, so Blender would draw no field. {advice}")
    return str(prop.name)
