"""What node edits may not do: reach files, run scripts, or ask for more geometry than Blender can hold."""

import math
from collections.abc import Iterator
from typing import Any

import bpy

from ....safety import rules
from ....safety.policy import Blocked, Rule, Violation
from ....safety.workload import Estimate, subdivided
from ..arguments import refuse_if_heavy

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


def workloads(tree: Any, item: Any, group_inputs: dict[str, Any]) -> dict[str, Estimate]:
    """For each node whose size can be told from plain values. `group_inputs` is by identifier."""
    if tree.type != "GEOMETRY":
        return {}
    sources = {link.to_socket: link.from_socket for link in tree.links}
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


def refuse_heavier(before: dict[str, Estimate], after: dict[str, Estimate]) -> None:
    """What the artist made heavy stays editable."""
    for name, estimate in after.items():
        if name not in before or estimate.amount > before[name].amount:
            refuse_if_heavy(estimate, f"The node {name!r}")
