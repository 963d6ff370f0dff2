"""What RNA says about a type's members, as plain values: RNA's own objects die with the add-on that made them."""

import functools
from dataclasses import dataclass
from typing import Any

import bpy

from ..inspection.operators import operator_rna


@dataclass(frozen=True, eq=False)
class Member:
    # The type that declares it.
    owner: str
    identifier: str
    kind: str
    name: str
    description: str
    translation_context: str
    is_readonly: bool
    # The values that it can have, with the usual one first. For a pointer, whether it is set.
    options: tuple[Any, ...]
    # An enum's name and description for each identifier.
    items: dict[str, tuple[str, str]]
    # The class that it points to or holds, and a collection's own class.
    target: Any = None
    collection: Any = None

    @functools.cached_property
    def key(self) -> str:
        return f"{self.owner}.{self.identifier}"


def _options(prop: Any, items: dict[str, tuple[str, str]]) -> tuple[Any, ...]:
    if prop.type == "POINTER":
        return (True,) if prop.is_never_none else (True, False)
    if prop.type == "ENUM":
        if prop.is_enum_flag:
            return (frozenset(items),)
        # Blender logs a warning when asked for the default of a list that it makes on demand.
        default = prop.default if len(items) > 1 and prop.enum_items and prop.identifier != "working_space" else None
        return tuple(sorted(items, key=lambda value: value != default)) or ("NONE",)
    if getattr(prop, "is_array", False):
        return (tuple(prop.default_array),)
    return (prop.default, not prop.default) if prop.type == "BOOLEAN" else (getattr(prop, "default", None),)


def described(prop: Any, owner: str, *, has_value: bool = True) -> Member:
    listed = (prop.enum_items_static or prop.enum_items) if prop.type == "ENUM" else ()
    items = {item.identifier: (item.name, item.description) for item in listed if item.identifier}
    target, collection = (found and type(found) for found in (getattr(prop, "fixed_type", None), prop.srna))
    texts = (prop.name, prop.description, prop.translation_context)
    options = _options(prop, items) if has_value else ()
    return Member(owner, prop.identifier, prop.type, *texts, prop.is_readonly, options, items, target, collection)


def subclasses(kind: Any) -> list[Any]:
    return [found for child in kind.__subclasses__() for found in (child, *subclasses(child))]


@functools.cache
def _names(kind: Any) -> frozenset[str]:
    return frozenset(kind.bl_rna.properties.keys()) if "bl_rna" in vars(kind) else frozenset()


def _has_function(kind: Any, name: str) -> bool:
    return name in vars(kind) or ("bl_rna" in vars(kind) and name in kind.bl_rna.functions)


@functools.cache
def class_with(kind: Any, name: str) -> Any:
    """The class, or else its only branch that has the attribute: a Light with a `spot_size` is a SpotLight."""
    if name in _names(kind) or hasattr(kind, name) or _has_function(kind, name):
        return kind
    if kind is bpy.types.ID:
        return None
    return next((child for child in subclasses(kind) if name in _names(child) or _has_function(child, name)), None)


@functools.cache
def member(kind: Any, name: str) -> Member | None:
    if not (kind := class_with(kind, name)) or name not in _names(kind):
        return None
    owner = struct = kind.bl_rna
    while owner.base and name in owner.base.properties:
        owner = owner.base
    return described(struct.properties[name], owner.identifier)


@functools.cache
def results(kind: Any, name: str) -> tuple[Member, ...] | None:
    """What one of the type's functions returns, or None if it has no such function."""
    if not (kind := class_with(kind, name)) or (function := kind.bl_rna.functions.get(name)) is None:
        return None
    return tuple(described(found, name) for found in function.parameters if found.is_output)


@dataclass(frozen=True)
class Operator:
    name: str
    description: str
    translation_context: str
    properties: dict[str, Member]


@functools.cache
def operator(idname: str) -> Operator | None:
    if not (struct := operator_rna(idname)):
        return None
    enums = {
        prop.identifier: described(prop, idname, has_value=False) for prop in struct.properties if prop.type == "ENUM"
    }
    return Operator(struct.name, struct.description, struct.translation_context, enums)


def forget() -> None:
    for cached in (_names, class_with, member, results, operator):
        cached.cache_clear()
