"""What a node tree holds, and which nodes it could hold."""

from collections import Counter
from typing import Annotated, Any

import bpy

from ....core.errors import nearest
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.scratch import scratch_data
from ...inspection.shading import is_working
from ..common.node_lookup import (
    find_node,
    node_classes,
    normalised_name,
    own_properties,
    socket_type,
    sockets_by_key,
    try_new_node,
)
from .forbidden import is_forbidden
from .interface import describe_group_socket, group_sockets
from .links import describe_link
from .trees import TREE_CLASSES, TreeName, TreeObject, TreeType, find_target
from .values import read_constant, read_inputs, read_properties, read_ramp

_MAX_LINKS = 200
_MAX_SOCKETS = 60
_MAX_CHOICES = 50
# Before Blender 5 these can be made only in a real scene's tree.
_NEED_A_SCENE = ("CompositorNodeRLayers", "CompositorNodeCryptomatteV2")


@tool("reads")
def get_node_tree(
    tree_type: TreeType,
    object_name: TreeObject = None,
    tree_name: TreeName = None,
    nodes: Annotated[list[str] | None, "only these, by name, label or type"] = None,
    offset: Annotated[int, Between(0, 1_000_000)] = 0,
    limit: Annotated[int, Between(1, 100)] = 25,
) -> Json:
    """Read the node graph of a material's shader, the world, geometry nodes or the compositor: its nodes with their
    settings and values, how they are wired, and the group's inputs. Use it before edit_node_tree on a tree that you
    did not make."""
    target = find_target(tree_type, tree_name, object_name)
    if not (target and target.tree):
        note("It has no nodes yet. edit_node_tree starts it with the usual ones.")
        return {"name": target.owner.name if target else None, "node_count": 0, "nodes": [], "links": []}
    if not target.is_in_use:
        note("Its nodes are switched off. edit_node_tree switches them on.")
    tree = target.tree
    chosen = list(dict.fromkeys(find_node(tree, name) for name in nodes)) if nodes else list(tree.nodes)
    page = chosen[offset : offset + limit]
    links = [link for link in tree.links if link.to_node in page or link.from_node in page]
    report = {
        "name": target.owner.name,
        "node_count": len(tree.nodes),
        "nodes": list(map(describe_node, page)),
        "links": list(map(describe_link_state, links[:_MAX_LINKS])),
    }
    if len(links) > _MAX_LINKS:
        note(f"{len(links) - _MAX_LINKS} more links touch these nodes. Ask for fewer nodes.")
    if offset + limit < len(chosen):
        report["next_offset"] = offset + limit
    if not tree.is_embedded_data:
        for side in ("INPUT", "OUTPUT"):
            entries = group_sockets(tree, side)[:_MAX_SOCKETS]
            report[f"group_{side.lower()}s"] = [describe_group_socket(entry, target.modifier) for entry in entries]
    return report


def describe_link_state(link: Any) -> str:
    text = describe_link(link)
    if link.is_muted:
        text += " (muted)"
    if not is_working(link):
        text += " (invalid)"
    return text


def describe_node(node: Any) -> Json:
    described = {
        "name": node.name,
        "type": node.bl_idname,
        "label": node.label if node.label != node.name else None,
        "frame": node.parent.name if node.parent else None,
        "muted": node.mute,
        "properties": read_properties(node),
        "inputs": dict(list(read_inputs(node).items())[:_MAX_SOCKETS]),
        "outputs": read_constant(node) or list(sockets_by_key(node.outputs))[:_MAX_SOCKETS],
        "ramp": read_ramp(node) if node.type == "VALTORGB" else None,
    }
    return {key: value for key, value in described.items() if value}


@tool("reads")
def list_node_types(
    tree_type: TreeType,
    query: Annotated[str, "words such as noise or blur; leave out for all the names"] = "",
    limit: Annotated[int, Between(1, 30)] = 6,
) -> Json:
    """Search the kinds of node that this Blender has for shaders, the world, geometry nodes or the compositor, with
    their input and output sockets and their options. Use it to find what to ADD with edit_node_tree. The sockets are
    those of the node's default mode."""
    words = [word for word in map(normalised_name, query[:200].split()) if word and word not in ("node", "nodes")]
    with scratch_data() as scratch:
        tree = scratch.node_groups.new("Scratch", TREE_CLASSES[tree_type])
        found: dict[str, Json] = {}
        for name in _ranked_types(words):
            node = try_new_node(tree, name)
            if node or (name in _NEED_A_SCENE and tree_type == "COMPOSITOR"):
                found[name] = _describe_type(name, node) if words and len(found) < limit else {}
            if node:
                tree.nodes.remove(node)  # Each new node costs as much as the tree is large.
    if not words:
        titles = Counter(node_classes()[name].name for name in found)
        names = (node_classes()[name].name if titles[node_classes()[name].name] == 1 else name for name in found)
        return {"count": len(found), "names": sorted(names)}
    if not found:
        similar = nearest(query[:100], (rna.name for rna in node_classes().values()))
        note(f"Nothing fits in this kind of tree. The nearest names in any kind: {', '.join(similar) or 'none'}.")
    return {"count": len(found), "types": list(found.values())[:limit]}


def _ranked_types(words: list[str]) -> list[str]:
    def score(name: str) -> float:
        rna = node_classes()[name]
        menus = [prop for prop in rna.properties if prop.type == "ENUM" and prop.identifier not in common]
        choices = (item.name for prop in menus for item in prop.enum_items)
        title, details = (
            f"{normalised_name(rna.name)} {name.casefold()}",
            f"{rna.description} {' '.join(choices)}".casefold(),
        )
        total = 10 if "".join(words) in title.split() else 0
        for word in words:
            if word in title:
                total += 3
            elif word in details:
                total += 1
        return total

    common = bpy.types.Node.bl_rna.properties
    scores = {name: score(name) if words else 1 for name in node_classes()}
    return sorted(filter(scores.get, scores), key=lambda name: (-scores[name], len(node_classes()[name].name)))


def _describe_type(name: str, node: Any) -> Json:
    rna = node_classes()[name]
    described = {"type": name, "name": rna.name, "description": rna.description}
    if is_forbidden(name):
        return described | {"refused": "It reaches files or runs a script, so edit_node_tree does not add it."}
    if not node:
        return described
    described |= {
        side: {key: socket_type(socket) for key, socket in sockets_by_key(getattr(node, side)).items()}
        for side in ("inputs", "outputs")
    }
    if others := {socket.name for socket in node.inputs if not socket.enabled} - described["inputs"].keys():
        described["inputs_in_other_modes"] = sorted(others)
    described["properties"] = {
        key: prop.enum_items.keys()[:_MAX_CHOICES] if prop.type == "ENUM" else prop.type.lower()
        for key, prop in own_properties(node).items()
    }
    return described
