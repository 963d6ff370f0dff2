"""Finds the code that a script runs without first probing whether this Blender supports it.

A probe is a test such as `hasattr` or a version comparison. Code behind one may use another version's API on purpose.
"""

import ast
from collections.abc import Iterator

from ...safety.names import Names, children

_PROBING_NAMES = {"hasattr", "getattr", "dir", "isinstance", "suppress"}
_PROBING_MEMBERS = {
    "version",
    "version_string",
    "version_file",
    "build_options",
    "engine",
    "bl_rna",
    "poll",
    "suppress",
}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_NEVER_GUARDING = {ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.keyword, ast.Tuple, ast.Subscript, ast.Assign}
_MAX_ALIAS_HOPS = 5


class UnguardedCode:
    """`nodes` has the script's nodes, less those under a `try` or a probe, and functions called only from there."""

    def __init__(self, tree: ast.Module, names: Names) -> None:
        self._names = names
        self._probing: dict[str, bool] = {}
        assignments = [
            node for node in names.nodes if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple)
        ]
        self._unpacked = {target: node.value for node in assignments for target in ast.walk(node.targets[0])}
        self._uncalled = {node.name: node for node in tree.body if isinstance(node, _FUNCTIONS)}
        self._functions = set(self._uncalled.values())
        self.nodes: list[ast.AST] = []
        pending: list[ast.AST] = [tree]
        while pending:
            self.nodes.append(node := pending.pop())
            if type(node) in _NEVER_GUARDING:
                pending += children(node)
            else:
                pending += (child for child in self._unguarded_children(node) if child not in self._functions)
            if type(node) is ast.Name and node.id in self._uncalled:
                pending.append(self._uncalled.pop(node.id))

    def _unguarded_children(self, node: ast.AST) -> Iterator[ast.AST]:
        match node:
            case ast.Try(handlers=[_, *_]) | ast.TryStar():
                yield from node.finalbody
            case ast.If(test=test) | ast.IfExp(test=test) | ast.While(test=test) if self._probes(test):
                pass
            case ast.With(items=items) if any(self._probes(item.context_expr) for item in items):
                pass
            case ast.BoolOp() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp() if self._probes(
                node
            ):
                pass
            case ast.Match(subject=subject) if self._probes(subject):
                pass
            case ast.Lambda():  # A lambda is often handed to something that tries it.
                pass
            case ast.arg() | ast.AnnAssign(value=None):  # Annotations may never be evaluated.
                pass
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield from (target, value)
            case _:
                for child in children(node):
                    yield child
                    if self._is_early_exit(child):
                        break

    def _is_early_exit(self, statement: ast.AST) -> bool:
        """Whether the statement guards all that follows, like `if not hasattr(...): return` or a `try` that returns."""
        is_guard = isinstance(statement, ast.Try) or (isinstance(statement, ast.If) and self._probes(statement.test))
        return is_guard and any(isinstance(node, _EXITS) for node in ast.walk(statement))

    def _probes(self, expression: ast.AST, hops: int = _MAX_ALIAS_HOPS) -> bool:
        if isinstance(expression, ast.Constant):
            return expression.value is False
        for node in ast.walk(expression):
            match node:
                case ast.Attribute(attr=name) if name in _PROBING_MEMBERS:
                    return True
                case ast.Compare(left=ast.Constant() | ast.Name(), ops=[ast.In() | ast.NotIn()]) | ast.Try():
                    return True
                case ast.Call(func=ast.Attribute(attr="get" | "find", value=ast.Attribute(attr="inputs" | "outputs"))):
                    return True
                case ast.Name(id=name, ctx=ast.Load()) if name in _PROBING_NAMES or (
                    hops and self._is_flag(name, hops)
                ):
                    return True
        return False

    def _is_flag(self, name: str, hops: int) -> bool:
        """Whether the name is a variable or a function that gives the outcome of a probe."""
        if name not in self._probing:
            self._probing[name] = False
            bindings = self._names.bindings.get(name, ())
            self._probing[name] = any(self._binds_probe(binding, hops) for binding in bindings)
        return self._probing[name]

    def _binds_probe(self, binding: str | ast.AST, hops: int) -> bool:
        if isinstance(binding, str):  # An import.
            return binding.rpartition(".")[2] in _PROBING_MEMBERS
        if isinstance(getattr(binding, "value", None), bool):  # True or False may have been assigned under a probe.
            return True
        return self._probes(self._unpacked.get(binding, binding), hops - 1)
