"""Finding a material's shader, and preparing its node tree for new nodes."""

from typing import Any

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.shading import active_output, color_sockets, uses_nodes
from ..common.node_expressions import Graph


def surface_colors(material: Any) -> list[Any]:
    """The colour inputs that reach the material's surface. A material with no shader gets one."""
    if not uses_nodes(material):
        material.use_nodes = True
    if sockets := color_sockets(material):
        return sockets
    tree = material.node_tree
    output = active_output(material) or tree.nodes.new("ShaderNodeOutputMaterial")
    graph = Graph(tree)
    shader = graph.node("ShaderNodeBsdfPrincipled")
    graph.put(output.inputs[0], shader.outputs[0])
    note(f"{material.name} had no shader with a colour, so it got a Principled BSDF.")
    return [shader.inputs["Base Color"]]


def principled(material: Any) -> Any:
    shaders = [socket.node for socket in surface_colors(material)]
    if not (found := next((node for node in shaders if node.type == "BSDF_PRINCIPLED"), None)):
        raise AxiomError(
            f"{material.name!r} is built on {shaders[0].bl_label}, not on a Principled BSDF. "
            "Change it with edit_node_tree, or replace it with create_material."
        )
    return found


def clear_nodes(owner: Any) -> tuple[Graph, Any]:
    """Removes all but the output node from a new material or world. Returns a graph to build in, and that node."""
    if not uses_nodes(owner):
        owner.use_nodes = True
    tree, output = owner.node_tree, active_output(owner)
    for node in [node for node in tree.nodes if node != output]:
        tree.nodes.remove(node)
    return Graph(tree), output


def unlink(socket: Any) -> None:
    """Frees an input for a new value or link. The nodes that fed it stay, since they may be the artist's work."""
    if socket.is_linked:
        note(f"What was linked to {socket.name} was replaced; its nodes are still there.")
        socket.id_data.links.remove(socket.links[0])
