"""Checks a script against the running Blender's API before it runs. Only certain mistakes are reported."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.api_changes import advice_for
from ...core.errors import AxiomError
from ...safety.names import Names
from ..inspection.operators import operator_rna
from . import remedies
from . import rna as types
from .inference import Collection, Inference, Method, Operator, Python, Struct, is_namespace, text_argument
from .labels import labelled
from .reachability import UnguardedCode

MAX_MISTAKES = 20
_NEVER_AT_FAULT = {ast.Name, ast.Constant, ast.Tuple, ast.keyword}
# These submodules are attributes of their parents only after something has imported them.
_LATE_SUBMODULES = ("previews", "toolsystem", "kdtree", "bvhtree", "noise", "geometry", "interpolate", "utils")
# Blender adds items to these enums while it runs. RNA does not mark such enums, so they are listed here.
_GROWING_ENUMS = (
    r"engine|orient|layers_select|_select_(src|dst)|group_select|subtype|icon|fill_mode|display_method|layer_name"
    r"|^(Transform|Color|Area|Space)"
)


@dataclass(frozen=True)
class Mistake:
    line: int
    fault: str
    remedy: str

    def __str__(self) -> str:
        return f"Line {self.line}: {self.fault}. {self.remedy}".strip()


class ApiMistakes(AxiomError):
    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__("\n".join(map(str, mistakes)))
        self.mistakes = mistakes
        self.hints = [str(mistake) for mistake in mistakes]


def find_mistakes(tree: ast.Module) -> list[Mistake]:
    names = Names(tree)
    checker = Checker(names, Inference(names))
    found: dict[tuple[int, str], Mistake] = {}
    for node in (node for node in UnguardedCode(tree, names).nodes if type(node) not in _NEVER_AT_FAULT):
        for at, fault, remedy in checker.faults_of(node):
            found[at.lineno, fault] = Mistake(at.lineno, fault, remedy)
        if len(found) >= MAX_MISTAKES:
            break
    return [found[key] for key in sorted(found)]


Faults = Iterator[tuple[ast.expr, str, str]]


class Checker:
    def __init__(self, names: Names, kinds: Inference) -> None:
        self._kinds = kinds
        # A script can register operators, node types and properties of its own, or enable an add-on that does.
        self.own: set[str] = set()
        self._adds_anything = False
        for node in (node for node in names.nodes if type(node) not in _NEVER_AT_FAULT):
            match node:
                case ast.Attribute(attr=name, ctx=ast.Store(), value=owner) if isinstance(
                    self._kinds.of(owner), Python
                ):
                    self.own.add(name)
                case (
                    ast.ClassDef(name=name)
                    | ast.Assign(targets=[ast.Name(id="bl_idname")], value=ast.Constant(value=str(name)))
                ):
                    self.own.add(name)
                case ast.Attribute(attr="addon_enable" | "enable"):
                    self._adds_anything = True
                case ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]) if isinstance(
                    self._kinds.of(owner), Python
                ):
                    self._adds_anything = True

    def _may_define(self, name: str) -> bool:
        return self._adds_anything or name in self.own

    def faults_of(self, node: ast.AST) -> Faults:
        match node:
            case ast.Attribute(attr=name) if not name.startswith("_") and not self._may_define(name):
                yield from self._of_member(node)
            case ast.Call():
                yield from self._of_call(node)
            case ast.Assign(targets=[ast.Attribute(value=owner, attr=name) as target], value=value):
                if isinstance(kind := self._kinds.of(owner), Struct) and (prop := kind.rna.properties.get(name)):
                    yield from _of_assignment(target, kind, prop, value)
            case ast.BinOp(
                left=ast.Attribute(value=owner, attr="matrix_world" | "matrix_local" | "matrix_basis"),
                op=ast.Mult(),
                right=ast.Attribute(attr="co" | "location" | "normal") | ast.Call(func=ast.Name(id="Vector")),
            ) if isinstance(self._kinds.of(owner), Struct):
                yield node, "A matrix and a vector do not multiply with *", advice_for("*")
            case ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
                sockets = self._kinds.of(owner)
                if isinstance(sockets, Collection) and sockets.owner and sockets.prop.identifier == "inputs":
                    node_type = sockets.owner.presumed or sockets.owner.rna.identifier
                    if remedy := remedies.for_socket(node_type, name):
                        yield node, f"{node_type} has no input {name!r}", remedy

    def _of_member(self, node: ast.Attribute) -> Faults:
        name = node.attr
        match owner := self._kinds.of(node.value):
            case Python(dotted=dotted, value=value) if is_namespace(owner) and isinstance(node.ctx, ast.Load):
                if not hasattr(value, name) and name not in _LATE_SUBMODULES:
                    yield node, f"{dotted} has no {name}", remedies.for_python_member(value, dotted, name)
            case Struct(rna=rna) if not types.has_member(rna, name):
                is_removed = advice_for(f"{rna.identifier}.{name}")
                may_have = owner.is_open or (
                    not owner.is_exact and any(types.has_member(t, name) for t in types.subtypes(rna))
                )
                subject = ast.unparse(node.value)[:100] if rna.identifier == "ID" else rna.identifier
                may_have = may_have or (not is_removed and _needs_exact_type(owner, name))
                if not may_have or (is_removed and owner.is_open):
                    yield node, f"{subject} has no attribute {name}", _remedy_among_subtypes(owner, name)
            case Collection(prop=prop) if prop and not hasattr(bpy.types.bpy_prop_collection, name):
                # Collections that add-ons define have `add` and the like.
                if prop.srna and not prop.is_runtime and not types.has_member(prop.srna, name):
                    yield node, f"{prop.srna.identifier} has no attribute {name}", remedies.for_member(prop.srna, name)

    def _of_call(self, call: ast.Call) -> Faults:
        match kind := self._kinds.of(call.func):
            case Operator(dotted=dotted) if dotted.count(".") == 3 and not self._may_define(
                dotted.removeprefix("bpy.ops.")
            ):
                if call.args and isinstance(call.args[0], ast.Dict):
                    yield call, f"{dotted} takes no dictionary", advice_for("{}")
                if operator := operator_rna(dotted):
                    yield from _of_arguments(call, dotted, [], types.keywords_of(operator))
                else:
                    yield call, f"There is no operator {dotted}", remedies.for_operator(dotted)
            case Method(name=name) if function := kind.function:
                yield from _of_arguments(call, name, inputs := types.inputs_of(function), inputs)
                if name == "new" and isinstance(kind.owner, Collection) and kind.owner.item.identifier == "Node":
                    node_type = text_argument(call, 0, "type")
                    # ShaderNodeBsdfGlossy is an alias that has no class.
                    is_known = node_type == "ShaderNodeBsdfGlossy" or self._may_define(node_type or "")
                    if node_type and not is_known and not types.node_rna(node_type):
                        yield call, f"There is no node type {node_type!r}", remedies.for_node_type(node_type)
            case Python(dotted=dotted, value=value) if dotted.startswith("bmesh.ops."):
                valid = remedies.bmesh_keywords(value)
                for item in call.keywords:
                    if item.arg and valid and item.arg not in valid:
                        yield (
                            item.value,
                            f"{dotted} has no keyword {item.arg}",
                            remedies.for_keyword(dotted, item.arg, valid),
                        )


def _needs_exact_type(owner: Struct, name: str) -> bool:
    """Whether the name stands for another setting in each type, as a modifier's `amount` does. The run then tells."""
    if owner.is_exact or owner.presumed or owner.rna.identifier not in ("Modifier", "Constraint"):
        return False
    return len({path for rna in types.subtypes(owner.rna) for path in labelled(name, [rna])[:1]}) > 1


def _remedy_among_subtypes(owner: Struct, name: str) -> str:
    """Looks for a remedy in the subtypes too: an object's `data` is only an ID, but use_auto_smooth means a mesh."""
    if owner.presumed and owner.rna.identifier == "Modifier":
        return remedies.for_member(getattr(bpy.types, owner.presumed).bl_rna, name)
    subtypes = [] if owner.is_exact else types.subtypes(owner.rna)
    advice = advice_for(*(f"{rna.identifier}.{name}" for rna in subtypes))
    if advice or not subtypes:
        return advice or remedies.for_member(owner.rna, name)
    all_members = {
        member for rna in (owner.rna, *subtypes) for member in (*rna.properties.keys(), *rna.functions.keys())
    }
    similar = remedies.similar_members(name, all_members, [owner.rna, *subtypes])
    return advice_for(f"{owner.rna.identifier}.{name}") or remedies.the_nearest(similar)


def _of_arguments(call: ast.Call, callee: str, positional: list[Any], keywords: list[Any]) -> Faults:
    by_name = {prop.identifier: prop for prop in keywords}
    for value, prop in zip(call.args, positional, strict=False):
        if isinstance(value, ast.Starred):
            break
        yield from faults_of_value(value, prop, f"{callee}({prop.identifier})")
    for item in call.keywords:
        if item.arg in by_name:
            yield from faults_of_value(item.value, by_name[item.arg], f"{callee}({item.arg})")
        elif item.arg:
            yield (
                item.value,
                f"{callee} has no keyword {item.arg}",
                remedies.for_keyword(callee, item.arg, list(by_name), keywords),
            )


def _of_assignment(target: ast.Attribute, owner: Struct, prop: Any, value: ast.expr) -> Faults:
    subject = f"{owner.rna.identifier}.{prop.identifier}"
    # A subtype can define the same name anew: a node's or a texture's `type` can be set.
    if not owner.is_exact and any(t.properties.get(prop.identifier) != prop for t in types.subtypes(owner.rna)):
        return
    if prop.is_readonly:
        yield target, f"{subject} is read-only", remedies.for_read_only(owner.rna, prop.identifier)
    else:
        yield from faults_of_value(value, prop, subject)


def faults_of_value(value: ast.expr, prop: Any, subject: str) -> Faults:
    match value:
        case ast.Constant(value=str(text)) if prop.type == "ENUM" and not prop.is_enum_flag:
            valid = prop.enum_items_static.keys()
            is_complete = len(valid) > 1 and not re.search(_GROWING_ENUMS, subject)
            if text not in valid and (is_complete or advice_for(f"={text}")):
                remedy = remedies.for_enum(text, valid, [prop])
                choices = f" It takes: {remedies.listed(valid)}." if is_complete else ""
                yield value, f"{subject} cannot be {text!r}", (remedy + choices).strip()
        case ast.Tuple(elts=items) | ast.List(elts=items) if 0 < (length := types.fixed_length(prop)) <= 4:
            if len(items) != length and not any(isinstance(item, ast.Starred) for item in items):
                yield value, f"{subject} takes {length} values, not {len(items)}", remedies.for_value(prop)
