"""The list itself: what check.py finds with guessed types, and what only an old script or an add-on gets wrong."""

import ast
import functools
import importlib.util
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bmesh
import bpy
import mathutils

from ....core.api_changes import advice_for, changes
from ....safety.limits import ScriptSyntaxError, parse_script
from ....safety.names import Names, children
from ....safety.policy import Blocked
from ....transcript.renaming_loops import resorted_lists
from ...inspection.operators import operator_rna
from .. import remedies
from .. import rna as types
from ..check import Checker, Faults, Mistake
from ..inference import Method, Operator, Python, Struct, text_argument
from .guessing import MATRIX, VECTOR, Guessing, is_of_self
from .variables import as_written, with_own_variables

_PROBES = re.compile(r"\b(hasattr|getattr|version\w*|bl_rna|dir)\b")
_OF_OTHER_VERSIONS = re.compile(r"\b(Attribute|Type|Import|Key)Error\b")
_PROPERTY = re.compile(r"(\w+\.)*(Bool|Int|Float|String|Enum|Pointer|Collection)(Vector)?Property")
_GONE_TYPES = ("LAMP", "HEMI")
_WITH_SHELF = ("FILE_BROWSER", "CLIP_EDITOR")
_SIDEBAR = "Since 2.8 a panel goes in the sidebar: bl_region_type = 'UI', with a bl_category for its tab."


def review(source: str, defined_elsewhere: Iterable[str] = ()) -> list[Mistake]:
    """`defined_elsewhere` has the `names_defined_in` an add-on's other files."""
    try:
        tree = parse_script(source)
    except ScriptSyntaxError as error:
        cause = error.cause
        return [
            Mistake(cause.lineno or 1, f"{type(cause).__name__}: {cause.msg}", "The rest is checked once it is mended.")
        ]
    except Blocked as refusal:
        return [Mistake(1, f"{refusal.violations[0].subject} cannot be checked", "")]
    reviewer = _Reviewer(with_own_variables(tree), {*defined_elsewhere, *names_defined_in(tree)})
    found = {(at.lineno, as_written(fault)): remedy for at, fault, remedy in reviewer.faults()}
    for items in resorted_lists(tree):
        remedy = f"It would skip some and rename others again and again. Loop over list({ast.unparse(items)})."
        found[items.lineno, "The loop renames what it goes through, and Blender then sorts that list anew"] = remedy
    return [Mistake(*place, found[place]) for place in sorted(found)]


def names_defined_in(tree: ast.Module) -> set[str]:
    """Its classes, operators, functions and properties, and the attributes of its own objects."""
    names: set[Any] = set()
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name):
                names.add(name)
            case ast.ClassDef(name=name, body=body):
                assignments = (line for line in body if isinstance(line, ast.Assign | ast.AnnAssign))
                parts = [part for line in assignments for part in ast.walk(line)]
                names |= {
                    name,
                    *(part.id for part in parts if isinstance(part, ast.Name) and type(part.ctx) is ast.Store),
                }
                if any(isinstance(part, ast.Name) and part.id == "bl_idname" for part in parts):
                    names |= {
                        part.value for part in parts if isinstance(part, ast.Constant) and type(part.value) is str
                    }
            case ast.Assign(targets=[ast.Attribute(attr=name) as target], value=value):
                names |= {name} if is_of_self(target) or _is_property(value) else set()
    return names


def _is_property(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and bool(_PROPERTY.fullmatch(ast.unparse(value.func)))


@functools.cache
def _all_member_names() -> frozenset[str]:
    """Of every type that a script may hold, as far as that is Blender's or plain Python's."""
    kinds = [getattr(module, name) for module in (bpy.types, bmesh.types, mathutils) for name in dir(module)]
    names = {name for kind in (*kinds, str, list, dict, set) for name in dir(kind)}
    described = [kind.bl_rna for kind in kinds if hasattr(kind, "bl_rna")]
    added = [
        prop.fixed_type for rna in described for prop in rna.properties if prop.type == "POINTER" and prop.is_runtime
    ]
    for rna in (*described, *added):
        names.update(rna.properties.keys(), rna.functions.keys())
    return frozenset(names)


def _advice_by_member(name: str) -> str:
    return advice_for(*(old for old in changes() if old.endswith(f".{name}") and not old.startswith("bpy.ops.")))


class _Reviewer:
    def __init__(self, tree: ast.Module, own: set[str]) -> None:
        self._tree, self._own, self._names = tree, own, Names(tree)
        self._kinds = Guessing(self._names)
        self._checker = Checker(self._names, self._kinds)
        self._checker.own |= {name for name in own if "." in name or not _advice_by_member(name)}

    def faults(self) -> Faults:
        nodes, found = list(self._meant_for_this_version()), []
        for node in nodes:
            # One expression that the check cannot read must not hide the rest.
            with suppress(AttributeError, TypeError, ValueError, LookupError, RecursionError):
                certain = [] if isinstance(node, ast.BinOp) else list(self._checker.faults_of(node))
                found += certain if certain and isinstance(node, ast.Attribute) else [*certain, *self._faults_of(node)]
        # What follows an old name in the same expression changes with it.
        at_fault = {at for at, *_ in found}
        yield from (
            fault for fault in found if not (isinstance(fault[0], ast.Attribute) and fault[0].value in at_fault)
        )
        # Today that multiplies each part by itself, which only a script from before 2.8 cannot have meant.
        if any("2.8" in remedy for *_, remedy in found):
            for node in nodes:
                if self._factors_of(node) == (VECTOR, VECTOR) and isinstance(node, ast.expr):
                    yield node, "Two vectors no longer give their dot product with *", "Use a.dot(b)."

    def _meant_for_this_version(self) -> Iterator[ast.AST]:
        """Without the code that asks which Blender it is in, or that has another way ready."""
        pending: list[ast.AST] = [self._tree]
        while pending:
            match node := pending.pop():
                case ast.If(test=test) | ast.IfExp(test=test) | ast.BoolOp(values=[test, *_]) if self._probes(test):
                    continue
                case ast.Try(handlers=[ast.ExceptHandler(type=ast.expr() as caught), *_]):
                    if _OF_OTHER_VERSIONS.search(ast.unparse(caught)):
                        continue
            yield node
            pending += children(node)

    def _probes(self, test: ast.expr) -> bool:
        variables = (node.id for node in ast.walk(test) if isinstance(node, ast.Name))
        values = [
            value for name in variables for value in self._names.bindings.get(name, ()) if isinstance(value, ast.expr)
        ]
        return any(_PROBES.search(ast.unparse(part)) for part in (test, *values))

    def _factors_of(self, node: ast.AST) -> tuple[Any, Any] | None:
        match node:
            case (
                ast.BinOp(left=left, op=ast.Mult(), right=right)
                | ast.AugAssign(target=left, op=ast.Mult(), value=right)
            ):
                return self._kinds.of(left), self._kinds.of(right)
        return None

    def _faults_of(self, node: Any) -> Faults:
        match node:
            case ast.Attribute(
                attr=name, value=ast.Attribute(attr="layers", value=ast.Attribute(attr="edges" | "verts"))
            ):
                if advice := advice_for(f"BMLayerAccessEdge.{name}"):
                    yield node, f"A BMesh has no layers.{name}", advice
            case ast.Attribute():
                yield from self._of_unknown_owner(node)
            case ast.Call():
                yield from self._of_call(node)
            case ast.Subscript(slice=ast.Constant("_RNA_UI")):
                yield (
                    node,
                    "Blender no longer reads _RNA_UI",
                    "Since 3.0 use id_properties_ui(name).update(min=..., max=...).",
                )
            case ast.ClassDef():
                yield from _of_class(node)
            case ast.Import() | ast.ImportFrom():
                yield from _of_import(node)
            case ast.Compare(left=ast.Attribute() as setting, comparators=[values]):
                yield from self._of_comparison(setting, values)
            case ast.Assign(targets=[ast.Attribute(attr=name, value=owner)], value=value):
                if isinstance(kind := self._kinds.of(owner), Struct) and (prop := kind.rna.properties.get(name)):
                    yield from _of_whole_number(value, prop, f"{kind.rna.identifier}.{name}")
            case ast.BinOp() | ast.AugAssign() if (factors := self._factors_of(node)) and MATRIX in factors:
                other = (node.right if isinstance(node, ast.BinOp) else node.value) if factors[0] == MATRIX else None
                is_scaled = None in factors and (other is None or self._names.number(other) is not None)
                if not is_scaled:
                    at = node if isinstance(node, ast.BinOp) else node.target
                    yield at, "A matrix or a quaternion does not transform anything with *", advice_for("*")

    def _of_unknown_owner(self, node: ast.Attribute) -> Faults:
        """A name that nothing in Blender has. It may be another library's, unless it is set or is known to be gone."""
        name, owner = node.attr, self._kinds.of(node.value)
        if name in self._own or name.startswith("_") or name in _all_member_names():
            return
        if isinstance(owner, Operator | Python) or self._names.dotted(node) or is_of_self(node):
            return
        advice = _advice_by_member(name)
        if advice or (isinstance(node.ctx, ast.Store) and isinstance(owner, Struct) and not _takes_anything(owner)):
            remedy = advice or (remedies.for_member(owner.rna, name) if isinstance(owner, Struct) else "")
            yield node, f"Nothing in this Blender has an attribute {name}", remedy

    def _of_comparison(self, setting: ast.Attribute, values: ast.expr) -> Faults:
        owner = self._kinds.of(setting.value)
        prop = owner.rna.properties.get(setting.attr) if isinstance(owner, Struct) else None
        valid = prop.enum_items_static.keys() if prop and prop.type == "ENUM" else []
        for value in (node for node in ast.walk(values) if isinstance(node, ast.Constant)):
            is_gone = value.value not in valid if len(valid) > 1 else value.value in _GONE_TYPES
            if is_gone and (advice := advice_for(f"={value.value!s}")):
                yield value, f"{setting.attr} is never {value.value!r}", advice

    def _of_call(self, call: ast.Call) -> Faults:
        match kind := self._kinds.of(call.func):
            case Operator(dotted=dotted) if call.args and isinstance(first := call.args[0], ast.Name):
                if not any(isinstance(value, ast.Constant) for value in self._names.bindings.get(first.id, ())):
                    yield call, f"{dotted} takes no dictionary", advice_for("{}")
            case Python(dotted="bmesh.ops.delete"):
                for item in call.keywords:
                    if item.arg == "context" and self._names.number(item.value) is not None:
                        yield (
                            call,
                            "bmesh.ops.delete takes a word for its context",
                            advice_for("bmesh.ops.delete(context)"),
                        )
            case None if isinstance(call.func, ast.Name) and call.func.id in self._own:
                for value in call.args:
                    if isinstance(value, ast.Constant) and value.value in _GONE_TYPES:
                        yield value, f"Nothing has the type {value.value!r}", advice_for(f"={value.value!s}")
                    elif isinstance(value, ast.Constant) and _is_unknown_node(name := str(value.value), self._own):
                        yield value, f"There is no node type {name!r}", remedies.for_node_type(name)
            case Method(name=name) if function := kind.function:
                inputs = types.inputs_of(function)
                required = sum(parameter.is_required for parameter in inputs)
                if len(call.args) > required and not any(isinstance(item, ast.Starred) for item in call.args):
                    remedy = f"Since 2.8 the others are given by name: {types.signature(function)}."
                    yield call, f"{name} takes {required} arguments by position, not {len(call.args)}", remedy
                for value, parameter in zip(call.args, inputs, strict=False):
                    yield from _of_whole_number(value, parameter, f"{name}({parameter.identifier})")
                if isinstance(kind.owner, Struct) and kind.owner.rna.identifier == "UILayout":
                    yield from self._of_widget(call, function)

    def _of_widget(self, call: ast.Call, function: Any) -> Faults:
        icon, parameter = text_argument(call, len(call.args), "icon"), function.parameters.get("icon")
        if icon and parameter and icon not in (icons := parameter.enum_items_static.keys()):
            yield call, f"There is no icon {icon!r}", remedies.suggesting(icon.replace("LAMP", "LIGHT"), icons)
        name = text_argument(call, 0, "operator") if function.identifier == "operator" else None
        if name and name not in self._own and name.count(".") == 1 and not operator_rna(f"bpy.ops.{name}"):
            yield call, f"There is no operator {name}", remedies.for_operator(f"bpy.ops.{name}")
        if function.identifier == "prop" and call.args and (name := text_argument(call, 1, "property")):
            owner = self._kinds.of(call.args[0])
            if isinstance(owner, Struct) and not owner.is_open and name.isidentifier() and name not in self._own:
                kinds = [owner.rna, *types.subtypes(owner.rna)]
                if not any(name in rna.properties for rna in kinds):
                    yield call, f"{owner.rna.identifier} has no property {name}", remedies.for_member(owner.rna, name)


def _is_unknown_node(name: str, own: set[str]) -> bool:
    is_node = re.fullmatch(r"(Shader|Geometry|Compositor|Function)Node(?!Tree|BsdfGlossy)[A-Z]\w+", name)
    return bool(is_node) and name not in own and not types.node_rna(name)


def _takes_anything(owner: Struct) -> bool:
    """What is set on an operator's button is that operator's own."""
    return owner.rna.identifier in ("OperatorProperties", "Operator", "AddonPreferences")


def _of_whole_number(value: ast.expr, prop: Any, subject: str) -> Faults:
    match value:
        case ast.BinOp(op=ast.Div()) | ast.Constant(value=float()) if prop.type == "INT":
            yield value, f"{subject} takes a whole number", "Since 3.1 nothing is rounded for you. Use int(...) or //."


def _of_class(node: ast.ClassDef) -> Faults:
    has_shelf = any(isinstance(part, ast.Constant) and part.value in _WITH_SHELF for part in ast.walk(node))
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if _is_property(value):
                remedy = f"Since 2.8 write a colon in place of the equals sign: {name}: {ast.unparse(value)[:40]}..."
                yield value, f"{name} never becomes a property", as_written(remedy)
            case ast.Assign(
                targets=[ast.Name(id="bl_region_type")], value=ast.Constant("TOOLS" | "TOOL_PROPS") as value
            ) if not has_shelf:
                yield value, "The tool shelf no longer holds panels", _SIDEBAR


def _of_import(node: Any) -> Faults:
    module = getattr(node, "module", None)
    for name in [module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
        if (
            name
            and not getattr(node, "level", 0)
            and (advice := advice_for(name))
            and not importlib.util.find_spec(name)
        ):
            yield node, f"There is no module {name}", advice
    if module in ("bpy.types", "bpy.utils", "bpy.props", "bpy.app.handlers"):
        owner = functools.reduce(getattr, module.split(".")[1:], bpy)
        for alias in node.names:
            if alias.name not in ("*", "previews") and not hasattr(owner, alias.name):
                yield node, f"{module} has no {alias.name}", remedies.for_python_member(owner, module, alias.name)
