"""Surface relief by each of its three methods: bump, displacement at render time, and moved vertices.

Every tool that makes relief wires it with these functions. Heights and sizes are in metres, whatever the unit scale.
"""

import random
from typing import Annotated, Any

from ....core.errors import AxiomError
from ....safety.workload import Estimate, subdivided
from ...execution.call import current_call
from ...execution.schema import Between
from ...inspection.meshes import face_count
from ...inspection.space import evaluate, metres_per_unit, world_matrix
from ..common.arguments import refuse_if_heavy
from ..common.costs import cost_of_levels
from ..common.node_expressions import Graph, current_source

Seed = Annotated[int, "the same seed gives the same pattern"]
Millimetres = Annotated[float, Between(0.001, 100_000)]
MAX_LEVELS = 8
_SUBDIVISION = "Displacement Detail"


def surface_metres(graph: Graph, seed: int) -> Any:
    """Shader coordinates in metres that move with the object, whatever its scale. The seed shifts them."""
    axes = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    turned = (
        graph.node("ShaderNodeVectorTransform", {0: axis}, convert_from="OBJECT", convert_to="WORLD") for axis in axes
    )
    scale = graph.join(*(graph.vector("LENGTH", node.outputs[0]) for node in turned))
    position = graph.vector("MULTIPLY", graph.node("ShaderNodeTexCoord").outputs["Object"], scale)
    # The shift is small, since near the origin single precision still resolves a hundredth of a millimetre.
    offset = [random.Random(f"{seed} {axis}").uniform(-1, 1) for axis in range(3)]
    return graph.vector("MULTIPLY_ADD", position, (metres_per_unit(),) * 3, offset)


def lumps(graph: Graph, position: Any, size: float, heights: tuple[float, float] = (0, 1), detail: float = 2) -> Any:
    """A height that varies at random over the range `heights`, in lumps that are about `size` wide."""
    return graph.map_range(graph.noise(position, size, detail), (0.25, 0.75), heights)


def add_bump(graph: Graph, normal: Any, height: Any, metres: float, *, invert: bool = False) -> None:
    """Puts a Bump node into a shader's `normal` input, on top of what is linked there already."""
    inputs = {"Height": height, "Distance": metres / metres_per_unit(), "Normal": current_source(normal)}
    graph.put(normal, graph.node("ShaderNodeBump", inputs, invert=invert).outputs[0])


def displace(graph: Graph, socket: Any, height: Any, metres: float, midlevel: float = 0.5) -> None:
    """Links a new Displacement node into the material output's `socket`."""
    node = graph.node("ShaderNodeDisplacement", {"Height": height})
    _set_displacement(node, metres, midlevel)
    graph.put(socket, node.outputs[0])


def adjust_displacement(material: Any, socket: Any, metres: float, midlevel: float) -> None:
    """Changes the Displacement node that is linked into the material output's `socket`."""
    node = socket.links[0].from_node if socket.is_linked else None
    if not node or node.type != "DISPLACEMENT":
        raise AxiomError(f"{material.name!r} has no Displacement node to adjust. Give height or noise_size_m.")
    if node.inputs["Scale"].is_linked or node.inputs["Midlevel"].is_linked:
        raise AxiomError(f"Other nodes drive the displacement of {material.name!r}. Change them with edit_node_tree.")
    _set_displacement(node, metres, midlevel)


def _set_displacement(node: Any, metres: float, midlevel: float) -> None:
    node.space = "WORLD"  # So that the object's scale does not change the height.
    node.inputs["Scale"].default_value = metres / metres_per_unit()
    node.inputs["Midlevel"].default_value = midlevel


def displace_geometry(tree: Any, item: Any, size: float, depth: float, seed: int) -> None:
    """Makes a geometry node group move vertices into lumps. Their size holds at the object's present scale."""
    graph = Graph(tree)
    metres = [side * metres_per_unit() or 1 for side in world_matrix(item).to_scale()]
    start, end = (next(node for node in tree.nodes if node.type == kind) for kind in ("GROUP_INPUT", "GROUP_OUTPUT"))
    position = graph.vector("MULTIPLY", graph.node("GeometryNodeInputPosition").outputs[0], metres)
    shifted = graph.vector("ADD", position, [size * (seed % prime) for prime in (97, 101, 103)])
    height = lumps(graph, shifted, size, (-depth / 2, depth / 2))
    normal = graph.vector("NORMALIZE", graph.vector("DIVIDE", graph.node("GeometryNodeInputNormal").outputs[0], metres))
    offset = graph.vector("DIVIDE", graph.vector("SCALE", normal, height), metres)
    moved = graph.node("GeometryNodeSetPosition", {"Geometry": start.outputs[0], "Offset": offset})
    graph.put(end.inputs[0], moved.outputs[0])


def subdivide_evenly(item: Any, levels: int) -> None:
    """Adds, adjusts or removes the one modifier that subdivides a mesh for relief, without changing its shape."""
    if item.type != "MESH":
        raise AxiomError(f"{item.name!r} is of type {item.type}. Only a mesh can be subdivided for displacement.")
    modifier = item.modifiers.get(_SUBDIVISION)
    evaluate()
    added = levels - (modifier.levels if modifier else 0)
    refuse_if_heavy(Estimate(subdivided(face_count(item), added)), f"{levels} levels of subdivision")
    for estimate in cost_of_levels(item, added):
        current_call().budget.spend(estimate, f"{levels} levels of subdivision")
    if modifier and not levels:
        item.modifiers.remove(modifier)
    elif levels:
        modifier = modifier or item.modifiers.new(_SUBDIVISION, "SUBSURF")
        modifier.subdivision_type, modifier.levels, modifier.render_levels = "SIMPLE", levels, levels
