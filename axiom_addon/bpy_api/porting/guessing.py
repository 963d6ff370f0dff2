"""Infers types further than is certain: through parameters, return values, lists and names that Blender has changed."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy

from ....core.api_changes import changes
from ....safety.names import Names
from .. import rna as types
from ..inference import Collection, Inference, Kind, Method, Python, Struct, item_of, member_of
from .variables import as_written

# For a parameter whose callers say nothing.
_BY_NAME = {
    "Context": "context ctx",
    "Object": "obj ob object",
    "Scene": "scene scn",
    "Mesh": "mesh",
    "Material": "mat material",
    "UILayout": "layout",
}
_IN_CONTEXT = {"pose_object": "Object", "material": "Material", "active_pose_bone": "PoseBone", "world": "World"}
_OBJECT_LISTS = re.compile(r"(selected_editable|visible|selectable|editable)_objects")
_SAME_ITEMS = ("list", "tuple", "sorted", "reversed", "set")
_MAX_DEPTH = 60
MATRIX, VECTOR = Python("Matrix", None), Python("Vector", None)
_MATH_CLASSES = {"Matrix": MATRIX, "Quaternion": MATRIX, "Vector": VECTOR}
_MATH_METHODS = {
    **dict.fromkeys(("to_matrix", "to_quaternion", "to_3x3", "to_4x4", "to_track_quat", "rotation_difference"), MATRIX),
    **dict.fromkeys(("inverted", "inverted_safe", "transposed"), MATRIX),
    **dict.fromkeys(("to_translation", "to_3d", "to_4d", "cross", "calc_center_median"), VECTOR),
}
_MATH_MEMBERS = {
    MATRIX: re.compile(r"matrix(_\w+)?|\w+_matrix|rotation_quaternion"),
    VECTOR: re.compile(r"co|normal|location|translation|head|tail|center"),
}


def _struct(name: str) -> Struct:
    return Struct(getattr(bpy.types, name).bl_rna)


class Guessing(Inference):
    """For a tree from `with_own_variables`. A quaternion counts as a MATRIX, since it multiplies like one."""

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._depth = 0
        # For a parameter, an unpacked variable, a function's name or an attribute of `self`: what it may hold.
        self._sources: dict[ast.AST | str, list[ast.expr]] = defaultdict(list)
        functions = {node.name: node for node in names.nodes if isinstance(node, ast.FunctionDef)}
        for name, function in functions.items():
            returns = (node.value for node in ast.walk(function) if isinstance(node, ast.Return))
            self._sources[f"{name}()"] = list(filter(None, returns))
        for node in names.nodes:
            self._note_sources(node, functions)

    def _note_sources(self, node: ast.AST, functions: dict[str, ast.FunctionDef]) -> None:
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(), attr=name)) if name in functions:
                parameters = functions[name].args.args
                has_self = bool(parameters) and as_written(parameters[0].arg) in ("self", "cls")
                if has_self == isinstance(node.func, ast.Attribute):
                    for parameter, value in zip(parameters[has_self:], node.args, strict=False):
                        self._sources[parameter].append(value)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, value in zip(targets, values, strict=False):
                    self._sources[target].append(value)
            case ast.Assign(targets=[ast.Attribute(attr=name) as target], value=value) if is_of_self(target):
                self._sources[f"self.{name}"].append(value)
            case ast.For() | ast.comprehension():
                match node.target, node.iter:
                    case ast.Tuple(elts=[_, target]), ast.Call(func=ast.Name(id="enumerate"), args=[items, *_]):
                        self._loops[target] = items

    def of(self, node: ast.AST) -> Kind:
        if node not in self._known and self._depth < _MAX_DEPTH:
            self._known[node] = None  # Ends the recursion if a function calls itself.
            self._depth += 1
            self._known[node] = self._as_math(node) or self._guess(node) or self._infer(node)
            self._depth -= 1
        return self._known.get(node)

    def _agreed(self, values: Iterable[ast.expr]) -> Kind:
        kinds = list(filter(None, map(self.of, values)))
        if all(isinstance(kind, Struct) for kind in kinds) and len(set(kinds)) > 1:
            kinds = [Struct(kind.rna) for kind in kinds if isinstance(kind, Struct)]
        return kinds[0] if kinds and all(kind == kinds[0] for kind in kinds) else None

    def _guess(self, node: ast.AST) -> Kind:
        match node:
            case ast.arg(arg=name):
                usual = next((kind for kind, words in _BY_NAME.items() if as_written(name) in words.split()), None)
                if any(map(self.of, given := self._sources.get(node, []))):
                    return self._agreed(given)
                # What is called with plain values, such as names, is not Blender's data whatever it is called.
                is_plain = any(isinstance(value, ast.Constant | ast.JoinedStr | ast.Dict) for value in given)
                return _struct(usual) if usual and not is_plain else None
            case ast.Name(ctx=ast.Store()):
                return self._agreed(self._sources.get(node, ()))
            case ast.Attribute(attr=name) if is_of_self(node):
                return _struct("UILayout") if name == "layout" else self._agreed(self._sources.get(f"self.{name}", ()))
            case ast.Attribute(value=owner, attr=name) if isinstance(kind := self.of(owner), Struct | Collection):
                return _guessed_member(kind, name)
            case ast.Call(func=ast.Name(id=name), args=[items, *_]) if name in _SAME_ITEMS:
                return _as_list(item_of(self.of(items)))
            case ast.Subscript(value=items, slice=ast.Slice()):
                return _as_list(item_of(self.of(items)))
            case ast.Subscript(value=items, slice=key) if not isinstance(key, ast.Constant):
                return item_of(self.of(items))
            case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
                return _as_list(self.of(item))
            case ast.Call(func=ast.Name(id=name)):
                return _node_made_by(node, self._agreed(self._sources.get(f"{name}()", ())))
            case ast.Call(func=ast.Attribute(attr=name) as method) if is_of_self(method):
                return self._agreed(self._sources.get(f"{name}()", ()))
            case ast.Call(func=ast.Attribute(value=owner, attr="copy" | "evaluated_get")):
                kind = self.of(owner)
                return kind if isinstance(kind, Struct) and "ID" in types.lineage(kind.rna) else None
        return None

    def _as_math(self, node: ast.AST) -> Kind:
        match node:
            case ast.Call(func=function):
                *path, last = as_written(ast.unparse(function)).split(".")
                if made := _MATH_CLASSES.get(last) or (last[:1].isupper() and _MATH_CLASSES.get("".join(path[-1:]))):
                    return made or None
                if isinstance(function, ast.Attribute) and last in ("copy", "normalized", "lerp", "slerp"):
                    return kind if (kind := self.of(function.value)) in (MATRIX, VECTOR) else None
                return _MATH_METHODS.get(last) if path else None
            case ast.Attribute(attr=name) if not is_of_self(node):
                return next((kind for kind, pattern in _MATH_MEMBERS.items() if pattern.fullmatch(name)), None)
            case ast.BinOp(left=left, right=right):
                kinds = self.of(left), self.of(right)
                if kinds == (VECTOR, VECTOR) and isinstance(node.op, ast.Mult | ast.MatMult):
                    return None
                is_applied = kinds[0] == MATRIX and kinds[1] is None and isinstance(node.op, ast.Mult | ast.MatMult)
                return VECTOR if VECTOR in kinds else MATRIX if MATRIX in kinds and not is_applied else None
        return None


def is_of_self(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and as_written(node.value.id) in ("self", "cls")


def _node_made_by(call: Any, returned: Kind) -> Kind:
    """A helper that makes nodes is given their type."""
    if not (isinstance(returned, Struct) and returned.rna.identifier == "Node"):
        return returned
    named = (
        types.node_rna(item.value) for item in call.args if isinstance(item, ast.Constant) and type(item.value) is str
    )
    rna = next(filter(None, named), None)
    return Struct(rna, True) if rna else returned


def _as_list(item: Kind) -> Kind:
    return Collection(None, item.rna) if isinstance(item, Struct) else None


def _guessed_member(owner: Struct | Collection, name: str) -> Kind:
    rna = owner.rna if isinstance(owner, Struct) else owner.prop and owner.prop.srna
    if not rna or types.has_member(rna, name):
        return None
    if rna.identifier == "Context" and _OBJECT_LISTS.fullmatch(name):
        return _as_list(_struct("Object"))
    if rna.identifier == "Context" and name in _IN_CONTEXT:
        return _struct(_IN_CONTEXT[name])
    # What follows an old name is checked against what took its place.
    change = next(filter(None, (changes().get(f"{kind}.{name}") for kind in types.lineage(rna))), None)
    for successor in change.now if change else ():
        kind, _, member = successor.removeprefix("bpy.types.").partition(".")
        if hasattr(bpy.types, kind) and isinstance(found := member_of(_struct(kind), member), Struct | Collection):
            return found
    # An object's data is only an ID, and its member shows which.
    holders = types.subtypes(rna) if isinstance(owner, Struct) and not owner.is_exact else []
    holders = [Struct(kind) for kind in holders if name in kind.properties or name in kind.functions]
    if not holders or (len(holders) > 1 and rna.identifier != "ID"):
        return None
    kinds = [member_of(holder, name) for holder in holders]
    first = kinds[0]
    if len(kinds) == 1 or isinstance(first, Method):
        return first if len(kinds) == 1 else None
    items = set(map(item_of, kinds))
    return replace(first, prop=None) if isinstance(first, Collection) and len(items) == 1 else None
