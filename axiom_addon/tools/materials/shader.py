"""Finding and wiring a material's nodes, by type."""

from typing import Any

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.shading import active_output, color_sockets, uses_nodes

_COLUMN_WIDTH = 260
_ROW_HEIGHT = 300


def surface_colors(material: Any) -> list[Any]:
    """The colour inputs that reach its surface. It gets a shader if it has none."""
    if not uses_nodes(material):
        material.use_nodes = True
    if sockets := color_sockets(material):
        return sockets
    tree = material.node_tree
    output = active_output(material) or tree.nodes.new("ShaderNodeOutputMaterial")
    shader = feed(output.inputs[0], "ShaderNodeBsdfPrincipled")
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


def feed(
    socket: Any, kind: str, output: int | str = 0, *, inputs: dict[Any, Any] | None = None, **settings: Any
) -> Any:
    """A new node, linked into `socket` and laid out to its left."""
    tree = socket.id_data
    x, y = socket.node.location.x - _COLUMN_WIDTH, socket.node.location.y
    while any(abs(other.location.x - x) < 200 and abs(other.location.y - y) < _ROW_HEIGHT for other in tree.nodes):
        y -= _ROW_HEIGHT
    node = tree.nodes.new(kind)
    node.location = (x, y)
    for name, value in settings.items():
        setattr(node, name, value)
    for name, value in (inputs or {}).items():
        node.inputs[name].default_value = value
    tree.links.new(node.outputs[output], socket)
    return node


def unlink(socket: Any) -> None:
    """For a new value or source. The nodes that fed it stay, since they may be the artist's work."""
    if socket.is_linked:
        note(f"What was linked to {socket.name} was replaced; its nodes are still there.")
        socket.id_data.links.remove(socket.links[0])
