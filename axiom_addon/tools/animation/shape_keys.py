"""Shape keys."""

from typing import Annotated, Any, Literal

import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.arrays import Array, box_gaps, read_all
from ...inspection.meshes import positions
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import Vector3, find_in, find_object, find_object_to_change, to_change
from ..common.editing import in_units, own_data

Amount = Annotated[float, Between(-10, 10)]


@tool("changes")
def add_shape_key(
    object_name: str,
    name: str,
    move: Annotated[Vector3 | None, "world metres"] = None,
    scale: Annotated[float | Vector3 | None, "along the world's axes, such as [1.2, 1.2, 0.6] to squash"] = None,
    inflate: Annotated[float | None, "metres along the normals"] = None,
    from_object_name: Annotated[str | None, "take the shape of this edited copy, which has the same vertices"] = None,
    scale_about: Literal["CENTER", "BOTTOM", "TOP"] = "CENTER",
    vertex_group_name: Annotated[str | None, "only these vertices, by their weights"] = None,
    region_min: Annotated[Vector3 | None, "only vertices in this box, in world metres"] = None,
    region_max: Vector3 | None = None,
    falloff: Annotated[float, "metres outside the box over which the change fades", Between(0, 1e6)] = 0,
    value: Annotated[Amount, "how much of it shows now"] = 0,
) -> Json:
    """Add a shape key (morph target, blend shape) that squashes, stretches, bulges or moves a mesh or a part of it,
    or morphs it into an edited copy. The Basis is added if it is missing. The shape shows only as the key's value
    nears 1, so follow with animate(property="value", shape_key_name=...)."""
    item = find_object_to_change(object_name, "MESH")
    if not item.data.vertices:
        raise AxiomError(f"{item.name!r} has no vertices to shape.")
    matrix = np.array(world_matrix(item))
    axes = matrix[:3, :3]
    if not np.linalg.det(axes):
        raise AxiomError(f"{item.name!r} has a scale of 0, so it has no shape to change.")
    mesh = own_data(item)
    if not mesh.shape_keys:
        item.shape_key_add(name="Basis", from_mix=False)
    if not to_change(mesh.shape_keys).use_relative:
        raise AxiomError(f"The shape keys of {item.name!r} are absolute, and add_shape_key adds relative ones.")
    rest = read_all(mesh.shape_keys.reference_key.data, "co", "f4", 3).astype("f8")
    start = rest @ axes.T + matrix[:3, 3]
    weights = _region_weights(start, region_min, region_max, falloff) * _group_weights(item, vertex_group_name)
    if not weights.any():
        raise AxiomError(f"No vertex of {item.name!r} is in that region or group. get_object gives its bounds.")

    goal = start.copy() if from_object_name is None else _shape_of(from_object_name, item) @ axes.T + matrix[:3, 3]
    if scale is not None:
        pivot = _pivot(goal[weights > 0], scale_about)
        goal = pivot + (goal - pivot) * scale
    if inflate is not None:
        normals = read_all(mesh.vertex_normals, "vector", "f4", 3) @ np.linalg.inv(axes)
        goal += in_units(inflate) * normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    if move is not None:
        goal += np.array(in_units(move))
    offsets = (goal - start) * weights[:, None]

    key = item.shape_key_add(name=name.strip() or "Key", from_mix=False)
    key.data.foreach_set("co", (rest + offsets @ np.linalg.inv(axes).T).astype("f4").ravel())
    key.slider_min, key.slider_max = min(value, 0), max(value, 1)
    key.value = value
    mesh.update()
    moves = np.linalg.norm((read_all(key.data, "co", "f4", 3) - rest) @ axes.T, axis=1) * metres_per_unit()
    if not (moved := int(np.count_nonzero(moves > 1e-7))):
        note("It has the shape of the Basis, so it changes nothing until it is sculpted or edited.")
    return {"name": item.name, "shape_key": key.name, "moved_vertices": moved, "farthest": round(float(moves.max()), 5)}


def _shape_of(name: str, item: Any) -> Array:
    points = positions(find_object(name, "MESH").data)
    if len(points) != (count := len(item.data.vertices)):
        raise AxiomError(f"{name!r} has {len(points):,} vertices and {item.name!r} has {count:,}. They must match.")
    return points


def _pivot(points: Array, place: str) -> Array:
    low, high = points.min(axis=0), points.max(axis=0)
    pivot: Array = (low + high) / 2
    pivot[2] = {"BOTTOM": low, "TOP": high}.get(place, pivot)[2]
    return pivot


def _region_weights(points: Array, low: Vector3 | None, high: Vector3 | None, falloff: float) -> Array:
    if falloff and low is None and high is None:
        raise AxiomError("falloff needs region_min or region_max.")
    corners = [
        np.array(in_units(given)) if given else np.full(3, end) for given, end in ((low, -np.inf), (high, np.inf))
    ]
    gaps = box_gaps(np.minimum(*corners), np.maximum(*corners), points, points)
    nearness = np.clip(1 - gaps / in_units(falloff), 0, 1) if falloff else (gaps <= in_units(1e-5)).astype("f8")
    weights: Array = nearness**2 * (3 - 2 * nearness)
    return weights


def _group_weights(item: Any, name: str | None) -> Array:
    if name is None:
        return np.ones(1)
    index = find_in(item.vertex_groups, name, f"vertex group in {item.name!r}").index
    return np.array([sum(e.weight for e in vertex.groups if e.group == index) for vertex in item.data.vertices])
