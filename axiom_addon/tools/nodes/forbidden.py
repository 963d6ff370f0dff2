"""Nodes that tools may not add or change, since they read or write files or run scripts."""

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


def is_forbidden(type_name: str) -> bool:
    return _rule_for_type(type_name) is not None


def refuse_forbidden_type(type_name: str) -> None:
    if rule := _rule_for_type(type_name):
        raise Blocked(Violation(rule, f"The node {type_name}"))


def _nested_nodes(tree: Any) -> Iterator[Any]:
    trees = [tree]
    for current in trees:
        for node in current.nodes:
            yield node
            if (inner := getattr(node, "node_tree", None)) and inner not in trees:
                trees.append(inner)


def refuse_forbidden_node(node: Any) -> None:
    """Refuses a forbidden node, or a group node that holds one at any depth."""
    inner = getattr(node, "node_tree", None)
    for part in (node, *(_nested_nodes(inner) if inner else ())):
        refuse_forbidden_type(part.bl_idname)


def refuse_computed_paths(tree: Any) -> None:
    """Refuses a tree in or around which an Import node's path is linked: any edit could then choose the file."""
    if tree.type != "GEOMETRY" or not hasattr(bpy.types, "GeometryNodeImportOBJ"):
        return
    for group in bpy.data.node_groups:
        if not group.contains_tree(tree):
            continue
        for node in _nested_nodes(group):
            if is_forbidden(node.bl_idname) and node.inputs[0].is_linked:
                raise Blocked(Violation(rules.FILES, f"The node group {group.name!r}, which computes a path,"))
