"""The check made before a script runs. It refuses what is certain; the guard catches the rest during the run."""

import ast
from collections.abc import Callable, Iterator

from . import rules, workload
from .names import Names
from .policy import Rule, Violation

NameRule = Callable[[str], Rule | None]

DENIED_BUILTINS = frozenset(["open", "eval", "exec", "compile", "input", "breakpoint", "help", "exit", "quit"])
MAX_VIOLATIONS = 20
_OFTEN_UNUSED_IMPORTS = ("pathlib", "glob", "shutil", "tempfile", "platform", "inspect", "importlib", "addon_utils")


def find_violations(
    tree: ast.Module,
    rule_for_name: NameRule = rules.rule_for_name,
    lifted: frozenset[Rule] = frozenset(),
    limit: int | None = MAX_VIOLATIONS,
) -> list[Violation]:
    """Returns what the script would be refused for, in line order, with one entry for each rule on a line."""
    names = Names(tree, DENIED_BUILTINS | {"__builtins__"})
    own_attributes = set(names.bindings) | {
        node.attr for node in names.nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }
    found: dict[tuple[int, str], Violation] = {}
    left_to_guard = _conditional_exits(names)
    for node in (node for node in names.nodes if node not in left_to_guard):
        for rule, subject in (*_denied(node, names, own_attributes, rule_for_name), *_heavy(node, names)):
            if rule and rule not in lifted:
                line = getattr(node, "lineno", 1)
                found.setdefault((line, rule.id), Violation(rule, subject, line))
    return [found[key] for key in sorted(found)][:limit]


def drop_unused_imports(tree: ast.Module) -> None:
    """Removes unused imports of modules such as pathlib and glob, which models often add and which would be refused."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}

    def is_needed(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        name = f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
        is_droppable = name.partition(".")[0] in _OFTEN_UNUSED_IMPORTS and alias.name != "*"
        return not is_droppable or (alias.asname or alias.name.partition(".")[0]) in used

    for position, statement in enumerate(tree.body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            statement.names = [alias for alias in statement.names if is_needed(statement, alias)]
            if not statement.names:
                tree.body[position] = ast.copy_location(ast.Pass(), statement)


def _conditional_exits(names: Names) -> set[ast.AST]:
    """Returns the exit calls in branches, as in `if not cube: sys.exit()`. These seldom run; the guard checks them."""
    branches = [
        node
        for node in names.nodes
        if isinstance(node, ast.ExceptHandler) or (isinstance(node, ast.If) and "__name__" not in ast.dump(node.test))
    ]
    return {
        statement.value.func
        for branch in branches
        for statement in branch.body
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        if names.dotted(statement.value.func) in ("sys.exit", "exit", "quit")
    }


def _denied(
    node: ast.AST, names: Names, own_attributes: set[str], rule_for_name: NameRule
) -> Iterator[tuple[Rule | None, str]]:
    match node:
        case ast.Import(names=aliases):
            yield from ((rule_for_name(alias.name), alias.name) for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases):
            for alias in aliases:
                name = str(module) if alias.name == "*" else f"{module}.{alias.name}"
                yield rule_for_name(name), name
        case ast.Attribute(attr=attribute, value=owner):
            # Whether a private name is the script's own shows only at run time, unless its owner is a module.
            may_be_own = attribute in own_attributes or attribute.startswith("_")
            on_own_object = may_be_own and names.dotted(owner) is None
            yield rules.rule_for_attribute(attribute, on_own_object=on_own_object), f".{attribute}"
        case ast.MatchClass(kwd_attrs=attributes):  # A pattern reads attributes unseen by the guard.
            for attribute in attributes:
                listed = (rule for name, rule in rules.MEMBERS.items() if name.endswith(f".{attribute}"))
                yield rules.rule_for_attribute(attribute, on_own_object=False) or next(listed, None), f".{attribute}"
    if isinstance(node, ast.Name | ast.Attribute | ast.Call) and (dotted := names.dotted(node)):
        yield rule_for_name(dotted), dotted


def _heavy(node: ast.AST, names: Names) -> Iterator[tuple[Rule, str]]:
    """Yields a violation if the node asks for work that would be too heavy even on a mesh with one face."""
    estimate, what = None, ""
    match node:
        case ast.Call(func=function, keywords=keywords) if (what := names.dotted(function) or "") in workload.CALLS:
            numbers = {keyword.arg: names.number(keyword.value) for keyword in keywords}
            given = {name: value for name, value in numbers.items() if name and value is not None}
            estimate = workload.CALLS[what](given, 1)
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=setting)], value=value):
            if (modifier_type := _modifier_type(owner, names)) and (number := names.number(value)) is not None:
                estimate = workload.estimate_setting(modifier_type, setting, number, 1)
                what = f"{setting} = {number:,.0f}"
    if estimate and estimate.is_excessive:
        yield rules.HEAVY, estimate.describe(what)


def _modifier_type(node: ast.AST, names: Names) -> str | None:
    """Returns TYPE if the expression is `modifiers.new(name, TYPE)`, or a variable that holds its result."""
    sources = names.bindings.get(node.id, []) if isinstance(node, ast.Name) else [node]
    match sources:
        case [ast.Call(func=ast.Attribute(attr="new", value=ast.Attribute(attr="modifiers"))) as call]:
            given = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "type")]
            return next((str(item.value) for item in given if isinstance(item, ast.Constant)), None)
    return None
