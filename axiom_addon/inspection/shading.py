"""What a material renders as. Nodes are found by type, since their names depend on the language."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import bpy

from ...core.colors import to_hex
from ...core.report import Json

MAIN_OUTPUTS = ("OUTPUT_MATERIAL", "OUTPUT_WORLD")
EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0, 0) else "BLENDER_EEVEE_NEXT"


def active_output(material: Any) -> Any:
    tree = material.node_tree
    return tree and (tree.get_output_node("ALL") or tree.get_output_node("CYCLES") or tree.get_output_node("EEVEE"))


def uses_nodes(material: Any) -> bool:
    # In Blender 5 every material does, and reading `use_nodes` prints a warning.
    return bool(material.node_tree) and (bpy.app.version >= (5, 0, 0) or material.use_nodes)


def color_sockets(material: Any) -> list[Any]:
    """The colour inputs of the shaders that reach the material's surface."""
    output = active_output(material) if uses_nodes(material) else None
    pending, seen, found = [output.inputs[0]] if output else [], set(), []
    while pending:
        for link in pending.pop().links:
            node = link.from_node
            if node in seen or link.is_muted:
                continue
            seen.add(node)
            pending += [socket for socket in node.inputs if socket.type == "SHADER"]
            colors = [socket for socket in node.inputs if socket.identifier in ("Base Color", "Color")]
            if colors and link.from_socket.type == "SHADER" and node.type != "BSDF_TRANSPARENT":
                found.append(colors[0])
    return found


def describe_material(material: Any) -> Json:
    rendered: Sequence[float] | str = material.diffuse_color
    if uses_nodes(material):
        sockets = color_sockets(material)
        if not sockets:
            rendered = "unknown: no shader with a colour reaches the surface"
        elif sockets[0].is_linked:
            rendered = f"from the node {sockets[0].links[0].from_node.name}"
        else:
            rendered = sockets[0].default_value
    return {
        "name": material.name,
        "rendered_color": rendered if isinstance(rendered, str) else to_hex(rendered),
        "viewport_color": to_hex(material.diffuse_color),
        **emission(material),
    }


def describe_world(world: Any) -> Json:
    sockets = color_sockets(world)
    if not sockets:
        return {"name": world.name} | ({} if uses_nodes(world) else {"color": to_hex(world.color)})
    color, strength = sockets[0], sockets[0].node.inputs.get("Strength")
    nodes = world.node_tree.nodes
    optional = {
        "strength": strength and ("from a node" if strength.is_linked else round(strength.default_value, 5)),
        "image": next((node.image.name for node in nodes if getattr(node, "image", None)), None),
    }
    return {
        "name": world.name,
        "color": f"from the node {color.links[0].from_node.name}" if color.is_linked else to_hex(color.default_value),
        **{key: value for key, value in optional.items() if value is not None},
    }


def emission(material: Any) -> Json:
    for inputs in (socket.node.inputs for socket in color_sockets(material)):
        color = inputs.get("Emission Color") or inputs.get("Color")
        strength = inputs.get("Emission Strength") or inputs.get("Strength")
        if strength and strength.default_value > 0 and (color.is_linked or any(color.default_value[:3])):
            shown = "from a node" if color.is_linked else to_hex(color.default_value)
            return {"emission": {"color": shown, "strength": round(strength.default_value, 3)}}
    return {}


def is_working(link: Any) -> bool:
    """Blender accepts a link from a shader into a colour or a number, and then ignores it."""
    return bool(link.is_valid and (link.from_socket.type != "SHADER" or link.to_socket.type == "SHADER"))


def tree_of(owner: Any) -> Any:
    """The nodes that a material, a world or a light uses, or a node group itself."""
    if isinstance(owner, bpy.types.NodeTree):
        return owner
    return owner.node_tree if uses_nodes(owner) else None


def working_links(tree: Any) -> list[Any]:
    return [link for link in tree.links if is_working(link) and not link.is_muted]


def live_nodes(tree: Any) -> set[Any]:
    """The nodes that feed an output. Of several Material Outputs, only the active one counts."""
    sources = defaultdict(list)
    for link in working_links(tree):
        sources[link.to_node].append(link.from_node)
    pending = [node for node in tree.nodes if not node.outputs and node.type not in MAIN_OUTPUTS]
    if tree.type == "SHADER":
        pending += filter(None, map(tree.get_output_node, ("ALL", "CYCLES", "EEVEE")))
    live = set()
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += sources[node]
    return live
