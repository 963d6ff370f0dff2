"""Infers the Blender type of each expression in a script, where that is certain without running it."""

import ast
import importlib
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import bpy

from ...safety.names import PRELOADED, Names
from . import rna as types

_API_MODULES = ("bpy", "bmesh", "mathutils")
# The context's members come and go with the editor, and RNA does not list them.
_CONTEXT_OBJECTS = ("object", "active_object", "edit_object")
# These get members that RNA does not know of, from add-ons or from the editor.
_OPEN_TYPES = ("Operator", "AddonPreferences", "Context")
# A type with this few properties is a placeholder for a type that Blender creates while it runs.
_PLACEHOLDER_PROPERTIES = 2
_MAX_ALIAS_HOPS = 20


@dataclass(frozen=True)
class Python:
    """A module, or something in one."""

    dotted: str
    value: Any


@dataclass(frozen=True)
class Operator:
    """bpy.ops, one of its families, or an operator."""

    dotted: str


@dataclass(frozen=True)
class Struct:
    rna: Any
    # If False, the value may be of any subtype of `rna`.
    is_exact: bool = False
    # For a node or a modifier looked up by a default name, such as "Principled BSDF": the type that it presumably has.
    presumed: str = ""

    @property
    def is_open(self) -> bool:
        """Whether the value may have members that RNA does not list."""
        name = self.rna.identifier
        return (
            name in _OPEN_TYPES or not hasattr(bpy.types, name) or len(self.rna.properties) <= _PLACEHOLDER_PROPERTIES
        )


@dataclass(frozen=True)
class Collection:
    # None for a plain list.
    prop: Any
    item: Any
    owner: Struct | None = None


@dataclass(frozen=True)
class Method:
    owner: "Struct | Collection"
    name: str

    @property
    def function(self) -> Any:
        rna = self.owner.rna if isinstance(self.owner, Struct) else self.owner.prop and self.owner.prop.srna
        return rna.functions.get(self.name) if rna else None


Kind = Python | Operator | Struct | Collection | Method | None


def text_argument(call: ast.Call, position: int, keyword: str) -> str | None:
    given = [*call.args[position : position + 1], *(item.value for item in call.keywords if item.arg == keyword)]
    return next((item.value for item in given if isinstance(item, ast.Constant) and isinstance(item.value, str)), None)


class Inference:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._loops = {node.target: node.iter for node in names.nodes if isinstance(node, ast.For | ast.comprehension)}
        self._known: dict[ast.AST | str, Kind] = {}
        self._hops = 0

    def of(self, node: ast.AST) -> Kind:
        if node not in self._known:
            self._known[node] = self._infer(node)
        return self._known[node]

    def _infer(self, node: ast.AST) -> Kind:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                return self._of_name(name)
            case ast.Name() if node in self._loops:
                return item_of(self.of(self._loops[node]))
            case ast.Attribute(value=owner, attr=name):
                return member_of(self.of(owner), name)
            case ast.Subscript(value=owner, slice=key) if isinstance(key, ast.Constant):
                return item_of(self.of(owner), key.value)
            case ast.Call(func=function) if isinstance(method := self.of(function), Method):
                return _result_of(method, node)
        return None

    def _of_name(self, name: str) -> Kind:
        """Returns a variable's kind if all its bindings agree, since scopes and the order of statements are ignored."""
        if name not in self._known and self._hops < _MAX_ALIAS_HOPS:
            self._known[name] = None  # Ends the recursion if the name is bound to itself.
            self._hops += 1
            bindings = self._names.bindings.get(name, [])
            if not bindings and name in PRELOADED:
                bindings = [name]
            kinds = [_imported(binding) if isinstance(binding, str) else self.of(binding) for binding in bindings]
            self._hops -= 1
            self._known[name] = kinds[0] if kinds and all(_is_same(kind, kinds[0]) for kind in kinds) else None
        return self._known.get(name)


def _is_same(first: Kind, second: Kind) -> bool:
    return (
        first.dotted == second.dotted if isinstance(first, Python) and isinstance(second, Python) else first == second
    )


def _imported(dotted: str) -> Kind:
    root, *members = dotted.split(".")
    kind: Kind = Python(root, importlib.import_module(root)) if root in _API_MODULES else None
    for member in members:
        kind = member_of(kind, member)
    return kind


def member_of(owner: Kind, name: str) -> Kind:
    match owner:
        case Python(dotted="bpy") if name in ("context", "data"):
            return Struct((bpy.types.Context if name == "context" else bpy.types.BlendData).bl_rna, True)
        case Python(dotted="bpy") if name == "ops":
            return Operator("bpy.ops")
        case Python(dotted=dotted, value=value) if not name.startswith("_") and is_namespace(owner):
            return Python(f"{dotted}.{name}", getattr(value, name)) if hasattr(value, name) else None
        case Operator(dotted=dotted) if dotted.count(".") < 3 and not name.startswith("_"):
            return Operator(f"{dotted}.{name}")
        case Struct(rna=rna):
            if rna.identifier == "Context" and name in (*_CONTEXT_OBJECTS, "selected_objects"):
                item = bpy.types.Object.bl_rna
                return Struct(item) if name in _CONTEXT_OBJECTS else Collection(None, item)
            if prop := rna.properties.get(name):
                return _value_of(prop, owner)
            return Method(owner, name) if name in rna.functions else None
        case Collection(prop=prop) if prop:
            if prop.srna and (inner := prop.srna.properties.get(name)):
                return _value_of(inner, None)
            return Method(owner, name)
    return None


def is_namespace(kind: Python) -> bool:
    """Whether the value's members are all known without running anything."""
    return isinstance(kind.value, ModuleType) or kind.dotted in (
        "bpy.app",
        "bpy.app.handlers",
        "bpy.types",
        "bmesh.ops",
    )


def _value_of(prop: Any, owner: Struct | None) -> Kind:
    if prop.type == "COLLECTION":
        return Collection(prop, prop.fixed_type, owner)
    return Struct(prop.fixed_type) if prop.type == "POINTER" else None


def item_of(collection: Kind, key: object = None) -> Kind:
    if not isinstance(collection, Collection):
        return None
    item = Struct(collection.item)
    if collection.item.identifier == "Modifier" and (named := _modifier_rna(str(key or ""))):
        return replace(item, presumed=named.identifier)
    is_principled = collection.item.identifier == "Node" and key == "Principled BSDF"
    return replace(item, presumed="ShaderNodeBsdfPrincipled") if is_principled else item


def _result_of(method: Method, call: ast.Call) -> Kind:
    if method.name == "get" and len(call.args) == 1:
        return item_of(method.owner, text_argument(call, 0, "key"))
    outputs = [item for item in method.function.parameters if item.is_output] if method.function else []
    if len(outputs) != 1 or outputs[0].type != "POINTER":
        return None
    rna = outputs[0].fixed_type
    exact = None
    if method.name == "new" and rna.identifier == "Node":
        exact = types.node_rna(text_argument(call, 0, "type") or "")
    elif method.name == "new" and rna.identifier == "Modifier":
        exact = _modifier_rna(text_argument(call, 1, "type") or "")
    return Struct(exact, True) if exact and rna.identifier in types.lineage(exact) else Struct(rna)


def _modifier_rna(kind: str) -> Any:
    """Returns the modifier type that is named after this enum value, as most are. None for the others."""
    if not kind:
        return None
    return getattr(getattr(bpy.types, kind.title().replace("_", "") + "Modifier", None), "bl_rna", None)
