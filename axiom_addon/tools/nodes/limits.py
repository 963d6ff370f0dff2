"""Refusing nodes that ask for more geometry than Blender can hold."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....safety.workload import Estimate, subdivided
from ..common.arguments import refuse_if_heavy
from .interface import stored_inputs

# The inputs whose product is about the size of what a node makes.
_COUNTS = {
    "GeometryNodeMeshGrid": ("Vertices X", "Vertices Y"),
    "GeometryNodeMeshUVSphere": ("Segments", "Rings"),
    "GeometryNodeMeshCylinder": ("Vertices", "Side Segments"),
    "GeometryNodeMeshCone": ("Vertices", "Side Segments"),
    "GeometryNodeMeshCircle": ("Vertices",),
    "GeometryNodeMeshLine": ("Count",),
    "GeometryNodePoints": ("Count",),
    "GeometryNodeResampleCurve": ("Count",),
    "GeometryNodeCurveToPoints": ("Count",),
    "GeometryNodeCurvePrimitiveCircle": ("Resolution",),
    "GeometryNodeCurveSpiral": ("Resolution", "Rotations"),
    "GeometryNodeDuplicateElements": ("Amount",),
    "GeometryNodeRepeatInput": ("Iterations",),
    "GeometryNodeVolumeCube": ("Resolution X", "Resolution Y", "Resolution Z"),
}


def _workloads(tree: Any, modifier: Any) -> dict[str, Estimate]:
    """Estimates the size of what each node makes. An input that is not a plain value counts as 1."""
    if tree.type != "GEOMETRY":
        return {}
    sources = {link.to_socket: link.from_socket for link in tree.links}
    item, group_inputs = modifier.id_data if modifier else None, stored_inputs(tree, modifier)
    mesh = item.data if item and item.type == "MESH" else None

    def number(node: Any, name: str) -> float:
        socket = next((socket for socket in node.inputs if socket.name == name and socket.enabled), None)
        value = getattr(socket, "default_value", 1)
        if source := sources.get(socket):
            constants = {
                "GROUP_INPUT": group_inputs.get(source.identifier),
                "VALUE": getattr(source, "default_value", 1),
                "INPUT_INT": getattr(source.node, "integer", 1),
            }
            value = constants.get(source.node.type)
        return max(float(value), 0.0) if isinstance(value, int | float) else 1.0

    def estimate(node: Any) -> Estimate:
        is_fed_mesh = mesh and node.inputs and (fed := sources.get(node.inputs[0])) and fed.node.type == "GROUP_INPUT"
        faces = mesh.polygons if mesh and is_fed_mesh else None
        match node.bl_idname:
            case "GeometryNodeMeshIcoSphere":
                return Estimate(subdivided(20, number(node, "Subdivisions") - 1))
            case "GeometryNodeSubdivideMesh" | "GeometryNodeSubdivisionSurface":
                return Estimate(subdivided(len(faces) if faces else 1, number(node, "Level")))
            case "GeometryNodeMeshCube":
                x, y, z = (number(node, f"Vertices {axis}") for axis in "XYZ")
                return Estimate(2 * (x * y + y * z + z * x))
            case "GeometryNodeDistributePointsOnFaces":
                area = sum(face.area for face in faces) if faces else 1
                return Estimate(area * number(node, "Density") * number(node, "Density Max"), "particles")
        return Estimate(math.prod(number(node, name) for name in _COUNTS.get(node.bl_idname, ())))

    return {node.name: estimate(node) for node in tree.nodes if not node.mute}


@contextmanager
def refusing_heavy_nodes(tree: Any, modifier: Any, *, is_new: bool = False) -> Iterator[None]:
    """Refuses a node that the block makes too heavy. One that was too heavy before may stay so, but not grow."""
    before = {} if is_new else _workloads(tree, modifier)
    try:
        yield
    finally:
        heavy = {
            name: estimate
            for name, estimate in _workloads(tree, modifier).items()
            if estimate.is_excessive and (name not in before or estimate.amount > before[name].amount)
        }
        for name in heavy:  # A rollback evaluates the scene first, so the node is switched off after any failure.
            if modifier:
                modifier.show_viewport = modifier.show_render = False
            else:
                tree.nodes[name].mute = True
    for name, estimate in heavy.items():
        refuse_if_heavy(estimate, f"The node {name!r}")
