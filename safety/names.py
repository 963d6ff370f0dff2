"""What the names in a script refer to, as far as that is certain without running it."""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any

# Scripts get these without importing them.
PRELOADED = ("bpy", "tools")
_MAX_ALIAS_HOPS = 20
_ARITHMETIC: dict[type, Callable[[float, float], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}


# Most of a script's nodes are of these types. Skipping them early halves the time that a check takes.
_NEVER_BINDING = {ast.Attribute, ast.Constant, ast.Call, ast.keyword, ast.Tuple, ast.Subscript, ast.BinOp, ast.UnaryOp}


def children(node: ast.AST) -> list[ast.AST]:
    """Like ast.iter_child_nodes, but three times as fast, and without context and operator nodes (Load, Add)."""
    if type(node) is ast.Name or type(node) is ast.Constant:
        return []
    if type(node) is ast.Attribute:
        return [node.value]
    found: list[ast.AST] = []
    for name in node._fields:
        if type(value := getattr(node, name, None)) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST) and name not in ("ctx", "op"):
            found.append(value)
    return found


class Names:
    """Follows imports and plain assignments. A name bound in several ways is left to the checks at run time."""

    def __init__(self, tree: ast.Module, builtins: frozenset[str] = frozenset()) -> None:
        self._builtins = builtins
        self.nodes: list[ast.AST] = [tree]
        for node in self.nodes:
            self.nodes += children(node)
        # Each binding is an imported dotted name, or the node that gives the value (or merely binds it).
        self.bindings: dict[str, list[str | ast.AST]] = defaultdict(list)
        assigned: dict[ast.AST, ast.AST] = {}
        for node in self.nodes:  # Parents come first, so `assigned` is filled in time.
            if type(node) in _NEVER_BINDING or (type(node) is ast.Name and type(node.ctx) is ast.Load):
                continue
            match node:
                case ast.Name(id=name, ctx=ast.Store()):
                    self.bindings[name].append(assigned.get(node, node))
                case ast.Assign(targets=targets, value=value):
                    assigned.update(dict.fromkeys(targets, value))
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    assigned[target] = value
                case ast.AugAssign(target=target):
                    assigned[target] = node
                case ast.Import(names=aliases):
                    for alias in aliases:
                        root = alias.name.partition(".")[0]
                        self.bindings[alias.asname or root].append(alias.name if alias.asname else root)
                case ast.ImportFrom(module=module, names=aliases):
                    for alias in aliases:
                        self.bindings[alias.asname or alias.name].append(f"{module}.{alias.name}")
                case ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    self.bindings[name].append(node)
                case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                    self.bindings[name].append(node)

    def _only_binding(self, name: str) -> str | ast.AST | None:
        bindings = self.bindings.get(name, [])
        return bindings[0] if bindings and all(binding == bindings[0] for binding in bindings) else None

    def dotted(self, node: ast.AST, hops: int = _MAX_ALIAS_HOPS) -> str | None:
        """Returns the full name of a module member or builtin, such as "bpy.ops.wm.quit_blender"."""
        match node:
            case ast.Name(id=name, ctx=ast.Load()) if hops:
                if name not in self.bindings:
                    return name if name in PRELOADED or name in self._builtins else None
                binding = self._only_binding(name)
                return self.dotted(binding, hops - 1) if isinstance(binding, ast.AST) else binding
            case (
                ast.Attribute(value=owner, attr=member)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(member)), *_])
            ):
                prefix = self.dotted(owner, hops)
                return f"{prefix}.{member}" if prefix else None
            case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str(module))]):
                return module.partition(".")[0]
        return None

    def number(self, node: ast.AST, hops: int = 4) -> float | None:
        """Returns the value of arithmetic on constants. `hops` is small because each hop can double the work."""
        match node:
            case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e300:
                return float(value)
            case ast.Name(id=name, ctx=ast.Load()) if hops:
                binding = self._only_binding(name)
                return self.number(binding, hops - 1) if isinstance(binding, ast.AST) else None
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC and hops:
                first, second = self.number(left, hops - 1), self.number(right, hops - 1)
                if first is not None and second is not None:
                    try:
                        return float(_ARITHMETIC[type(op)](first, second))
                    except (ArithmeticError, TypeError):  # Left for the run to report.
                        return None
        return None
