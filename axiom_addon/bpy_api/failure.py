"""Where a script failed, and the live objects that the failing expression was about."""

import ast
import itertools
from collections.abc import Mapping
from typing import Any

from ...safety.limits import SCRIPT_FILENAME

UNKNOWN: Any = object()


class Failure:
    """`last_owners` holds what each attribute was last read from, for expressions that cannot be worked out again."""

    def __init__(self, error: BaseException, tree: ast.Module, last_owners: Mapping[str, Any]) -> None:
        self.error, self.message, self.tree = error, str(error)[:20_000], tree
        self._last_owners = last_owners
        self._variables: dict[str, Any] = {}
        self.node: ast.AST | None = None
        self.line = 0
        step = None
        trace = error.__traceback__
        while trace:
            step = trace if trace.tb_frame.f_code.co_filename == SCRIPT_FILENAME else step
            trace = trace.tb_next
        if step:
            frame, self.line = step.tb_frame, step.tb_lineno
            self._variables = {**frame.f_globals, **frame.f_locals}
            _, end_line, _, end_column = next(itertools.islice(frame.f_code.co_positions(), step.tb_lasti // 2, None))
            # By its end: Python starts an attribute that is on a line of its own at the name.
            failing = (ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Name)
            ending_there = [
                n
                for n in ast.walk(tree)
                if isinstance(n, failing) and (n.end_lineno, n.end_col_offset) == (end_line, end_column)
            ]
            self.node = ending_there[-1] if ending_there else None

    def value_of(self, node: ast.AST) -> Any:
        """Works out again what the script has just worked out. Nothing is called, so nothing happens twice."""
        try:
            match node:
                case ast.Constant(value=value):
                    return value
                case ast.Name(id=name):
                    return self._variables.get(name, UNKNOWN)
                case ast.Attribute(attr=name) if (owner := self.owner_of(node)) is not UNKNOWN:
                    return getattr(owner, name)
                case ast.Subscript(value=items, slice=key):
                    owner, key = self.value_of(items), self.value_of(key)
                    return UNKNOWN if owner is UNKNOWN or key is UNKNOWN else owner[key]
        except (AttributeError, LookupError, TypeError, ReferenceError):
            pass
        return UNKNOWN

    def owner_of(self, node: ast.Attribute) -> Any:
        owner = self.value_of(node.value)
        return self._last_owners.get(node.attr, UNKNOWN) if owner is UNKNOWN else owner

    def source_of(self, node: ast.expr) -> ast.expr:
        """For a variable, the expression that it was last given above the failing line."""
        if not isinstance(node, ast.Name):
            return node
        given = [
            statement
            for statement in ast.walk(self.tree)
            if isinstance(statement, ast.Assign) and statement.lineno <= self.line
            if any(isinstance(target, ast.Name) and target.id == node.id for target in statement.targets)
        ]
        return max(given, key=lambda statement: statement.lineno).value if given else node
