"""Queries on RNA, which is Blender's own description of its types."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import bpy

_MAX_ENUM_ITEMS = 80
_UNLIMITED = 1e9


def lineage(rna: Any) -> Iterator[str]:
    while rna:
        yield rna.identifier
        rna = rna.base


def all_members(rna: Any) -> set[str]:
    """Returns all of a type's members: inherited, Python and C ones too. Add-ons add members, so this is not cached."""
    kind = getattr(bpy.types, rna.identifier, bpy.types.bpy_struct)
    return {*rna.properties.keys(), *rna.functions.keys(), *dir(kind)}


def has_member(rna: Any, name: str) -> bool:
    kind = getattr(bpy.types, rna.identifier, bpy.types.bpy_struct)
    return name in rna.properties or name in rna.functions or hasattr(kind, name)


@functools.cache
def _subtype_names() -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in dir(bpy.types):
        for base in list(lineage(getattr(getattr(bpy.types, name, None), "bl_rna", None)))[1:]:
            names.setdefault(base, []).append(name)
    return names


def subtypes(rna: Any) -> list[Any]:
    kinds = (getattr(bpy.types, name, None) for name in _subtype_names().get(rna.identifier, ()))
    return [kind.bl_rna for kind in kinds if kind]


def operator_names() -> list[str]:
    return [f"{family}.{name}" for family in dir(bpy.ops) for name in dir(getattr(bpy.ops, family))]


def node_rna(name: str) -> Any:
    return bpy.types.Node.bl_rna_get_subclass(name) if name.isidentifier() else None


def keywords_of(operator: Any) -> list[Any]:
    return [prop for prop in operator.properties if prop.identifier != "rna_type"]


def inputs_of(function: Any) -> list[Any]:
    return [parameter for parameter in function.parameters if not parameter.is_output]


def fixed_length(prop: Any) -> int:
    """Returns how many values a flat array must be given, or 0 if that is not certain.

    RNA does not say which arrays vary in length. Such a parameter reports 1, and such a property 0 or a usual length.
    """
    if not getattr(prop, "is_array", False) or prop.array_dimensions[1] or prop.array_length == 1:
        return 0
    if prop.type == "INT" and prop.subtype in ("NONE", "UNSIGNED"):  # Indices, such as a face's vertices.
        return 0
    # A vector node has as many values as its dimensions say, and so have some vector sockets.
    if prop.identifier in ("vector", "default_value") and "COLOR" not in prop.subtype:
        return 0
    return int(prop.array_length)


def refused_enum(message: str) -> tuple[str, list[str]] | None:
    """Reads Blender's error for a wrong enum value. Returns that value, and those that it would take."""
    found = re.search(r"""(?:enum "|')([^"']*)["'] not found in \((.*)\)""", message)
    return (found[1], re.findall(r"'([^']*)'", found[2])) if found else None


def available_values(owner: Any, name: str) -> list[str]:
    """Returns what an enum takes just now. Blender lists that only in its error for a wrong value."""
    try:
        setattr(owner, name, "?")
    except (TypeError, AttributeError) as error:
        if refused := refused_enum(str(error)):
            return refused[1]
    return []


def signature(function: Any) -> str:
    names = (item.identifier if item.is_required else f"{item.identifier}=..." for item in inputs_of(function))
    return f"{function.identifier}({', '.join(names)})"


def describe_type(prop: Any) -> str:
    """Describes a property's type, with its choices, default and range."""
    text: str
    if prop.type == "POINTER":
        text = prop.fixed_type.identifier
    elif prop.type == "COLLECTION":
        text = f"collection of {prop.fixed_type.identifier}" + (f" ({prop.srna.identifier})" if prop.srna else "")
    elif prop.type == "ENUM":
        choices = prop.enum_items_static.keys()
        listed = ", ".join(choices[:_MAX_ENUM_ITEMS]) + (", ..." if len(choices) > _MAX_ENUM_ITEMS else "")
        text = ("set of " if prop.is_enum_flag else "enum ") + (listed or "that depends on the context")
        # Blender prints a warning when it is asked for the default of an enum whose items are made on demand.
        has_static_default = any(item.value == 0 for item in prop.enum_items_static)
        if not prop.is_enum_flag and not prop.is_readonly and has_static_default and prop.default:
            text += f"; default {prop.default}"
    else:
        text = {"BOOLEAN": "bool", "STRING": "str"}.get(prop.type, prop.type.lower())
        if getattr(prop, "is_array", False):
            text += f"[{prop.array_length if prop.array_length > 1 else ''}]"
            if 1 < prop.array_length <= 4 and not prop.is_readonly:
                text += f", default ({', '.join(f'{value:g}' for value in prop.default_array)})"
        elif prop.type != "STRING" and not prop.is_readonly:
            text += f", default {prop.default:g}" if prop.type == "FLOAT" else f", default {prop.default}"
        if prop.type in ("INT", "FLOAT") and prop.hard_min > -_UNLIMITED:
            text += (
                f", {prop.hard_min:g} to {prop.hard_max:g}"
                if prop.hard_max < _UNLIMITED
                else f", from {prop.hard_min:g}"
            )
        if prop.unit == "ROTATION":
            text += ", radians"
    return text + (", read-only" if prop.is_readonly else "")
