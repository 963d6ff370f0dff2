"""Loops that rename what they go through.

Blender keeps each list of `bpy.data` sorted by name. A loop that renames an item jumps to its new place, and so skips
items or meets one again and again, with no error.
"""

import ast
import re

from ..safety.limits import parse_script
from ..safety.names import Names
from .step_source import with_code

_ASSIGNS_NAME = re.compile(r"\.name\s*(\+?=(?!=)|,)")
_DATA_LIST = re.compile(r"bpy\.data\.\w+")


def resorted_lists(tree: ast.Module) -> list[ast.expr]:
    """The expressions for those lists."""
    names = Names(tree)
    renaming = {node.name for node in names.nodes if isinstance(node, ast.FunctionDef) and _renamed_in(node)}
    found = []
    for loop in (node for node in names.nodes if isinstance(node, ast.For)):
        is_wrapped = isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func) in ("enumerate", "zip")
        given = loop.iter.args if isinstance(loop.iter, ast.Call) and is_wrapped else [loop.iter]
        if lists := [item for item in given if _DATA_LIST.fullmatch(names.dotted(item) or "")]:
            variables = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
            called = {ast.unparse(node.func) for node in ast.walk(loop) if isinstance(node, ast.Call)}
            found += lists if variables & _renamed_in(loop) or called & renaming else []
    return found


def _renamed_in(block: ast.AST) -> set[str]:
    stores = (node for node in ast.walk(block) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    return {node.value.id for node in stores if node.attr == "name" and isinstance(node.value, ast.Name)}


def with_steady_loops(source: str) -> str:
    """The script with each such loop going through a copy of its list, which is what its author meant."""
    if not _ASSIGNS_NAME.search(source):
        return source
    lists = resorted_lists(parse_script(source))
    return with_code(source, [(item, f"[*{ast.unparse(item)}]") for item in lists if item.lineno == item.end_lineno])
