"""Where things are, in metres and degrees, whatever the scene's unit scale."""

import math
from collections.abc import Iterable
from typing import Any

import bpy
from mathutils import Matrix

from ...core.report import Json
from .arrays import Box
from .evaluated_geometry import geometry_of
from .geometry import Geometry, box_of, has_geometry
from .visibility import temporarily_visible


def metres_per_unit() -> float:
    scene: Any = bpy.context.scene
    # Blender ignores the scale while the unit system is None.
    return 1.0 if scene.unit_settings.system == "NONE" else float(scene.unit_settings.scale_length)


def rounded(values: Iterable[float], factor: float = 1.0) -> list[float | None]:
    return [round(float(value) * factor, 5) + 0.0 if math.isfinite(value) else None for value in values]


def evaluate() -> None:
    layer: Any = bpy.context.view_layer
    layer.update()


def _has_simulation_begun() -> bool:
    scene: Any = bpy.context.scene
    return bool(scene.rigidbody_world and scene.frame_current > scene.rigidbody_world.point_cache.frame_start)


def follows_plainly(item: Any) -> bool:
    """Whether its own transform and those of its parents are all that places the object."""
    while item:
        if item.constraints or (item.parent and (item.parent_type != "OBJECT" or item.parent.type == "CURVE")):
            return False
        if item.rigid_body and _has_simulation_begun():
            return False
        item = item.parent
    return True


def world_matrix(item: Any) -> Any:
    """The object's up-to-date world matrix. Where possible it is computed, since evaluating can take a second."""
    if not follows_plainly(item):
        with temporarily_visible([item]):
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


def world_box(items: Iterable[Any]) -> Box | None:
    """The box around all that these objects draw, in the world's axes. None if they draw nothing."""
    return box_of([copies for item in items for copies in geometry_of(item).moved(world_matrix(item))])


def placement(item: Any, geometry: Geometry | None = None) -> Json:
    """What a tool reports after making or moving an object. `geometry` is the object's, if the caller has read it."""
    matrix, unit = world_matrix(item), metres_per_unit()
    measured = {
        "name": item.name,
        "location": rounded(matrix.translation, unit),
        "rotation": [value and round(value, 3) + 0.0 for value in rounded(matrix.to_euler(), 180 / math.pi)],
        "scale": rounded(item.scale),
    }
    if has_geometry(item):
        measured |= drawn_extent(geometry or geometry_of(item), matrix)
    return measured


def drawn_extent(geometry: Geometry, matrix: Any) -> Json:
    """What draws nothing is a point at its origin."""
    return extent(*(geometry.box(matrix) or (matrix.translation, matrix.translation)))


def extent(low: Any, high: Any) -> Json:
    unit = metres_per_unit()
    return {"dimensions": rounded(high - low, unit), "bounds": {"min": rounded(low, unit), "max": rounded(high, unit)}}
