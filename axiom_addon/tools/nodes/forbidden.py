"""Nodes that are out of bounds, since they reach files or run scripts."""

from collections.abc import Iterator
from typing import Any

import bpy

from ....safety import rules
from ....safety.policy import Blocked, Rule, Violation


def _rule_for_type(type_name: str) -> Rule | None:
    if type_name == "ShaderNodeScript":
        return rules.DYNAMIC_CODE
    is_file_node = type_name == "CompositorNodeOutputFile" or type_name.startswith("GeometryNodeImport")
    return rules.FILES if is_file_node else None


def is_barred(type_name: str) -> bool:
    return _rule_for_type(type_name) is not None


def refuse_barred_type(type_name: str) -> None:
    if rule := _rule_for_type(type_name):
        raise Blocked(Violation(rule, f"The node {type_name}"))


def _nested_nodes(tree: Any) -> Iterator[Any]:
    trees = [tree]
    for current in trees:
        for node in current.nodes:
            yield node
            if (inner := getattr(node, "node_tree", None)) and inner not in trees:
                trees.append(inner)


def refuse_barred_node(node: Any) -> None:
    """A group counts as all that it holds."""
    inner = getattr(node, "node_tree", None)
    for part in (node, *(_nested_nodes(inner) if inner else ())):
        refuse_barred_type(part.bl_idname)


def refuse_computed_paths(tree: Any) -> None:
    """Where an Import node's path comes over a link, any value in or around the tree can choose the file."""
    if tree.type != "GEOMETRY" or not hasattr(bpy.types, "GeometryNodeImportOBJ"):
        return
    for group in bpy.data.node_groups:
        for node in _nested_nodes(group) if group.contains_tree(tree) else ():
            if is_barred(node.bl_idname) and node.inputs[0].is_linked:
                raise Blocked(Violation(rules.FILES, f"The node group {group.name!r}, which computes a path,"))
