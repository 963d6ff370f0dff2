"""Assets built from nodes: two fences that share a tree, stones scattered on a meadow, and a procedural wood."""

from typing import Any

import bpy

from . import parts
from .parts import box, lathe, material, node, place, solid

PATH_HALF_WIDTH = 1.0
POST_WIDTH = 0.08


def garden() -> None:
    parts.new_scene(sky=0.6)
    home, wood = parts.collection("Garden"), _weathered_wood()
    fence = _fence_tree(wood)
    for name, corners, spacing, height in (
        ("Garden Fence", [(-4, 4, 0), (-1, 4, 0)], 0.6, 1.2),
        ("Yard Fence", [(1, 4, 0), (4, 4, 0), (4, 1, 0)], 0.5, 0.9),
    ):
        line: Any = bpy.data.meshes.new(name)
        line.from_pydata(corners, [(index, index + 1) for index in range(len(corners) - 1)], [])
        _use(place(name, line, home), fence, Spacing=spacing, Height=height)
    gate = solid("Gate", [box((1.9, 0.04, 0.8), (0.98, 0, 0.5))], wood, home, (-1, 4, 0))
    parts.animate(gate, "rotation_euler", {1: (0, 0, 0), 37: (0, 0, 1.2)}, "Gate Swing")
    rock = lathe([(0.06, 0), (0.11, 0.04), (0.05, 0.1)], 6)
    stone = solid("Stone", [rock], material("Granite", (0.4, 0.4, 0.42)), parts.collection("Sources"), (0, 0, -2))
    _use(_meadow(home), _scatter_tree(stone), Density=3.0)
    parts.light("Sun", "SUN", 3, home, (-3, -5, 6))
    parts.camera("Camera", 30, home, (-3, -8, 4.5), (0, 1, 0))


def _weathered_wood() -> Any:
    tree = (wood := material("Weathered Wood", (0.3, 0.2, 0.12))).node_tree
    coordinates = node(tree, "ShaderNodeTexCoord").outputs["Object"]
    stretched = node(tree, "ShaderNodeMapping", {"Vector": coordinates, "Scale": (9, 9, 1)}).outputs[0]
    grain = node(tree, "ShaderNodeTexNoise", {"Vector": stretched}, name="Grain", label="Grain")
    dirt = node(tree, "ShaderNodeTexNoise", {"Vector": coordinates, "Scale": 40})
    ramp = node(tree, "ShaderNodeValToRGB", {0: grain.outputs[0]})
    ramp.color_ramp.elements[0].color, ramp.color_ramp.elements[1].color = (0.1, 0.05, 0.02, 1), (0.5, 0.4, 0.3, 1)
    bump = node(tree, "ShaderNodeBump", {"Height": dirt.outputs[0], "Strength": 0.2})
    tree.links.new(ramp.outputs[0], parts.principled(wood).inputs["Base Color"])
    tree.links.new(bump.outputs[0], parts.principled(wood).inputs["Normal"])
    return wood


def _new_tree(name: str, **defaults: float) -> tuple[Any, Any]:
    """Returns the tree and the sockets of its Group Input."""
    tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    for label, value in defaults.items():
        tree.interface.new_socket(label, socket_type="NodeSocketFloat").default_value = value
    return tree, node(tree, "NodeGroupInput").outputs


def _output_joined(tree: Any, *sources: Any) -> None:
    join = node(tree, "GeometryNodeJoinGeometry")
    for source in sources:
        tree.links.new(source.outputs[0] if isinstance(source, bpy.types.Node) else source, join.inputs[0])
    node(tree, "NodeGroupOutput", {0: join.outputs[0]})


def _fence_tree(wood: Any) -> Any:
    tree, given = _new_tree("Fence", Spacing=0.5, Height=1)

    def raised(geometry: Any, share: float) -> Any:
        height = node(tree, "ShaderNodeMath", {0: given["Height"], 1: share}, operation="MULTIPLY")
        shift = node(tree, "ShaderNodeCombineXYZ", {"Z": height.outputs[0]})
        moved = node(tree, "GeometryNodeTransform", {"Geometry": geometry, "Translation": shift.outputs[0]})
        return node(tree, "GeometryNodeSetMaterial", {"Geometry": moved.outputs[0], "Material": wood}).outputs[0]

    curve = node(tree, "GeometryNodeMeshToCurve", {"Mesh": given[0]}).outputs[0]
    points = node(tree, "GeometryNodeCurveToPoints", {"Curve": curve, "Length": given["Spacing"]}, mode="LENGTH")
    size = node(tree, "ShaderNodeCombineXYZ", {"X": POST_WIDTH, "Y": POST_WIDTH, "Z": given["Height"]})
    post = raised(node(tree, "GeometryNodeMeshCube", {"Size": size.outputs[0]}).outputs[0], 0.5)
    posts = node(tree, "GeometryNodeInstanceOnPoints", {"Points": points.outputs[0], "Instance": post})
    profile = node(tree, "GeometryNodeCurvePrimitiveCircle", {"Resolution": 6, "Radius": 0.025})
    rail = node(tree, "GeometryNodeCurveToMesh", {"Curve": curve, "Profile Curve": profile.outputs[0]})
    _output_joined(tree, posts, raised(rail.outputs[0], 0.75))
    return tree


def _scatter_tree(stone: Any) -> Any:
    tree, given = _new_tree("Scatter Stones", Density=1)
    points = node(tree, "GeometryNodeDistributePointsOnFaces", {"Mesh": given[0], "Density": given["Density"]})
    source = node(tree, "GeometryNodeObjectInfo", {"Object": stone}).outputs["Geometry"]
    stones = node(tree, "GeometryNodeInstanceOnPoints", {"Points": points.outputs[0], "Instance": source})
    tree.links.new(points.outputs["Rotation"], stones.inputs["Rotation"])
    _output_joined(tree, given[0], stones)
    return tree


def _meadow(home: Any) -> Any:
    points = [(x / 2 - 4, y / 2 - 4, 0) for y in range(17) for x in range(17)]
    starts = [17 * y + x for y in range(16) for x in range(16)]
    grid: parts.Shape = (points, [(start, start + 1, start + 18, start + 17) for start in starts])
    meadow = solid("Meadow", [grid], material("Grass", (0.1, 0.25, 0.05), 0.9), home)
    on_path = [index for index, (x, _, _) in enumerate(points) if abs(x) <= PATH_HALF_WIDTH]
    meadow.vertex_groups.new(name="Path").add(on_path, 1, "REPLACE")
    return meadow


def _use(item: Any, tree: Any, **values: float) -> None:
    modifier = item.modifiers.new("GeometryNodes", "NODES")
    modifier.node_group = tree
    for name, value in values.items():
        identifier = tree.interface.items_tree[name].identifier
        if hasattr(modifier, "properties"):
            getattr(modifier.properties.inputs, identifier).value = value
        else:
            modifier[identifier] = value
    item.update_tag()
