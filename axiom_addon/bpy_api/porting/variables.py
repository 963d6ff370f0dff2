"""Gives each assignment a variable of its own, so that a name which stands for several things has a type each time.

A use is taken to mean the assignment that comes last before it, or after an `if`, that of either branch.
"""

import ast
import copy
import itertools
import re
from collections import ChainMap

_MARK = "\N{MIDDLE DOT}"


def as_written(text: str) -> str:
    return re.sub(rf"{_MARK}\d+", "", text)


def with_own_variables(tree: ast.Module) -> ast.Module:
    """Returns a changed copy. Imports, functions and classes keep their names."""
    _Renamer().rename_scope(renamed := copy.deepcopy(tree), ChainMap())
    return renamed


class _Renamer(ast.NodeVisitor):
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._names: ChainMap[str, str] = ChainMap()
        self._functions: list[ast.FunctionDef | ast.Lambda] = []

    def rename_scope(self, owner: ast.Module | ast.FunctionDef | ast.Lambda, outer: ChainMap[str, str]) -> None:
        names = self._names = outer.new_child()
        functions = self._functions = []
        if not isinstance(owner, ast.Module):
            for parameter in (node for node in ast.walk(owner.args) if isinstance(node, ast.arg)):
                parameter.arg = self._bind(parameter.arg)
        for part in owner.body if isinstance(owner.body, list) else [owner.body]:
            self.visit(part)
        for function in functions:  # It runs later, and so sees what was assigned after its definition too.
            self.rename_scope(function, names)

    def _bind(self, name: str) -> str:
        self._names[name] = f"{name}{_MARK}{next(self._numbers)}"
        return self._names[name]

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        self._functions.append(node)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._functions.append(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        """What a class assigns is its attributes, which keep their names."""
        self._visit_all(*node.bases)
        for statement in node.body:
            self._visit_all(statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else statement)

    def visit_Name(self, node: ast.Name) -> None:
        node.id = self._bind(node.id) if isinstance(node.ctx, ast.Store) else self._names.get(node.id, node.id)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        self._visit_all(node.value, node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):  # It keeps its type.
            node.target.ctx = ast.Load()
        self.generic_visit(node)

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        before, branches = self._names, []
        for block in (node.body, node.orelse):
            self._names = before.new_child()
            self._visit_all(*block)
            branches.append(self._names)
        self._names = before
        for name in sorted({name for branch in branches for name in branch.maps[0]}):
            either = [branch[name] for branch in branches if name in branch]
            merged = self._bind(name)
            for variable in either:
                assignment = ast.Assign([ast.Name(merged, ast.Store())], ast.Name(variable, ast.Load()), lineno=0)
                node.orelse.append(assignment)

    def visit_For(self, node: ast.For) -> None:
        self._visit_all(node.iter, node.target, *node.body, *node.orelse)

    def _visit_comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        self._names = self._names.new_child()
        for loop in node.generators:
            self._visit_all(loop.iter, loop.target, *loop.ifs)
        self._visit_all(*((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)))
        self._names = self._names.parents

    visit_NamedExpr = visit_AnnAssign
    visit_ListComp = visit_SetComp = visit_GeneratorExp = visit_DictComp = _visit_comprehension
