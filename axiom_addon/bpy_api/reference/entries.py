"""The running Blender's API as reStructuredText: one directive for each symbol, under its full name."""

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import bpy

from ...inspection.context import in_viewport
from ...inspection.operators import operator_rna
from .. import rna as types
from .sockets import describe_sockets

_MODULE_NAMES = """bpy.app bpy.app.handlers bpy.app.timers bpy.msgbus bpy.path bpy.props bpy.utils bpy.utils.previews
    bpy.utils.units bmesh bmesh.geometry bmesh.ops bmesh.types bmesh.utils mathutils mathutils.bvhtree
    mathutils.geometry mathutils.interpolate mathutils.kdtree mathutils.noise bpy_extras.anim_utils
    bpy_extras.image_utils bpy_extras.io_utils bpy_extras.mesh_utils bpy_extras.node_shader_utils bpy_extras.node_utils
    bpy_extras.object_utils bpy_extras.view3d_utils"""
_INTERFACE_BASES = ("Operator", "Panel", "Menu", "Header", "UIList", "OperatorProperties", "Macro", "Gizmo", "Theme")
_MAX_DOC_CHARACTERS = 1_200
# Blender gives only the names of the context's members, which depend on the editor. A name's ending gives its type.
_CONTEXT_TYPES = {
    "objects": "list of Object",
    "object": "Object",
    "pose_bones": "list of PoseBone",
    "pose_bone": "PoseBone",
}

Entries = Iterator[tuple[float, str]]


def sources() -> list[tuple[str, Entries]]:
    """Returns each page's name and entries. An entry comes with the fraction of the whole reference done so far."""
    return [("bpy.types", _types(0, 0.7)), ("bpy.ops", _operators(0.7, 0.95)), ("modules", _modules(0.95))]


def _directive(kind: str, symbol: str, *lines: str) -> str:
    body = "".join(f"   {line.strip()}\n" for text in lines for line in text.splitlines() if line.strip())
    return f".. {kind}:: {symbol}\n\n{body}\n"


def _types(start: float, end: float) -> Entries:
    bases = tuple(getattr(bpy.types, name) for name in _INTERFACE_BASES)
    names = dir(bpy.types)
    for index, name in enumerate(names):
        fraction = start + (end - start) * index / len(names)
        kind: Any = getattr(bpy.types, name, None)
        is_interface = (
            not isinstance(kind, type) or name.startswith("Theme") or (issubclass(kind, bases) and kind not in bases)
        )
        if is_interface or not (rna := getattr(kind, "bl_rna", None)):
            yield fraction, ""
        else:
            yield from ((fraction, entry) for entry in _type_entries(rna, kind))


def _type_entries(rna: Any, kind: Any) -> Iterator[str]:
    symbol, base = f"bpy.types.{rna.identifier}", rna.base
    sockets = (
        describe_sockets(rna.identifier)
        if "NodeInternal" in types.lineage(base) and kind.is_registered_node_type()
        else []
    )
    yield _directive(
        "class",
        symbol,
        f"{rna.name}. {rna.description}",
        *sockets,
        f"Base: bpy.types.{base.identifier}" if base else "",
    )
    inherited = {"rna_type", *(base.properties.keys() + base.functions.keys() if base else ())}
    for prop in rna.properties:
        if prop.identifier not in inherited:
            yield _directive(
                "attribute",
                f"{symbol}.{prop.identifier}",
                f"{prop.name}. {prop.description}",
                types.describe_type(prop),
            )
            # An add-on's settings, such as scene.cycles, have a type that bpy.types does not list.
            if (
                prop.is_runtime
                and prop.type == "POINTER"
                and kind
                and not hasattr(bpy.types, prop.fixed_type.identifier)
            ):
                yield from _type_entries(prop.fixed_type, None)
    for function in rna.functions:
        if function.identifier not in inherited:
            outputs = [f"Returns {types.describe_type(item)}" for item in function.parameters if item.is_output]
            lines = (function.description, types.signature(function), *map(_parameter, types.inputs_of(function)))
            yield _directive("method", f"{symbol}.{function.identifier}", *lines, *outputs)
    if kind:
        yield from _python_members(symbol, kind)


def _operators(start: float, end: float) -> Entries:
    families = [name for name in dir(bpy.ops) if name != "axiom"]
    for index, family in enumerate(families):
        for name in dir(getattr(bpy.ops, family)):
            if rna := operator_rna(symbol := f"bpy.ops.{family}.{name}"):  # Its add-on may be gone by now.
                inputs = [item for item in types.keywords_of(rna) if not item.is_hidden]
                signature = f"{name}({', '.join(item.identifier for item in inputs)})"
                lines = (f"{rna.name}. {rna.description}", signature, *map(_parameter, inputs))
                yield start + (end - start) * index / len(families), _directive("function", symbol, *lines)


def _modules(fraction: float) -> Entries:
    for module_name in _MODULE_NAMES.split():
        yield from ((fraction, entry) for entry in _module_entries(module_name))
    for name in ("bpy_struct", "bpy_prop_collection"):  # Written in C, so RNA does not list them.
        yield fraction, _directive("class", f"bpy.types.{name}", "What every Blender struct, or collection, has.")
        yield from ((fraction, entry) for entry in _python_members(f"bpy.types.{name}", getattr(bpy.types, name)))
    for name in _context_members():
        kind = next((kind for ending, kind in _CONTEXT_TYPES.items() if name.endswith(ending)), "")
        title, type_line = name.replace("_", " ").capitalize(), f"{kind}, read-only" if kind else ""
        yield fraction, _directive("attribute", f"bpy.context.{name}", title, type_line)


def _context_members() -> list[str]:
    with in_viewport():
        context = bpy.context
        return [name for name in dir(context) if not types.has_member(bpy.types.Context.bl_rna, name)]


def _module_entries(module_name: str) -> Iterator[str]:
    parent, _, last = module_name.rpartition(".")
    try:
        module = importlib.import_module(module_name)
    except ImportError:  # Some of Blender's modules exist only as attributes of their parents.
        module = getattr(importlib.import_module(parent), last)
    for name in getattr(module, "__all__", None) or dir(module):
        member, symbol = getattr(module, name, None), f"{module_name}.{name}"
        is_tuples_own = isinstance(module, tuple) and name.startswith(("count", "index", "n_"))
        if name.startswith("_") or is_tuples_own or inspect.ismodule(member):
            continue
        if isinstance(field := getattr(type(module), name, None), property) or inspect.isdatadescriptor(field):
            yield _directive("attribute", symbol, _doc(field))
        elif callable(member):
            yield _directive("class" if isinstance(member, type) else "function", symbol, _doc(member))
            if isinstance(member, type):
                yield from _python_members(symbol, member)


def _python_members(owner: str, kind: type) -> Iterator[str]:
    # Blender writes some members in a mixin that is not one of its types, such as a bone's `children_recursive`.
    mixins = [base for base in kind.__bases__ if base.__name__.startswith("_")]
    for name, member in [item for source in (kind, *mixins) for item in vars(source).items()]:
        is_code = inspect.isroutine(member) or inspect.isdatadescriptor(member)
        if is_code and not name.startswith(("_", "bl_")):
            yield _directive("method" if inspect.isroutine(member) else "attribute", f"{owner}.{name}", _doc(member))


def _doc(member: Any) -> str:
    """Returns a docstring without its Sphinx markup. A Python function's lacks the signature, so that is added."""
    text = re.sub(r"\.\. \w+::|:(class|meth|attr|mod|ref|func|data):|`|^BMeshOpFunc ", "", member.__doc__ or "")
    signature = (
        f"{member.__name__}{inspect.signature(member)}\n".replace("(self, ", "(") if inspect.isfunction(member) else ""
    )
    return (signature + re.sub(r"^\s*:(\w+ ?\w*):", r"\1:", text, flags=re.MULTILINE))[:_MAX_DOC_CHARACTERS]


def _parameter(prop: Any) -> str:
    return f"{prop.identifier}: {types.describe_type(prop)}. {prop.description}"
