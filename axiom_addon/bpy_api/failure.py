"""Where a script failed, and the live objects that the failing expression was about."""

import ast
import itertools
from collections.abc import Mapping
from typing import Any

from ...safety.limits import SCRIPT_FILENAME

UNKNOWN: Any = object()


class ScriptFailure:
    """A script's error, with the failing expression (`node`) and the script's variables at that point.

    `last_owners` has the object that each attribute name was last read from, for expressions that cannot be
    evaluated again.
    """

    def __init__(self, error: BaseException, tree: ast.Module, last_owners: Mapping[str, Any]) -> None:
        self.error, self.message, self.tree = error, str(error)[:20_000], tree
        self._last_owners = last_owners
        self._variables: dict[str, Any] = {}
        self.node: ast.AST | None = None
        self.line = 0
        innermost = None
        trace = error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == SCRIPT_FILENAME:
                innermost = trace
            trace = trace.tb_next
        if innermost:
            frame, self.line = innermost.tb_frame, innermost.tb_lineno
            self._variables = {**frame.f_globals, **frame.f_locals}
            _, end_line, _, end_column = next(
                itertools.islice(frame.f_code.co_positions(), innermost.tb_lasti // 2, None)
            )
            # Nodes are matched by their end: for an attribute on a line of its own, Python reports another start.
            failing = (ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Name)
            ending_there = [
                n
                for n in ast.walk(tree)
                if isinstance(n, failing) and (n.end_lineno, n.end_col_offset) == (end_line, end_column)
            ]
            self.node = ending_there[-1] if ending_there else None

    def value_of(self, node: ast.AST) -> Any:
        """Evaluates an expression again, or returns UNKNOWN. Calls are never evaluated, so nothing happens twice."""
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
        """Returns the expression last assigned to a variable above the failing line. Other nodes come back as given."""
        if not isinstance(node, ast.Name):
            return node
        given = [
            statement
            for statement in ast.walk(self.tree)
            if isinstance(statement, ast.Assign) and statement.lineno <= self.line
            if any(isinstance(target, ast.Name) and target.id == node.id for target in statement.targets)
        ]
        return max(given, key=lambda statement: statement.lineno).value if given else node
