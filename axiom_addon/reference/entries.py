"""The running Blender's API as reStructuredText: one directive for each symbol, under its full name."""

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import bpy

_MODULES = ("bmesh", "bmesh.ops", "bmesh.types", "mathutils", "mathutils.geometry", "mathutils.noise")
_INTERFACE_BASES = ("Operator", "Panel", "Menu", "Header", "UIList", "OperatorProperties", "Macro", "Gizmo", "Theme")
_MAX_ENUM_ITEMS = 80
_MAX_DOC_CHARACTERS = 1_200
_UNLIMITED = 1e9

Entries = Iterator[tuple[float, str]]


def sources() -> list[tuple[str, Entries]]:
    """Each page, with its entries and how far along the whole reference is at each."""
    return [("bpy.types", _types(0, 0.6)), ("bpy.ops", _operators(0.6, 0.95)), ("modules", _modules(0.95))]


def _directive(kind: str, symbol: str, *lines: str) -> str:
    body = "".join(f"   {line.strip()}\n" for text in lines for line in text.splitlines() if line.strip())
    return f".. {kind}:: {symbol}\n\n{body}\n"


def _types(start: float, end: float) -> Entries:
    bases = tuple(getattr(bpy.types, name) for name in _INTERFACE_BASES)
    names = dir(bpy.types)
    for index, name in enumerate(names):
        fraction = start + (end - start) * index / len(names)
        kind = getattr(bpy.types, name, None)
        is_interface = (
            not isinstance(kind, type) or name.startswith("Theme") or (issubclass(kind, bases) and kind not in bases)
        )
        if is_interface or not hasattr(kind, "bl_rna"):
            yield fraction, ""
        else:
            yield from ((fraction, entry) for entry in _type_entries(name, kind))


def _type_entries(name: str, kind: Any) -> Iterator[str]:
    rna, symbol = kind.bl_rna, f"bpy.types.{name}"
    base = rna.base
    yield _directive(
        "class", symbol, f"{rna.name}. {rna.description}", f"Base: bpy.types.{base.identifier}" if base else ""
    )
    inherited = {"rna_type", *(base.properties.keys() + base.functions.keys() if base else ())}
    for prop in rna.properties:
        if prop.identifier not in inherited:
            yield _directive(
                "attribute", f"{symbol}.{prop.identifier}", f"{prop.name}. {prop.description}", _type_of(prop)
            )
    for function in rna.functions:
        if function.identifier not in inherited:
            inputs = [item for item in function.parameters if not item.is_output]
            outputs = [f"Returns {_type_of(item)}" for item in function.parameters if item.is_output]
            signature = f"{function.identifier}({', '.join(item.identifier for item in inputs)})"
            lines = (signature, function.description, *map(_parameter, inputs), *outputs)
            yield _directive("method", f"{symbol}.{function.identifier}", *lines)
    yield from _python_members(symbol, kind)


def _operators(start: float, end: float) -> Entries:
    families = [name for name in dir(bpy.ops) if name != "axiom"]
    for index, family in enumerate(families):
        for name in dir(getattr(bpy.ops, family)):
            try:
                rna = getattr(getattr(bpy.ops, family), name).get_rna_type()
            except KeyError:  # Its add-on was disabled between two slices.
                continue
            inputs = [item for item in rna.properties if item.identifier != "rna_type" and not item.is_hidden]
            signature = f"{name}({', '.join(item.identifier for item in inputs)})"
            lines = (f"{rna.name}. {rna.description}", signature, *map(_parameter, inputs))
            yield (
                start + (end - start) * index / len(families),
                _directive("function", f"bpy.ops.{family}.{name}", *lines),
            )


def _modules(fraction: float) -> Entries:
    for module_name in _MODULES:
        module = importlib.import_module(module_name.partition(".")[0])
        for part in module_name.split(".")[1:]:
            module = getattr(module, part)
        for name in dir(module):
            member = getattr(module, name)
            if not name.startswith("_") and callable(member):
                symbol = f"{module_name}.{name}"
                yield fraction, _directive("class" if isinstance(member, type) else "function", symbol, _doc(member))
                if isinstance(member, type):
                    yield from ((fraction, entry) for entry in _python_members(symbol, member))
    for name in ("bpy_struct", "bpy_prop_collection"):  # Written in C, so RNA does not list them.
        yield from ((fraction, entry) for entry in _python_members(f"bpy.types.{name}", getattr(bpy.types, name)))


def _python_members(owner: str, kind: type) -> Iterator[str]:
    for name, member in list(vars(kind).items()):
        is_code = inspect.isroutine(member) or inspect.isdatadescriptor(member)
        if is_code and not name.startswith(("_", "bl_")):
            yield _directive("method" if inspect.isroutine(member) else "attribute", f"{owner}.{name}", _doc(member))


def _doc(member: Any) -> str:
    """A docstring without its Sphinx markup."""
    text = re.sub(r"\.\. \w+::|:(class|meth|attr|mod|ref|func|data):|`|^BMeshOpFunc ", "", member.__doc__ or "")
    return re.sub(r"^\s*:(\w+ ?\w*):", r"\1:", text, flags=re.MULTILINE)[:_MAX_DOC_CHARACTERS]


def _parameter(prop: Any) -> str:
    return f"{prop.identifier}: {_type_of(prop)}. {prop.description}"


def _type_of(prop: Any) -> str:
    text: str
    if prop.type == "POINTER":
        text = prop.fixed_type.identifier
    elif prop.type == "COLLECTION":
        text = f"collection of {prop.fixed_type.identifier}" + (f" ({prop.srna.identifier})" if prop.srna else "")
    elif prop.type == "ENUM":
        choices = prop.enum_items_static.keys()
        listed = ", ".join(choices[:_MAX_ENUM_ITEMS]) + (", ..." if len(choices) > _MAX_ENUM_ITEMS else "")
        text = ("set of " if prop.is_enum_flag else "enum ") + (listed or "that depends on the context")
    else:
        text = {"BOOLEAN": "bool", "STRING": "str"}.get(prop.type, prop.type.lower())
        if getattr(prop, "is_array", False):
            text += f"[{prop.array_length or ''}]"
        elif prop.type != "STRING" and not prop.is_readonly:
            text += f", default {prop.default:g}" if prop.type == "FLOAT" else f", default {prop.default}"
        if prop.type in ("INT", "FLOAT") and -_UNLIMITED < prop.hard_min < prop.hard_max < _UNLIMITED:
            text += f", {prop.hard_min:g} to {prop.hard_max:g}"
        if prop.unit == "ROTATION":
            text += ", radians"
    return text + (", read-only" if prop.is_readonly else "")
