"""An exact number of copies over a surface: points that are worked out here, and geometry nodes that instance them."""

import math
from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import Estimate, estimate_of
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.arrays import Array
from ...inspection.evaluated_geometry import geometry_of
from ...inspection.geometry import has_geometry
from ...inspection.meshes import WITH_SURFACE
from ...inspection.solid import Solid
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import find_object, to_change, with_descendants
from ..common.editing import bounds, in_units, new_object
from ..common.node_expressions import Graph
from .sampling import random_rotations, sample, sample_apart
from .trees import new_geometry_group

_MAX_PARTS = 100
_LEAST_DISTANCE = 1e-9


def _scatter_cost(count: int, **_: Any) -> list[Estimate]:
    return [estimate_of("instances", count)]


@tool("changes", cost=_scatter_cost)
def scatter_instances(
    surface_object_name: Annotated[str, "the ground or other surface"],
    object_names: Annotated[list[str], "what to copy, in equal shares, each with its children"],
    count: Annotated[int, Between(1, 100_000)],
    name: str | None = None,
    seed: Annotated[int, Between(0, 1_000_000_000)] = 0,
    scale_range: Annotated[tuple[float, float], "least and greatest factor on the source's size"] = (1, 1),
    random_rotation: Annotated[Literal["NONE", "Z", "ALL"], "Z spins them upright, ALL tumbles them"] = "Z",
    align_to_normal: Annotated[bool, "lean with the surface"] = False,
    anchor: Annotated[Literal["ORIGIN", "BASE"], "the point of a source that lies on the surface"] = "ORIGIN",
    max_slope: Annotated[float, "degrees from level; under 90 keeps to the top", Between(0, 180)] = 180,
    min_distance: Annotated[float, "metres between their anchors", Between(0, 1e6)] = 0,
    hide_sources: bool = True,
) -> Json:
    """Scatter, sprinkle or distribute exactly `count` copies of rocks, grass, trees or any objects at random over a
    terrain or other surface, evenly by area. They are light instances in one new object that moves with the surface,
    and they keep the sources' size and materials. Use anchor BASE for things that must stand on the ground, not sink
    in to their origin. Shape the surface first: they do not follow later changes to its form."""
    if not 0 < scale_range[0] <= scale_range[1]:
        raise AxiomError("scale_range is the least and then the greatest factor, both above 0, such as [0.5, 1.5].")
    if align_to_normal and random_rotation == "ALL":
        note("With random_rotation ALL, align_to_normal makes no difference.")
    surface = find_object(surface_object_name, *WITH_SURFACE)
    families = _families(object_names, surface)
    corners, normals, areas = _triangles(surface, max_slope)
    random, distance = np.random.default_rng(seed), in_units(min_distance)
    is_spaced = distance > _LEAST_DISTANCE
    points, faces = (
        sample_apart(corners, areas, count, random, distance) if is_spaced else sample(corners, areas, count, random)
    )
    ups = normals[faces] if align_to_normal else np.tile([0.0, 0.0, 1.0], (count, 1))
    name = (name or "").strip() or f"{next(iter(families)).name} Scatter"
    item = _point_object(
        name, surface, points, random.uniform(*scale_range, count), random_rotations(ups, random_rotation, random)
    )
    item.modifiers.new("Scatter", "NODES").node_group = _instancing_group(name, families, anchor)
    if hide_sources:
        _hide(families)
    return {
        "name": item.name,
        "count": len(item.data.vertices),
        "instances": geometry_of(item, "counts").instances,
        "area_m2": round(float(areas.sum()) * metres_per_unit() ** 2, 5),
        "node_group": item.modifiers[0].node_group.name,
    }


def _families(names: list[str], surface: Any) -> dict[Any, list[Any]]:
    """For each source object, the visible parts among it and its children."""
    families = {}
    for source in map(find_object, dict.fromkeys(names)):
        family = with_descendants([source])
        if surface in family:
            raise AxiomError(f"{source.name!r} is the surface or its parent, so it cannot be scattered on it.")
        families[source] = [
            part
            for part in family
            if (has_geometry(part) or part.type == "LIGHT")
            # A hidden child of a visible source, such as a Boolean's cutter, is left out.
            and (part == source or source.hide_render or not part.hide_render)
        ]
        if not any(map(_can_be_seen, families[source])):
            raise AxiomError(f"{source.name!r} ({source.type}) has no geometry to scatter, or a scale of 0.")
        if sum(map(len, families.values())) > _MAX_PARTS:
            raise AxiomError(f"The sources have over {_MAX_PARTS} parts. Join some with join_objects first.")
    if not families:
        raise AxiomError("object_names needs at least one object.")
    return families


def _can_be_seen(part: Any) -> bool:
    is_empty = part.type == "MESH" and not (part.data.vertices or part.modifiers)
    return not is_empty and sum(map(bool, world_matrix(part).to_scale())) > 1


def _triangles(surface: Any, max_slope: float) -> tuple[Array, Array, Array]:
    """The world corners, normals and areas of the surface's triangles that are within `max_slope`."""
    solid = Solid.of(surface)
    if not solid.is_whole:
        raise AxiomError(f"{surface.name!r} has too many instances to scatter on. Name the ground under them.")
    corners = solid.points[solid.faces].reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    if not (is_real := np.isfinite(lengths) & (lengths > 0)).any():
        raise AxiomError(f"{surface.name!r} has no area to scatter on: it has no faces, or a scale of 0.")
    is_used = is_real & (normals[:, 2] >= lengths * (math.cos(math.radians(max_slope)) - 1e-6))
    if not is_used.any():
        raise AxiomError(f"No face of {surface.name!r} is within {max_slope:g} degrees of facing up. Raise max_slope.")
    for modifier in surface.modifiers:
        if modifier.type in ("SUBSURF", "MULTIRES") and modifier.levels != modifier.render_levels:
            note(f"{modifier.name} has other levels in renders, where the surface may miss the copies a little.")
    return corners[is_used], normals[is_used] / lengths[is_used, None], lengths[is_used] / 2


def _point_object(name: str, surface: Any, points: Array, scales: Array, rotations: Array) -> Any:
    """An object with a vertex for each copy. It has no world scale or rotation, which would distort the copies."""
    matrix = world_matrix(surface)
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(points))
    mesh.vertices.foreach_set("co", (points - np.array(matrix.translation)).astype("f4").ravel())
    for attribute, kind, values in (("scale", "FLOAT", scales), ("rotation", "QUATERNION", rotations)):
        mesh.attributes.new(attribute, kind, "POINT").data.foreach_set("value", values.astype("f4").ravel())
    item = new_object(name, mesh)
    inverse = matrix.inverted(None)
    if inverse and surface.name in bpy.context.view_layer.objects and not surface.hide_viewport:  # type: ignore[union-attr]
        item.parent, item.matrix_parent_inverse = surface, inverse @ Matrix.Translation(matrix.translation)
    else:
        item.location = matrix.translation
        note(f"{surface.name} is disabled or flattened by its scale, so the copies are not parented to it.")
    return item


def _joined(graph: Graph, sockets: list[Any]) -> Any:
    if len(sockets) == 1:
        return sockets[0]
    node = graph.node("GeometryNodeJoinGeometry")
    for socket in sockets:
        graph.put(node.inputs[0], socket)
    return node.outputs[0]


def _instancing_group(name: str, families: dict[Any, list[Any]], anchor: str) -> Any:
    graph = Graph(tree := new_geometry_group(name))
    start, end = tree.nodes
    sources = _joined(graph, [_source(graph, source, parts, anchor) for source, parts in families.items()])
    scale, rotation = (
        graph.node("GeometryNodeInputNamedAttribute", {"Name": attribute}, data_type=kind).outputs["Attribute"]
        for attribute, kind in (("scale", "FLOAT"), ("rotation", "QUATERNION"))
    )
    # With no index given, the points take the sources in turn.
    inputs = {"Points": start.outputs[0], "Instance": sources, "Pick Instance": True, "Scale": scale}
    placed = graph.node("GeometryNodeInstanceOnPoints", {**inputs, "Rotation": rotation})
    graph.put(end.inputs[0], placed.outputs[0])
    start.location = end.location = (0, 0)  # Unplaced, so that they are laid out with the rest.
    return tree


def _source(graph: Graph, source: Any, parts: list[Any], anchor: str) -> Any:
    """A socket with one instance of the source, rotated and scaled as in the world, with its anchor at the origin."""
    infos = {
        part: graph.node("GeometryNodeObjectInfo", {"Object": part, "As Instance": True}).outputs
        for part in dict.fromkeys([source, *parts])
    }
    low, high = bounds(parts)
    depth = world_matrix(source).translation.z - low.z
    if anchor == "ORIGIN" and depth > 0.25 * (high.z - low.z) > 0:
        note(f"{source.name} sinks into the surface up to its origin; anchor BASE would stand it on top.")
    placed = []
    for part in parts:
        outputs = infos[part]
        shaped = graph.node("GeometryNodeSetInstanceTransform", {0: outputs["Geometry"], 2: outputs["Transform"]})
        ends = {0: outputs["Location"], 1: infos[source]["Location"]}
        offset = graph.node("ShaderNodeVectorMath", ends, operation="SUBTRACT").outputs[0]
        lift = (0, 0, depth if anchor == "BASE" else 0)
        moved = graph.node("GeometryNodeSetPosition", {0: shaped.outputs[0], "Position": offset, "Offset": lift})
        placed.append(moved.outputs[0])
    if len(placed) == 1:
        return placed[0]
    return graph.node("GeometryNodeGeometryToInstance", {0: _joined(graph, placed)}).outputs[0]


def _hide(families: dict[Any, list[Any]]) -> None:
    for source, parts in families.items():
        if any(part.library for part in (source, *parts)):
            note(f"{source.name} is linked from another file, so it was not hidden.")
            continue
        for part in (source, *parts):
            to_change(part).hide_render = True
            if part.visible_get():
                part.hide_set(True)
        note(f"The original {source.name} is now hidden. Change it to change its copies.")
