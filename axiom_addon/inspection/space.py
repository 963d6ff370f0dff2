"""Where things are, in metres and degrees, whatever the scene's unit scale."""

import math
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.report import Json
from .digest import read_all

WITH_GEOMETRY = ("MESH", "CURVE", "SURFACE", "META", "FONT", "CURVES", "POINTCLOUD", "VOLUME")


def metres_per_unit() -> float:
    scene: Any = bpy.context.scene
    # Blender ignores the scale while the unit system is None.
    return 1.0 if scene.unit_settings.system == "NONE" else float(scene.unit_settings.scale_length)


def rounded(values: Iterable[float], factor: float = 1.0) -> list[float | None]:
    return [round(float(value) * factor, 5) + 0.0 if math.isfinite(value) else None for value in values]


def evaluate() -> None:
    layer: Any = bpy.context.view_layer
    layer.update()


def follows_plainly(item: Any) -> bool:
    while item:
        if item.constraints or (item.parent and (item.parent_type != "OBJECT" or item.parent.type == "CURVE")):
            return False
        item = item.parent
    return True


def world_matrix(item: Any) -> Any:
    """The object's up-to-date world matrix. Where possible it is computed, since evaluating can take a second."""
    if not follows_plainly(item):
        evaluate()
        return item.matrix_world.copy()
    matrix = item.matrix_basis.copy()
    while item.parent:
        matrix = item.parent.matrix_basis @ item.matrix_parent_inverse @ matrix
        item = item.parent
    return matrix


def parent_space(item: Any) -> Any:
    """The matrix that takes the object's own transform into the world."""
    if not item.parent:
        return Matrix()
    if item.parent_type == "OBJECT":
        return world_matrix(item.parent) @ item.matrix_parent_inverse
    return world_matrix(item) @ item.matrix_basis.inverted_safe()


def world_box(item: Any, matrix: Any) -> tuple[Any, Any]:
    """The lowest and highest corner of the box around the object, in the world's axes."""
    if item.type == "MESH" and (np.abs(np.array(matrix)[:3, :3]) > 1e-6).sum() > 3:  # Its own box would stick out.
        is_deformed = item.modifiers or item.data.shape_keys
        mesh = item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data if is_deformed else item.data
        if attribute := mesh.attributes.get("position"):
            points = read_all(attribute.data, "vector", "f4", 3) @ np.array(matrix.to_3x3()).T + matrix.translation
            if len(points):
                return Vector(points.min(axis=0)), Vector(points.max(axis=0))
    return box_around(matrix @ Vector(corner) for corner in item.bound_box)


def box_around(points: Iterable[Any]) -> tuple[Any, Any]:
    axes = list(zip(*points, strict=True))
    return Vector([min(axis) for axis in axes]), Vector([max(axis) for axis in axes])


def placement(item: Any) -> Json:
    """What a tool reports after making or moving an object."""
    if item.modifiers:
        evaluate()
    matrix, unit = world_matrix(item), metres_per_unit()
    measured = {
        "name": item.name,
        "location": rounded(matrix.translation, unit),
        "rotation": [value and round(value, 3) + 0.0 for value in rounded(matrix.to_euler(), 180 / math.pi)],
        "scale": rounded(item.scale),
    }
    if item.type in WITH_GEOMETRY:
        measured |= extent(*world_box(item, matrix))
    return measured


def extent(low: Any, high: Any) -> Json:
    unit = metres_per_unit()
    return {"dimensions": rounded(high - low, unit), "bounds": {"min": rounded(low, unit), "max": rounded(high, unit)}}
